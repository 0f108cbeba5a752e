"""A plan with its order and its hazards: what a user reads, approves, saves and applies."""

from collections.abc import Mapping

from msgspec import Struct

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import Diagnostic
from ordino.engine.changes import Plan
from ordino.engine.order import Order
from ordino.external.backends import Settings
from ordino.external.state import CLEAR, Cipher
from ordino.hazards import Hazard, Level, Review
from ordino.operations.project_settings import OrderMode


class ReviewedPlan(Struct, frozen=True, kw_only=True):
    review: Review
    order_mode: OrderMode
    provider_versions: Mapping[ProviderSource, str]
    backend: tuple[str, Settings] | None = None
    """The type and settings of the one that has the state. Early saved plans do not say."""
    encrypts_state: bool = False
    cipher: Cipher = CLEAR
    """For the file that it is saved in."""
    refusals: tuple[Diagnostic, ...] = ()
    """The errors that unknown keys or a cycle amount to, where the order has no way past them."""
    roots: Mapping[str, "ReviewedPlan"] = {}
    """In an estate, what is saved of each root. The order and the hazards are the estate's."""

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
