"""The helpers of one plan, as the command sees them."""

import asyncio
import os
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from ordino.base.system.children import tie_to_us
from ordino.engine.changes import Observer
from ordino.engine.estate.planner import ROOTS_AT_ONCE
from ordino.engine.estate.root_job import RootJob, RootResult
from ordino.operations.helpers.messages import Finished, Happened, Line, Slot, Start, Stop
from ordino.operations.project import Project

_LEAST_IN_A_ROOT = 2_000
_LEAST_IN_ALL = 20_000
"""Values that are evaluated. These take about a second."""
_PROGRAM = (
    "import sys; sys.path[:] = {!r}; from ordino.operations.helpers.helper import main; main({})"
)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class _Helper:
    def __init__(self, project: Project, slots: asyncio.Semaphore) -> None:
        self._project, self._slots = project, slots
        self.jobs: dict[str, tuple[Observer, asyncio.Future[RootResult | None]]] = {}
        self._held = 0
        self._line: asyncio.Future[Line] = asyncio.get_running_loop().create_future()
        self._life = asyncio.create_task(self._live())

    async def plan(self, job: RootJob, observer: Observer) -> RootResult | None:
        finished: asyncio.Future[RootResult | None] = asyncio.get_running_loop().create_future()
        self.jobs[job.root] = observer, finished
        with suppress(RecursionError):
            await self.tell(Start(job, self._project.members[job.root].start_directory))
            either: list[asyncio.Future[Any]] = [finished, self._life]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        del self.jobs[job.root]
        result = finished.result() if finished.done() else None
        if result and result.plan:
            return replace(result, plan=replace(result.plan, configuration=job.configuration))
        return result

    async def tell(self, message: Start | Stop) -> None:
        (await asyncio.shield(self._line)).send(message)

    async def _live(self) -> None:
        ours, theirs = socket.socketpair()
        self._line.set_result(line := await Line.over(ours))
        with theirs:
            process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-c",
                _PROGRAM.format(sys.path, theirs.fileno()),
                stdin=asyncio.subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                preexec_fn=tie_to_us(),
            )
        try:
            await self._listen(line)
        finally:
            line.close()
            await process.wait()

    async def _listen(self, line: Line) -> None:
        async def grant() -> None:
            await self._slots.acquire()
            self._held += 1
            line.send(Slot())

        granting: set[asyncio.Task[None]] = set()
        try:
            async for message in line:
                if isinstance(message, Happened):
                    self.jobs[message.root][0](message.event)
                elif isinstance(message, Finished):
                    self._project.timings.add_calls(message.calls)
                    self.jobs[message.root][1].set_result(message.result)
                elif isinstance(message, Slot) and message.is_wanted:
                    granting.add(task := asyncio.create_task(grant()))
                    task.add_done_callback(granting.discard)
                else:
                    self._held -= 1
                    self._slots.release()
        finally:
            for task in granting:
                task.cancel()
            for _ in range(self._held):
                self._slots.release()

    async def close(self) -> None:
        (await self._line).close()
        with suppress(OSError):  # It could not be started, and its roots were planned without it.
            await self._life


class Crew:
    def __init__(self, project: Project, work: Mapping[str, int], parallelism: int) -> None:
        """`work` has the `repeated_values` of each root."""
        heavy = {root: count for root, count in work.items() if count >= _LEAST_IN_A_ROOT}
        self._size = min(_cores(), len(heavy), parallelism, ROOTS_AT_ONCE)
        is_worthwhile = self._size > 1 and sum(heavy.values()) >= _LEAST_IN_ALL
        self._roots = heavy.keys() if is_worthwhile else ()
        self._project = project
        self._helpers: list[_Helper] = []

    async def plan(
        self, job: RootJob, observer: Observer, slots: asyncio.Semaphore
    ) -> RootResult | None:
        """None if the root is not for a helper, or if that has died."""
        if job.root not in self._roots:
            return None
        if len(self._helpers) < self._size and all(each.jobs for each in self._helpers):
            self._helpers.append(_Helper(self._project, slots))
        return await min(self._helpers, key=lambda each: len(each.jobs)).plan(job, observer)

    async def stop(self) -> None:
        await asyncio.gather(*(each.tell(Stop()) for each in self._helpers))

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in self._helpers))
