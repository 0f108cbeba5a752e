"""Expressions over the state as it is stored, or as a plan has it. No provider is configured."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial

from ordino.base.addresses import ROOT, ModuleInstance, Resource
from ordino.base.diagnostics import DiagnosticError, error
from ordino.engine.changes import Plan
from ordino.engine.run import Run, function_providers
from ordino.engine.scope import Scope, UpstreamError
from ordino.engine.scope.instance_values import Objects
from ordino.engine.scope.namespaces import Member
from ordino.language.config import Repetition, gather_variables
from ordino.language.graph import Graph
from ordino.language.hcl import Expression, evaluate
from ordino.language.values import Value, unknown
from ordino.operations.plan.request import inputs_with
from ordino.operations.project import Project

Evaluate = Callable[[Expression], Value]


class _StoredObjects(Objects):
    def resource(
        self, module: ModuleInstance, resource: Resource, repetition: Repetition | None
    ) -> Member:
        if not self._resources[module, resource].values:
            return unknown()
        return super().resource(module, resource, repetition)


@contextmanager
def inspection(project: Project, plan: Plan | None = None) -> Iterator[Evaluate]:
    """A variable without a value is unknown, and so is a resource that the state does not have.

    With a plan, the objects are as it would leave them.
    """
    diagnostics, state = (
        project.diagnostics,
        plan.prior_state.copy() if plan else project.store.read(),
    )
    changes = plan.changes if plan else ()
    state.update(dict.fromkeys(change.object for change in changes))
    configuration = plan.configuration if plan else project.configuration(state)
    arguments = project.variable_arguments
    variables = {
        name: unknown() if variable.default is None else variable.default
        for name, variable in configuration.root_module.variables.items()
    }
    variables |= gather_variables(project.root, configuration.root_module, arguments, diagnostics)
    variables |= plan.variables if plan else project.variable_values
    diagnostics.raise_errors()
    if (graph := Graph(configuration)).cycle:
        raise DiagnosticError(graph.cycle_diagnostic())
    inputs = inputs_with(project, variables)

    async def prepare(stack: AsyncExitStack) -> Scope:
        providers = await stack.enter_async_context(project.providers())
        functions = dict(await function_providers(configuration, providers))
        # What will be typed is not known yet, and may call a function of any of these.
        for source in set(configuration.root_module.required_providers.values()) - functions.keys():
            functions[source] = await providers.start(source)
        scope = Scope(
            configuration, inputs, diagnostics, applying=not plan, function_providers=functions
        )
        scope.objects = _StoredObjects()
        await Run(scope, providers, diagnostics, lambda _: None).recall_all(state)
        for change in changes:
            if not (change.after.is_null or change.deposed):
                scope.objects.put_planned(change.address, change.after)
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
