"""Finds the steps of the objects that a step's own object depends on.

The rules for destroys relate each object to each of its dependencies. Pair by pair that is
quadratic in two ways, and this index avoids both.

Many instances: 1,000 subnets that depend on a block of 1,000 VPCs are a million pairs. But the
state records dependencies by block, so all steps with one `GroupKey` are treated alike, and one
wait between two groups stands for all their pairs.

Long lists: the state records indirect dependencies too, so in a chain a, b, c, d

    c depends on [a, b]        d depends on [a, b, c]

and 5,000 blocks have 12 million entries. `shared_lists` splits such a list into a part that it
shares with an earlier one and the rest. The steps of a shared part are joined once, here, and a
dependent waits for that union. The price is a vaguer reason: "d depends on 2 blocks that change".
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from msgspec import Struct

from ordino.base.addresses import BlockAddress, ModuleInstance, ProviderAddress
from ordino.engine.order.destroy_timing import DestroyTiming
from ordino.engine.order.network import Group, Network
from ordino.engine.order.shared_lists import Dependencies, Part


class Constraints(Struct, frozen=True):
    """What orders one step against destroys."""

    dependencies: Dependencies
    is_stored: bool = True
    """Otherwise the object is new, and the dependencies are its block's."""
    timing: DestroyTiming = DestroyTiming.FIRST
    """It matters only for a destroy."""
    released: frozenset[BlockAddress] = frozenset()
    """Dependencies whose destroys a repair has freed from waiting for this one."""


class GroupKey(Struct, frozen=True):
    """What the steps of one group have in common."""

    block: BlockAddress
    module: ModuleInstance
    provider: ProviderAddress
    constraints: Constraints


class Dependent(Struct, frozen=True):
    """A group, with its dependencies as a part that it shares with others and the rest."""

    key: GroupKey
    group: Group
    shared: Part | None
    rest: Dependencies


class Dependency(Struct, frozen=True):
    """The steps of one block that is depended on, or of all those `among` a shared part."""

    key: GroupKey
    group: Group
    among: Part | None = None


def _treatment(key: GroupKey) -> Hashable:
    """All that a rule asks of a dependency, so those that agree in it can be joined."""
    return key.provider, key.constraints.timing.is_last, key.constraints.timing.is_repair


class DependencyIndex:
    def __init__(
        self, network: Network, steps: Sequence[int], keys: Mapping[int, GroupKey]
    ) -> None:
        self._groups: dict[BlockAddress, dict[ModuleInstance | None, list[Dependency]]] = {}
        """By block, and then by instance of its module, with None for all of those together."""
        self._unions: dict[tuple[Part, ModuleInstance | None], dict[Hashable, Dependency]] = {}
        alike = {step: (keys[step].block, _treatment(keys[step])) for step in steps}
        within_modules = network.grouped(steps, lambda step: (alike[step], keys[step].module))
        across_modules = network.grouped(steps, lambda step: (alike[step], None))
        for ((block, _), module), group in (*within_modules.items(), *across_modules.items()):
            found = self._groups.setdefault(block, {}).setdefault(module, [])
            found.append(Dependency(keys[group.members[0]], group))

    def needed_by(self, dependent: Dependent) -> Iterator[Dependency]:
        yield from self._of_blocks(dependent.rest, dependent.key)
        if dependent.shared:
            for union in self._of_part(dependent.shared, dependent.key).values():
                yield Dependency(union.key, union.group, dependent.shared)

    def _of_blocks(self, blocks: Dependencies, asker: GroupKey) -> Iterator[Dependency]:
        """A dependency in the same module counts only in the same instance of that module."""
        for block in blocks:
            if groups := self._groups.get(block):
                is_same_module = block.module == asker.block.module
                yield from groups.get(asker.module if is_same_module else None, ())

    def _of_part(self, shared: Part, asker: GroupKey) -> dict[Hashable, Dependency]:
        """A part is an earlier part and some more blocks, so its union builds on that one's."""

        def place(part: Part) -> tuple[Part, ModuleInstance | None]:
            return part, asker.module if asker.block.module in part.modules else None

        missing: list[Part] = []
        base: Part | None = shared
        while base and place(base) not in self._unions:
            missing.append(base)
            base = base.base
        unions = self._unions[place(base)] if base else {}
        for part in reversed(missing):
            alike: dict[Hashable, list[Dependency]] = defaultdict(list)
            for needed in (*unions.values(), *self._of_blocks(part.more, asker)):
                alike[_treatment(needed.key)].append(needed)
            unions = self._unions[place(part)] = {
                treatment: Dependency(each[0].key, Group.united([one.group for one in each]))
                for treatment, each in alike.items()
            }
        return unions
