"""A run's assertions and outputs, over what it has planned or applied."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

from msgspec import Struct

from ordino.base.addresses import ROOT, Mode, ModuleInstance
from ordino.base.diagnostics import (
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    Severity,
    SourceFile,
)
from ordino.engine.changes import Plan
from ordino.engine.replay import stored_value
from ordino.engine.run import function_providers
from ordino.engine.scope import FunctionProviders, NamedValues, Scope, UpstreamError, judge
from ordino.engine.scope.interface import declared_marks
from ordino.engine.scope.namespaces import Names
from ordino.external.state import CheckStatus, State
from ordino.language.config import Condition, Variable
from ordino.language.config.testing import RunBlock
from ordino.language.graph import ValueKind
from ordino.language.hcl import Context, evaluate, parse_expression, traversals
from ordino.language.values import Value, unknown
from ordino.operations.project import Project
from ordino.output.testing import Status, statement


class Evidence(Struct, frozen=True, kw_only=True):
    """What a run has to show."""

    plan: Plan
    state: State | None = None
    """After the apply, if there was one."""
    computed: NamedValues = {}
    variables: Mapping[str, Value] = {}
    """With those that the module does not declare."""
    names: Mapping[str, Names] = {}
    """What else the test file lets an assertion refer to."""


class _Aftermath(Scope):
    """The conditions have been judged, and a value that has failed one is there to be looked at."""

    def __init__(
        self, evidence: Evidence, functions: FunctionProviders, problems: Diagnostics
    ) -> None:
        plan, state = evidence.plan, evidence.state
        super().__init__(
            plan.configuration,
            plan.inputs,
            problems,
            applying=state is not None,
            condition_severity=Severity.WARNING,
            function_providers=functions,
        )
        self._computed = evidence.computed
        changes = () if state else plan.changes
        changed = {change.object for change in changes}
        for address, stored in (state or plan.prior_state).objects.items():
            if not address.deposed and address not in changed:
                at = address.instance
                self.objects.put(at, partial(stored_value, plan, at, stored))
        for change in changes:
            if not change.after.is_null and not change.deposed:
                self.objects.put(change.address, change.after)

    def value(self, kind: ValueKind, module: ModuleInstance, name: str) -> Value:
        return self._computed.get((kind, module, name)) or super().value(kind, module, name)

    def _validate(self, module: ModuleInstance, variable: Variable, value: Value) -> None:
        pass


def conclude(
    project: Project, run: RunBlock, evidence: Evidence, diagnostics: Diagnostics
) -> tuple[Status, dict[str, Value]]:
    """How the assertions fare, and the outputs."""
    configuration = evidence.plan.configuration

    async def with_functions() -> tuple[Status, dict[str, Value]]:
        async with project.providers() as providers:
            functions = await function_providers(configuration, providers, [run.range.file])
            return _conclude(run, evidence, functions, diagnostics)

    return asyncio.run(with_functions())


def _conclude(
    run: RunBlock, evidence: Evidence, functions: FunctionProviders, diagnostics: Diagnostics
) -> tuple[Status, dict[str, Value]]:
    problems = Diagnostics()
    scope = _Aftermath(evidence, functions, problems)
    module, behaviour = scope.configuration.root_module, scope.configuration.dialect.tests

    def variable(name: str) -> Value:
        given, declared = evidence.variables[name], module.variables.get(name)
        if declared is None:
            return given
        if behaviour.asserts_on_converted:
            return scope.value(ValueKind.VARIABLE, ROOT, name)
        filled = declared.type.with_defaults(given) if declared.type else given
        return filled.marked(declared_marks(declared))

    output = partial(scope.value, ValueKind.OUTPUT, ROOT)
    names = {
        "var": Names("var", evidence.variables, variable),
        "output": Names("output", module.outputs, output),
        **evidence.names,
    }
    context, status = scope.context(ROOT).child(names), Status.PASS
    for assertion in run.assertions:
        try:
            status = status.merged(_assert(assertion, context, diagnostics))
        except DiagnosticError as failure:
            diagnostics.add(*failure.diagnostics)
            status = Status.ERROR
        except UpstreamError:
            diagnostics.add(*problems.errors)
            status = Status.ERROR
    outputs = dict.fromkeys(module.outputs, unknown())
    for name in outputs:
        with suppress(UpstreamError):  # After a failure that the run has expected.
            outputs[name] = output(name)
    return status, outputs


def _assert(assertion: Condition, context: Context, diagnostics: Diagnostics) -> Status:
    subject = assertion.condition.range
    if any(each.root == Mode.EPHEMERAL for each in traversals(assertion.condition)):
        detail = "An ephemeral resource is closed by the time that the assertions are judged."
        diagnostics.add(Diagnostic("Ephemeral resources cannot be asserted", detail, subject))
        return Status.ERROR
    verdict, message = judge(assertion, context)
    if verdict is CheckStatus.PASS:
        return Status.PASS
    values = tuple(dict(_values(assertion, context)).items())
    if verdict is CheckStatus.FAIL:
        diagnostics.add(Diagnostic("Test assertion failed", message, subject, values=values))
        return Status.FAIL
    detail = (
        "The condition needs a value that the plan does not have. Make this run an apply, or "
        "assert on something that is known before."
    )
    diagnostics.add(Diagnostic("Unknown condition value", detail, subject, values=values))
    return Status.ERROR


def _values(assertion: Condition, context: Context) -> Iterator[tuple[str, str]]:
    for traversal in traversals(assertion.condition):
        text = traversal.range.text
        with suppress(DiagnosticError, UpstreamError):
            yield text, statement(evaluate(parse_expression(SourceFile("", text)), context))
