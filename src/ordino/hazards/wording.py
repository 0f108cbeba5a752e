"""Phrases that several hazards share."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from ordino.base.addresses import BlockAddress, Instance, ObjectAddress
from ordino.engine.changes import Action, Change
from ordino.hazards.hazard import Cause
from ordino.language.graph import Link

_FATES = {
    Action.NO_OP: "does not change",
    Action.CREATE: "will be created",
    Action.READ: "will be read",
    Action.UPDATE: "will be updated",
    Action.REPLACE: "will be replaced",
    Action.DELETE: "will be destroyed",
    Action.FORGET: "will be forgotten",
}
KEEP_THE_TWIN = (
    "If this is a rename, keep the old object with the moved block that its report has.",
)
AFTER_KEEPING = ", after which this does not arise."
MOST_LISTED = 6
_MOST_CAUSES = 24


def fate(change: Change) -> str:
    return _FATES[change.action]


def chain_causes(links: Iterable[Link]) -> list[Cause]:
    return [Cause(link.sentence, link.source) for link in links]


def abridged(causes: Iterable[Cause]) -> list[Cause]:
    """Each once, and of a long chain only the two ends."""
    told, half = list(dict.fromkeys(causes)), _MOST_CAUSES // 2
    if len(told) <= _MOST_CAUSES + 1:
        return told
    return [*told[:half], Cause(f"and so on, through {len(told) - 2 * half} more"), *told[-half:]]


def listed(things: Iterable[Hashable], most: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 7 more`. More than two instances of a block are one name."""
    blocks = {thing: _block_of(thing) for thing in things}
    sizes = Counter(filter(None, blocks.values()))
    names = list(
        dict.fromkeys(
            f"{sizes[block]} instances of {block}" if block and sizes[block] > 2 else str(thing)
            for thing, block in blocks.items()
        )
    )
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _block_of(thing: object) -> BlockAddress | None:
    instance = thing.instance if isinstance(thing, ObjectAddress) else thing
    return instance.block if isinstance(instance, Instance) else None


def and_others(group: Sequence[object]) -> str:
    """A sentence to append, with its leading space, where one finding speaks for several."""
    return f" The same goes for {len(group) - 1} more." if len(group) > 1 else ""


def moved_block(source: object, destination: object) -> str:
    return f"moved {{\n  from = {source}\n  to   = {destination}\n}}\n"
