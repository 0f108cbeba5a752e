"""Plans each root of an estate, in this process or in a helper."""

import asyncio
from typing import Self

from ordino.engine.changes import Observer
from ordino.engine.estate.root_job import RootJob, RootResult, repeated_values
from ordino.engine.scope import Inputs
from ordino.language.config import Configuration
from ordino.operations.helpers.crew import Crew
from ordino.operations.operation import Operation
from ordino.operations.pools import Pools


class RootPlanning:
    def __init__(self, operation: Operation, estate: Configuration, inputs: Inputs) -> None:
        work = {
            name: repeated_values(own, inputs.roots[name]) for name, own in estate.roots.items()
        }
        self._crew = Crew(operation.project, work, operation.parallelism)
        self._pools = Pools(operation.project, estate, only_reads=True)
        self._stop = operation.loop.stop

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(self._pools.__aexit__(), self._crew.close())

    async def run(self, job: RootJob, observer: Observer, slots: asyncio.Semaphore) -> RootResult:
        if result := await self._crew.plan(job, observer, slots):
            return result
        return await job.run(self._pools.briefly(job.root), observer, slots, self._stop)

    async def stop_all(self) -> None:
        await asyncio.gather(self._pools.stop_all(), self._crew.stop())
