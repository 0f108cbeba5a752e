"""The order to go on in if a repair's early step is refused.

A subnet is replaced create-first, on the evidence that its range changes. The new range overlaps
the old one, so the create is refused. In Terraform's order the destroy comes first, and the
same create then succeeds.
"""

from collections.abc import Collection

from msgspec import Struct

from ordino.base.addresses import ObjectAddress
from ordino.base.digraph import reach
from ordino.engine.order.adjustments import StepName
from ordino.engine.order.steps import Order, StepAction


class Fallback(Struct, frozen=True):
    order: Order
    """The same steps, without the repairs that have an old object stay for longer."""
    harmful: frozenset[ObjectAddress] = frozenset()
    """The destroys that are known to do harm in it."""

    def may_help(self, repaired: Order, step: StepName) -> bool:
        """Whether only a repair has some destroy wait for this step."""
        return bool(_destroys_after(repaired, step) - _destroys_after(self.order, step))

    def is_harmless(self, done: Collection[StepName]) -> bool:
        return all((StepAction.DESTROY, at) in done for at in self.harmful)


def _destroys_after(order: Order, step: StepName) -> set[ObjectAddress]:
    later = map(
        order.steps.__getitem__, reach([order.positions[step]], order.followers.__getitem__)
    )
    return {each.object for each in later if each.action is StepAction.DESTROY}
