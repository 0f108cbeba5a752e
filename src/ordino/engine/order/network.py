"""The order while it is being built: steps, and hubs that only pass waits along.

Hubs keep the cost linear. "Every A before every B" takes A + B edges through one, and a local
that a thousand steps read is passed through once.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from ordino.engine.changes import Change
from ordino.engine.order.reasons import Why
from ordino.engine.order.steps import StepAction

K = TypeVar("K", bound=Hashable)
Work = tuple[StepAction, Change]


class Network:
    """Vertices are numbers: first one for each piece of work, then the hubs."""

    def __init__(self, work: Sequence[Work]) -> None:
        self.work = work
        self.waits: dict[int, dict[int, Why]] = {step: {} for step in range(len(work))}

    def is_step(self, vertex: int) -> bool:
        return vertex < len(self.work)

    def change(self, step: int) -> Change:
        return self.work[step][1]

    def steps(self, *actions: StepAction) -> list[int]:
        return [step for step, (action, _) in enumerate(self.work) if action in actions]

    def hub(self, waits: dict[int, Why]) -> int:
        self.waits[len(self.waits)] = waits
        return len(self.waits) - 1

    def add(self, before: int, after: int, why: Why) -> None:
        """The first reason given for a pair stands."""
        self.waits[after].setdefault(before, why)

    def grouped(self, steps: Iterable[int], key: Callable[[int], K]) -> dict[K, "Group"]:
        members: dict[K, list[int]] = defaultdict(list)
        for step in steps:
            members[key(step)].append(step)
        return {name: Group(self, each) for name, each in members.items()}


class Group:
    """Steps that wait, or are waited for, as one."""

    __slots__ = ("_end", "_network", "_start", "members")

    def __init__(self, network: Network, members: list[int]) -> None:
        self._network = network
        self.members = members
        self._start = self._end = members[0] if len(members) == 1 else None

    @classmethod
    def united(cls, groups: Sequence["Group"]) -> "Group":
        """Its members are not listed. Its ends are made at once, since unions nest deeply."""
        if len(groups) == 1:
            return groups[0]
        network = groups[0]._network
        union = cls(network, [])
        union._end = network.hub({group.end: () for group in groups})
        for group in groups:
            network.add(union.start, group.start, ())
        return union

    @property
    def start(self) -> int:
        """The vertex that all members wait for."""
        if self._start is None:
            self._start = self._network.hub({})
            for member in self.members:
                self._network.add(self._start, member, ())
        return self._start

    @property
    def end(self) -> int:
        """The vertex that waits for all members."""
        if self._end is None:
            self._end = self._network.hub(dict.fromkeys(self.members, ()))
        return self._end
