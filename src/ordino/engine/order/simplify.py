"""Thins a network down to what a person should read, keeping who waits for whom.

    vpc < (local.id) < subnet              the hub goes, and its reason joins the edge's
    vpc < subnet < server, vpc < server    the last edge is implied, and goes
    100 subnets < (hub) < 100 servers      the hub stays as a join, in place of 10,000 edges

Each kind of removal makes room for the other, so they alternate until nothing is left to remove.
"""

from collections.abc import Callable, Collection, Iterable

from ordino.base.digraph import reach
from ordino.engine.order.network import Network
from ordino.engine.order.reasons import Why, chained

_FEW_EDGES = 12
"""A hub that can be replaced by no more than this many edges is not worth a join."""


def simplified(
    network: Network, in_order: list[int], idle: Collection[int]
) -> dict[int, dict[int, Why]]:
    """The remaining vertices, in order. An `idle` step goes too, if it waits for nothing."""
    needed = reach(range(len(network.work)), network.waits.__getitem__)
    graph = _Shrinking({vertex: network.waits[vertex] for vertex in in_order if vertex in needed})
    for vertex in list(graph.waits):
        waits = len(graph.waits[vertex])
        if (vertex in idle and not waits) or (not network.is_step(vertex) and waits <= 1):
            graph.bypass(vertex)

    def hubs() -> list[int]:
        return [vertex for vertex in reversed(graph.waits) if not network.is_step(vertex)]

    graph.bypass_where(hubs(), lambda _, followers: followers <= 1)
    size = -1
    while size != len(graph.waits):
        graph.drop_implied()
        size = len(graph.waits)
        # From the front, or a row of such hubs would hand all its followers on again and again.
        graph.bypass_where(reversed(hubs()), lambda waits, _: waits <= 1)
        graph.bypass_where(hubs(), lambda ins, outs: ins * outs <= max(ins + outs, _FEW_EDGES))
    return graph.waits


class _Shrinking:
    def __init__(self, waits: dict[int, dict[int, Why]]) -> None:
        self.waits = waits
        self._followers: dict[int, dict[int, None]] = {vertex: {} for vertex in waits}
        for after, befores in waits.items():
            for before in befores:
                self._followers[before][after] = None

    def bypass(self, hub: int) -> None:
        befores = self.waits.pop(hub)
        for before in befores:
            del self._followers[before][hub]
        for after in self._followers.pop(hub):
            waits = self.waits[after]
            outer = waits.pop(hub)
            for before, inner in befores.items():
                why = chained(outer, inner)
                if before not in waits or len(why) < len(waits[before]):
                    waits[before] = why
                    self._followers[before][after] = None

    def bypass_where(self, hubs: Iterable[int], is_cheap: Callable[[int, int], bool]) -> None:
        for hub in hubs:
            if is_cheap(len(self.waits[hub]), len(self._followers[hub])):
                self.bypass(hub)

    def drop_implied(self) -> None:
        """Only an edge from a fork can be implied, so only forks get a bit in the ancestor sets."""
        forks = (vertex for vertex, followers in self._followers.items() if len(followers) > 1)
        bit_of = {vertex: position for position, vertex in enumerate(forks)}
        unserved = {vertex: len(followers) for vertex, followers in self._followers.items()}
        ancestors: dict[int, int] = {}
        for after, befores in self.waits.items():
            indirect = 0
            for before in befores:
                indirect |= ancestors[before]
                unserved[before] -= 1
                if not unserved[before]:
                    del ancestors[before]
            direct = 0
            for before in [before for before in befores if before in bit_of]:
                bit = 1 << bit_of[before]
                if indirect & bit:
                    del befores[before], self._followers[before][after]
                direct |= bit
            if unserved[after]:
                ancestors[after] = indirect | direct
