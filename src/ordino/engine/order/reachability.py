"""Whether one step waits for another, however indirectly."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from ordino.base.digraph import reach, trail
from ordino.engine.order.adjustments import StepName
from ordino.engine.order.steps import Edge, Order


def awaited_by_each(order: Order, firsts: Sequence[StepName]) -> list[int]:
    """For each step, a bit for each of `firsts` that it waits for, however indirectly."""
    positions = order.positions
    bit_of = {positions[first]: bit for bit, first in enumerate(firsts) if first in positions}
    awaited: list[int] = []
    for waits in order.waits:
        bits = 0
        for edge in waits:
            bits |= awaited[edge.before]
            if edge.before in bit_of:
                bits |= 1 << bit_of[edge.before]
        awaited.append(bits)
    return awaited


def unordered(order: Order, pairs: Sequence[tuple[StepName, StepName]]) -> list[bool]:
    """For each pair, whether the second step may start before the first is done.

    One pass answers all. A pair with a step that the order lacks has nothing to wait for.
    """
    positions = order.positions
    firsts = list(dict.fromkeys(first for first, _ in pairs if first in positions))
    bit_of = {first: bit for bit, first in enumerate(firsts)}
    awaited = awaited_by_each(order, firsts) if firsts else []
    return [
        first in bit_of and then in positions and not awaited[positions[then]] >> bit_of[first] & 1
        for first, then in pairs
    ]


def way_between(order: Order, firsts: Iterable[int], lasts: Iterable[int]) -> list[Edge]:
    """The fewest edges that lead from one of some steps to one of some others; or none."""
    wanted = set(lasts)
    came_from = reach(firsts, order.followers.__getitem__)
    end = next((p for p, origin in came_from.items() if p in wanted and origin is not None), None)
    way = trail(came_from, end) if end is not None else []
    return [
        next(edge for edge in order.waits[after] if edge.before == before)
        for before, after in pairwise(way)
    ]
