"""Makes a plan and has it reviewed, planning again where a repair or a doubt calls for that."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ordino._addresses import Instance, Target
from ordino._changes import Action, Change, Observer, Plan, PlanOptions
from ordino._config import Configuration
from ordino._diagnostics import Diagnostic, DiagnosticError, Diagnostics
from ordino._folder import OrderMode
from ordino._graph import Graph
from ordino._hazards import Allowance, Facts, Review, Reviewer, Rounds, with_allowances
from ordino._plan import Planner
from ordino._scope import Inputs
from ordino._state import State
from ordino._workflow.project import Project
from ordino._workflow.proposal import Proposal
from ordino._workflow.running import Running


class Proposer(Struct, frozen=True, kw_only=True, dict=True):
    """All that stays the same when a plan is made again."""

    project: Project
    running: Running
    parallelism: int
    configuration: Configuration
    inputs: Inputs
    options: PlanOptions
    order_mode: OrderMode
    rounds: Rounds
    allowances: list[Allowance]
    settled: Mapping[Instance, Change] = {}
    """What the earlier rounds of this apply have done."""

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.project.settings.facts)

    def propose(self, state: State, diagnostics: Diagnostics, observer: Observer) -> Proposal:
        if Graph(self.configuration).cycle:
            plan = self._nothing(state)
        else:
            plan = self._plan(state, diagnostics, observer)
        reviewer = Reviewer(
            facts=self.facts,
            repairs=self.order_mode is OrderMode.SAFE,
            rounds=self.rounds,
            trial=lambda moves: self._trial(plan.prior_state, moves),
            replan=lambda moves: self._quietly(state, moves),
        )
        with self.project.timings.phase("ordering and finding hazards"):
            review = with_allowances(reviewer.review(plan), self.allowances)
        return Proposal(
            review=review,
            order_mode=self.order_mode,
            provider_versions=self.project.locked,
            refusals=_refusals(review) if review.plan.errored else (),
        )

    def _plan(
        self,
        state: State,
        diagnostics: Diagnostics,
        observer: Observer,
        moves: Mapping[Instance, Instance] | None = None,
    ) -> Plan:
        providers = self.project.providers()
        planner = Planner(
            configuration=self.configuration,
            options=self.options,
            inputs=self.inputs,
            providers=providers,
            diagnostics=diagnostics,
            observer=observer,
            parallelism=self.parallelism,
            stop=self.running.stop,
            settled=self.settled,
            repair_moves=moves or {},
        )
        with self.project.timings.phase("refreshing and planning"):
            return self.running(providers, lambda _: planner.plan(state))

    def _quietly(self, state: State, moves: Mapping[Instance, Instance]) -> Plan | None:
        try:
            plan = self._plan(state, Diagnostics(), lambda _: None, moves)
        except DiagnosticError:
            return None
        return None if plan.errored or plan.unknown_keys else plan

    def _trial(
        self, refreshed: State, moves: Mapping[Instance, Instance]
    ) -> dict[Instance, Action]:
        """Plans only the moved objects, and what they need."""
        ends = (Target(at.module, at.resource, at.key) for pair in moves.items() for at in pair)
        narrow = replace(self, options=PlanOptions(refresh=False, targets=tuple(ends)))
        plan = narrow._quietly(refreshed, moves)
        return {change.address: change.action for change in plan.changes} if plan else {}

    def _nothing(self, state: State) -> Plan:
        return Plan(
            configuration=self.configuration,
            options=self.options,
            inputs=self.inputs,
            previous_state=State(),
            prior_state=State(lineage=state.lineage, serial=state.serial),
            changes=(),
            outputs=(),
            drift=(),
            relevant_attributes=(),
            schemas={},
            errored=True,
        )


def _refusals(review: Review) -> tuple[Diagnostic, ...]:
    graph = Graph(review.plan.configuration)
    if graph.cycle:
        return (graph.cycle_diagnostic(),)
    if review.reference_order.is_cyclic:
        return (review.reference_order.cycle_diagnostic(),)
    found = [unknown.diagnostic for unknown in review.plan.unknown_keys]
    if any(hazard.repairable for hazard in review.hazards):
        rounds = (
            " With the safe order, `ordino apply` does that by itself, in rounds, and "
            "`ordino plan -out=FILE -allow-partial` saves the first round."
        )
        found = [replace(each, detail=each.detail + rounds) for each in found]
    return tuple(found)
