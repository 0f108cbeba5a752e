"""The pairs of a plan in which one object takes what another has, found by hashing.

    takes    a create or a replacement, all its stakes; an update, those that it did not have
    frees    a destroy or a replacement, all its stakes; an update, those that it gives up

An inline claim needs care, since a refresh makes a security group list every rule that it has,
those of rule resources too. A rule that a resource has is that resource's, and not the group's.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from ordino.engine.changes import Action, Change
from ordino.hazards.evidence.claims import Claimants, claims_of, family_of
from ordino.hazards.evidence.inferred_claims import is_left_open
from ordino.hazards.evidence.likeness import leaves
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.stakes import Claim, Stake, StakeIndex, argument_of

_Index = StakeIndex[tuple[Change, Claim]]
_DESTROYED = (Action.DELETE, Action.REPLACE)
_STAYING = (Action.NO_OP, Action.UPDATE)
_PROVIDER_SETTINGS = (
    *("project", "region", "location", "zone", "datacenter"),
    *("account_id", "aws_account_id", "catalog_id"),
)
_AS_THE_PROVIDER = ("",)
"""Stands for a setting that an object leaves to its provider. No real part is like it."""


class Clash(Struct, frozen=True):
    old: Change
    new: Change
    claim: Claim
    """That of the new object."""
    is_whole: bool = True
    """Whether the two claims are equal, and do not merely overlap."""
    is_freed: bool = True
    """Whether a step of the plan makes the old object let go."""
    is_of_one_kind: bool = True
    """Whether the two have one type and one provider, as `Evidence.kind_of` gives them."""

    @property
    def is_identity(self) -> bool:
        """Whether one state entry could stand for both (law 2)."""
        return self.is_whole and self.is_of_one_kind


def _reach(evidence: Evidence, claim: Claim, change: Change) -> Hashable:
    """The provider configuration within which a claim holds."""
    return None if claim.is_global else evidence.service(change)


def _had(claim: Claim, change: Change) -> list[Stake]:
    return [] if change.before.is_null else [s for s in claim.stakes(change.before) if s.is_known]


class _Takers:
    """A family is indexed when it is first asked about, which most never are."""

    def __init__(self, evidence: Evidence, news: Iterable[Change]) -> None:
        self._evidence = evidence
        self._news = Claimants(evidence, news)
        self.by_type = self._news.by_type
        self._indexes: dict[Hashable, dict[Hashable, _Index]] = {}

    def index(self, claim: Claim, old: Change) -> _Index | None:
        family = family_of(claim, old)
        if family not in self._indexes:
            indexes = self._indexes[family] = defaultdict(StakeIndex)
            for new, theirs in self._news.beside(claim, old):
                for stake in self._taken(theirs, new):
                    indexes[_reach(self._evidence, theirs, new)].add(theirs, stake, (new, theirs))
        return self._indexes[family].get(_reach(self._evidence, claim, old))

    def _taken(self, claim: Claim, new: Change) -> Iterator[Stake]:
        if claim.inline and new.action is not Action.UPDATE:
            return
        had = set(_had(claim, new) if new.action is Action.UPDATE else ())
        for stake in claim.stakes(new.after):
            if stake not in had and (settled := _as_planned(self._evidence, claim, new, stake)):
                yield settled


def _as_planned(evidence: Evidence, claim: Claim, new: Change, stake: Stake) -> Stake | None:
    """None if it is not known. But two objects that name no project are in the same one."""
    if not stake.is_known:
        settings = (at for at, name in enumerate(claim.paths) if name in _PROVIDER_SETTINGS)
        left = (at for at in settings if is_left_open(evidence, new, claim.paths[at]))
        stake = stake.with_parts(dict.fromkeys(left, _AS_THE_PROVIDER))
    return stake if stake.is_known else None


def _as_stored(evidence: Evidence, claim: Claim, old: Change, stake: Stake) -> Iterator[Stake]:
    """The stake, and what it would be in a plan that leaves the same settings to the provider."""
    yield stake
    if old.action is Action.REPLACE or (old.action is Action.DELETE and evidence.block(old)):
        left = set(_PROVIDER_SETTINGS).intersection(claim.scope).difference(evidence.written(old))
        stakes = [stake]
        for at in map(claim.paths.index, sorted(left)):
            stakes += [each.with_parts({at: _AS_THE_PROVIDER}) for each in stakes]
        yield from stakes[1:]


class _Owners:
    """Who has each stake before the apply, but for inline ones."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    @cached_property
    def _by_stake(self) -> dict[Hashable, list[Change]]:
        found: dict[Hashable, list[Change]] = defaultdict(list)
        for change in self._evidence.managed:
            for claim in self._evidence.stated_claims(change) or ():
                for stake in () if claim.inline else _had(claim, change):
                    found[
                        family_of(claim, change), _reach(self._evidence, claim, change), stake
                    ].append(change)
        return found

    def of(self, claim: Claim, change: Change, stake: Stake) -> Sequence[Change]:
        return self._by_stake.get(
            (family_of(claim, change), _reach(self._evidence, claim, change), stake), ()
        )


