"""Starts a provider's process before it is asked for, so that nobody waits for that.

As in Terraform, each pass of a command gets a fresh process: the refresh, the plan of a destroy and
the apply. A large provider takes a third of a second to start. So the first one starts while the
state and the configuration are read, and each later one while the pass before it runs.
"""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import DiagnosticError
from ordino.base.root import Root
from ordino.external.install.providers import Package
from ordino.external.providers.process import PluginProcess

_PATIENCE_SECONDS = 0.05
"""Enough to start a provider whose hash is known. A first hash goes on in its thread."""


class Reserve:
    def __init__(
        self, root: Root, finders: Mapping[ProviderSource, Callable[[], Package]], passes: int
    ) -> None:
        """A finder checks the package, so no program runs unchecked."""
        self._root, self._finders = root, finders
        self._passes_left = dict.fromkeys(finders, passes)
        self._starting: dict[ProviderSource, asyncio.Task[None]] = {}
        self._waiting: dict[ProviderSource, tuple[Package, PluginProcess]] = {}

    async def fill(self) -> None:
        for source in self._finders:
            self.restock(source)
        if self._starting:
            await asyncio.wait(self._starting.values(), timeout=_PATIENCE_SECONDS)

    def restock(self, source: ProviderSource) -> None:
        if self._passes_left.get(source) and source not in self._starting:
            self._passes_left[source] -= 1
            self._starting[source] = asyncio.create_task(self._start(source))

    async def _start(self, source: ProviderSource) -> None:
        with suppress(DiagnosticError):  # Whoever needs the provider will report it.
            package = await asyncio.to_thread(self._finders[source])
            process = PluginProcess(self._root, source, package.executable)
            self._waiting[source] = package, process
            await process.spawn()

    async def take(self, source: ProviderSource, package: Package) -> PluginProcess | None:
        """The caller must end it."""
        if starting := self._starting.get(source):
            await asyncio.shield(starting)
        if source not in self._waiting or self._starting.get(source) is not starting:
            return None
        started_from, process = self._waiting[source]
        if started_from != package or not process.is_running:
            return None
        del self._starting[source], self._waiting[source]
        return process

    async def close(self) -> None:
        for starting in self._starting.values():
            starting.cancel()
        await asyncio.gather(*self._starting.values(), return_exceptions=True)
        await asyncio.gather(*(process.kill() for _, process in self._waiting.values()))
