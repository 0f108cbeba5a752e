"""A helper's process. It plans the roots that it is sent, and never opens their states."""

import asyncio
import gc
import socket
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from ordino.base.diagnostics import Diagnostics
from ordino.base.system.recursion import allow_deep_expressions
from ordino.external.backends import StatePaths
from ordino.external.providers import Providers, SchemaShelf
from ordino.external.providers.sharing import SharedProcesses
from ordino.operations.helpers.messages import Finished, Happened, Line, Slot, Start, Stop
from ordino.operations.project import Project


class _Slots:
    """Those of the command, so that `-parallelism` bounds all processes together."""

    def __init__(self, line: Line) -> None:
        self._line = line
        self.waiting: deque[asyncio.Future[None]] = deque()

    async def __aenter__(self) -> None:
        self.waiting.append(granted := asyncio.get_running_loop().create_future())
        self._line.send(Slot())
        await granted

    async def __aexit__(self, *_: object) -> None:
        self._line.send(Slot(is_wanted=False))


class _Helper:
    def __init__(self, line: Line) -> None:
        self._line, self._slots, self._stop = line, _Slots(line), asyncio.Event()
        self._shelf, self._shared = SchemaShelf(), SharedProcesses()
        self._open: set[Providers] = set()

    async def serve(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                started = []
                async for message in self._line:
                    if isinstance(message, Start):
                        started.append(tasks.create_task(self._plan(message)))
                    elif isinstance(message, Stop):
                        self._stop.set()
                        for each in (self._shared.stop(), *(p.stop_all() for p in self._open)):
                            tasks.create_task(each)
                    else:
                        self._slots.waiting.popleft().set_result(None)
                for task in started:
                    task.cancel()
        finally:
            await self._shared.close()

    async def _plan(self, start: Start) -> None:
        job = start.job
        project = Project(
            job.configuration.root, start.start_directory, Diagnostics(), StatePaths()
        )
        project.dialect = job.configuration.dialect
        project.variable_values = dict(job.inputs.variables)  # A remote state's key may need them.

        @asynccontextmanager
        async def opening() -> AsyncIterator[Providers]:
            async with project.providers(None, self._shelf, self._shared) as providers:
                self._open.add(providers)
                try:
                    yield providers
                finally:
                    self._open.remove(providers)

        result = await job.run(
            opening(),
            lambda event: self._line.send(Happened(job.root, event)),
            self._slots,
            self._stop,
        )
        if result.plan:  # The command has the configuration already.
            result = replace(result, plan=replace(result.plan, configuration=None))
        try:
            self._line.send(Finished(job.root, result, project.timings.calls))
        except RecursionError:
            self._line.send(Finished(job.root, None, {}))


def main(descriptor: int) -> None:
    async def serve() -> None:
        await _Helper(await Line.over(socket.socket(fileno=descriptor))).serve()

    allow_deep_expressions()
    gc.set_threshold(100_000, 50, 100)
    asyncio.run(serve())
