"""The chain of steps that decided how long an apply took."""

from collections.abc import Mapping

from ordino.base.timings import ChainStep
from ordino.engine.order import Order

Spans = Mapping[int, tuple[float, float]]
"""When each step started and ended, by its position. A plain join has no span."""


def deciding_chain(order: Order, spans: Spans, began: float) -> list[ChainStep]:
    """Leads back from the last step to end, each time to the awaited step that ended last."""
    ends: list[float] = []
    latest: list[int | None] = []
    for position, waits in enumerate(order.waits):
        last = max((edge.before for edge in waits), key=ends.__getitem__, default=None)
        latest.append(last)
        freed = began if last is None else ends[last]
        ends.append(spans[position][1] if position in spans else freed)
    chain = []
    at = max(spans, key=ends.__getitem__, default=None)
    while at is not None:
        last = latest[at]
        if at in spans:
            (start, end), freed = spans[at], began if last is None else ends[last]
            chain.append(ChainStep(str(order.steps[at]), start - freed, end - start))
        at = last
    return chain[::-1]
