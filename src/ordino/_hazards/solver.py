"""Chooses repairs: each is applied, the plan is ordered again, and that order is checked again."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress

from msgspec import Struct
from msgspec.structs import replace

from ordino._changes import Plan, PlanMode
from ordino._hazards.cycles import break_cycles
from ordino._hazards.evidence import Evidence
from ordino._hazards.finding import Race, Remedy, kindred
from ordino._hazards.in_use import find_in_use
from ordino._hazards.keeping import after_moves
from ordino._hazards.lost_order import LostOrder, find_lost_order
from ordino._hazards.overlaps import find_overlaps
from ordino._hazards.twins import Twin, find_twins
from ordino._order import NO_REPAIRS, Order, Repairs, order_changes, unordered

_MOST_ATTEMPTS = 200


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
        return self._order(self._base)

    def _order(self, repairs: Repairs) -> Order:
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
        races = [race for race in self._races if race.changes[0].address not in repairs.moves]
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
                self.evidence, order, lambda more: self._order(Repairs.merged([self._base, more]))
            )
            if way is None:
                return None
            repairs, unlooping = Repairs.merged([repairs, way.repairs]), way.text
            order = self._order(repairs)
        search = _Search(self, repairs, order, may_move)
        search.run()
        plan = self.evidence.plan
        plan = replace(plan, changes=search.repairs.redirected(plan.changes), errored=False)
        return Solution(
            plan, search.order, search.repairs, search.cured, search.standing, unlooping
        )

    def attempt(self, repairs: Repairs) -> tuple[Order, list[Race]] | None:
        order = self._order(repairs)
        return None if order.is_cyclic else (order, self.standing(order, repairs))


class _Search:
    """Tries all best remedies at once, which mostly works, and halves the batch where not."""

    def __init__(self, solver: Solver, repairs: Repairs, order: Order, may_move: bool) -> None:
        self._solver = solver
        self._may_move = may_move
        self._attempts = 0
        self.repairs, self.order = repairs, order
        self.standing = solver.standing(order)
        self.cured: dict[Race, str] = {}

    def run(self) -> None:
        # One repair may clear the way for another.
        while self.standing:
            before = len(self.standing)
            offers = [(group, list(self._remedies(group))) for group in kindred(self.standing)]
            self._try([offer for offer in offers if offer[1]])
            if len(self.standing) == before:
                return

    def _remedies(self, group: Sequence[Race]) -> Iterator[Remedy]:
        return (r for r in group[0].remedies(group) if self._may_move or not r.repairs.moves)

    def _try(self, offers: list[tuple[list[Race], list[Remedy]]]) -> None:
        standing = set(self.standing)
        offers = [offer for offer in offers if not standing.isdisjoint(offer[0])]
        if len(offers) == 1:
            group, remedies = offers[0]
            any(self._accept([(group, remedy)]) for remedy in remedies)
        elif offers and not self._accept([(group, remedies[0]) for group, remedies in offers]):
            self._try(offers[: len(offers) // 2])
            self._try(offers[len(offers) // 2 :])

    def _accept(self, chosen: list[tuple[list[Race], Remedy]]) -> bool:
        """Only if each remedy cures something of its own, and nothing new goes wrong."""
        self._attempts += 1
        repairs = Repairs.merged([self.repairs, *(remedy.repairs for _, remedy in chosen)])
        is_consistent = len(set(repairs.moves.values())) == len(repairs.moves)
        outcome = (
            is_consistent and self._attempts <= _MOST_ATTEMPTS and self._solver.attempt(repairs)
        )
        if not outcome:
            return False
        before, left = set(self.standing), set(outcome[1])
        if not left <= before or any(before.intersection(group) <= left for group, _ in chosen):
            return False
        texts = {race: remedy.text for group, remedy in chosen for race in group}
        self.cured |= {race: texts.get(race, chosen[0][1].text) for race in before - left}
        self.repairs, (self.order, self.standing) = repairs, outcome
        return True
