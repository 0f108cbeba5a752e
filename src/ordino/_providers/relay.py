"""A run of processes that stands in for one, so that a plugin's memory stays bounded.

A plugin made with HashiCorp's framework keeps about 13 kB of every call until it ends, which is a
gigabyte in one plan of 20,000 resources.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ordino._diagnostics import DiagnosticError
from ordino._providers.connection import Connection
from ordino._providers.wire import Message

CALLS_PER_PROCESS = 10_000
PATIENCE_SECONDS = 1.0
"""How long new calls are held back for the running ones to end, before the process is kept."""


class Relay:
    """Only for a provider without settings: configuring any other may sign in, or prompt.

    Two processes never serve calls at once, since a provider's own locks hold within one.
    """

    def __init__(self, first: Connection, start: Callable[[], Awaitable[Connection]]) -> None:
        self._current = first
        self._start = start
        self._configuration: dict[str, object] | None = None
        self._served = self._running = 0
        self._must_stay = False
        self._idle = asyncio.Event()
        self._changing = asyncio.Lock()

    async def call(self, call: str, *, optional: bool = False, **fields: object) -> Message:
        if self._served >= CALLS_PER_PROCESS:
            async with self._changing:
                if self._served >= CALLS_PER_PROCESS:
                    await self._change()
                    self._served = 0
        if call == "ConfigureProvider":
            self._configuration = fields
        elif call == "OpenEphemeralResource":  # which lives in the process that opened it
            self._must_stay = True
        self._served += 1
        self._running += 1
        try:
            return await self._current.call(call, optional=optional, **fields)
        finally:
            self._running -= 1
            if not self._running:
                self._idle.set()

    def call_now(self, call: str, **fields: object) -> Message:
        return self._current.call_now(call, **fields)

    def nonsense(self, what: str) -> DiagnosticError:
        return self._current.nonsense(what)

    async def stop(self) -> None:
        self._must_stay = True
        await self._current.stop()

    async def close(self) -> None:
        await self._current.close()

    async def _change(self) -> None:
        if self._running and not self._must_stay:
            self._idle.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._idle.wait(), PATIENCE_SECONDS)
        if self._running or self._must_stay:
            return
        fresh = await self._start()
        if self._configuration is not None:
            reply = await fresh.call("ConfigureProvider", optional=False, **self._configuration)
            fresh.raise_errors(reply, "Failed to configure provider")
        worn, self._current = self._current, fresh
        await worn.close()
