"""One root module's part in an apply: its scope, its providers and its state."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from ordino.base.addresses import (
    ROOT,
    BlockAddress,
    Key,
    Mode,
    ModuleInstance,
    ObjectAddress,
    Resource,
)
from ordino.base.diagnostics import DiagnosticError, Diagnostics, Severity, error
from ordino.base.timings import Timings
from ordino.engine.apply.step_runner import Steps
from ordino.engine.changes import Action, Change, Observer, Plan, PlanMode
from ordino.engine.order import Step, StepAction
from ordino.engine.run import CheckBlocks, Run, function_providers, has_fired
from ordino.engine.scope import Scope, store_output
from ordino.external.providers import Providers
from ordino.external.state import CheckResult, CheckStatus, Session, State
from ordino.language.graph import Graph, NamedValue, Node, Selection, ValueKind


class RootApply:
    """Whatever happens between `begin` and `finish`, the state has all that was finished."""

    def __init__(
        self, plan: Plan, run: Run, session: Session, interrupted: asyncio.Event, timings: Timings
    ) -> None:
        self.plan, self.run, self.state = plan, run, plan.prior_state.copy()
        self._graph = Graph(plan.configuration)
        self._session, self._timings = session, timings
        self._checked: set[ObjectAddress] = set()
        """The unchanged objects whose conditions a step checks."""
        self._steps = Steps(run, self._graph, self.state, session.journal, interrupted)
        # The plan has fetched what it imports, and its state holds those objects already.
        self.done = self._steps.done
        self.done += [Action.IMPORT for change in plan.changes if change.importing]

    def begin(self, steps: Sequence[Step]) -> None:
        if any(step.action is not StepAction.JOIN for step in steps):
            self.save(self.state)
        self._checked = {s.object for s in steps if s.change and s.action is StepAction.JOIN}
        self.run.expect_uses(step.change.provider for step in steps if step.change)
        self.run.ephemerals.expect(_user(step) for step in steps if step.change)

    def save(self, state: State) -> None:
        with self._timings.phase("saving the state"):
            self._session.save(state)

    async def take(self, step: Step) -> None:
        await self.run.ephemerals.open_for(_user(step))
        await self._steps.take(step)

    async def release(self, step: Step) -> None:
        """What only this step still needed is closed."""
        assert step.change is not None
        await self.run.end_use(step.change.provider)
        await self.run.ephemerals.end_use(_user(step))

    async def finish(self, succeeded: Iterable[Step], unfinished: Collection[BlockAddress]) -> None:
        if self.plan.unplanned:
            self._remember_triggers(succeeded)
        await self._settle({*unfinished, *self.plan.unplanned})
        await self.run.close()
        self.save(self.state)

    def _remember_triggers(self, succeeded: Iterable[Step]) -> None:
        """What waits for a later round would no longer see the change that it watches."""
        run, state = self.run, self.state
        done: dict[tuple[ModuleInstance, Resource], dict[Key, Change]] = defaultdict(dict)
        for step in succeeded:
            if step.change and step.action in (StepAction.CREATE, StepAction.UPDATE):
                at = step.change.address
                done[at.module, at.resource][at.key] = step.change
        for address, stored in state.objects.items():
            at = address.instance
            block = run.configuration.block(at.block) if at.block in self.plan.unplanned else None
            if block and not address.deposed and not stored.tainted:
                for trigger in block.lifecycle.replace_triggered_by:
                    # It raises where this round has done nothing to what is watched.
                    with suppress(DiagnosticError):
                        if has_fired(trigger, at.module, run.scope.instance_context(at), done):
                            state.objects[address] = stored.with_taint(True, is_triggered=True)

    async def _settle(self, unfinished: Collection[BlockAddress]) -> None:
        """The work that is no step: last checks, outputs, and data sources that are dropped."""
        plan, run, graph, state = self.plan, self.run, self._graph, self.state
        if plan.options.mode is PlanMode.DESTROY:
            dropped = (c for c in plan.changes if c.address.resource.mode is Mode.DATA)
            state.update({change.object: None for change in dropped})
            state.check_results = tuple(
                CheckResult(each.object_kind, each.config_addr, CheckStatus.UNKNOWN, None)
                for each in state.check_results
            )
        elif not plan.options.adopt:
            await self._check_the_rest(unfinished)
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

    async def _check_the_rest(self, unfinished: Collection[BlockAddress]) -> None:
        """The conditions that no step has had to look at, and that may be known only now."""
        run, graph, options, scope = self.run, self._graph, self.plan.options, self.run.scope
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
            if change.action is Action.NO_OP and change.object not in self._checked:
                block = run.configuration.block(change.address.block)
                assert block is not None
                with run.attempt(change.address):
                    run.check_preconditions(change.address, block)
                    run.check_postconditions(change.address, block, change.after)


def _user(step: Step) -> Node:
    """What a step evaluates: its block, or only the configuration of its provider."""
    assert step.change is not None
    is_removal = step.action in (StepAction.DESTROY, StepAction.FORGET)
    return step.change.provider if is_removal else step.change.address.block


async def prepared_run(
    plan: Plan, providers: Providers, diagnostics: Diagnostics, observer: Observer
) -> Run:
    for name, variable in plan.configuration.root_module.variables.items():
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
        diagnostics,
        applying=True,
        earlier_checks=plan.prior_state.check_results,
        condition_severity=Severity.ERROR if is_strict else Severity.WARNING,
        function_providers=await function_providers(plan.configuration, providers),
    )
    run = Run(scope, providers, diagnostics, observer)
    # A provider's configuration may read an object that a destroy is about to take.
    visible = plan.prior_state.copy()
    if plan.options.mode is not PlanMode.DESTROY:
        visible.update({change.object: None for change in plan.changes})
    await run.recall_all(visible)
    for change in plan.changes:
        if not change.after.is_null and not change.deposed:
            scope.objects.put(change.address, change.after)
    for instance, read in plan.planned_reads.items():
        scope.objects.put(instance, read.value)
    return run
