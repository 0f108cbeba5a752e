"""A step that failed while an object that it names was still being made.

Before an apply, two equal texts are too little to raise `missing-dependency` without a fact. After
a failure they are worth a word, so here any argument may name any object of another type.
"""

from collections.abc import Iterator, Sequence

from ordino.base.addresses import Instance, ModuleInstance
from ordino.engine.changes import Change
from ordino.hazards.evidence.inferred_claims import NAMES
from ordino.hazards.evidence.likeness import attributes
from ordino.hazards.evidence.links import links_of, names_in, texts_at, top_level
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.pointers import HANDLES
from ordino.hazards.evidence.type_facts import Link, Relation


def too_early(evidence: Evidence, holder: Change, unmade: Sequence[Change]) -> str | None:
    found = next(_namings(evidence, holder, unmade), None)
    if found is None:
        return None
    argument, named, attribute = found
    at = named.address
    cure = f"Take that value from {at} by a reference, through the modules' outputs and variables"
    if at.module == holder.address.module:
        local = Instance(ModuleInstance(), at.resource, at.key)
        cure = f"Add the reference: in {argument}, use {local}.{attribute}"
    place = evidence.source_of(holder, argument)
    return (
        f"{holder.address} names {at} in {argument}, and began while that was still being made, "
        f"since nothing has it wait. {cure} ({place})."
    )


def _namings(
    evidence: Evidence, holder: Change, unmade: Sequence[Change]
) -> Iterator[tuple[str, Change, str]]:
    """The argument, the object that it names, and the attribute by which. Facts come first."""
    links = links_of(evidence, holder, Relation.USES, Relation.INSIDE)
    guesses = set(evidence.written(holder)).difference(
        map(top_level, links_of(evidence, holder, *Relation)), HANDLES
    )
    links += [Link(argument=argument, relation=Relation.USES) for argument in sorted(guesses)]
    for link in links:
        kinds, by, texts = link.to, link.by, names_in(holder.after, link)
        for other in unmade if texts else ():
            kind = other.address.resource.type
            if kind in kinds if kinds else kind != holder.address.resource.type:
                for attribute in [by] if by else _naming_attributes(evidence, other):
                    if not texts.isdisjoint(texts_at(other.after, attribute)):
                        yield top_level(link), other, attribute


def _naming_attributes(evidence: Evidence, change: Change) -> list[str]:
    """An argument that is its whole id comes before that, since a plan knows it already."""
    identifier = attributes(change.after).get("id")
    same = (
        n
        for n in sorted(evidence.written(change))
        if texts_at(change.after, n) == texts_at(change.after, "id")
    )
    return [*NAMES, *(same if identifier and identifier.is_known else ()), *HANDLES]
