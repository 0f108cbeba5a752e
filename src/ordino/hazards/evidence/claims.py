"""What only one object can have, and what follows from that for one old and one new object."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product

from ordino.engine.changes import Change
from ordino.hazards.evidence.inferred_claims import NAMES, inferred_claim, is_left_open, known_at
from ordino.hazards.evidence.likeness import Spelling
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.stakes import Claim, Part, Stake, argument_of, prefixes_of
from ordino.hazards.evidence.type_facts import Overlap
from ordino.language.values import Value


def claims_of(evidence: Evidence, old: Change, new: Change) -> Sequence[Claim] | None:
    """None if nothing says what names the object. `new` is any planned object of the same type."""
    if (stated := evidence.stated_claims(old)) is not None:
        return [claim for claim in stated if not claim.inline]
    inferred = inferred_claim(evidence, old, new)
    return [inferred] if inferred else None


def family_of(claim: Claim, change: Change) -> Hashable:
    """Only stakes of one family are compared."""
    return claim.kind or (change.address.resource.type, claim)


class Claimants:
    """Some objects, by the families of their claims."""

    def __init__(self, evidence: Evidence, changes: Iterable[Change]) -> None:
        self.by_type: dict[str, list[Change]] = {}
        for change in changes:
            self.by_type.setdefault(change.address.resource.type, []).append(change)
        self._by_kind: dict[str, list[tuple[Claim, list[Change]]]] = defaultdict(list)
        for alike in self.by_type.values():
            for claim in evidence.stated_claims(alike[0]) or ():
                if claim.kind:
                    self._by_kind[claim.kind].append((claim, alike))
        self.share_kinds = bool(self._by_kind)

    def beside(self, claim: Claim, other: Change) -> Iterator[tuple[Change, Claim]]:
        """Those in the family of another object's claim, each with its own claim there."""
        own = [(claim, self.by_type.get(other.address.resource.type, []))]
        for theirs, changes in self._by_kind[claim.kind] if claim.kind else own:
            yield from ((change, theirs) for change in changes)


def spellings(evidence: Evidence, change: Change) -> dict[str, Spelling]:
    """For each argument that the provider stores in another form than it is written in."""
    claims = evidence.stated_claims(change) or ()
    return {name: partial(claim.plainly, name) for claim in claims for name in claim.stored_as}


def is_made_up(evidence: Evidence, claim: Claim, new: Change) -> bool:
    """Whether the provider will choose a fresh value for what the new object claims."""
    return any(
        is_left_open(evidence, new, name) or (name in NAMES[1:] and _is_generated(new.after, name))
        for name in claim.attributes
    )


def _is_generated(value: Value, name: str) -> bool:
    return known_at(value, name) is None and bool(known_at(value, "metadata.0.generate_name"))


def shared_claim(
    evidence: Evidence, old: Change, new: Change, differences: Sequence[str]
) -> Claim | None:
    """For twins. What is unknown agrees unless it is among `differences`: it comes from a twin."""
    for claim in claims_of(evidence, old, new) or ():
        if claim.when_either or claim.key(old.before) is None or is_made_up(evidence, claim, new):
            continue
        was, now = claim.stakes(old.before), claim.stakes(new.after)
        unknown = {at: None for each in now for at, part in enumerate(each.parts) if part is None}
        had, has = ({each.with_parts(unknown) for each in side} for side in (was, now))
        if had == has and all(argument_of(claim.paths[at]) not in differences for at in unknown):
            return claim
    return None


def have_other_names(evidence: Evidence, old: Change, new: Change) -> bool:
    claims, spelt = claims_of(evidence, old, new) or (), spellings(evidence, old)

    def sides(name: str) -> Iterator[list[str]]:
        for value in (old.before, new.after):
            yield sorted(map(spelt.get(name, str), known_at(value, name) or ()))

    claimed = (
        name.removesuffix(".*") if claim.is_name else name
        for claim in claims
        for name in claim.attributes
    )
    names = (name for name in (*NAMES, *claimed) if "*" not in name)
    return any(was and now and was != now for was, now in map(sides, names))


def differ_plainly(evidence: Evidence, replaced: Change) -> bool:
    """Whether a fact shows that the two halves of a replacement can exist side by side.

    Unequal is not enough, even if the fact says nothing of overlap: 10.0.0.0/24 lies in
    10.0.0.0/23, and "shop/prod" in "shop".
    """

    def differ(was: Stake, now: Stake) -> bool:
        is_exempt = not (was.meets_either or now.meets_either)
        return is_exempt or any(map(_are_apart, was.parts, now.parts))

    return evidence.stated_claims(replaced) is not None and all(
        differ(was, now)
        for claim in claims_of(evidence, replaced, replaced) or ()
        if not is_made_up(evidence, claim, replaced)
        for was, now in product(
            claim.stakes(replaced.before), claim.stakes(replaced.after, in_doubt=True)
        )
    )


def _are_apart(ones: Part, others: Part) -> bool:
    def overlap(one: str, other: str, how: Overlap) -> bool:
        first, second = (prefixes_of(each.casefold().rstrip("."), how) for each in (one, other))
        return first[-1] in second or second[-1] in first

    if ones is None or others is None or ones == others:
        return False
    return not any(overlap(*each) for each in product(ones, others, Overlap))
