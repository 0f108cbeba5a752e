"""`name-shift`: an update in place renames an object to what another is called now.

    users = ["ann", "bob"]  becomes  ["bob"]

renames ann to bob, with her keys and her grants, and destroys the real bob. In a counted list
nobody means that. Between two blocks it may well be meant, as when a replica takes the place of
its primary, so there the names are never taken for identities and only the order is repaired.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Self

from ordino.base.addresses import Instance, Key
from ordino.base.digraph import tangled
from ordino.engine.changes import Action, Change
from ordino.engine.order import AddedWait, Adjustments, StepAction, StepName
from ordino.hazards.edits.list_advice import shift_advice
from ordino.hazards.evidence.claims import claims_of
from ordino.hazards.evidence.clashes import Clash, clashes
from ordino.hazards.evidence.inferred_claims import NAMES
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.stakes import Claim, argument_of
from ordino.hazards.find.finding import Race, Repair, destroy_of
from ordino.hazards.hazard import Cause, Code, Hazard, Level
from ordino.hazards.wording import and_others, listed


def is_one_list(one: Instance, other: Instance) -> bool:
    """Instances of one block whose keys differ only where they are positions."""

    def keys(at: Instance) -> list[Key]:
        found = (*(key for _, key in at.module.steps), at.key)
        return ["" if key is not None and str(key).isdecimal() else key for key in found]

    return one.block == other.block and keys(one) == keys(other)


class NameShift(Race):
    """`new` takes the name of `old`. If the claim `is_guessed`, the remote may not go by names."""

    code = Code.NAME_SHIFT

    def __init__(
        self, evidence: Evidence, clash: Clash, *, is_swap: bool = False, is_guessed: bool = False
    ) -> None:
        old, new, claim = self.old, self.new, self.claim = clash.old, clash.new, clash.claim
        is_freed = claim.key(old.after) != claim.key(old.before)
        self.is_in_a_list = is_freed and is_one_list(old.address, new.address)
        self.is_guessed = is_guessed
        self.is_beyond_order = self.is_in_a_list or is_swap or not is_freed
        is_sure = (self.is_in_a_list or is_swap or claim.second_create) and not is_guessed
        super().__init__(evidence, Level.ERROR if is_sure else Level.WARNING, old, new)

    @property
    def group_key(self) -> Hashable:
        return self.code, self.severity, self.old.address.block, self.new.address.block

    @property
    def needs(self) -> tuple[StepName, StepName]:
        is_renamed = self.old.action is Action.UPDATE
        freeing = (StepAction.UPDATE, self.old.object) if is_renamed else destroy_of(self.old)
        return freeing, (StepAction.UPDATE, self.new.object)

    def repairs(self, group: Sequence[Self]) -> Iterator[Repair]:
        if orderly := [each for each in group if not each.is_beyond_order]:
            reason = f"as a repair, since that frees the {listed(self.claim.labels)}"
            waits = tuple(AddedWait((e.needs[0],), (e.needs[1],), reason) for e in orderly)
            takers = listed(each.new.address for each in orderly)
            yield Repair(
                f"Ordino renames {takers} once the name is free.", Adjustments(waits=waits)
            )

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, old, new = self.evidence, self.old, self.new
        names = listed(self.claim.labels)
        renamed = new if new.action is Action.UPDATE else old
        taker = "it" if renamed is new else new.address
        summary = (
            f"{self.reference} would rename {renamed.address} in place, and {taker} would get the "
            f"{names} that {old.address} has now. That is refused, or one object goes on under "
            f"another's {names} with all that it had.{and_others(group)}"
        )
        argument = argument_of(self.claim.attributes[0])
        causes = [
            Cause(
                f"the {names} of {renamed.address} is updated in place",
                evidence.source_of(renamed, argument),
            ),
            Cause(f"{new.address} takes the {names} of {old.address}"),
        ]
        if not self.is_in_a_list:
            by_hand = (
                f"If the objects are to be renamed, free the {names} in one apply, through a spare "
                "one if need be, and take it in the next. If each is to keep its own, exchange "
                f"their state entries with `{evidence.program} state mv`."
            )
            return self.hazard(group, summary, causes, (by_hand,))
        block = evidence.block(new)
        counted = block.repetition.expression.range if block and block.repetition else None
        shifted = Cause(
            f"the list behind {new.address.block} has shifted under its indexes", counted
        )
        cure = shift_advice(evidence, [(each.old, each.new) for each in group])
        return self.hazard(group, summary, [shifted, *causes], cure)


def find_name_shifts(evidence: Evidence) -> Iterator[NameShift]:
    renamed, unnamed = [], []
    for change in evidence.doing(Action.UPDATE):
        claims = claims_of(evidence, change, change)
        if claims is None:
            unnamed.append(change)
        elif any(_changes(claim, change) for claim in claims):
            renamed.append(change)
    kinds = {change.address.resource.type for change in renamed}
    olds = [c for c in evidence.managed if c.address.resource.type in kinds and not c.deposed]
    found = [
        clash for clash in clashes(evidence, olds, [*renamed, *evidence.creates]) if is_shift(clash)
    ]
    takes_from: dict[Instance, list[Instance]] = {change.address: [] for change in olds}
    for clash in found:
        takes_from[clash.new.address].append(clash.old.address)
    swapped = tangled(takes_from)
    yield from (NameShift(evidence, each, is_swap=each.new.address in swapped) for each in found)
    yield from (NameShift(evidence, each, is_guessed=True) for each in _by_name(evidence, unnamed))


def _changes(claim: Claim, change: Change) -> bool:
    return claim.key(change.after) != claim.key(change.before)


def is_shift(clash: Clash) -> bool:
    """Outside a list, an update that takes a priority or an address renames nothing."""
    old, new, claim = clash.old, clash.new, clash.claim
    if old is new or not clash.is_identity or not _changes(claim, new):
        return False
    is_in_a_list = is_one_list(old.address, new.address)
    if new.action is Action.UPDATE:
        is_name = claim.is_name and not claim.is_per_element
        return is_name or (is_in_a_list and clash.is_freed)
    return is_in_a_list and old.action is Action.UPDATE and _changes(claim, old)


def _by_name(evidence: Evidence, updates: list[Change]) -> Iterator[Clash]:
    """In a list of objects whose ids the remote made up, their names still give a shift away."""
    for claim in (Claim(attributes=(name,)) for name in NAMES):
        blocks = {change.address.block: None for change in updates if _changes(claim, change)}
        for changes in map(evidence.by_block.__getitem__, blocks):
            owners = defaultdict(list)
            for old in changes:
                owners[claim.key(old.before)].append(old)
            owners.pop(None, None)
            for new in changes:
                olds = owners.get(claim.key(new.after), [])
                if len(olds) == 1 and is_one_list(olds[0].address, new.address):
                    is_of_one_kind = evidence.kind_of(olds[0]) == evidence.kind_of(new)
                    clash = Clash(olds[0], new, claim, is_of_one_kind=is_of_one_kind)
                    yield from [clash] * (is_shift(clash) and _changes(claim, olds[0]))
