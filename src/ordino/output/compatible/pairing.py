"""Which old element of a collection goes with which new one."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from ordino.output.compatible.outline import ABSENT, Outline, Secret, fingerprint

Pair = tuple[str | int, Outline, Outline]
"""A key or an index, the old element and the new one. Either may be `ABSENT`."""


def by_key(before: dict[str, Outline], after: dict[str, Outline]) -> Iterator[Pair]:
    for key in sorted(before.keys() | after.keys()):
        yield key, before.get(key, ABSENT), after.get(key, ABSENT)


def by_index(before: Sequence[Outline], after: Sequence[Outline]) -> Iterator[Pair]:
    for index, (old, new) in enumerate(zip_longest(before, after, fillvalue=ABSENT)):
        yield index, old, new


def by_identity(before: Sequence[Outline], after: Sequence[Outline]) -> Iterator[Pair]:
    """For sets: the old elements, each with its equal if it stays, and then the new ones."""
    if not before or not after:
        yield from by_index(before, after)
        return
    unmatched: dict[Hashable, deque[int]] = defaultdict(deque)
    for index, new in enumerate(after):
        unmatched[fingerprint(new)].append(index)
    for index, old in enumerate(before):
        equals = unmatched[fingerprint(old)]
        yield index, old, after[equals.popleft()] if equals else ABSENT
    for index in sorted(index for indexes in unmatched.values() for index in indexes):
        yield index, ABSENT, after[index]


def by_sequence(
    before: Sequence[Outline],
    after: Sequence[Outline],
    edited: Callable[[Outline, Outline], bool] = lambda old, new: False,
) -> Iterator[Pair]:
    """For lists: the runs that stay, and between them what was removed, added or `edited`."""
    if not before or not after or before == after:
        yield from by_index(before, after)
        return
    matcher = SequenceMatcher(None, [*map(fingerprint, before)], [*map(fingerprint, after)])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        waiting = deque(range(new_start, new_end))
        for index in range(old_start, old_end):
            paired = waiting and (tag == "equal" or edited(before[index], after[waiting[0]]))
            yield index, before[index], after[waiting.popleft()] if paired else ABSENT
        for index in waiting:
            yield index, ABSENT, after[index]


def looks_edited(old: Outline, new: Outline) -> bool:
    """Whether one element reads better as a change of the other than as its replacement."""
    if isinstance(old, Secret) or isinstance(new, Secret):
        return False
    if isinstance(old, str) and isinstance(new, str):
        return "\n" in old + new and not set(old.split("\n")).isdisjoint(new.split("\n"))
    return isinstance(old, dict) and isinstance(new, dict)
