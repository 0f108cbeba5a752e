"""The few graph algorithms that the engine needs, none of them recursive.

A graph is a mapping from each vertex to its neighbours.
"""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

V = TypeVar("V", bound=Hashable)


def neighbours_first(graph: Mapping[V, Iterable[V]]) -> list[V]:
    """The vertices, each after all its neighbours. Those in or behind a cycle are left out."""
    followers = inverted(graph)
    missing = Counter(follower for each in followers.values() for follower in each)
    ordered = [vertex for vertex in graph if not missing[vertex]]
    for vertex in ordered:
        for follower in followers[vertex]:
            missing[follower] -= 1
            if not missing[follower]:
                ordered.append(follower)
    return ordered


def inverted(graph: Mapping[V, Iterable[V]]) -> dict[V, list[V]]:
    result: dict[V, list[V]] = {vertex: [] for vertex in graph}
    for vertex, neighbours in graph.items():
        for neighbour in neighbours:
            result[neighbour].append(vertex)
    return result


def reach(starts: Iterable[V], neighbours: Callable[[V], Iterable[V]]) -> dict[V, V | None]:
    """Everything reachable, nearest first, each with the vertex that it was reached from."""
    came_from: dict[V, V | None] = dict.fromkeys(starts)
    queue = deque(came_from)
    while queue:
        vertex = queue.popleft()
        for neighbour in neighbours(vertex):
            if neighbour not in came_from:
                came_from[neighbour] = vertex
                queue.append(neighbour)
    return came_from


def trail(came_from: Mapping[V, V | None], end: V) -> list[V]:
    """The way from a start of `reach` to one of the vertices that it found."""
    way = [end]
    while (previous := came_from[way[-1]]) is not None:
        way.append(previous)
    return way[::-1]


def tangled(graph: Mapping[V, Iterable[V]]) -> dict[V, list[V]]:
    """The part of a graph that lies on cycles or between them."""

    def trimmed(part: Mapping[V, Iterable[V]]) -> dict[V, list[V]]:
        free = set(neighbours_first(part))
        return {v: [n for n in part[v] if n not in free] for v in part if v not in free}

    return inverted(trimmed(inverted(trimmed(graph))))


def components(graph: Mapping[V, Iterable[V]]) -> list[list[V]]:
    """The vertices that share a cycle, in groups, each group after all its neighbours."""
    knot = tangled(graph)
    backwards = inverted(knot)
    leaders: dict[V, V] = {}
    for vertex in graph:
        if vertex in knot and vertex not in leaders:
            around = reach([vertex], knot.__getitem__).keys() & reach(
                [vertex], backwards.__getitem__
            )
            leaders |= dict.fromkeys(around, vertex)
        leaders.setdefault(vertex, vertex)
    groups: dict[V, list[V]] = {}
    between: dict[V, set[V]] = {}
    for vertex, neighbours in graph.items():
        leader = leaders[vertex]
        groups.setdefault(leader, []).append(vertex)
        between.setdefault(leader, set()).update({leaders[n] for n in neighbours} - {leader})
    return [groups[leader] for leader in neighbours_first(between)]


_CYCLE_SEARCHES = 200


def shortest_cycle(
    graph: Mapping[V, Iterable[V]], counts: Callable[[V], bool] = lambda _: True
) -> list[V]:
    """Vertices that each have the next as a neighbour, and the last the first; or none.

    A huge tangle is searched from its first vertices only, which keeps the cost linear.
    """
    knot = tangled(graph)
    cycles: list[list[V]] = []
    for start in sorted(knot, key=counts, reverse=True):
        came_from = reach([start], knot.__getitem__)
        last = next((vertex for vertex in came_from if start in knot[vertex]), None)
        if last is not None:
            cycles.append(trail(came_from, last))
        if len(cycles) == _CYCLE_SEARCHES:
            break
    return min(cycles, key=lambda cycle: (sum(map(counts, cycle)), len(cycle)), default=[])
