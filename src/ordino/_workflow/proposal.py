"""A plan together with its order: what a user reads, approves, saves and applies."""

from collections.abc import Mapping

from msgspec import Struct

from ordino._addresses import ProviderSource
from ordino._changes import Plan
from ordino._order import Order
from ordino._workflow.settings import OrderMode


class Proposal(Struct, frozen=True, kw_only=True):
    plan: Plan
    order: Order
    order_mode: OrderMode
    provider_versions: Mapping[ProviderSource, str]
