"""From a plan to its review: the hazards of Terraform's order, and the safe order.

    1. order the plan as Terraform would, and find its hazards      `find`
    2. keep the objects that only change their address              `repair.state_moves`
    3. split off a first round if need be, and repair the order     `repair.safe_plan`
    4. replace each lost child with its parent                      `repair.lost_children`
    5. say of each hazard what became of it                         `repair.outcomes`

Steps 2 to 4 run even where the safe order will not, as for another tool's plan. So `check`, `plan`
and `apply` give one answer to one edit, and differ only in whether the repair is made.

A hazard always describes Terraform's plan, since its cure has to work with any engine. The safe
plan may be another one, with hazards of its own: once a database is kept, the role that owned it
is destroyed while in use. Those are added only if that plan is the one to run.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ordino.engine.changes import Action, Plan, PlanMode
from ordino.engine.order import Order
from ordino.hazards import laws
from ordino.hazards.estate_cures import cured_by_root
from ordino.hazards.evidence.facts import Facts
from ordino.hazards.evidence.plan_index import Evidence, Trial
from ordino.hazards.find.child_lost import ChildLost, find_lost_children
from ordino.hazards.find.cycle import ReferenceCycle, StepCycle
from ordino.hazards.find.data_replaced import find_data_replaced
from ordino.hazards.find.deferred_read import PlannedTooEarly, find_deferred_reads
from ordino.hazards.find.deposed_left import find_deposed
from ordino.hazards.find.destroy_cascade import find_cascades
from ordino.hazards.find.destroy_in_use import find_late
from ordino.hazards.find.finding import Finding, Race
from ordino.hazards.find.inherited_create_first import find_inherited
from ordino.hazards.find.name_shift import find_name_shifts
from ordino.hazards.find.output_in_use import find_outputs_in_use
from ordino.hazards.find.rename_without_moved import find_renames
from ordino.hazards.find.unknown_keys import find_unknown_keys
from ordino.hazards.hazard import Hazard, Level, Review
from ordino.hazards.repair.outcomes import only_in, repairs_of, without_needless
from ordino.hazards.repair.safe_plan import SafePlan, find_safe_plan
from ordino.hazards.repair.search import Repairer
from ordino.hazards.repair.state_moves import Kept, Replan, keep_objects
from ordino.hazards.wording import listed


class Reviewer(Struct, frozen=True, kw_only=True):
    facts: Facts
    runs_safe_order: bool
    allows_rounds: bool = False
    """Whether the plan that runs may leave something for later."""
    program: str = "ordino"
    """The one whose commands a cure should name."""
    trial: Trial | None = None
    replan: Replan | None = None
    """Both need providers. Without them, what a move of state entries leads to is estimated."""

    def review(self, plan: Plan) -> Review:
        """A plan that the chosen order cannot run comes back marked as errored."""
        reference = Repairer(Evidence(plan, self.facts, self.program, self.trial))
        evidence = reference.evidence
        if evidence.graph.cycle:
            return self._review(evidence, Order(), [ReferenceCycle(evidence)])
        obstacles: Sequence[Finding] = find_unknown_keys(evidence)
        order = Order() if obstacles else reference.first_order
        if order.is_cyclic:
            obstacles = [StepCycle(evidence, order)]
        elif plan.errored and not obstacles:
            return self._review(evidence, Order(), [])

        kept, replan = Kept(evidence), None if plan.errored else self.replan
        if plan.options.mode is PlanMode.NORMAL:
            kept = keep_objects(evidence, reference.twins, replan)
        # A saved plan stays whole, and so its deferred read is only reported.
        splits_for_reads = self.allows_rounds or not self.runs_safe_order
        safe = find_safe_plan(reference, kept, replan, splits_for_reads=splits_for_reads)

        if obstacles:
            further = _behind_obstacles(reference, safe) if safe else []
            return self._review(evidence, order, obstacles, safe, further)
        findings = _findings(reference, reference.open_races(order), kept)
        findings += find_lost_children(evidence)
        further = [*only_in(safe, findings)] if safe else []
        return self._review(evidence, order, findings, safe, further)

    def _review(
        self,
        evidence: Evidence,
        order: Order,
        findings: Sequence[Finding],
        safe: SafePlan | None = None,
        only_in_safe: Sequence[Finding] = (),
    ) -> Review:
        plan = evidence.plan
        is_stuck = plan.errored or any(each.code.stops_planning for each in findings)
        may_run = safe and not plan.errored and (self.allows_rounds or not safe.plan.unplanned)
        running = safe if self.runs_safe_order and may_run else None
        reported = [*findings, *(only_in_safe if running else ())]
        reported = without_needless(reported, safe) if safe else reported
        shown = running.repairer.evidence if running else evidence
        changed = [change for change in shown.managed if change.action is not Action.NO_OP]
        unjudged = [t for c in changed if not self.facts.can_judge(t := c.address.resource.type)]
        hazards = _hazards(reported, safe, is_running=running is not None)
        if plan.parts:
            cured = (cured_by_root(each, plan.parts) for each in hazards)
            hazards = (*find_outputs_in_use(evidence), *cured)
        return Review(
            plan=running.plan if running else replace(plan, errored=is_stuck),
            order=running.repaired_order.order if running else order,
            reference_order=order,
            safe_order=safe.repaired_order.order if safe else order,
            fallback=running.repaired_order.fallback if running else None,
            hazards=hazards,
            changed_objects=len(changed),
            without_facts=len(unjudged),
            unjudged_types=tuple(sorted(set(unjudged))),
        )


def _findings(repairer: Repairer, races: Sequence[Race], kept: Kept) -> list[Finding]:
    """The races, and the hazards that are no matter of which step comes first."""
    evidence = repairer.evidence
    return [
        *races,
        *find_late(races),
        *find_renames(evidence, repairer.twins, races, kept.objects, kept.failed),
        *find_data_replaced(evidence),
        *find_deferred_reads(evidence),
        *find_cascades(evidence),
        *find_deposed(evidence),
        *find_inherited(evidence),
    ]


def _behind_obstacles(reference: Repairer, safe: SafePlan) -> list[Finding]:
    """What Terraform never gets to, since unknown keys or a cycle stop its plan."""
    evidence, kept = reference.evidence, safe.kept
    findings = [*_findings(safe.repairer, safe.races, kept), *safe.lost]
    if not kept.objects:
        return findings
    renames = find_renames(evidence, reference.twins, (), kept.objects, kept.failed)
    moved = (*renames, *find_name_shifts(evidence))
    return [*(each for each in moved if each.changes[0].address in kept.objects), *findings]


def _hazards(
    findings: Sequence[Finding], safe: SafePlan | None, *, is_running: bool
) -> tuple[Hazard, ...]:
    """One for each group of findings, or two if only some of the group can be repaired."""
    repairs = repairs_of(findings, safe) if safe else {}
    groups: dict[tuple[Hashable, bool], list[Any]] = defaultdict(list)
    for each in findings:
        groups[each.group_key, each in repairs].append(each)
    hazards = []
    for (_, is_repairable), group in groups.items():
        first, is_repaired = group[0], is_running and is_repairable
        hazard = replace(first.explain(group), repair=repairs.get(first), repaired=is_repaired)
        if isinstance(first, PlannedTooEarly) and not is_repaired:
            hazard = replace(hazard, cure=hazard.cure + first.by_hand(group))
        if safe and is_repairable and hazard.code.stops_planning:
            hazard = _unless_it_loses(hazard, first.evidence.facts, safe.plan)
        if safe and is_repairable and _loses_data_unasked(group, safe):
            hazard = _only_if_allowed(hazard, "Its data does not come back")
        hazards.append(hazard)
    return tuple(sorted(hazards, key=lambda hazard: list(Level).index(hazard.severity)))


def _unless_it_loses(hazard: Hazard, facts: Facts, plan: Plan) -> Hazard:
    """Terraform stops here unharmed, so going on to lose data takes the user's word."""
    replaced = (change for change in plan.changes if change.action is Action.REPLACE)
    if not (losses := laws.unasked_losses(facts, replaced)):
        return hazard
    why = f"That replaces {listed(c.address for c in losses)}, which may hold data"
    return _only_if_allowed(hazard, why)


def _loses_data_unasked(group: Sequence[Finding], safe: SafePlan) -> bool:
    children = {each.child.address for each in group if isinstance(each, ChildLost)}
    return bool(children) and any(
        each.child.address in children and each.loses_data_unasked for each in safe.lost
    )


def _only_if_allowed(hazard: Hazard, why: str) -> Hazard:
    repair = f"{hazard.repair} {why}, so it is done only with -allow-hazard={hazard.code}."
    return replace(hazard, repaired=False, repair=repair)
