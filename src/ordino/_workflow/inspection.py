"""Expressions over the state as it is stored. No provider is configured, and nothing is planned."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from os import environ

from ordino._addresses import ROOT, ModuleInstance, Resource
from ordino._config import Repetition, gather_variables
from ordino._diagnostics import DiagnosticError, error
from ordino._graph import Graph
from ordino._hcl import Expression, evaluate
from ordino._run import Run, function_providers
from ordino._scope import Inputs, Scope, UpstreamError
from ordino._scope.namespaces import Member
from ordino._scope.objects import Objects
from ordino._values import Value, unknown
from ordino._workflow.operation import VariableArguments
from ordino._workflow.project import Project

Evaluate = Callable[[Expression], Value]


class _StoredObjects(Objects):
    def resource(
        self, module: ModuleInstance, resource: Resource, repetition: Repetition | None
    ) -> Member:
        if not self._resources[module, resource].values:
            return unknown()
        return super().resource(module, resource, repetition)


@contextmanager
def inspection(project: Project, arguments: VariableArguments) -> Iterator[Evaluate]:
    """A variable without a value is unknown, and so is a resource that the state does not have."""
    diagnostics, state = project.diagnostics, project.backend.read()
    configuration = project.configuration(state)
    variables = {
        name: unknown() if variable.default is None else variable.default
        for name, variable in configuration.root.variables.items()
    }
    variables |= gather_variables(configuration.root, arguments, environ, diagnostics)
    diagnostics.raise_errors()
    if (graph := Graph(configuration)).cycle:
        raise DiagnosticError(graph.cycle_diagnostic())
    inputs = Inputs(
        variables=variables,
        timestamp=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        start_directory=project.start_directory,
        workspace=project.workspace,
    )

    async def prepare(stack: AsyncExitStack) -> Scope:
        providers = await stack.enter_async_context(project.providers())
        functions = dict(await function_providers(configuration, providers))
        # What will be typed is not known yet, and may call a function of any of these.
        for source in set(configuration.root.required_providers.values()) - functions.keys():
            functions[source] = await providers.start(source)
        scope = Scope(
            configuration, inputs, diagnostics, applying=True, function_providers=functions
        )
        scope.objects = _StoredObjects()
        await Run(scope, providers, diagnostics, lambda _: None).recall_all(state)
        return scope

    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        try:
            yield partial(_value, runner.run(prepare(stack)))
        finally:
            runner.run(stack.aclose())


def _value(scope: Scope, expression: Expression) -> Value:
    try:
        return evaluate(expression, scope.context(ROOT))
    except UpstreamError:
        detail = "It needs a value of the configuration that has an error, as reported above."
        raise error("Cannot evaluate the expression", detail, expression.range) from None
