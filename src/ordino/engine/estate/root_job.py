"""The planning of one root of an estate, as data, so that another process can do it."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import AbstractAsyncContextManager, suppress

from msgspec import Struct

from ordino.base.addresses import BlockAddress, Instance
from ordino.base.diagnostics import Diagnostic, DiagnosticError, Diagnostics
from ordino.engine.changes import Observer, Plan, PlanOptions, Rearrangement
from ordino.engine.estate.links import StateIndex
from ordino.engine.plan import OtherRoots, Planner
from ordino.engine.scope import Inputs, Scope, UpstreamError
from ordino.external.providers import Providers
from ordino.external.state import State
from ordino.language.config import Configuration, Module
from ordino.language.values import Value

Outputs = Mapping[str, Value]


class RootResult(Struct, frozen=True):
    plan: Plan | None
    """None if it failed before there was anything to show."""
    read: Collection[str]
    """The roots whose outputs it was given."""
    problems: tuple[Diagnostic, ...]


class RootJob(Struct, frozen=True, kw_only=True):
    root: str
    configuration: Configuration
    options: PlanOptions
    inputs: Inputs
    state: State
    settled: Collection[Instance]
    rearrangement: Rearrangement
    index: StateIndex
    outputs: Mapping[str, Outputs]
    """Of every root, as far as they are known."""
    put_off: Collection[BlockAddress]
    parallelism: int

    async def run(
        self,
        opening: AbstractAsyncContextManager[Providers],
        observer: Observer,
        slots: AbstractAsyncContextManager[None],
        stop: asyncio.Event,
    ) -> RootResult:
        read: dict[str, None] = {}

        def outputs(arguments: Value) -> tuple[str, Outputs] | None:
            owner = self.index.owner(self.configuration.root, arguments)
            if owner is None or owner == self.root:
                return None
            read[owner] = None
            return owner, self.outputs[owner]

        plan, problems = None, Diagnostics()
        with problems.catching():
            async with opening as providers:
                plan = await Planner(
                    configuration=self.configuration,
                    options=self.options,
                    inputs=self.inputs,
                    providers=providers,
                    diagnostics=problems,
                    observer=observer,
                    parallelism=self.parallelism,
                    slots=slots,
                    stop=stop,
                    settled=self.settled,
                    rearrangement=self.rearrangement,
                    other_roots=OtherRoots(outputs, self.put_off),
                ).plan(self.state)
        return RootResult(plan, list(read), tuple(problems))


def repeated_values(configuration: Configuration, inputs: Inputs) -> int:
    """How many variables, locals and outputs a plan evaluates beyond one of each that is written.

    300 instances of a module of 80 give 23,920. Calls whose keys need a provider are not counted.
    """

    def size(module: Module) -> int:
        return len(module.variables) + len(module.locals) + len(module.outputs)

    scope, evaluated = Scope(configuration, inputs, Diagnostics()), 0
    for path, module in configuration.modules.items():
        with suppress(DiagnosticError, UpstreamError):
            evaluated += len(scope.module_instances(path)) * size(module)
    written = {module.directory: size(module) for module in configuration.modules.values()}
    return max(0, evaluated - sum(written.values()))
