"""Runs work that needs providers, on one event loop, and stops it gently when asked to."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from ordino._changes import Event
from ordino._providers import Providers
from ordino._state import on_interrupt

T = TypeVar("T")
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Watcher(AbstractContextManager[object], Protocol):
    def __call__(self, event: Event) -> None: ...

    def log(self, text: str) -> None: ...


class Running:
    def __init__(self, runner: asyncio.Runner, watcher: Watcher) -> None:
        self._runner = runner
        self.watcher = watcher
        self.stop = asyncio.Event()
        """Once it is set, nothing new starts."""

    def __call__(self, providers: Providers, work: Callable[[Providers], Awaitable[T]]) -> T:
        stopping: list[asyncio.Task[None]] = []

        def interrupt() -> None:
            self.stop.set()
            self.watcher.log("Interrupted: finishing what is running. Interrupt again to end now.")
            stopping.append(asyncio.create_task(providers.stop_all()))

        # Not the task's own result, of which the runner would take a repr, plan and all.
        results: list[T] = []

        async def main() -> None:
            loop = asyncio.get_running_loop()
            # Not the loop's own signal handlers, which wait while a save blocks the loop.
            with on_interrupt(lambda: loop.call_soon_threadsafe(interrupt), _SIGNALS):
                async with providers:
                    with self.watcher:
                        results.append(await work(providers))

        self._runner.run(main())
        return results[0]
