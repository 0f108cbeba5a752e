"""The creates that may not exist beside an old object, and the waits that keep them apart."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator

from ordino._addresses import Instance
from ordino._changes import Action, Change
from ordino._hazards.claims import Claim, claims_of, is_made_up
from ordino._hazards.evidence import Evidence
from ordino._hazards.finding import destroy_of
from ordino._order import Order, StepAction, awaited_by_each

_Index = dict[tuple[int, ...], dict[Hashable, list[Change]]]
"""Creates by which parts of a claim they know, and then by those parts."""


class Rivals:
    """Some creates of one type, indexed so that no old object is compared with each of them."""

    def __init__(self, evidence: Evidence, creates: list[Change]) -> None:
        self._evidence = evidence
        self._creates = creates
        self._indexes: dict[Claim, _Index] = {}

    def first(self, old: Change) -> Change | None:
        return next((crowd[0] for crowd in self.crowds(old)), None)

    def crowds(self, old: Change) -> Iterator[list[Change]]:
        """All but those known to coexist with it. Old objects with the same rivals share a list."""
        if not self._creates:
            return
        sample = old if old.action is Action.REPLACE else self._creates[0]
        claims = claims_of(self._evidence, old, sample)
        if claims is None:
            yield self._creates
        for claim in claims or ():
            if claim.key(old.before) is not None:
                parts = claim.parts(old.before)
                for known, crowds in self._index(claim).items():
                    if crowd := crowds.get(tuple(parts[position] for position in known)):
                        yield crowd

    def _index(self, claim: Claim) -> _Index:
        if claim not in self._indexes:
            index = self._indexes[claim] = {}
            for new in self._creates:
                if not is_made_up(self._evidence, claim, new):
                    parts = claim.parts(new.after)
                    known = {at: part for at, part in enumerate(parts) if part is not None}
                    crowds = index.setdefault(tuple(known), {})
                    crowds.setdefault(tuple(known.values()), []).append(new)
        return self._indexes[claim]


def rivals_by_type(evidence: Evidence, creates: Iterable[Change]) -> dict[str, Rivals]:
    by_type = defaultdict(list)
    for new in creates:
        by_type[new.address.resource.type].append(new)
    return {name: Rivals(evidence, each) for name, each in by_type.items()}


def can_coexist(evidence: Evidence, old: Change, new: Change) -> bool:
    """Only on evidence: a fact that they claim nothing, or claims that are known to differ."""
    return Rivals(evidence, [new]).first(old) is None


class Clearance:
    """Where an order destroys an object before it creates a rival, a repair must do so too.

    Such a wait may be all that spares the create a refusal, even if it is there by chance.
    """

    def __init__(self, evidence: Evidence, order: Order) -> None:
        rivals = rivals_by_type(evidence, evidence.creates)
        self._olds = [old for old in evidence.destroys if old.address.resource.type in rivals]
        crowds: dict[int, list[Change]] = {}
        in_the_way: dict[int, int] = defaultdict(int)
        for bit, old in enumerate(self._olds):
            for crowd in rivals[old.address.resource.type].crowds(old):
                crowds[id(crowd)] = crowd
                in_the_way[id(crowd)] |= 1 << bit
        awaited = self._awaited(order)
        self._needs = [
            (new, bits)
            for name, crowd in crowds.items()
            for new in crowd
            if (position := order.positions.get((StepAction.CREATE, new.object))) is not None
            if (bits := awaited[position] & in_the_way[name])
        ]

    def _awaited(self, order: Order) -> list[int]:
        return awaited_by_each(order, [destroy_of(old) for old in self._olds])

    def lost_in(self, order: Order, moved: Collection[Instance]) -> list[Change]:
        """The old objects that a rival no longer waits for, but for those at a `moved` address."""
        awaited = self._awaited(order) if self._needs else []
        lost = 0
        for new, bits in self._needs:
            if (position := order.positions.get((StepAction.CREATE, new.object))) is not None:
                lost |= bits & ~awaited[position]
        return [
            old
            for bit, old in enumerate(self._olds if lost else ())
            if lost >> bit & 1 and old.address not in moved
        ]
