"""Phrases that several hazards share."""

import shlex
from collections.abc import Iterable, Sequence

from ordino._changes import Action, Change
from ordino._graph import Link
from ordino._hazards.model import Cause

_FATES = {
    Action.NO_OP: "does not change",
    Action.CREATE: "will be created",
    Action.READ: "will be read",
    Action.UPDATE: "will be updated",
    Action.REPLACE: "will be replaced",
    Action.DELETE: "will be destroyed",
    Action.FORGET: "will be forgotten",
}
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


def listed(things: Iterable[object], most: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 7 more`"""
    names = list(dict.fromkeys(map(str, things)))
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def and_others(group: Sequence[object]) -> str:
    """A sentence to append, with its leading space, where one finding speaks for several."""
    return f" The same goes for {len(group) - 1} more." if len(group) > 1 else ""


def command(*words: object) -> str:
    """A line of a cure, ready to paste into a shell."""
    return "\n  " + shlex.join(map(str, words))


def code(text: str) -> str:
    return "".join(f"\n  {line}" for line in text.splitlines())


def moved_block(source: object, destination: object) -> str:
    return f"moved {{\n  from = {source}\n  to   = {destination}\n}}\n"
