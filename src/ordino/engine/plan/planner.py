"""From a configuration and a state to a plan."""

import asyncio
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import ROOT, BlockAddress, Instance, Mode, ProviderAddress
from ordino.base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, Severity, error
from ordino.engine.changes import Observer, Plan, PlanMode, PlanOptions, Rearrangement
from ordino.engine.plan.destroy_targets import doomed_objects
from ordino.engine.plan.draft import Draft
from ordino.engine.plan.imports import check_targets
from ordino.engine.plan.moves import Moves, move_entries
from ordino.engine.plan.object_planner import ObjectPlanner, Setting
from ordino.engine.plan.other_roots import OtherRoots
from ordino.engine.plan.output_changes import output_change
from ordino.engine.plan.relevance import relevant_attributes
from ordino.engine.plan.retyping import change_types
from ordino.engine.plan.sibling_cycles import refuse_idle_cycles
from ordino.engine.plan.validation import Validator
from ordino.engine.plan.walk import Job, Walk, Workers
from ordino.engine.run import CheckBlocks, Run, function_providers
from ordino.engine.scope import FunctionProviders, Inputs, Scope, store_output
from ordino.external.providers import Providers
from ordino.external.state import State
from ordino.language.config import Configuration
from ordino.language.graph import Graph, NamedValue, Node, Selection, ValueKind
from ordino.language.values import is_wholly_known


class Planner(Struct, frozen=True, kw_only=True):
    """Problems go to `diagnostics`, and the plan that comes back then is marked as errored."""

    configuration: Configuration
    options: PlanOptions
    inputs: Inputs
    providers: Providers
    diagnostics: Diagnostics
    observer: Observer
    parallelism: int
    stop: asyncio.Event
    settled: Collection[Instance] = ()
    """What earlier rounds of this apply have done. It is not planned a second time."""
    rearrangement: Rearrangement = Rearrangement()
    other_roots: OtherRoots = OtherRoots()
    slots: AbstractAsyncContextManager[None] | None = None
    """For the roots of an estate, which share one `-parallelism`."""

    async def plan(self, state: State) -> Plan:
        """Unknown keys are no error here: the plan has them, and lacks what waits for them."""
        state = state.copy()
        for name, value in self.configuration.source_variables.items():
            if self.inputs.variables.get(name) != value:
                detail = (
                    f"It feeds a module's source, so set it in a .tfvars file or $TF_VAR_{name}."
                )
                raise error(f"The variable {name} was set too late", detail)
        moves = Moves(self.configuration, self.diagnostics)
        moved = {} if self.options.adopt else moves.apply(state)
        draft = Draft(
            state, move_entries(state, self.rearrangement.moves, moved), self.rearrangement
        )
        draft.settle(self.settled)
        self._check_adoptions()
        graph = Graph(self.configuration, _leftovers(self.configuration, draft), imports=True)
        if graph.cycle:
            raise DiagnosticError(graph.cycle_diagnostic())
        _check_moves_are_selected(
            draft, Selection(graph, self.options.targets, self.options.excludes)
        )
        functions = await function_providers(self.configuration, self.providers)
        validator = Validator(self.configuration, self.providers, self.diagnostics, functions)
        await validator.names(graph)
        self.diagnostics.raise_errors()

        is_destroying = self.options.mode is PlanMode.DESTROY
        run = self._run(functions)
        await change_types(run, draft, self.providers)
        self.diagnostics.raise_errors()
        if is_destroying and not (self.options.refresh and state.objects):
            return await self._destroy(run, self._finished(run, draft), draft)
        await run.learn_schemas(state)
        walk = Walk(
            run, graph, draft, self.options, validator, self._workers(run), self.other_roots
        )
        planned = await walk.visit_all()
        moves.check_against(walk.declared)
        if not is_destroying:
            refuse_idle_cycles(self.configuration, draft)
        self._warn_of_idle_replacements(draft)
        self._plan_outputs(run, draft, planned, walk.selection)
        if self.options.adopt:  # Those that are known are in the state, and no apply can add any.
            draft.outputs.clear()
        _note_checks(run, graph, planned)
        if is_destroying:
            CheckBlocks(run, graph).leave_unknown()
        elif not self.options.adopt:
            await CheckBlocks(run, graph).judge(planned.__contains__, warns_of_unknown=True)
        await run.ephemerals.close()
        draft.prior_state.check_results = run.scope.checks.results()
        plan = replace(
            self._finished(run, draft),
            relevant_attributes=relevant_attributes(graph, draft, walk.declared),
            unknown_keys=tuple(walk.declared.unknown_keys),
            unplanned=frozenset(walk.selection.blocks).difference(planned),
        )
        if is_destroying and not plan.errored:
            return await self._destroy(self._run(functions), plan, draft)
        return plan

    def _check_adoptions(self) -> None:
        if self.options.mode is PlanMode.NORMAL:
            check_targets(self.configuration, self.diagnostics)
        for instance in self.options.adopt:
            if self.configuration.block(instance.block) is None:
                detail = f"Write a resource block for {instance.block} first. It may be empty."
                raise error("Resource address does not exist in the configuration", detail)

    def _run(self, functions: FunctionProviders) -> Run:
        is_strict = self.options.mode is PlanMode.NORMAL
        scope = Scope(
            self.configuration,
            self.inputs,
            self.diagnostics,
            condition_severity=Severity.ERROR if is_strict else Severity.WARNING,
            function_providers=functions,
        )
        return Run(scope, self.providers, self.diagnostics, self.observer)

    def _workers(self, run: Run) -> Workers:
        return Workers(run, self.parallelism, self.stop, self.slots)

    def _finished(self, run: Run, draft: Draft) -> Plan:
        if self.stop.is_set():
            self.diagnostics.add(Diagnostic("Interrupted", "The plan is not complete."))
        return Plan(
            configuration=self.configuration,
            options=self.options,
            inputs=self.inputs,
            previous_state=draft.previous_state,
            prior_state=draft.prior_state,
            changes=tuple(sorted(draft.changes, key=lambda change: change.object.sort_key())),
            outputs=tuple(sorted(draft.outputs, key=lambda output: output.name)),
            drift=tuple(sorted(draft.drift, key=lambda change: change.object.sort_key())),
            relevant_attributes=(),
            schemas=run.schemas,
            planned_reads=draft.planned_reads,
            errored=bool(self.diagnostics.errors),
        )

    def _plan_outputs(
        self, run: Run, draft: Draft, planned: Collection[Node], selection: Selection
    ) -> None:
        stored, declared = draft.previous_state.outputs, self.configuration.root_module.outputs
        for name in declared:
            if NamedValue(ValueKind.OUTPUT, (), name) in planned:
                value = run.scope.value(ValueKind.OUTPUT, ROOT, name)
                draft.outputs.append(output_change(name, stored.get(name), value))
                if is_wholly_known(value):
                    store_output(draft.prior_state, name, value)
        if selection.is_whole:
            gone = stored.keys() - declared.keys()
            draft.outputs += [output_change(name, stored[name], None) for name in gone]

    def _warn_of_idle_replacements(self, draft: Draft) -> None:
        for instance in self.options.replace:
            changes = draft.by_resource.get((instance.module, instance.resource), {})
            if instance.key not in changes:
                near = (Instance(instance.module, instance.resource, key) for key in changes)
                hint = "".join(f"\n  -replace='{each}'" for each in list(near)[:5])
                self.diagnostics.warn(
                    "Incompletely-matched force-replace resource instance",
                    f"The plan has no instance {instance}, so -replace does nothing for it."
                    + (f" Name an instance by its key:{hint}" if hint else ""),
                )

    async def _destroy(self, run: Run, refreshed: Plan, earlier: Draft) -> Plan:
        """Goes by the state alone. The configuration only serves to set up the providers."""
        state = refreshed.prior_state
        run.schemas.update(refreshed.schemas)
        # Like Terraform's plans, it reports neither drift nor moves.
        draft = Draft(state, {}, Rearrangement())
        draft.previous_state, draft.upgrades = refreshed.previous_state, earlier.upgrades
        await run.learn_schemas(state)
        await run.recall_all(state)
        planner, leftovers = (
            ObjectPlanner(run, draft, self.options),
            _leftovers(self.configuration, draft),
        )
        jobs: list[Job] = []
        for address in doomed_objects(state, self.options):
            block = address.instance.block
            provider = leftovers.get(block) or self.configuration.provider_of[block]
            setting = Setting(self.configuration.block(block), provider)
            jobs.append((address, partial(planner.doomed, address, setting)))
        await self._workers(run).do(jobs)
        await run.close()
        if not (self.options.targets or self.options.excludes):
            draft.outputs = [
                output_change(name, each, None) for name, each in state.outputs.items()
            ]
        return replace(self._finished(run, draft), unknown_keys=refreshed.unknown_keys)


