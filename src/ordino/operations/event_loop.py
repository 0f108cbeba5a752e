"""Runs work that needs providers, on one event loop, and stops it gently when asked to."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Protocol, TypeVar

from ordino.base.diagnostics import error
from ordino.base.system.interrupts import on_interrupt
from ordino.engine.changes import Event

T = TypeVar("T")
P = TypeVar("P", bound="Stoppable")
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Watcher(AbstractContextManager[object], Protocol):
    def __call__(self, event: Event) -> None: ...

    def log(self, text: str) -> None: ...


class Stoppable(AbstractAsyncContextManager[object], Protocol):
    async def stop_all(self) -> None: ...


class EventLoop:
    def __init__(self, runner: asyncio.Runner, watcher: Watcher) -> None:
        self._runner = runner
        self._loop = runner.get_loop()
        self.watcher = watcher
        self.stop = asyncio.Event()
        """Once it is set, nothing new starts."""
        self.interrupted = asyncio.Event()
        """Running work should end too, which a backend that fails does not ask for."""
        self.signals: Sequence[signal.Signals] = _SIGNALS
        """Those that stop it. There are none for work that must go on after an interrupt."""

    def raise_if_stopped(self) -> None:
        """For after a trial, whose own errors are taken as its answer."""
        if self.stop.is_set():
            raise error("Interrupted", "The plan is not complete.")

    def call_from_any_thread(self, callback: Callable[[], None]) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(callback)

    def run(self, providers: P, work: Callable[[P], Awaitable[T]]) -> T:
        stopping: list[asyncio.Task[None]] = []

        def interrupt() -> None:
            self.stop.set()
            self.interrupted.set()
            self.watcher.log("Interrupted: finishing what is running. Interrupt again to end now.")
            stopping.append(asyncio.create_task(providers.stop_all()))

        # Not the task's own result, of which the runner would take a repr, plan and all.
        results: list[T] = []

        async def main() -> None:
            # Not the loop's own signal handlers, which wait while a save blocks the loop.
            with on_interrupt(lambda: self.call_from_any_thread(interrupt), self.signals):
                async with providers:
                    with self.watcher:
                        results.append(await work(providers))

        self._runner.run(main())
        return results[0]
