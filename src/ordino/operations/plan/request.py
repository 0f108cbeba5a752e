"""What a user asks of a plan, and the configuration and the variables that follow from it."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import ROOT, Instance, Target
from ordino.base.diagnostics import Diagnostic, Diagnostics, Severity, did_you_mean, error
from ordino.base.estate_addresses import local
from ordino.engine.changes import PlanMode, PlanOptions
from ordino.engine.estate import merged_inputs, remote_states
from ordino.engine.scope import Inputs
from ordino.external.state import State
from ordino.language.config import (
    Configuration,
    Module,
    Variable,
    VariableArguments,
    estate_of,
    gather_variables,
    load,
    parse_variable,
)
from ordino.language.values import Value
from ordino.operations.estate_session import EstateSession
from ordino.operations.members import check_roots_of, from_member
from ordino.operations.operation import Operation
from ordino.operations.plan.plan_maker import PlanMaker
from ordino.operations.plan.reviewed_plan import ReviewedPlan
from ordino.operations.project import Project
from ordino.operations.project_settings import OrderMode


class Request(Struct, frozen=True, kw_only=True):
    options: PlanOptions = PlanOptions()
    variables: VariableArguments = ()
    values: Mapping[str, Value] = {}
    """Variables that a program sets. They win over all others."""
    order_mode: OrderMode | None = None
    allowed: Sequence[str] = ()
    """As `-allow-hazard` takes them."""
    allows_rounds: bool = True
    ask: Callable[[Variable], str] | None = None
    """For a variable that has no value."""

    @property
    def passes(self) -> int:
        """How often its plan starts each provider. That of a destroy comes after a refresh."""
        return 1 + (self.options.mode is PlanMode.DESTROY and self.options.refresh)


def make_plan(operation: Operation, request: Request) -> ReviewedPlan:
    return plan_maker(operation, request).reviewed_plan()


def plan_maker(operation: Operation, request: Request) -> PlanMaker:
    project, options = operation.project, request.options
    allowances = project.allowances(request.allowed)
    failures: Mapping[str, tuple[Diagnostic, ...]] = {}
    if isinstance(operation.session, EstateSession):
        # A root that is excluded as a whole is no member.
        options = replace(
            options, excludes=tuple(e for e in options.excludes if local(e) != Target(ROOT))
        )
        configuration, inputs, failures = _estate(project, operation.session, request)
    else:
        configuration, inputs = _loaded(project, operation.session.state, request)
    named = (*options.targets, *options.excludes, *(at.target for at in options.replace))
    check_roots_of(named, project.members)
    if options.targets or options.excludes:
        project.diagnostics.warn(
            "Resource targeting is in effect",
            "With -target or -exclude, a plan may leave out changes that the configuration "
            "asks for. Plan again without them afterwards.",
        )
    return PlanMaker(
        operation=operation,
        configuration=configuration,
        inputs=inputs,
        options=options,
        order_mode=request.order_mode or _order_mode(project),
        allows_rounds=request.allows_rounds,
        allowances=allowances,
        failures=failures,
    )


def _loaded(project: Project, state: State, request: Request) -> tuple[Configuration, Inputs]:
    project.variable_arguments = request.variables
    with project.timings.phase("reading the configuration"):
        configuration = project.configuration(state)
    if not configuration.files and request.options.mode is not PlanMode.DESTROY:
        raise error(
            "No configuration files",
            "There is no .tf file here, and a plan without one would destroy everything. If "
            "you mean that, use -destroy.",
        )
    project.check_locked(project.requirements(configuration, state))
    return configuration, inputs_with(
        project, _variables(project, configuration.root_module, request)
    )


def _estate(
    project: Project, session: EstateSession, request: Request
) -> tuple[Configuration, Inputs, dict[str, tuple[Diagnostic, ...]]]:
    """A root that cannot be loaded stands in it as an empty one, with its errors."""
    roots, inputs, failures, links = {}, {}, {}, dict[Instance, str]()
    for root, member in project.members.items():
        state, told = session.sessions[root].state, member.diagnostics
        member.diagnostics = Diagnostics()
        with member.diagnostics.catching():
            own = replace(request, variables=from_member(project.root, request.variables))
            roots[root], inputs[root] = _loaded(member, state, own)
        if errors := member.diagnostics.errors:
            failures[root] = tuple(errors)
            roots[root] = load(member.root, member.stated_dialect, Diagnostics(), {})
            inputs[root] = inputs_with(member, {})
        told.add(*(each for each in member.diagnostics if each.severity is Severity.WARNING))
        member.diagnostics = told
        links |= remote_states(root, roots[root], inputs[root], state, session.index)
    declared = {name for each in roots.values() for name in each.root_module.variables}
    given = (text.partition("=")[0] for kind, text in request.variables if kind == "var")
    if not failures and (lacking := sorted({*given, *request.values} - declared)):
        detail = (
            f'No root module has a variable "{lacking[0]}".{did_you_mean(lacking[0], declared)}'
        )
        raise error("Value for undeclared variable", detail)
    return estate_of(project.root, roots, links), merged_inputs(inputs), failures


def _order_mode(project: Project) -> OrderMode:
    modes = {member.settings.order: root for root, member in project.members.items()}
    if len(modes) > 1:
        raise error(
            "The root modules ask for different orders",
            f'The settings of {modes[OrderMode.TERRAFORM]} say order = "terraform", and those of '
            f"{modes[OrderMode.SAFE]} do not. An estate has one order, so choose it with -order.",
        )
    return next(iter(modes), project.settings.order)


def inputs_with(project: Project, variables: Mapping[str, Value]) -> Inputs:
    return Inputs(
        variables=variables,
        timestamp=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        start_directory=project.start_directory,
        workspace=project.workspace,
    )


def _variables(project: Project, module: Module, request: Request) -> Mapping[str, Value]:
    diagnostics = project.diagnostics
    values = gather_variables(project.root, module, request.variables, diagnostics)
    for name in () if project.root.label else request.values.keys() - module.variables.keys():
        detail = f'There is no variable "{name}".{did_you_mean(name, module.variables)}'
        diagnostics.add(Diagnostic("Value for undeclared variable", detail))
    diagnostics.raise_errors()
    given = {**project.variable_values, **request.values}
    values |= {name: value for name, value in given.items() if name in module.variables}
    for name, variable in sorted(module.variables.items()):
        if name in values:
            continue
        if variable.default is not None:
            values[name] = variable.default
        elif request.ask:
            values[name] = parse_variable(variable, request.ask(variable))
        else:
            detail = f'Set "{name}" with -var, in a .tfvars file or as $TF_VAR_{name}.'
            diagnostics.add(Diagnostic("No value for required variable", detail, variable.range))
    diagnostics.raise_errors()
    return values
