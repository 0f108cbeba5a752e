"""Long lists of dependencies, as the parts that they share.

The state lists all that an object depends on, however indirectly. A wait for each entry would be
quadratic for a chain, and for two large modules of which one depends on the other.
`dependency_index` has an example.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse

from msgspec import Struct

from ordino.base.addresses import BlockAddress, ModulePath, one_copy

Dependencies = tuple[BlockAddress, ...]

SHORT = 32
"""Up to this length each entry has a wait of its own, whose reason names it."""
_FEW_USERS = 4


class Part(Struct, frozen=True, eq=False):
    """The blocks of `base`, and some more."""

    base: "Part | None"
    more: Dependencies
    length: int
    modules: frozenset[ModulePath]


def split_lists(
    lists: Sequence[tuple[BlockAddress, Dependencies]],
) -> list[tuple[Part | None, Dependencies]]:
    """Each owner's list as a shared part and the rest, less the blocks that are no owner."""
    owners = {block for block, _ in lists}
    kept = [one_copy(tuple(dict.fromkeys(filter(owners.__contains__, each)))) for _, each in lists]
    list_of = {block: each for (block, _), each in zip(lists, kept, strict=True)}
    lengths = {block: len(each) for block, each in list_of.items()}
    users = Counter(each for each in kept if len(each) > SHORT)
    parts: dict[Dependencies, Part] = {}
    for blocks in sorted(users, key=len):
        inherited = list_of[max(blocks, key=lengths.__getitem__)]
        base, more = parts.get(inherited), tuple(filterfalse(set(inherited).__contains__, blocks))
        if base is None or base.length + len(more) != len(blocks):
            base, more = None, blocks
        modules = base.modules if base else frozenset()
        if added := {block.module for block in more} - modules:
            modules |= added
        parts[blocks] = Part(base, more, len(blocks), modules)

    def split(blocks: Dependencies) -> tuple[Part | None, Dependencies]:
        if (part := parts.get(blocks)) is None:
            return None, blocks
        is_whole = len(part.more) > SHORT and users[blocks] > _FEW_USERS
        return (part, ()) if is_whole else (part.base, part.more)

    return list(map(split, kept))
