"""Which hazards come from one edit, so that a report tells them once and counts them once.

Three blocks go from `count` to `for_each`. That is three renames, and for each a create that its
old object is in the way of: six hazards, and one story.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from msgspec import Struct

from ordino.base.addresses import Target
from ordino.base.digraph import components
from ordino.base.estate_addresses import local, root_of
from ordino.hazards.hazard import Code, Hazard, Level, Status

_GRAVEST_FIRST = (Status.ERROR, Status.WARNING, Status.REPAIRED, Status.ALLOWED, Status.NOTE)
_EDITS = (
    Code.RENAME_WITHOUT_MOVED,
    Code.MOVED_BETWEEN_ROOTS,
    Code.NAME_SHIFT,
    Code.DEFERRED_READ,
    Code.DATA_REPLACED,
)
"""Codes that say what was done, where the others say what comes of it."""
_OF_ITS_OWN_CAUSE = (Code.DEPOSED_LEFT, Code.UNKNOWN_KEYS)
_NEVER_JOINED = (Code.CYCLE, Code.OUTPUT_IN_USE)


class Story(Struct, frozen=True):
    hazards: tuple[Hazard, ...]
    """The edit first, then what comes of it. Within a code, the gravest first."""

    @property
    def lead(self) -> Hazard:
        return self.hazards[0]

    @property
    def status(self) -> Status:
        return min((each.status for each in self.hazards), key=_GRAVEST_FIRST.index)

    @property
    def rank(self) -> int:
        """The gravest has the lowest."""
        return _GRAVEST_FIRST.index(self.status)

    @property
    def by_code(self) -> dict[Code, list[Hazard]]:
        found = defaultdict(list)
        for each in self.hazards:
            found[each.code].append(each)
        return dict(found)

    @property
    def addresses(self) -> tuple[Target, ...]:
        return tuple(dict.fromkeys(at for each in self.hazards for at in each.addresses))


def stories_of(hazards: Sequence[Hazard]) -> list[Story]:
    """The gravest first."""
    neighbours: dict[int, list[int]] = {position: [] for position in range(len(hazards))}
    firsts: dict[Hashable, int] = {}
    for position, hazard in enumerate(hazards):
        for tie in set(_ties(hazard)):
            if (first := firsts.setdefault(tie, position)) != position:
                neighbours[first].append(position)
                neighbours[position].append(first)
    groups = sorted(sorted(group) for group in components(neighbours))
    stories = (Story(tuple(sorted((hazards[at] for at in g), key=_place))) for g in groups)
    return sorted(stories, key=lambda story: story.rank)


def _place(hazard: Hazard) -> tuple[bool, int, int, int]:
    return (
        hazard.severity is Level.NOTE,
        (*_EDITS, *Code).index(hazard.code),
        _GRAVEST_FIRST.index(hazard.status),
        list(Level).index(hazard.severity),
    )


def _ties(hazard: Hazard) -> Iterator[Hashable]:
    """Hazards that share one of these are of one story.

    A holder is no tie: that one listener loses both its certificate and its target is two edits.
    """
    if hazard.code in _NEVER_JOINED:
        return
    is_rename = hazard.code is Code.RENAME_WITHOUT_MOVED
    for parties in filter(None, hazard.occurrences):
        subject = parties[0]
        if is_rename:
            yield hazard.code, root_of(subject), hazard.is_doubtful
        elif local(subject).module.steps:
            yield hazard.code, subject.module.path
        if hazard.code not in _OF_ITS_OWN_CAUSE:
            own = parties if is_rename or hazard.severity is Level.NOTE else [subject]
            yield from ((at.module.path, at.resource) for at in own)
