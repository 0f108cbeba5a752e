"""Plans and applies, under the state's lock."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from os import environ
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ordino._apply import Applied, Applier
from ordino._changes import Action, PlanMode, PlanOptions
from ordino._config import Configuration, Variable, gather_variables, parse_variable
from ordino._diagnostics import Diagnostic, DiagnosticError, Diagnostics, did_you_mean, error
from ordino._folder import LOCK_FILE, OrderMode
from ordino._hazards import Aftermath, Code, Facts, Holders, Rounds, aftermath
from ordino._lockfile import check_locked
from ordino._scope import Inputs
from ordino._state import Session, in_flight_warning
from ordino._values import Value
from ordino._workflow.project import Project
from ordino._workflow.proposal import Proposal
from ordino._workflow.proposing import Proposer
from ordino._workflow.running import Running, Watcher
from ordino._workflow.watching import DestroyWatch

VariableArguments = Sequence[tuple[Literal["var", "var-file"], str]]


class Locking(Struct, frozen=True):
    enabled: bool = True
    timeout: float = 0.0


class Request(Struct, frozen=True, kw_only=True):
    """What a user asks of a plan."""

    options: PlanOptions = PlanOptions()
    variables: VariableArguments = ()
    values: Mapping[str, Value] = {}
    """Variables that a program sets. They win over all others."""
    order_mode: OrderMode | None = None
    allowed: Sequence[str] = ()
    """As `-allow-hazard` takes them."""
    rounds: Rounds = Rounds.IN_ONE_APPLY
    ask: Callable[[Variable], str] | None = None
    """For a variable that has no value."""


@contextmanager
def locked_state(project: Project, name: str, locking: Locking) -> Iterator[Session]:
    with project.backend.session(
        name, version=project.dialect.version, lock=locking.enabled, lock_timeout=locking.timeout
    ) as session:
        if session.interrupted:
            project.diagnostics.add(in_flight_warning(session.interrupted))
        yield session


class Operation:
    """Problems go to the project's diagnostics, unless there is no plan at all to return."""

    def __init__(
        self,
        project: Project,
        session: Session,
        runner: asyncio.Runner,
        watcher: Watcher,
        parallelism: int,
    ) -> None:
        self._project = project
        self._session = session
        self._running = Running(runner, watcher)
        self._parallelism = parallelism
        self._proposer: Proposer | None = None
        loop = runner.get_loop()
        session.on_halt = lambda cause: (
            loop.is_closed() or loop.call_soon_threadsafe(self._halt, cause)
        )

    def _halt(self, cause: DiagnosticError) -> None:
        """Results no longer reach the backend, so nothing new may start."""
        self._project.diagnostics.add(*cause.diagnostics)
        self._running.stop.set()

    def plan(self, request: Request) -> Proposal:
        project, state, options = self._project, self._session.state, request.options
        allowances = project.allowances(request.allowed)
        project.variable_arguments = request.variables
        with project.timings.phase("reading the configuration"):
            configuration = project.configuration(state)
        if not configuration.files and options.mode is not PlanMode.DESTROY:
            raise error(
                "No configuration files",
                "There is no .tf file here, and a plan without one would destroy everything. If "
                "you mean that, use -destroy.",
            )
        check_locked(project.requirements(configuration, state), LOCK_FILE, project.overrides)
        inputs = Inputs(
            variables=self._variables(configuration, request),
            timestamp=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            start_directory=project.start_directory,
            workspace=project.workspace,
        )
        if options.targets or options.excludes:
            project.diagnostics.warn(
                "Resource targeting is in effect",
                "With -target or -exclude, a plan may leave out changes that the configuration "
                "asks for. Plan again without them afterwards.",
            )
        self._proposer = Proposer(
            project=project,
            running=self._running,
            parallelism=self._parallelism,
            configuration=configuration,
            inputs=inputs,
            options=options,
            order_mode=request.order_mode or project.settings.order,
            rounds=request.rounds,
            allowances=allowances,
        )
        return self._proposer.propose(state, project.diagnostics, self._running.watcher)

    def plan_instead(self, configuration: Configuration) -> Proposal:
        """What the last plan would be with another configuration. Raises if it would fail."""
        assert self._proposer is not None
        problems = Diagnostics()
        proposer = replace(self._proposer, configuration=configuration)
        proposal = proposer.propose(self._session.state, problems, lambda _: None)
        problems.raise_errors()
        return proposal

    def plan_next_round(self, applied: Proposal) -> Proposal:
        """Plans what a partial plan has left for later."""
        earlier = self._proposer
        assert earlier is not None
        acting = (Action.CREATE, Action.UPDATE, Action.REPLACE)
        done = {
            change.address: change for change in applied.plan.changes if change.action in acting
        }
        options = earlier.options
        self._proposer = replace(
            earlier,
            settled={**earlier.settled, **done},
            options=replace(options, replace=tuple(at for at in options.replace if at not in done)),
        )
        diagnostics = self._project.diagnostics
        proposal = self._proposer.propose(self._session.state, diagnostics, self._running.watcher)
        if proposal.is_partial and proposal.plan.unplanned >= applied.plan.unplanned:
            raise error(
                "A round made no progress",
                "What waits for the next round still cannot be planned. Run `ordino plan` to see "
                "what it waits for.",
            )
        # What the round before has deposed on purpose is left over from no failure.
        hazards = tuple(h for h in proposal.review.hazards if h.code is not Code.DEPOSED_LEFT)
        return replace(proposal, review=replace(proposal.review, hazards=hazards))

    def _variables(self, configuration: Configuration, request: Request) -> Mapping[str, Value]:
        root, diagnostics = configuration.root, self._project.diagnostics
        values = gather_variables(root, request.variables, environ, diagnostics)
        for name in request.values.keys() - root.variables.keys():
            detail = f'There is no variable "{name}".{did_you_mean(name, root.variables)}'
            diagnostics.add(Diagnostic("Value for undeclared variable", detail))
        diagnostics.raise_errors()
        values |= request.values
        for name, variable in sorted(root.variables.items()):
            if name in values:
                continue
            if variable.default is not None:
                values[name] = variable.default
            elif request.ask:
                values[name] = parse_variable(variable, request.ask(variable))
            else:
                detail = f'Set "{name}" with -var, in a .tfvars file or as $TF_VAR_{name}.'
                diagnostics.add(
                    Diagnostic("No value for required variable", detail, variable.range)
                )
        diagnostics.raise_errors()
        return values

    def check_current(self, saved: Proposal) -> None:
        """A saved plan holds only for the state and the providers that it was made with."""
        planned, state = saved.plan.prior_state, self._session.state
        again = "Make a new plan."
        if saved.plan.errored:
            raise error("Cannot apply incomplete plan", f"Planning failed for this file. {again}")
        if planned.lineage and planned.lineage != state.lineage:
            detail = f"The plan was made for another state than this one. {again}"
            raise error("Saved plan does not match the given state", detail)
        if (workspace := saved.plan.inputs.workspace) != self._project.workspace:
            detail = f'The plan was made in the workspace "{workspace}". Select that one first.'
            raise error("Saved plan does not match the given state", detail)
        if planned.serial != state.serial:
            raise error(
                "Saved plan is stale", f"The state has changed since the plan was made. {again}"
            )
        if saved.provider_versions != self._project.locked:
            detail = f"{LOCK_FILE} selects other providers than when the plan was made. {again}"
            raise error("Inconsistent dependency lock file", detail)

    def apply(self, proposal: Proposal) -> tuple[Applied, Aftermath | None]:
        """With an account of the damage, if not every step succeeded."""
        if blockers := proposal.blockers:
            flags = "".join(f"\n  -allow-hazard={code}" for code in {h.code: 0 for h in blockers})
            harms = " ".join(hazard.summary for hazard in blockers[:3])
            raise error(
                "Stopped by a hazard",
                f"This plan was not applied. {harms}\n\n"
                f"Make the cure that the plan names, or go ahead all the same with:{flags}",
                blockers[0].source,
            )
        project, plan, order = self._project, proposal.plan, proposal.order
        holders = Holders(plan, Facts())
        with project.timings.phase("applying"):
            applied = self._running(
                project.providers(plan.configuration.dialect),
                lambda providers: Applier(
                    plan=plan,
                    order=order,
                    providers=providers,
                    diagnostics=project.diagnostics,
                    observer=DestroyWatch(self._running.watcher, holders),
                    parallelism=self._parallelism,
                    stop=self._running.stop,
                    timings=project.timings,
                ).apply(self._session),
            )
        if len(applied.succeeded) == len(order.steps):
            return applied, None
        return applied, aftermath(order, applied.succeeded, applied.failed, applied.state, holders)


@contextmanager
def operation(
    project: Project, name: str, locking: Locking, watcher: Watcher, parallelism: int
) -> Iterator[Operation]:
    with ExitStack() as stack:
        with project.timings.phase("locking and reading the state"):
            session = stack.enter_context(locked_state(project, name, locking))
        runner = stack.enter_context(asyncio.Runner())
        yield Operation(project, session, runner, watcher, parallelism)
