"""Plans and applies, under the state's lock."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from os import environ
from typing import Literal, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ordino._apply import Applied, Applier
from ordino._changes import Event, PlanMode, PlanOptions
from ordino._config import Configuration, Variable, gather_variables, parse_variable
from ordino._diagnostics import Diagnostic, error
from ordino._graph import Graph
from ordino._order import Order, order_changes
from ordino._plan import Planner
from ordino._providers import Providers, check_locked
from ordino._scope import Inputs
from ordino._state import Session
from ordino._values import Value
from ordino._workflow.project import LOCK_FILE, Project
from ordino._workflow.proposal import Proposal
from ordino._workflow.settings import OrderMode

T = TypeVar("T")
VariableArguments = Sequence[tuple[Literal["var", "var-file"], str]]
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Watcher(AbstractContextManager[object], Protocol):
    def __call__(self, event: Event) -> None: ...

    def log(self, text: str) -> None: ...


class Locking(Struct, frozen=True):
    enabled: bool = True
    timeout: float = 0.0


class Request(Struct, frozen=True, kw_only=True):
    """What a user asks of a plan."""

    options: PlanOptions = PlanOptions()
    variables: VariableArguments = ()
    order_mode: OrderMode | None = None
    ask: Callable[[Variable], str] | None = None
    """For a variable that has no value."""


@contextmanager
def locked_state(project: Project, name: str, locking: Locking) -> Iterator[Session]:
    with project.backend.session(
        name, version=project.dialect.version, lock=locking.enabled, lock_timeout=locking.timeout
    ) as session:
        if session.interrupted:
            steps = "".join(f"\n  {step.action} {step.address}" for step in session.interrupted)
            project.diagnostics.warn(
                "An earlier apply was killed",
                "All that it finished is in the state. These steps were still running, so look at "
                f"their objects before you apply again:{steps}",
            )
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
        self._runner = runner
        self._watcher = watcher
        self._parallelism = parallelism
        self._stop = asyncio.Event()

    def plan(self, request: Request) -> Proposal:
        project, state, options = self._project, self._session.state, request.options
        diagnostics = project.diagnostics
        configuration = project.configuration(state)
        if not configuration.files and options.mode is not PlanMode.DESTROY:
            raise error(
                "No configuration files",
                "There is no .tf file here, and a plan without one would destroy everything. If "
                "you mean that, use -destroy.",
            )
        check_locked(project.requirements(configuration, state), LOCK_FILE)
        inputs = Inputs(
            variables=self._variables(configuration, request),
            timestamp=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            start_directory=project.start_directory,
        )
        if options.targets or options.excludes:
            diagnostics.warn(
                "Resource targeting is in effect",
                "With -target or -exclude, a plan may leave out changes that the configuration "
                "asks for. Plan again without them afterwards.",
            )
        plan = self._with_providers(
            project.providers(),
            lambda providers: Planner(
                configuration=configuration,
                options=options,
                inputs=inputs,
                providers=providers,
                diagnostics=diagnostics,
                observer=self._watcher,
                parallelism=self._parallelism,
                stop=self._stop,
            ).plan(state),
        )
        diagnostics.add(*(unknown.diagnostic for unknown in plan.unknown_keys))
        order = Order()
        if not diagnostics.errors:
            is_destroying = options.mode is PlanMode.DESTROY
            order = order_changes(
                Graph(configuration),
                plan.changes,
                plan.prior_state.objects,
                destroying=is_destroying,
            )
            if order.is_cyclic:
                diagnostics.add(order.cycle_diagnostic())
        return Proposal(
            plan=replace(plan, errored=bool(diagnostics.errors)),
            order=order,
            order_mode=request.order_mode or project.settings.order,
            provider_versions=project.locked,
        )

    def _variables(self, configuration: Configuration, request: Request) -> Mapping[str, Value]:
        root, diagnostics = configuration.root, self._project.diagnostics
        values = gather_variables(root, request.variables, environ, diagnostics)
        diagnostics.raise_errors()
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
        if planned.serial != state.serial:
            raise error(
                "Saved plan is stale", f"The state has changed since the plan was made. {again}"
            )
        if saved.provider_versions != self._project.locked:
            detail = f"{LOCK_FILE} selects other providers than when the plan was made. {again}"
            raise error("Inconsistent dependency lock file", detail)

    def apply(self, proposal: Proposal) -> Applied:
        return self._with_providers(
            self._project.providers(proposal.plan.configuration.dialect),
            lambda providers: Applier(
                plan=proposal.plan,
                order=proposal.order,
                providers=providers,
                diagnostics=self._project.diagnostics,
                observer=self._watcher,
                parallelism=self._parallelism,
                stop=self._stop,
            ).apply(self._session),
        )

    def _with_providers(self, providers: Providers, work: Callable[[Providers], Awaitable[T]]) -> T:
        stopping: list[asyncio.Task[None]] = []

        def interrupt() -> None:
            if self._stop.is_set():
                raise KeyboardInterrupt
            self._stop.set()
            self._watcher.log("Interrupted: finishing what is running. Interrupt again to end now.")
            stopping.append(asyncio.create_task(providers.stop_all()))

        async def main() -> T:
            loop = asyncio.get_running_loop()
            for each in _SIGNALS:
                loop.add_signal_handler(each, interrupt)
            try:
                async with providers:
                    with self._watcher:
                        return await work(providers)
            finally:
                for each in _SIGNALS:
                    loop.remove_signal_handler(each)

        return self._runner.run(main())


@contextmanager
def operation(
    project: Project, name: str, locking: Locking, watcher: Watcher, parallelism: int
) -> Iterator[Operation]:
    with locked_state(project, name, locking) as session, asyncio.Runner() as runner:
        yield Operation(project, session, runner, watcher, parallelism)
