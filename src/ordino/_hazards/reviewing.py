"""From a plan to its review: the hazards of the reference's order, and the safe order."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ordino._addresses import Instance, ObjectAddress
from ordino._changes import Action, Plan, PlanMode
from ordino._graph import Node
from ordino._hazards.cascade import find_cascades
from ordino._hazards.cycles import ReferenceCycle, StepCycle
from ordino._hazards.deferred_read import DeferredRead, Premature, find_deferred_reads
from ordino._hazards.deposed import find_deposed
from ordino._hazards.evidence import Evidence, Trial
from ordino._hazards.facts import Facts
from ordino._hazards.finding import Finding, Race
from ordino._hazards.in_use import LateLifecycle, find_late
from ordino._hazards.inherited import find_inherited
from ordino._hazards.keeping import completed
from ordino._hazards.model import Hazard, Level, Review
from ordino._hazards.renames import Rename, find_renames
from ordino._hazards.rounds import first_round, helped_by_rounds, loses_a_trigger
from ordino._hazards.solver import Solution, Solver
from ordino._hazards.unknown_keys import KeysUnknown, find_unknown_keys
from ordino._hazards.wording import listed
from ordino._order import Order


class Rounds(Enum):
    """Whether a plan may leave something for later."""

    NEVER = auto()
    IN_ONE_APPLY = auto()
    ACROSS_APPLIES = auto()


class _Safe(Struct, frozen=True):
    """The safe way through a plan."""

    solution: Solution
    repaired: Mapping[Finding, str]
    further: Sequence[Finding] = ()
    """Hazards that the reference never gets to, since it cannot make the plan."""
    at_risk: frozenset[ObjectAddress] = frozenset()


class Reviewer(Struct, frozen=True, kw_only=True):
    facts: Facts
    repairs: bool
    """Whether the safe order is the one to run."""
    rounds: Rounds = Rounds.NEVER
    program: str = "ordino"
    trial: Trial | None = None
    replan: Callable[[Mapping[Instance, Instance]], Plan | None] | None = None
    """Plans again with some state entries moved."""

    def review(self, plan: Plan) -> Review:
        """A plan that the chosen order cannot run comes back marked as errored."""
        solver = Solver(self._evidence(plan))
        evidence = solver.evidence
        order, safe = Order(), None
        findings: list[Finding]
        if evidence.graph.cycle:
            findings = [ReferenceCycle(evidence)]
        elif unknown := find_unknown_keys(evidence):
            findings, safe = [*unknown], self._past_unknown_keys(evidence, unknown)
        elif plan.errored and not solver.first_order.is_cyclic:
            findings = []
        elif (order := solver.first_order).is_cyclic:
            findings = [StepCycle(evidence, order)]
            safe = self._past_a_cycle(solver, findings[0])
        else:
            findings = _findings(solver, solver.standing(order))
            safe = self._in_rounds(solver, findings) or self._whole(solver, findings)

        is_stuck = plan.errored or order.is_cyclic or any(f.code.stops_planning for f in findings)
        chosen = safe if self.repairs and self._may_run(safe, plan) else None
        changed = [change for change in evidence.managed if change.action is not Action.NO_OP]
        return Review(
            plan=chosen.solution.plan if chosen else replace(plan, errored=is_stuck),
            order=chosen.solution.order if chosen else order,
            reference_order=order,
            safe_order=safe.solution.order if safe else order,
            hazards=self._hazards(
                [*findings, *(chosen.further if chosen else ())], safe, bool(chosen)
            ),
            changed_objects=len(changed),
            without_facts=sum(evidence.facts_of(change) is None for change in changed),
            at_risk=tuple(sorted(chosen.at_risk, key=ObjectAddress.sort_key)) if chosen else (),
        )

    def _evidence(self, plan: Plan) -> Evidence:
        return Evidence(plan, self.facts, self.program, self.trial)

    def _may_run(self, safe: _Safe | None, plan: Plan) -> bool:
        is_partial = safe is not None and bool(safe.solution.plan.unplanned)
        return not plan.errored and not (is_partial and self.rounds is Rounds.NEVER)

    def _solve(self, solver: Solver, *, may_move: bool = True) -> Solution | None:
        """Moves change what there is to do, so the plan is made again and checked again."""
        solution = solver.solve(may_move=may_move)
        if not (solution and solution.repairs.moves and self.repairs):
            return solution
        moves = solution.repairs.moves
        everyone = completed(solver.evidence, moves)
        plan = self.replan(everyone) if self.replan else None
        second = Solver(self._evidence(plan)).solve(may_move=False) if plan else None
        if second:
            remade = {c.address for c in second.plan.changes if c.action in _REMAKING}
            known = {_identity(race, everyone) for race in solution.standing}
            is_no_worse = all(_identity(race, {}) in known for race in second.standing)
            if is_no_worse and remade.isdisjoint(moves.values()):
                return replace(solution, plan=second.plan, order=second.order)
        return solver.solve(may_move=False)

    def _whole(self, solver: Solver, findings: Sequence[Finding]) -> _Safe | None:
        solution = self._solve(solver)
        return _Safe(solution, _repaired(findings, solution)) if solution else None

    def _past_a_cycle(self, solver: Solver, cycle: Finding) -> _Safe | None:
        solution = self._solve(solver)
        if solution is None or solution.unlooping is None:
            return None
        further = _findings(solver, [*solution.cured, *solution.standing])
        return _Safe(solution, {cycle: solution.unlooping} | _repaired(further, solution), further)

    def _past_unknown_keys(self, evidence: Evidence, unknown: list[KeysUnknown]) -> _Safe | None:
        plan = evidence.plan
        if plan.options.mode is PlanMode.DESTROY:
            text = "Ordino destroys what the state has, for which it needs no keys."
            solver = Solver(self._evidence(replace(plan, unknown_keys=(), unplanned=frozenset())))
            solution, at_risk = self._solve(solver), frozenset[ObjectAddress]()
        elif plan.options.mode is PlanMode.NORMAL and all(each.roots for each in unknown):
            first = listed(change.address for each in unknown for change in each.roots)
            text = f"Ordino applies in rounds: first {first}, and then it plans the rest."
            split = self._split(evidence, [each.node for each in unknown])
            if split is None:
                return None
            solver, at_risk = split
            solution = self._solve(solver, may_move=False)
        else:
            return None
        if solution is None:
            return None
        further = _findings(solver, [*solution.cured, *solution.standing])
        repaired = dict.fromkeys(unknown, text) | _repaired(further, solution)
        return _Safe(solution, repaired, further, at_risk)

    def _in_rounds(self, whole: Solver, findings: Sequence[Finding]) -> _Safe | None:
        # A saved plan stays whole, and so its deferred read is only reported.
        if self.repairs and self.rounds is Rounds.NEVER:
            return None
        deferred = [each for each in findings if isinstance(each, DeferredRead)]
        deferred = helped_by_rounds(whole.evidence, deferred)
        split = self._split(whole.evidence, [each.block for each in deferred]) if deferred else None
        solution = self._solve(split[0], may_move=False) if split else None
        if split is None or solution is None:
            return None
        before = {_identity(each, {}) for each in findings}
        left = {_identity(race, {}) for race in solution.standing}
        if not left <= before:
            return None
        reads = listed(read.address for each in deferred for read in each.reads)
        cures = {_identity(race, {}): text for race, text in solution.cured.items()}
        later = "Ordino leaves this to the next round, where it is judged again."
        text = f"Ordino applies in rounds: it reads {reads}, and then plans the rest."
        repaired: dict[Finding, str] = dict.fromkeys(deferred, text)
        for each in findings:
            name = _identity(each.cause if isinstance(each, LateLifecycle) else each, {})
            if isinstance(each, Race | LateLifecycle) and name not in left:
                repaired[each] = cures.get(name, later)
        return _Safe(solution, repaired, at_risk=split[1])

    def _split(
        self, evidence: Evidence, held_back: Iterable[Node]
    ) -> tuple[Solver, frozenset[ObjectAddress]] | None:
        first = first_round(evidence, held_back)
        # A later apply could not know what has fired in this one.
        if self.rounds is Rounds.ACROSS_APPLIES and loses_a_trigger(evidence, first.plan):
            return None
        return Solver(self._evidence(first.plan), first.repairs), first.at_risk

    def _hazards(
        self, findings: Iterable[Finding], safe: _Safe | None, is_safe: bool
    ) -> tuple[Hazard, ...]:
        repaired = safe.repaired if safe else {}
        groups: dict[tuple[Hashable, bool], list[Any]] = defaultdict(list)
        for each in findings:
            groups[each.kin, each in repaired].append(each)
        hazards = []
        for (_, is_repairable), group in groups.items():
            first, is_repaired = group[0], is_safe and is_repairable
            hazard = replace(first.explain(group), repair=repaired.get(first), repaired=is_repaired)
            if isinstance(first, Premature) and not is_repaired:
                hazard = replace(hazard, cure=hazard.cure + first.by_hand(group))
            hazards.append(hazard)
        return tuple(sorted(hazards, key=lambda hazard: list(Level).index(hazard.severity)))


_REMAKING = (Action.CREATE, Action.REPLACE)


def _findings(solver: Solver, races: Sequence[Race]) -> list[Finding]:
    evidence = solver.evidence
    return [
        *races,
        *find_late(races),
        *find_renames(evidence, solver.twins),
        *find_deferred_reads(evidence),
        *find_cascades(evidence),
        *find_deposed(evidence),
        *find_inherited(evidence),
    ]


def _repaired(findings: Iterable[Finding], solution: Solution) -> dict[Finding, str]:
    repaired: dict[Finding, str] = {}
    for each in findings:
        race = each.cause if isinstance(each, LateLifecycle) else each
        if isinstance(race, Race) and race in solution.cured:
            repaired[each] = solution.cured[race]
        elif (
            isinstance(each, Rename)
            and each.twin.old.address in solution.repairs.moves
            and each.severity is not Level.ERROR
        ):
            repaired[each] = "Ordino keeps the old object, and moves its state entry."
    return repaired


def _identity(finding: Finding, moves: Mapping[Instance, Instance]) -> Hashable:
    """What a finding has in common with itself in another plan of the same objects."""
    first, *others = finding.changes
    rest = (other.address for other in others)
    return finding.code, moves.get(first.address, first.address), first.deposed, *rest