def _leftovers(configuration: Configuration, draft: Draft) -> dict[BlockAddress, ProviderAddress]:
    """The blocks that only the state has, each with the provider that must destroy it."""
    leftovers = {}
    for block, addresses in draft.stored.items():
        if configuration.block(block) is None:
            provider = leftovers[block] = draft.previous_state.objects[addresses[0]].provider
            is_implied = not provider.module and not provider.alias
            is_needed = block.resource.mode is Mode.MANAGED
            if is_needed and not is_implied and provider not in configuration.providers:
                raise error(
                    "Provider configuration not present",
                    f"{addresses[0]} was made with {provider}, which the configuration no longer "
                    "has. Put that provider block back until the object has been destroyed.",
                )
    return leftovers


def _check_moves_are_selected(draft: Draft, selection: Selection) -> None:
    ends = (end for pair in draft.previous_addresses.items() for end in pair)
    if left_out := sorted({str(end) for end in ends if not selection.names(end)}):
        raise error(
            "Moved resource instances excluded by targeting",
            "A plan must include both addresses of every object that has moved. Plan without "
            "-target and -exclude, or change them to let in:"
            + "".join(f"\n  {address}" for address in left_out),
        )


def _note_checks(run: Run, graph: Graph, planned: Collection[Node]) -> None:
    for node in graph.links:
        if owner := run.scope.owner_of_conditions(node):
            run.scope.checks.expect(owner.kind, owner.block, reached=node in planned)
