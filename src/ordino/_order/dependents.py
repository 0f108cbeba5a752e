"""Finds the steps of the objects that a step's own object depends on."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from msgspec import Struct

from ordino._addresses import BlockAddress, ModuleInstance, ProviderAddress
from ordino._order.long_lists import Dependencies, Part
from ordino._order.network import Group, Network


class Standing(Struct, frozen=True):
    """What orders one step against destroys."""

    dependencies: Dependencies
    is_stored: bool = True
    """Otherwise the object is new, and the dependencies are its block's."""
    is_flagged: bool = False
    """Of a destroy: it comes after the changes that would otherwise wait for it."""
    is_turned: bool = False
    """Whether a repair has decided the flag."""
    released: frozenset[BlockAddress] = frozenset()
    """Dependencies whose destroys a repair has freed from waiting for this one."""


class Kin(Struct, frozen=True):
    """What the steps of one group have in common."""

    block: BlockAddress
    module: ModuleInstance
    provider: ProviderAddress
    standing: Standing


class Dependent(Struct, frozen=True):
    """A group, with its dependencies as a part that it shares with others and the rest."""

    kin: Kin
    group: Group
    shared: Part | None
    rest: Dependencies


class Needed(Struct, frozen=True):
    """Steps of one dependency, or of many that every rule treats alike."""

    kin: Kin
    group: Group
    among: Part | None = None


def _sort_of(kin: Kin) -> Hashable:
    return kin.provider, kin.standing.is_flagged, kin.standing.is_turned


class Index:
    """Steps by block, split so that each group is treated alike by every rule."""

    def __init__(self, network: Network, steps: Sequence[int], kin: Mapping[int, Kin]) -> None:
        self._groups: dict[BlockAddress, dict[ModuleInstance | None, list[Needed]]] = {}
        self._unions: dict[tuple[Part, ModuleInstance | None], dict[Hashable, Needed]] = {}
        alike = {step: (kin[step].block, _sort_of(kin[step])) for step in steps}
        within_modules = network.grouped(steps, lambda step: (alike[step], kin[step].module))
        across_modules = network.grouped(steps, lambda step: (alike[step], None))
        for ((block, _), module), group in (*within_modules.items(), *across_modules.items()):
            found = self._groups.setdefault(block, {}).setdefault(module, [])
            found.append(Needed(kin[group.members[0]], group))

    def needed_by(self, dependent: Dependent) -> Iterator[Needed]:
        yield from self._each(dependent.rest, dependent.kin)
        if dependent.shared:
            for union in self._united(dependent.shared, dependent.kin).values():
                yield Needed(union.kin, union.group, dependent.shared)

    def _each(self, blocks: Dependencies, kin: Kin) -> Iterator[Needed]:
        """A dependency in the same module counts only in the same instance of that module."""
        for block in blocks:
            if groups := self._groups.get(block):
                yield from groups.get(kin.module if block.module == kin.block.module else None, ())

    def _united(self, shared: Part, kin: Kin) -> dict[Hashable, Needed]:
        def key(part: Part) -> tuple[Part, ModuleInstance | None]:
            return part, kin.module if kin.block.module in part.modules else None

        missing: list[Part] = []
        base: Part | None = shared
        while base and key(base) not in self._unions:
            missing.append(base)
            base = base.base
        unions = self._unions[key(base)] if base else {}
        for part in reversed(missing):
            sorts: dict[Hashable, list[Needed]] = defaultdict(list)
            for needed in (*unions.values(), *self._each(part.more, kin)):
                sorts[_sort_of(needed.kin)].append(needed)
            unions = self._unions[key(part)] = {
                sort: Needed(each[0].kin, Group.united([needed.group for needed in each]))
                for sort, each in sorts.items()
            }
        return unions
