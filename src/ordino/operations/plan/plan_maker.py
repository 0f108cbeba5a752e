"""Makes a plan and has it reviewed, planning again where a repair or a doubt calls for that."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import Instance
from ordino.base.diagnostics import Diagnostic, Diagnostics
from ordino.engine.changes import Action, Observer, Plan, PlanOptions, Rearrangement
from ordino.engine.estate import root_plans
from ordino.engine.plan import Planner
from ordino.engine.scope import Inputs
from ordino.external.state import State
from ordino.hazards import Allowance, Facts, Review, Reviewer, with_allowances
from ordino.language.config import Configuration
from ordino.language.graph import Graph
from ordino.operations.estate_session import EstateSession
from ordino.operations.operation import Operation
from ordino.operations.plan.reviewed_plan import ReviewedPlan
from ordino.operations.project import Project
from ordino.operations.project_settings import OrderMode


class PlanMaker(Struct, frozen=True, kw_only=True, dict=True):
    """All that stays the same when a plan is made again."""

    operation: Operation
    configuration: Configuration
    inputs: Inputs
    options: PlanOptions
    order_mode: OrderMode
    allows_rounds: bool
    allowances: list[Allowance]
    settled: frozenset[Instance] = frozenset()
    """What the earlier rounds of this apply have done."""
    failures: Mapping[str, tuple[Diagnostic, ...]] = {}
    """In an estate, why some roots could not be loaded."""

    @classmethod
    def like(cls, plan: Plan, operation: Operation) -> "PlanMaker":
        """For more plans like one that may have been saved."""
        return cls(
            operation=operation,
            configuration=plan.configuration,
            inputs=plan.inputs,
            options=plan.options,
            order_mode=OrderMode.SAFE,
            allows_rounds=False,
            allowances=[],
        )

    @property
    def project(self) -> Project:
        return self.operation.project

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.project.facts_files)

    def reviewed_plan(self) -> ReviewedPlan:
        return self._reviewed_plan(self.project.diagnostics, self.operation.loop.watcher)

    def review_with(self, configuration: Configuration, problems: Diagnostics) -> Review | None:
        """Of what the plan would be with another configuration. Only an interrupt raises."""
        maker, review = replace(self, configuration=configuration), None
        with problems.catching():
            review = maker._reviewed_plan(problems, lambda _: None).review
        self.operation.loop.raise_if_stopped()
        return review

    def _reviewed_plan(self, diagnostics: Diagnostics, observer: Observer) -> ReviewedPlan:
        state = self.operation.session.state
        if Graph(self.configuration).cycle:
            plan = self._nothing(state)
        else:
            plan = self.plan(state, diagnostics, observer, Rearrangement())
        reviewer = Reviewer(
            facts=self.facts,
            runs_safe_order=self.order_mode is OrderMode.SAFE,
            allows_rounds=self.allows_rounds,
            trial=lambda moves: self._trial(plan.prior_state, moves),
            replan=lambda asked: self._replan(state, asked, diagnostics, plan),
        )
        with self.project.timings.phase("ordering and finding hazards"):
            review = with_allowances(reviewer.review(plan), self.allowances)
        if not plan.parts:
            return self._ready(self.project, review)
        roots = {
            root: self._ready(self.project.members[root], Review.bare(part))
            for root, part in root_plans(review.plan).items()
        }
        return ReviewedPlan(
            review=review,
            order_mode=self.order_mode,
            provider_versions={},
            refusals=_refusals(review) if review.plan.errored else (),
            roots=roots,
        )

    def _ready(self, project: Project, review: Review) -> ReviewedPlan:
        return ReviewedPlan(
            review=review,
            order_mode=self.order_mode,
            provider_versions=project.locked,
            backend=project.backend_settings,
            encrypts_state=project.encryption.state.encrypts,
            cipher=project.encryption.plan,
            refusals=_refusals(review) if review.plan.errored else (),
        )

    def plan(
        self,
        state: State,
        diagnostics: Diagnostics,
        observer: Observer,
        asked: Rearrangement,
        earlier: Plan | None = None,
    ) -> Plan:
        """`earlier` is the same plan without `asked`."""
        if isinstance(session := self.operation.session, EstateSession):
            # Both are slow to load.
            from ordino.engine.estate.planner import EstatePlanner
            from ordino.operations.plan.root_planning import RootPlanning

            roots = RootPlanning(self.operation, self.configuration, self.inputs)
            estate = EstatePlanner(
                configuration=self.configuration,
                options=self.options,
                inputs=self.inputs,
                index=session.index,
                run_job=roots.run,
                diagnostics=diagnostics,
                observer=observer,
                parallelism=self.operation.parallelism,
                stop=self.operation.loop.stop,
                settled=self.settled,
                rearrangement=asked,
                failures=self.failures,
                earlier=earlier,
            )
            with self.project.timings.phase("refreshing and planning"):
                return self.operation.loop.run(roots, lambda _: estate.plan(session.split(state)))
        providers = self.project.providers(self.configuration.dialect)
        planner = Planner(
            configuration=self.configuration,
            options=self.options,
            inputs=self.inputs,
            providers=providers,
            diagnostics=diagnostics,
            observer=observer,
            parallelism=self.operation.parallelism,
            stop=self.operation.loop.stop,
            settled=self.settled,
            rearrangement=asked,
        )
        with self.project.timings.phase("refreshing and planning"):
            return self.operation.loop.run(providers, lambda _: planner.plan(state))

    def _quietly(
        self, state: State, asked: Rearrangement, problems: Diagnostics, earlier: Plan | None = None
    ) -> Plan:
        plan = self._nothing(state)
        with problems.catching():
            plan = self.plan(state, problems, lambda _: None, asked, earlier)
        self.operation.loop.raise_if_stopped()
        return plan

    def _replan(
        self, state: State, asked: Rearrangement, diagnostics: Diagnostics, earlier: Plan
    ) -> Plan:
        problems = Diagnostics()
        plan = self._quietly(state, asked, problems, earlier)
        for found in problems.errors[:1]:
            diagnostics.warn(
                "A repair could not be planned",
                "Ordino tried to keep objects by moving their state entries, and that plan failed: "
                f"{found.summary}. {found.detail}",
                found.subject,
            )
        return plan

    def _trial(
        self, refreshed: State, moves: Mapping[Instance, Instance]
    ) -> dict[Instance, Action]:
        """Plans only the moved objects, and what they need."""
        ends = (at.target for pair in moves.items() for at in pair)
        narrow = replace(self, options=PlanOptions(refresh=False, targets=tuple(ends)))
        plan = narrow._quietly(refreshed, Rearrangement(moves=moves), Diagnostics())
        return {change.address: change.action for change in plan.changes}

    def _nothing(self, state: State) -> Plan:
        def failed(configuration: Configuration, inputs: Inputs) -> Plan:
            empty = State(lineage=state.lineage, serial=state.serial)
            return Plan.empty(configuration, self.options, inputs, empty, errored=True)

        roots = self.configuration.roots.items()
        parts = {root: failed(each, self.inputs.roots[root]) for root, each in roots}
        return replace(failed(self.configuration, self.inputs), parts=parts)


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
