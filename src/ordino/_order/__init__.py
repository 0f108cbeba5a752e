"""Pure: changes, the graph and stored dependencies in, explained steps and edges out."""

from ordino._order.build import order_changes
from ordino._order.model import Edge, Order, Rule, Step, StepAction
from ordino._order.reachability import awaited_by_each, unordered, way_between
from ordino._order.repairs import NO_REPAIRS, AddedWait, Repairs, StepName

__all__ = [
    "NO_REPAIRS",
    "AddedWait",
    "Edge",
    "Order",
    "Repairs",
    "Rule",
    "Step",
    "StepAction",
    "StepName",
    "awaited_by_each",
    "order_changes",
    "unordered",
    "way_between",
]
