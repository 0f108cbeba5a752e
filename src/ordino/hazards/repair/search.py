"""The search for repairs that hold together.

Say that a listener uses a certificate, and the certificate is replaced:

    Terraform's order    destroy old, create new, update listener
    the race             "update listener" must be done before "destroy old" starts
    the repair           order that destroy as if it were create-first
    ordered again        create new, update listener, destroy old

A repair is never patched into the order as an edge. It adjusts what the ordering rules are given,
and they run again. That is slower, but every wait keeps its reason, and side effects show: turning
one destroy round may close a cycle, or open a race elsewhere. So a repair is accepted only if the
new order has no cycle, closes one of its own races and opens none.

Ordering the plan once for each repair would be quadratic, and a plan may have thousands. They
seldom disturb each other, so all are tried at once, and only a batch that fails is split: first
into those that touch the trouble and the rest, and else in halves. A lone repair that fails gives
way to the next best for its races. The search is greedy and bounded, so it may miss a combination
that works. Such a race is then reported as open, which is safe.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import ObjectAddress
from ordino.engine.changes import Plan, PlanMode
from ordino.engine.order import (
    NO_ADJUSTMENTS,
    Adjustments,
    Fallback,
    Order,
    StepAction,
    awaited_by_each,
    order_changes,
    unordered,
)
from ordino.hazards import laws
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.find.coexistence import ProtectiveWaits
from ordino.hazards.find.cycle import break_cycles
from ordino.hazards.find.destroy_in_use import InUse, find_in_use
from ordino.hazards.find.finding import Race, Repair, destroy_of, grouped
from ordino.hazards.find.held_elsewhere import find_held_elsewhere
from ordino.hazards.find.lost_order import find_lost_order
from ordino.hazards.find.missing_dependency import find_missing_dependencies
from ordino.hazards.find.name_shift import find_name_shifts
from ordino.hazards.find.overlap import find_overlaps
from ordino.hazards.find.rename_across_providers import find_renames_across_providers
from ordino.hazards.hazard import Code, Level
from ordino.hazards.twins import Twin, find_twins

_FEW_CANDIDATES = 16
_FEWEST_ATTEMPTS, _MOST_ATTEMPTS = 30, 200
_EFFORT = 100_000
"""Attempts times steps. Each attempt orders the whole plan, so a large one gets fewer."""


class RepairedOrder(Struct, frozen=True):
    plan: Plan
    """With each replacement in the direction that it has in the order."""
    order: Order
    repaired: dict[Race, str]
    """Each with what was done about it."""
    open_races: list[Race]
    cycle_repair: str | None
    fallback: Fallback | None


class Repairer:
    """Orders one plan, judges an order of it, and repairs that.

    `base` is settled before any hazard is looked at, such as what waits for a later round.
    """

    def __init__(self, evidence: Evidence, base: Adjustments = NO_ADJUSTMENTS) -> None:
        self.evidence = evidence
        self.base = base

    @cached_property
    def twins(self) -> list[Twin]:
        return find_twins(self.evidence)

    @cached_property
    def _races(self) -> list[Race]:
        """Every pair of steps whose order matters, whether or not some order has it right."""
        evidence, twins = self.evidence, {twin.old.address: twin for twin in self.twins}
        return [
            *find_in_use(evidence, twins),
            *find_held_elsewhere(evidence),
            *find_overlaps(evidence, twins),
            *find_renames_across_providers(evidence, self.twins),
            *find_name_shifts(evidence),
            *find_lost_order(evidence),
            *find_missing_dependencies(evidence),
        ]

    @cached_property
    def first_order(self) -> Order:
        return self.order(self.base)

    def order(self, adjustments: Adjustments) -> Order:
        evidence, plan = self.evidence, self.evidence.plan
        return order_changes(
            evidence.graph,
            plan.changes,
            evidence.stored,
            destroying=plan.options.mode is PlanMode.DESTROY,
            adjustments=adjustments,
        )

    def open_races(self, order: Order) -> list[Race]:
        """Those whose second step does not wait for the first in this order."""
        races = self._races
        answers = zip(races, unordered(order, [race.needs for race in races]), strict=True)
        found = [race for race, is_open in answers if is_open or race.is_beyond_order]
        lost = [race for race in found if race.yields_to_any_order]
        decided = zip(lost, unordered(order, [race.needs[::-1] for race in lost]), strict=True)
        settled = {race for race, is_open in decided if not is_open}
        return [race for race in found if race not in settled]

    def repair(self) -> RepairedOrder | None:
        """Cycles first, since only an order can be judged. None if one cannot be broken."""
        base, order, cycle_repair = self.base, self.first_order, None
        if order.is_cyclic:
            cut = break_cycles(
                self.evidence, order, lambda more: self.order(Adjustments.merged([self.base, more]))
            )
            if cut is None:
                return None
            base, cycle_repair = Adjustments.merged([base, cut.adjustments]), cut.text
            order = self.order(base)
        search = _Search(self, base, order)
        search.run()
        plan = self.evidence.plan
        plan = replace(plan, changes=search.adjustments.redirected(plan.changes), errored=False)
        fallback = self._fallback(base, order, search)
        return RepairedOrder(
            plan, search.order, search.repaired, search.open_races, cycle_repair, fallback
        )

    def _fallback(self, base: Adjustments, unrepaired: Order, search: "_Search") -> Fallback | None:
        """The order without the tentative repairs. The others stay if they can."""
        firm = [repair.adjustments for repair in search.accepted if not repair.is_tentative]
        if len(firm) == len(search.accepted):
            return None
        order = self.order(Adjustments.merged([base, *firm])) if firm else unrepaired
        order = unrepaired if order.is_cyclic else order
        reopened = set(self.open_races(order)).difference(search.open_races)
        errors = [race for race in reopened if race.severity is Level.ERROR]
        return Fallback(order, frozenset(self._harmful(order, errors)))

    def _harmful(self, order: Order, errors: list[Race]) -> Iterator[ObjectAddress]:
        """A destroy that is refused does no harm, unless something is torn down ahead of it."""
        evidence = self.evidence
        awaited = awaited_by_each(order, [*map(destroy_of, evidence.destroys)]) if errors else []
        for race in errors:
            old = race.changes[0]
            if race.code is Code.SAME_OBJECT_REMOVED or (
                isinstance(race, InUse)
                and (
                    awaited[order.positions[StepAction.DESTROY, old.object]]
                    or any(each.on_destroy for each in evidence.provisioners(old))
                )
            ):
                yield old.object


class _Candidate(Struct, frozen=True, eq=False):
    """The best repair for a group of races that has not been tried yet."""

    races: list[Race]
    repair: Repair
    next_best: Iterator[Repair]
    """Worked out only if this one fails."""


def _candidates(choices: Iterable[tuple[list[Race], Iterator[Repair]]]) -> list[_Candidate]:
    return [_Candidate(races, best, rest) for races, rest in choices if (best := next(rest, None))]


class _Search:
    """Its public attributes describe the best order so far. They only ever improve."""

    def __init__(self, repairer: Repairer, base: Adjustments, order: Order) -> None:
        self._repairer = repairer
        self._first_order = order
        affordable = _EFFORT // (len(order.steps) + 1)
        self._attempts_left = min(max(affordable, _FEWEST_ATTEMPTS), _MOST_ATTEMPTS)
        self.adjustments, self.order = base, order
        self.open_races = repairer.open_races(order)
        self.repaired: dict[Race, str] = {}
        self.accepted: list[Repair] = []

    @cached_property
    def _protective_waits(self) -> ProtectiveWaits:
        return ProtectiveWaits(self._repairer.evidence, self._first_order)

    def run(self) -> None:
        """A rough pass while there are many candidates, and then a thorough one for the rest."""
        for is_rough in (True, False):
            while True:  # One repair may clear the way for another.
                before = len(self.open_races)
                groups = grouped(self.open_races)
                candidates = _candidates((group, self._lawful(group)) for group in groups)
                if is_rough and len(candidates) <= _FEW_CANDIDATES:
                    break
                self._try(candidates, is_rough)
                if len(self.open_races) == before:
                    break

    def _lawful(self, group: Sequence[Race]) -> Iterator[Repair]:
        evidence, is_needed = self._repairer.evidence, group[0].severity is Level.ERROR
        for repair in group[0].repairs(group):
            if laws.may_reorder(
                evidence, repair.adjustments, is_needed=is_needed, sure_to_go=repair.sure_to_go
            ):
                yield repair

    def _try(self, batch: list[_Candidate], is_rough: bool) -> None:
        """The rough pass does not halve a large batch in which all are suspect.

        A thousand blocks of one pattern fail alike, so they all go on to their next best at once.
        """
        still_open = set(self.open_races)
        batch = [each for each in batch if not still_open.isdisjoint(each.races)]
        if not batch or not self._attempts_left:
            return
        suspects = self._attempt(batch)
        if suspects is None:
            return
        if 0 < len(suspects) < len(batch):
            self._try([each for each in batch if each not in suspects], is_rough)
            self._try([each for each in batch if each in suspects], is_rough)
        elif len(batch) == 1 or (is_rough and suspects and len(batch) > _FEW_CANDIDATES):
            self._try(_candidates((each.races, each.next_best) for each in batch), is_rough)
        else:
            self._try(batch[: len(batch) // 2], is_rough)
            self._try(batch[len(batch) // 2 :], is_rough)

    def _attempt(self, batch: list[_Candidate]) -> set[_Candidate] | None:
        """Accepts the whole batch and returns None, or else returns those that may be to blame."""

        def touching(objects: Iterable[ObjectAddress]) -> set[_Candidate]:
            troubled = set(objects)
            return {c for c in batch if not troubled.isdisjoint(c.repair.adjustments.objects)}

        self._attempts_left -= 1
        adjustments = Adjustments.merged([self.adjustments, *(c.repair.adjustments for c in batch)])
        order = self._repairer.order(adjustments)
        if order.is_cyclic:
            return touching(order.steps[position].object for position in order.knot)
        open_races = self._repairer.open_races(order)
        before, after = set(self.open_races), set(open_races)
        harmed = [change.object for race in after - before for change in race.changes]
        harmed += [at for wait in self._protective_waits.lost_in(order) for _, at in wait.before]
        useless = {each for each in batch if before.intersection(each.races) <= after}
        if harmed or useless:
            return useless | touching(harmed)
        self._note_repairs(batch, before - after)
        self.adjustments, self.order, self.open_races = adjustments, order, open_races
        self.accepted += [each.repair for each in batch]
        return None

    def _note_repairs(self, batch: Sequence[_Candidate], closed: Iterable[Race]) -> None:
        """A race that closes in passing is put down to a repair that touches one of its objects."""
        own = {race: each.repair.text for each in batch for race in each.races}
        near = {at: each.repair.text for each in batch for at in each.repair.adjustments.objects}
        for race in closed:
            texts = [own.get(race), *(near.get(change.object) for change in race.changes)]
            self.repaired[race] = next(filter(None, texts), batch[0].repair.text)