def clashes(
    evidence: Evidence, olds: Sequence[Change] | None = None, news: Sequence[Change] | None = None
) -> Iterator[Clash]:
    """Each pair once, under the first claim that clashes. By default, a destroy and a create."""
    takers = _Takers(evidence, evidence.creates if news is None else news)
    owners = _Owners(evidence)
    for old in evidence.destroys if olds is None else olds:
        seen = {old.address} if old.action in _STAYING else set()
        for claim in _claims_at_stake(evidence, old, takers):
            index = takers.index(claim, old)
            if index is None:
                continue
            kept = set(_kept(claim, old))
            for stake in _had(claim, old):
                is_freed = stake not in kept
                for new, theirs in (
                    taker
                    for form in _as_stored(evidence, claim, old, stake)
                    for batch in index.clashing(claim, form)
                    for taker in batch
                ):
                    # A stake that two objects have already is evidently not exclusive.
                    others = owners.of(claim, old, stake) if claim.inline or not is_freed else ()
                    if new.address not in seen and len(others) <= (not claim.inline):
                        seen.add(new.address)
                        is_whole = _are_equal(evidence, claim, old, theirs, new)
                        is_of_one_kind = evidence.kind_of(old) == evidence.kind_of(new)
                        yield Clash(old, new, theirs, is_whole, is_freed, is_of_one_kind)


def _claims_at_stake(evidence: Evidence, old: Change, takers: _Takers) -> Sequence[Claim]:
    if not takers.by_type or old.before.is_null:
        return ()
    if (stated := evidence.stated_claims(old)) is not None:
        # Without a refresh, an inline list may still have what is long gone.
        lists_truly = old.action in _STAYING and evidence.plan.options.refresh
        return [claim for claim in stated if lists_truly or not claim.inline]
    alike = takers.by_type.get(old.address.resource.type)
    sample = alike and (alike[0] if old.after.is_null else old)
    return (claims_of(evidence, old, sample) or ()) if sample else ()


def _kept(claim: Claim, old: Change) -> list[Stake]:
    if old.action in _DESTROYED:
        return []
    return claim.stakes(old.after if old.action is Action.UPDATE else old.before)


def _are_equal(evidence: Evidence, ours: Claim, old: Change, theirs: Claim, new: Change) -> bool:
    if ours.inline or theirs.inline or ours.when_either:
        return False
    had = [set(_as_stored(evidence, ours, old, stake)) for stake in _had(ours, old)]
    has = {_as_planned(evidence, theirs, new, stake) for stake in theirs.stakes(new.after)}
    return len(had) == len(has) and all(forms & has for forms in had)


def taken_inline(evidence: Evidence) -> Iterator[Clash]:
    """A resource is destroyed, while a block now lists the same thing inline.

    The refresh has put it in that list already, so nothing is planned to make it again.
    """
    if not evidence.doing(Action.DELETE):
        return
    owners = _Owners(evidence)
    for new in evidence.doing(*_STAYING):
        found = {
            old.object: Clash(old, new, claim, is_whole=False)
            for claim in evidence.stated_claims(new) or ()
            if claim.inline
            for stake in claim.stakes(new.after)
            for old in owners.of(claim, new, stake)
            if old.action is Action.DELETE and _is_written(evidence, new, claim, stake)
        }
        yield from found.values()


def _is_written(evidence: Evidence, change: Change, claim: Claim, stake: Stake) -> bool:
    """A block that lists nothing, as with an empty `dynamic`, is planned with the stored list."""
    parts = dict(zip(claim.paths, stake.parts, strict=True))
    listed = [name for name in claim.attributes if "*" in name] or [n for n in parts if "*" in n]
    values = evidence.replay.argument(change.address, argument_of(listed[0])) if listed else []
    texts = {text for value in values for text in leaves(value)}
    return bool(texts) and all(texts.issuperset(parts[name] or ()) for name in listed)
