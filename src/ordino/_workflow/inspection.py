"""Expressions over the state as it is stored. No provider is configured, and nothing is planned."""

import asyncio
from datetime import UTC, datetime
from os import environ

from ordino._addresses import ROOT, ModuleInstance, Resource
from ordino._config import Repetition, gather_variables
from ordino._diagnostics import DiagnosticError, error
from ordino._graph import Graph
from ordino._hcl import Expression, evaluate
from ordino._run import Run
from ordino._scope import Inputs, Scope, UpstreamError
from ordino._scope.namespaces import Member
from ordino._scope.objects import Objects
from ordino._values import Value, unknown
from ordino._workflow.operation import VariableArguments
from ordino._workflow.project import Project


class _StoredObjects(Objects):
    def resource(
        self, module: ModuleInstance, resource: Resource, repetition: Repetition | None
    ) -> Member:
        if not self._resources[module, resource].values:
            return unknown()
        return super().resource(module, resource, repetition)


class Inspection:
    """A variable without a value is unknown, and so is a resource that the state does not have."""

    def __init__(self, project: Project, arguments: VariableArguments) -> None:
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
        )
        self._scope = Scope(configuration, inputs, diagnostics, applying=True)
        self._scope.objects = _StoredObjects()

        async def recall() -> None:
            async with project.providers() as providers:
                await Run(self._scope, providers, diagnostics, lambda _: None).recall_all(state)

        asyncio.run(recall())

    def value(self, expression: Expression) -> Value:
        try:
            return evaluate(expression, self._scope.context(ROOT))
        except UpstreamError:
            detail = "It needs a value of the configuration that has an error, as reported above."
            raise error("Cannot evaluate the expression", detail, expression.range) from None
