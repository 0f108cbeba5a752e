"""The saved plan of an estate: that of each root, and the order and the hazards of them all."""

from collections.abc import Callable, Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import parse_instance, parse_target
from ordino.base.root import Root
from ordino.engine.changes import PlanMode, PlanOptions
from ordino.engine.estate import merged_inputs, merged_plan
from ordino.language.config import estate_of
from ordino.operations.members import member_root
from ordino.operations.plan.reviewed_plan import ReviewedPlan
from ordino.operations.planfile.order_format import (
    pack_fallback,
    pack_order,
    unpack_fallback,
    unpack_order,
)
from ordino.operations.planfile.plan_format import MAGIC, SavedFallback, SavedOrder
from ordino.operations.planfile.review_format import pack_review, unpack_review
from ordino.operations.project_settings import OrderMode

ESTATE_HEADER = MAGIC + b"of an estate 1"


class _SavedEstate(Struct, kw_only=True):
    roots: dict[str, bytes]
    """Each is a whole saved plan, without an order. All values are in these."""
    remote_states: dict[str, str]
    mode: PlanMode
    targets: list[str]
    excludes: list[str]
    order_mode: OrderMode
    order: SavedOrder
    fallback: SavedFallback | None
    review: bytes


def pack_estate(reviewed: ReviewedPlan, encode: Callable[[ReviewedPlan], bytes]) -> bytes:
    plan, fallback = reviewed.plan, reviewed.review.fallback
    saved = _SavedEstate(
        roots={root: encode(own) for root, own in reviewed.roots.items()},
        remote_states={str(at): root for at, root in plan.configuration.remote_states.items()},
        mode=plan.options.mode,
        targets=[*map(str, plan.options.targets)],
        excludes=[*map(str, plan.options.excludes)],
        order_mode=reviewed.order_mode,
        order=pack_order(reviewed.order, plan),
        fallback=pack_fallback(fallback, plan) if fallback else None,
        review=pack_review(reviewed.review),
    )
    return msgspec.msgpack.encode(saved)


def unpack_estate(
    top: Root, data: bytes, parse: Callable[[Root, bytes], ReviewedPlan]
) -> ReviewedPlan:
    saved = msgspec.msgpack.decode(data, type=_SavedEstate)
    roots = {root: parse(member_root(top, root), own) for root, own in saved.roots.items()}
    parts = {root: own.plan for root, own in roots.items()}
    links = {parse_instance(at): root for at, root in saved.remote_states.items()}
    options = PlanOptions(
        mode=saved.mode,
        refresh=all(part.options.refresh for part in parts.values()),
        targets=tuple(map(parse_target, saved.targets)),
        excludes=tuple(map(parse_target, saved.excludes)),
    )
    estate = estate_of(top, {root: part.configuration for root, part in parts.items()}, links)
    plan = merged_plan(estate, parts, options)
    review = unpack_review(saved.review, plan, unpack_order(saved.order, plan))
    fallback = unpack_fallback(saved.fallback, plan) if saved.fallback else None
    return ReviewedPlan(
        review=replace(review, fallback=fallback),
        order_mode=saved.order_mode,
        provider_versions={},
        roots=roots,
    )


def with_roots(saved: ReviewedPlan, roots: Mapping[str, ReviewedPlan]) -> ReviewedPlan:
    """For roots that have been given other variables."""
    parts = {root: own.plan for root, own in roots.items()}
    inputs = merged_inputs({root: part.inputs for root, part in parts.items()})
    plan = replace(saved.plan, parts=parts, inputs=inputs)
    return replace(saved, review=replace(saved.review, plan=plan), roots=roots)
