"""Runs a plan in its order."""

import asyncio
import time
from collections.abc import Awaitable, Collection

from msgspec import Struct, field

from ordino._addresses import ROOT, BlockAddress, Mode
from ordino._apply.chain import deciding_chain
from ordino._apply.steps import Steps
from ordino._changes import Action, Change, Observer, Plan, PlanMode, Progress
from ordino._diagnostics import Diagnostic, Diagnostics, Severity, error
from ordino._graph import Graph, NamedValue, Node, Selection, ValueKind
from ordino._order import Order, Step, StepAction
from ordino._providers import Providers
from ordino._run import CheckBlocks, Run, function_providers
from ordino._schedule import run_in_order
from ordino._scope import Scope, store_output
from ordino._state import CheckResult, CheckStatus, Session, State
from ordino._timings import Timings


class Applied(Struct, frozen=True):
    state: State
    done: tuple[Action, ...]
    succeeded: frozenset[int]
    """Positions in the order."""
    failed: frozenset[int]


class Applier(Struct, frozen=True, kw_only=True):
    """Problems go to `diagnostics`. Whatever happens, the state has all that was finished."""

    plan: Plan
    order: Order
    providers: Providers
    diagnostics: Diagnostics
    observer: Observer
    parallelism: int
    stop: asyncio.Event
    timings: Timings = field(default_factory=Timings)

    async def apply(self, session: Session) -> Applied:
        plan, graph = self.plan, Graph(self.plan.configuration)
        run = await self._prepared_run()
        state = plan.prior_state.copy()
        if any(step.action is not StepAction.JOIN for step in self.order.steps):
            self._save(session, state)
        steps = Steps(run, graph, state, session.journal)
        # The plan has fetched what it imports, and its state holds those objects already.
        steps.done += [Action.IMPORT for change in plan.changes if change.importing]
        failed: set[int] = set()
        succeeded = await self._take_steps(run, steps, failed)

        unfinished = {
            step.change.address.block
            for position, step in enumerate(self.order.steps)
            if step.change and position not in succeeded
        }
        if self.stop.is_set() and unfinished:
            detail = "The steps that had finished are in the state. Apply again to do the rest."
            self.diagnostics.add(Diagnostic("Interrupted", detail))
        await self._settle(run, graph, state, unfinished | plan.unplanned)
        await run.close()
        self._save(session, state)
        return Applied(state, tuple(steps.done), frozenset(succeeded), frozenset(failed))

    def _save(self, session: Session, state: State) -> None:
        with self.timings.phase("saving the state"):
            session.save(state)

    async def _prepared_run(self) -> Run:
        plan = self.plan
        for name, variable in plan.configuration.root.variables.items():
            if variable.ephemeral and name not in plan.variables:
                detail = (
                    f'"{name}" is ephemeral, so the saved plan lacks the value that it was made '
                    f"with. Give it again, with -var, -var-file or as $TF_VAR_{name}."
                )
                raise error("No value for required variable", detail, variable.range)
        is_strict = plan.options.mode is PlanMode.NORMAL
        scope = Scope(
            plan.configuration,
            plan.inputs,
            self.diagnostics,
            applying=True,
            earlier_checks=plan.prior_state.check_results,
            condition_severity=Severity.ERROR if is_strict else Severity.WARNING,
            function_providers=await function_providers(plan.configuration, self.providers),
        )
        run = Run(scope, self.providers, self.diagnostics, self.observer)
        # A provider's configuration may read an object that a destroy is about to take.
        visible = plan.prior_state.copy()
        if plan.options.mode is not PlanMode.DESTROY:
            visible.update({change.object: None for change in plan.changes})
        await run.recall_all(visible)
        for change in plan.changes:
            if not change.after.is_null and not change.deposed:
                scope.objects.put(change.address, change.after)
        return run

    async def _take_steps(self, run: Run, steps: Steps, failed: set[int]) -> set[int]:
        order = self.order
        total = sum(step.action is not StepAction.JOIN for step in order.steps)
        over = 0
        spans: dict[int, tuple[float, float]] = {}

        async def take(position: int, step: Step, change: Change) -> bool:
            nonlocal over
            started = time.monotonic()
            with run.attempt(change.address) as attempt:
                await run.ephemerals.open_for(_user(step, change))
                await steps.take(step)
            if not attempt.succeeded:
                failed.add(position)
            over += step.action is not StepAction.JOIN
            self.observer(Progress(over, total))
            await run.end_use(change.provider)
            await run.ephemerals.end_use(_user(step, change))
            spans[position] = started, time.monotonic()
            return attempt.succeeded

        def start(position: int) -> bool | Awaitable[bool]:
            step = order.steps[position]
            return take(position, step, step.change) if step.change else True

        run.expect_uses(step.change.provider for step in order.steps if step.change)
        run.ephemerals.expect(_user(step, step.change) for step in order.steps if step.change)
        if total:
            self.observer(Progress(0, total))
        began = time.monotonic()
        done = await run_in_order(order.followers, start, limit=self.parallelism, stop=self.stop)
        self.timings.chain += deciding_chain(order, spans, began)
        return done

    async def _settle(
        self, run: Run, graph: Graph, state: State, unfinished: Collection[BlockAddress]
    ) -> None:
        """The work that is no step: last checks, outputs, and data sources that are dropped."""
        plan = self.plan
        if plan.options.mode is PlanMode.DESTROY:
            dropped = (c for c in plan.changes if c.address.resource.mode is Mode.DATA)
            state.update({change.object: None for change in dropped})
            state.check_results = tuple(
                CheckResult(each.object_kind, each.config_addr, CheckStatus.UNKNOWN, None)
                for each in state.check_results
            )
        elif not plan.options.adopt:
            await self._check_the_rest(run, graph, unfinished)
        for output in plan.outputs:
            node = NamedValue(ValueKind.OUTPUT, (), output.name)
            if output.action is Action.DELETE:
                state.outputs.pop(output.name, None)
            elif not any(block in unfinished for block in graph.dependencies(node)):
                with run.attempt():
                    await run.ephemerals.open_for(node)
                    value = run.scope.value(node.kind, ROOT, node.name)
                    store_output(state, output.name, value)
        if plan.options.mode is not PlanMode.DESTROY:
            state.check_results = run.scope.checks.results()

    async def _check_the_rest(
        self, run: Run, graph: Graph, unfinished: Collection[BlockAddress]
    ) -> None:
        """The conditions that no step has had to look at, and that may be known only now."""
        options, scope = self.plan.options, run.scope
        selected = Selection(graph, options.targets, options.excludes).nodes

        def is_ready(node: Node) -> bool:
            blocks = (node, *graph.dependencies(node))
            return node in selected and not any(block in unfinished for block in blocks)

        await CheckBlocks(run, graph).judge(is_ready)
        for node in selected:
            if isinstance(node, NamedValue) and scope.owner_of_conditions(node) and is_ready(node):
                with run.attempt():
                    await run.ephemerals.open_for(node)
                    for module in scope.module_instances(node.module):
                        scope.value(node.kind, module, node.name)
        for change in self.plan.changes:
            if (
                change.action is Action.NO_OP
                and (StepAction.JOIN, change.object) not in self.order.positions
            ):
                block = run.configuration.block(change.address.block)
                assert block is not None
                with run.attempt(change.address):
                    run.check_preconditions(change.address, block)
                    run.check_postconditions(change.address, block, change.after)


def _user(step: Step, change: Change) -> Node:
    """What a step evaluates: its block, or only the configuration of its provider."""
    is_removal = step.action in (StepAction.DESTROY, StepAction.FORGET)
    return change.provider if is_removal else change.address.block
