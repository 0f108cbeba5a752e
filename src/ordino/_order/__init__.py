"""Pure: changes, the graph and stored dependencies in, explained steps and edges out."""

from ordino._order.build import order_changes
from ordino._order.model import Edge, Order, Rule, Step, StepAction

__all__ = ["Edge", "Order", "Rule", "Step", "StepAction", "order_changes"]
