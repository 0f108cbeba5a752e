"""Whether an old object and a new one can exist at once.

    old name "web"    new name "web"        they conflict
    old name "web"    new name "shop"       they can coexist
    old name "web"    new name unknown      they conflict, unless the provider makes the name up
    no claim is known for the type          they conflict

The doubt goes the other way than in `clashes`. That raises an alarm, and so needs evidence
of a clash. This permits a repair, and so needs evidence that there is none.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator

from ordino.base.addresses import Instance
from ordino.engine.changes import Action, Change
from ordino.engine.order import AddedWait, Order, StepAction, awaited_by_each
from ordino.hazards.evidence.claims import Claimants, claims_of, family_of, is_made_up
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.stakes import Claim, Stake, StakeIndex, folded
from ordino.hazards.find.finding import destroy_of


class ConflictingCreates:
    """Some creates, indexed so that no old object is compared with each of them."""

    def __init__(self, evidence: Evidence, creates: Iterable[Change]) -> None:
        self._evidence = evidence
        self._creates = Claimants(evidence, creates)
        self._indexes: dict[Hashable, StakeIndex[Change]] = {}

    def first(self, old: Change) -> Change | None:
        return next((batch[0] for batch in self.batches(old)), None)

    def batches(self, old: Change) -> Iterator[list[Change]]:
        """All but those known to coexist with it, in lists that old objects can share."""
        alike = self._creates.by_type.get(old.address.resource.type)
        if not alike and not self._creates.share_kinds:
            return
        sample = alike[0] if alike and old.action is not Action.REPLACE else old
        claims = claims_of(self._evidence, old, sample)
        if claims is None and alike:
            yield alike
        for claim in claims or ():
            for stake in claim.stakes(old.before):
                if stake.is_known:
                    yield from self._index(claim, old).clashing(claim, _folded(stake))

    def _index(self, claim: Claim, old: Change) -> StakeIndex[Change]:
        family = family_of(claim, old)
        if family not in self._indexes:
            index = self._indexes[family] = StakeIndex()
            for new, theirs in self._creates.beside(claim, old):
                if not theirs.inline and not is_made_up(self._evidence, theirs, new):
                    for stake in theirs.stakes(new.after, in_doubt=True):
                        index.add(theirs, _folded(stake), new)
        return self._indexes[family]


def _folded(stake: Stake) -> Stake:
    """A remote may store "Dev" as "dev", so another case is no evidence of another object."""
    return stake.with_parts(dict(enumerate(map(folded, stake.parts))))


def can_coexist(evidence: Evidence, old: Change, new: Change) -> bool:
    """Only on evidence: a fact that they claim nothing, or claims that are known to differ."""
    return ConflictingCreates(evidence, [new]).first(old) is None


class ProtectiveWaits:
    """Where an order destroys an object before a create that conflicts, a repair must too.

    Such a wait may be all that spares the create a refusal, even if it is there by chance.
    """

    def __init__(self, evidence: Evidence, order: Order) -> None:
        conflicts = ConflictingCreates(evidence, evidence.creates)
        found = [(old, each) for old in evidence.destroys if (each := [*conflicts.batches(old)])]
        self._olds = [old for old, _ in found]
        batches: dict[int, list[Change]] = {}
        in_the_way: dict[int, int] = defaultdict(int)
        for bit, (_, each) in enumerate(found):
            for batch in each:
                batches[id(batch)] = batch
                in_the_way[id(batch)] |= 1 << bit
        awaited = self._awaited(order)
        self._needs = [
            (new, bits)
            for name, batch in batches.items()
            for new in batch
            if (position := order.positions.get((StepAction.CREATE, new.object))) is not None
            if (bits := awaited[position] & in_the_way[name])
        ]

    def _awaited(self, order: Order) -> list[int]:
        return awaited_by_each(order, [destroy_of(old) for old in self._olds])

    def lost_in(self, order: Order, moved: Collection[Instance] = ()) -> list[AddedWait]:
        """The waits that an order lacks, but for those of an old object at a `moved` address."""
        awaited = self._awaited(order) if self._needs else []
        counting = sum(
            1 << bit
            for bit, old in enumerate(self._olds if self._needs else ())
            if old.address not in moved and destroy_of(old) in order.positions
        )
        lacking = defaultdict(list)
        for new, bits in self._needs:
            create = StepAction.CREATE, new.object
            if create in order.positions:
                lacking[bits & counting & ~awaited[order.positions[create]]].append(create)
        reason = "the old object may be in its way, and went first before the repair too"
        return [
            AddedWait(
                tuple(destroy_of(old) for bit, old in enumerate(self._olds) if lost >> bit & 1),
                tuple(creates),
                reason,
            )
            for lost, creates in lacking.items()
            if lost
        ]
