"""Chooses repairs: each is applied, the plan is ordered again, and that order is checked again."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress

from msgspec import Struct
from msgspec.structs import replace

from ordino._addresses import ObjectAddress
from ordino._changes import Change, Plan, PlanMode
from ordino._hazards.cycles import break_cycles
from ordino._hazards.evidence import Evidence
from ordino._hazards.finding import Race, Remedy, kindred
from ordino._hazards.in_use import find_in_use
from ordino._hazards.keeping import after_moves
from ordino._hazards.lost_order import LostOrder, find_lost_order
from ordino._hazards.overlaps import find_overlaps
from ordino._hazards.rivals import Clearance
from ordino._hazards.twins import Twin, find_twins
from ordino._order import NO_REPAIRS, Order, Repairs, order_changes, unordered

_FEW_OFFERS = 16
_FEWEST_ATTEMPTS, _MOST_ATTEMPTS = 30, 200
_EFFORT = 100_000
"""Attempts times changes. Each attempt orders the whole plan, so a large one gets fewer."""


class Solution(Struct, frozen=True):
    plan: Plan
    order: Order
    repairs: Repairs
    cured: dict[Race, str]
    """Each with what was done about it."""
    standing: list[Race]
    unlooping: str | None = None


class Solver:
    """`base` holds what is settled before any hazard is looked at."""

    def __init__(self, evidence: Evidence, base: Repairs = NO_REPAIRS) -> None:
        self.evidence = evidence
        self._base = base

    @cached_property
    def twins(self) -> list[Twin]:
        return find_twins(self.evidence)

    @cached_property
    def _races(self) -> list[Race]:
        """Every pair of steps whose order matters, whether or not some order has it right."""
        evidence, twins = self.evidence, {twin.old.address: twin for twin in self.twins}
        return [
            *find_in_use(evidence, twins),
            *find_overlaps(evidence, twins),
            *find_lost_order(evidence),
        ]

    @cached_property
    def first_order(self) -> Order:
        return self.order(self._base)

    def order(self, repairs: Repairs) -> Order:
        evidence = self.evidence
        changes, stored = (
            after_moves(evidence, repairs.moves)
            if repairs.moves
            else (evidence.plan.changes, evidence.stored)
        )
        is_destroying = evidence.plan.options.mode is PlanMode.DESTROY
        return order_changes(
            evidence.graph, list(changes), stored, destroying=is_destroying, repairs=repairs
        )

    def standing(self, order: Order, repairs: Repairs = NO_REPAIRS) -> list[Race]:
        """An object that is kept is neither destroyed nor created, so it races with nothing."""
        kept = set(map(ObjectAddress, repairs.moves))
        races = [race for race in self._races if race.changes[0].object not in kept]
        found = list(compress(races, unordered(order, [race.needs for race in races])))
        # Two destroys in the wrong order are not unordered: something else has decided that.
        lost = [race for race in found if isinstance(race, LostOrder)]
        decided = zip(lost, unordered(order, [race.needs[::-1] for race in lost]), strict=True)
        settled = {race for race, is_open in decided if not is_open}
        return [race for race in found if race not in settled]

    def solve(self, *, may_move: bool) -> Solution | None:
        """None if the steps cannot be ordered at all."""
        repairs, order, unlooping = self._base, self.first_order, None
        if order.is_cyclic:
            way = break_cycles(
                self.evidence, order, lambda more: self.order(Repairs.merged([self._base, more]))
            )
            if way is None:
                return None
            repairs, unlooping = Repairs.merged([repairs, way.repairs]), way.text
            order = self.order(repairs)
        search = _Search(self, repairs, order, may_move)
        search.run()
        plan = self.evidence.plan
        plan = replace(plan, changes=search.repairs.redirected(plan.changes), errored=False)
        return Solution(
            plan, search.order, search.repairs, search.cured, search.standing, unlooping
        )


class _Offer(Struct, frozen=True, eq=False):
    """A remedy for some races. Those after it are worked out only if it fails."""

    races: list[Race]
    remedy: Remedy
    others: Iterator[Remedy]


def _offers(choices: Iterable[tuple[list[Race], Iterator[Remedy]]]) -> list[_Offer]:
    return [_Offer(races, best, rest) for races, rest in choices if (best := next(rest, None))]


class _Search:
    """Tries all best remedies at once, which mostly works, and splits the batch where not."""

    def __init__(self, solver: Solver, repairs: Repairs, order: Order, may_move: bool) -> None:
        self._solver = solver
        self._may_move = may_move
        self._first_order = order
        affordable = _EFFORT // (len(order.steps) + 1)
        self._attempts_left = min(max(affordable, _FEWEST_ATTEMPTS), _MOST_ATTEMPTS)
        self.repairs, self.order = repairs, order
        self.standing = solver.standing(order)
        self.cured: dict[Race, str] = {}

    @cached_property
    def _clearance(self) -> Clearance:
        return Clearance(self._solver.evidence, self._first_order)

    def run(self) -> None:
        for in_bulk in (True, False):
            # One repair may clear the way for another.
            while True:
                before = len(self.standing)
                offers = _offers((each, self._remedies(each)) for each in kindred(self.standing))
                if in_bulk and len(offers) <= _FEW_OFFERS:
                    break
                self._try(offers, in_bulk)
                if len(self.standing) == before:
                    break

    def _remedies(self, group: Sequence[Race]) -> Iterator[Remedy]:
        return (r for r in group[0].remedies(group) if self._may_move or not r.repairs.moves)

    def _try(self, offers: list[_Offer], in_bulk: bool) -> None:
        """`in_bulk`, many that are all suspect go on to their next remedies together."""
        standing = set(self.standing)
        offers = [offer for offer in offers if not standing.isdisjoint(offer.races)]
        if not offers or not self._attempts_left:
            return
        suspects = self._attempt(offers)
        if suspects is None:
            return
        if 0 < len(suspects) < len(offers):
            self._try([offer for offer in offers if offer not in suspects], in_bulk)
            self._try([offer for offer in offers if offer in suspects], in_bulk)
        elif len(offers) == 1 or (in_bulk and suspects and len(offers) > _FEW_OFFERS):
            self._try(_offers((offer.races, offer.others) for offer in offers), in_bulk)
        else:
            self._try(offers[: len(offers) // 2], in_bulk)
            self._try(offers[len(offers) // 2 :], in_bulk)

    def _attempt(self, offers: list[_Offer]) -> set[_Offer] | None:
        """Accepts them if each cures something of its own, and nothing new goes wrong.

        Otherwise returns those that may be to blame.
        """

        def touching(changes: Iterable[Change | None]) -> set[_Offer]:
            troubled = {change.object for change in changes if change}
            return {each for each in offers if not troubled.isdisjoint(each.remedy.repairs.objects)}

        self._attempts_left -= 1
        parts = [self.repairs, *(offer.remedy.repairs for offer in offers)]
        repairs = Repairs.merged(parts)
        moves = {move for part in parts for move in part.moves.items()}
        if len(set(repairs.moves.values())) < len(moves):
            return set()  # Two objects for one address, or two addresses for one object.
        order = self._solver.order(repairs)
        if order.is_cyclic:
            return touching(order.steps[position].change for position in order.knot)
        standing = self._solver.standing(order, repairs)
        before, left = set(self.standing), set(standing)
        harmed = [change for race in left - before for change in race.changes]
        harmed += self._clearance.lost_in(order, {at for move in moves for at in move})
        idle = {offer for offer in offers if before.intersection(offer.races) <= left}
        if harmed or idle:
            return idle | touching(harmed)
        self._note_cures(offers, before - left)
        self.repairs, self.order, self.standing = repairs, order, standing
        return None

    def _note_cures(self, offers: Sequence[_Offer], cured: Iterable[Race]) -> None:
        """A race may be cured in passing, and a move makes void what was done for its object."""
        own = {race: offer.remedy.text for offer in offers for race in offer.races}
        near = {at: each.remedy.text for each in offers for at in each.remedy.repairs.objects}
        for race in cured:
            texts = [own.get(race), *(near.get(change.object) for change in race.changes)]
            self.cured[race] = next(filter(None, texts), offers[0].remedy.text)
        kept = {
            ObjectAddress(at): offer.remedy.text
            for offer in offers
            for at in offer.remedy.repairs.moves
        }
        for race, text in self.cured.items():
            self.cured[race] = kept.get(race.changes[0].object, text)
