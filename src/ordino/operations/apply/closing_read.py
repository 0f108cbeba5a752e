"""Reads again what the destroys of an apply could have taken with them."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, suppress

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import Instance, ObjectAddress
from ordino.base.diagnostics import DiagnosticError
from ordino.base.estate_addresses import local, root_of
from ordino.engine.estate import local_object
from ordino.engine.estate.planner import ROOTS_AT_ONCE
from ordino.engine.run import Run
from ordino.engine.scope import UpstreamError
from ordino.external.state import State, StoredObject
from ordino.hazards import Destroyed, History, argument_names, attached, exposed, is_damaged
from ordino.language.graph import Graph

_PAUSE_SECONDS = 2.0
"""A remote API may lag behind its own writes."""


class Loss(Struct, frozen=True):
    culprit: Destroyed
    was: StoredObject
    left: StoredObject | None
    """None if the object is gone, and not just a part of it."""


Runs = Callable[[str], AbstractAsyncContextManager[Run]]
"""For a root's name, which is empty outside an estate, one that has the state's objects."""


class Rereader:
    def __init__(self, runs: Runs, state: State, parallelism: int, stop: asyncio.Event) -> None:
        self._runs = runs
        self._state = state
        self._slots = asyncio.Semaphore(parallelism)
        self._open_roots = asyncio.Semaphore(min(ROOTS_AT_ONCE, parallelism))
        self._stop = stop
        self.unread: dict[Instance, str] = {}
        """The reads that failed, each with its cause."""

    async def losses(self, history: History, graph: Graph) -> dict[Instance, Loss]:
        """What is gone may have taken more with it, so the reads go on in waves."""
        state = self._state
        wave = exposed(history, state) | attached(history.destroyed, state, graph)
        seen, suspects = set(wave), dict[Instance, Destroyed]()
        while wave:
            found = await self._read(wave.items())
            suspects |= {at: loss.culprit for at, loss in found.items()}
            gone = [
                Destroyed(ObjectAddress(at), loss.was, loss.culprit.finished)
                for at, loss in found.items()
                if loss.left is None
            ]
            inside = attached(gone, state, graph).items()
            wave = {at: suspects[each.address.instance] for at, each in inside if at not in seen}
            seen.update(wave)
        if suspects:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), _PAUSE_SECONDS)
        return await self._read(suspects.items())

    async def _read(self, suspects: Iterable[tuple[Instance, Destroyed]]) -> dict[Instance, Loss]:
        found = {}

        async def read(run: Run, at: Instance, culprit: Destroyed) -> None:
            async with self._slots:
                try:
                    if not self._stop.is_set() and (loss := await self._loss(run, at, culprit)):
                        found[at] = loss
                except DiagnosticError as failure:
                    self.unread[at] = failure.diagnostics[0].summary
                except UpstreamError:
                    self.unread[at] = "its provider could not be set up"

        async def read_root(root: str) -> None:
            async with self._open_roots, self._runs(root) as run:
                await asyncio.gather(*(read(run, *each) for each in by_root[root]))

        by_root: dict[str, list[tuple[Instance, Destroyed]]] = defaultdict(list)
        for at, culprit in suspects:
            by_root[root_of(at)].append((at, culprit))
        await asyncio.gather(*map(read_root, by_root))
        return {at: found[at] for own in by_root.values() for at, _ in own if at in found}

    async def _loss(self, run: Run, at: Instance, culprit: Destroyed) -> Loss | None:
        was, block = (
            self._state.objects[ObjectAddress(at)],
            run.configuration.block(local(at).block),
        )
        own = local_object(was)
        handler = await run.handler(local(at), own.provider, block, leaving=own)
        fresh = await handler.refresh(await handler.load(own))
        if fresh.value.is_null:
            return Loss(culprit, was, None)
        now = replace(
            handler.store_like(fresh, own), provider=was.provider, dependencies=was.dependencies
        )
        arguments = argument_names(block.body) if block else ()
        return Loss(culprit, was, now) if is_damaged(was, now, arguments, culprit) else None
