"""Cures among several roots. A finder writes one as if there were a single configuration."""

import re
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from ordino.base.addresses import END_OF_ROOT
from ordino.hazards.advice import Advice, Command, Snippet
from ordino.hazards.hazard import Code, Hazard

_TOGETHER = "`ordino apply -recursive`"
_BY_HAND = {
    Code.DESTROY_IN_USE: (
        "No order of whole roots avoids this. Apply both with {together}. With any other tool, "
        "take three steps: apply {first} with the old object kept beside the new, apply {second}, "
        "and only then remove the old object."
    ),
    Code.CHILD_LOST: (
        "Apply both with {together}. With any other tool, plan {second} again once {first} is "
        "applied: that plan finds the object gone, and creates it."
    ),
    **dict.fromkeys(
        (Code.EXCLUSIVE_OVERLAP, Code.SAME_OBJECT_REMOVED, Code.MISSING_DEPENDENCY),
        "Apply {first} before {second}, or both with {together}.",
    ),
}


def cured_by_root(hazard: Hazard, roots: Collection[str]) -> Hazard:
    """No reference, flag or `moved` block reaches from one root into another."""
    own = hazard.roots
    if len(own) > 1 and hazard.code is not Code.MOVED_BETWEEN_ROOTS:
        hazard = replace(hazard, edits=())
        if hazard.code in _BY_HAND and hazard.repairable:
            text = _BY_HAND[hazard.code].format(first=own[0], second=own[1], together=_TOGETHER)
            return replace(hazard, cure=(text,))
    return replace(hazard, cure=tuple(_in_their_roots(hazard.cure, roots, own[0] if own else ".")))


def _in_their_roots(
    cure: Advice, roots: Collection[str], usual: str
) -> Iterator[str | Snippet | Command]:
    """`tofu apply -target=app:a.b` is typed as `tofu -chdir=app apply -target=a.b`."""
    names = "|".join(map(re.escape, roots))
    prefix = re.compile(rf"(?:^|(?<==)|(?<== ))({names}){END_OF_ROOT}")
    for part in cure:
        if isinstance(part, Snippet):
            yield Snippet(prefix.sub("", part.text))
        elif isinstance(part, Command):
            program, *words = part.words
            found = {word: prefix.search(word) for word in words}
            for root in dict.fromkeys(m[1] for m in found.values() if m) or [usual]:
                kept = (w for w in words if not (m := found[w]) or m[1] == root)
                yield Command((program, f"-chdir={root}", *(prefix.sub("", w, 1) for w in kept)))
        else:
            yield part
