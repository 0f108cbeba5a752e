"""What a plan and an apply work with: the locked state, and an event loop for the providers."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from msgspec import Struct

from ordino.base.diagnostics import DiagnosticError
from ordino.external.state import Session
from ordino.operations.estate_session import EstateSession, locked_states
from ordino.operations.event_loop import EventLoop, Watcher
from ordino.operations.locking import Locking, locked_state
from ordino.operations.members import in_member
from ordino.operations.project import Project


class Operation(Struct, frozen=True):
    """Problems go to the project's diagnostics, unless there is no result at all to return."""

    project: Project
    session: Session | EstateSession
    loop: EventLoop
    parallelism: int


@contextmanager
def open_operation(
    project: Project,
    name: str,
    locking: Locking,
    watcher: Watcher,
    parallelism: int,
    passes: int = 0,
) -> Iterator[Operation]:
    """`name` is what the lock tells those who wait for it.

    Providers are started ahead for as many `passes`, each of which needs fresh ones.
    """
    with ExitStack() as stack:
        runner = stack.enter_context(asyncio.Runner())
        if passes and not project.members:
            with suppress(DiagnosticError):  # The first pass meets it again.
                stack.enter_context(_starting_ahead(project, runner, passes))
        with project.timings.phase("locking and reading the state"):
            for member in project.members.values() or [project]:
                with in_member(member.root.label):
                    member.store.backend.check_local_work()
            session: Session | EstateSession = (
                stack.enter_context(locked_states(project, name, locking))
                if project.members
                else stack.enter_context(locked_state(project, name, locking))
            )
        loop = EventLoop(runner, watcher)

        def halt(cause: DiagnosticError) -> None:
            """Results no longer reach the backend, so nothing new may start."""
            project.diagnostics.add(*cause.diagnostics)
            loop.stop.set()

        for each in session.sessions.values() if isinstance(session, EstateSession) else [session]:
            each.on_halt = lambda cause: loop.call_from_any_thread(partial(halt, cause))
        yield Operation(project, session, loop, parallelism)


@contextmanager
def _starting_ahead(project: Project, runner: asyncio.Runner, passes: int) -> Iterator[None]:
    project.reserve = reserve = project.providers(project.stated_dialect).new_reserve(passes)
    try:
        runner.run(reserve.fill())
        yield
    finally:
        project.reserve = None
        runner.run(reserve.close())
