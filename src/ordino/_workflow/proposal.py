"""A plan with its order and its hazards: what a user reads, approves, saves and applies."""

from collections.abc import Mapping

from msgspec import Struct

from ordino._addresses import ProviderSource
from ordino._changes import Plan
from ordino._diagnostics import Diagnostic
from ordino._folder import OrderMode
from ordino._hazards import Hazard, Level, Review
from ordino._order import Order


class Proposal(Struct, frozen=True, kw_only=True):
    review: Review
    order_mode: OrderMode
    provider_versions: Mapping[ProviderSource, str]
    refusals: tuple[Diagnostic, ...] = ()
    """The errors that unknown keys or a cycle amount to, where the order has no way past them."""

    @property
    def plan(self) -> Plan:
        return self.review.plan

    @property
    def order(self) -> Order:
        return self.review.order

    @property
    def is_partial(self) -> bool:
        return bool(self.plan.unplanned) and not self.plan.errored

    @property
    def blockers(self) -> list[Hazard]:
        """The hazards that keep it from being applied."""
        if self.order_mode is OrderMode.TERRAFORM or self.plan.errored:
            return []
        return [hazard for hazard in self.review.hazards if hazard.is_open_at(Level.ERROR)]
