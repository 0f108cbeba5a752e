"""One installed plugin: checked once, its schema read once, and started as often as needed."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ordino.base.addresses import ProviderSource
from ordino.base.dialect import Dialect
from ordino.base.root import Root
from ordino.base.timings import Timings
from ordino.external.install.providers import Package
from ordino.external.providers.interface import Provider
from ordino.external.providers.process import PluginProcess
from ordino.external.providers.reserve import Reserve
from ordino.external.providers.schemas import PluginSchema, SchemaShelf, cached_schema, read_schema
from ordino.external.providers.spawner import Spawner

if TYPE_CHECKING:
    from ordino.external.providers.connection import Connection
    from ordino.external.providers.sharing import SharedProcesses


class Launcher:
    def __init__(
        self,
        root: Root,
        source: ProviderSource,
        find_package: Callable[[], Package],
        dialect: Dialect,
        timings: Timings,
        shelf: SchemaShelf,
        reserve: Reserve | None = None,
    ) -> None:
        self._shelf, self._reserve = shelf, reserve
        self._record_call = partial(timings.count_call, f"{source.namespace}/{source.type}")
        self._root = root
        self._source = source
        self._dialect = dialect
        self._own = Spawner(partial(PluginProcess, root, source), self._record_call)
        self._spare: Connection | None = None
        """The process that gave the schema, until a configuration takes it."""
        self._ready = asyncio.create_task(self._prepare(find_package))

    async def schema(self) -> PluginSchema:
        # Shielded, since the callers share the task and any one of them may be cancelled.
        _, schema = await asyncio.shield(self._ready)
        return schema

    async def start(self) -> Provider:
        schema, connection = await self.schema(), await self._unconfigured(self._own)
        from ordino.external.providers.plugin import PluginProvider

        return PluginProvider(connection, schema, self._dialect.version)

    async def share(self, processes: "SharedProcesses") -> Provider:
        """Like `start`, but other roots may use the same process. It must be configured first."""
        from ordino.external.providers.plugin import PluginProvider
        from ordino.external.providers.sharing import SharedConnection, may_share

        package, schema = await asyncio.shield(self._ready)
        root, version = self._root, self._dialect.version
        if not may_share(root, self._source):
            return await self.start()
        elsewhere = partial(PluginProcess, root, self._source, sees_root=False)
        join = partial(
            processes.join,
            Spawner(elsewhere, self._record_call),
            self._unconfigured,
            (package.hash, version, frozenset(root.environment.items())),
        )
        connection = SharedConnection(
            root, self._source, join, partial(self._unconfigured, self._own)
        )
        return PluginProvider(connection, schema, version)

    async def describe(self) -> dict[str, Any]:
        from ordino.external.providers.schema_json import describe_plugin

        package, _ = await asyncio.shield(self._ready)
        connection = self._spare or await self._own.connect(package.executable)
        return await describe_plugin(connection, self._dialect)

    async def stop(self) -> None:
        await self._own.stop()

    async def close(self) -> None:
        self._ready.cancel()
        try:
            await asyncio.gather(self._ready, return_exceptions=True)
        finally:
            await self._own.close()

    async def _prepare(self, find_package: Callable[[], Package]) -> tuple[Package, PluginSchema]:
        started = time.monotonic()
        # In a thread, since the first hash of a large provider takes seconds.
        package = await asyncio.to_thread(find_package)
        self._record_call("checking its package", started)
        return package, await self._shelf.get(package, partial(self._read_schema, package))

    async def _read_schema(self, package: Package) -> PluginSchema:
        if schema := cached_schema(self._root, self._source, package):
            return schema
        self._spare = await self._connect(self._own, package)
        return await read_schema(self._root, self._source, package, self._spare)

    async def _unconfigured(self, spawner: Spawner) -> "Connection":
        package, schema = await asyncio.shield(self._ready)
        if spawner is self._own and self._spare:
            connection, self._spare = self._spare, None
            return connection
        connection = await self._connect(spawner, package)
        if schema.required_per_process:
            await connection.get_schema()
        return connection

    async def _connect(self, spawner: Spawner, package: Package) -> "Connection":
        if self._reserve is None:
            return await spawner.connect(package.executable)
        running = await self._reserve.take(self._source, package)
        connection = await spawner.connect(package.executable, running)
        self._reserve.restock(self._source)  # Only now, since two starts would slow each other.
        return connection
