"""Pure: changes, the graph and stored dependencies in, explained steps and edges out."""

from ordino.engine.order.adjustments import NO_ADJUSTMENTS, AddedWait, Adjustments, StepName
from ordino.engine.order.build import order_changes
from ordino.engine.order.destroy_timing import DestroyTiming, destroy_timing
from ordino.engine.order.fallback import Fallback
from ordino.engine.order.reachability import awaited_by_each, unordered, way_between
from ordino.engine.order.steps import Edge, Order, Rule, Step, StepAction

__all__ = [
    "NO_ADJUSTMENTS",
    "AddedWait",
    "Adjustments",
    "DestroyTiming",
    "Edge",
    "Fallback",
    "Order",
    "Rule",
    "Step",
    "StepAction",
    "StepName",
    "awaited_by_each",
    "destroy_timing",
    "order_changes",
    "unordered",
    "way_between",
]
