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
from ordino.external.providers.process import PluginProcess, WantsTlsError
from ordino.external.providers.schemas import PluginSchema, cached_schema, read_schema

if TYPE_CHECKING:
    from ordino.external.providers.connection import Connection

SchemaShelf = dict[str, PluginSchema]
"""The schemas in memory, by the hash of their package, for the roots of an estate to share."""


class Launcher:
    def __init__(
        self,
        root: Root,
        source: ProviderSource,
        find_package: Callable[[], Package],
        dialect: Dialect,
        timings: Timings,
        shelf: SchemaShelf,
    ) -> None:
        self._shelf = shelf
        self._record_call = partial(timings.count_call, f"{source.namespace}/{source.type}")
        self._root = root
        self._source = source
        self._dialect = dialect
        self._wants_tls = False
        self._processes: list[PluginProcess] = []
        self._connections: list[Connection] = []
        self._spare: Connection | None = None
        """The process that gave the schema, until a configuration takes it."""
        self._ready = asyncio.create_task(self._prepare(find_package))

    async def schema(self) -> PluginSchema:
        # Shielded, since the callers share the task and any one of them may be cancelled.
        _, schema = await asyncio.shield(self._ready)
        return schema

    async def start(self) -> Provider:
        schema, connection = await self.schema(), await self._unconfigured()
        from ordino.external.providers.plugin import PluginProvider

        return PluginProvider(connection, schema, self._dialect.version)

    async def describe(self) -> dict[str, Any]:
        from ordino.external.providers.schema_json import describe_plugin

        package, _ = await asyncio.shield(self._ready)
        return await describe_plugin(self._spare or await self._connect(package), self._dialect)

    async def stop(self) -> None:
        await asyncio.gather(*(connection.stop() for connection in self._connections))

    async def close(self) -> None:
        self._ready.cancel()
        try:
            closing = [connection.close() for connection in self._connections]
            await asyncio.gather(self._ready, *closing, return_exceptions=True)
        finally:
            await asyncio.gather(*[process.kill() for process in self._processes])

    async def _prepare(self, find_package: Callable[[], Package]) -> tuple[Package, PluginSchema]:
        started = time.monotonic()
        # In a thread, since the first hash of a large provider takes seconds.
        package = await asyncio.to_thread(find_package)
        self._record_call("checking its package", started)
        schema = self._shelf.get(package.hash) or cached_schema(self._root, self._source, package)
        if schema is None:
            self._spare = await self._connect(package)
            schema = await read_schema(self._root, self._source, package, self._spare)
        self._shelf[package.hash] = schema
        return package, schema

    async def _unconfigured(self) -> "Connection":
        package, schema = await asyncio.shield(self._ready)
        connection, self._spare = self._spare, None
        if connection is None:
            connection = await self._connect(package)
            if schema.required_per_process:
                await connection.get_schema()
        return connection

    async def _connect(self, package: Package) -> "Connection":
        started = time.monotonic()
        process = PluginProcess(self._root, self._source, package.executable)
        self._processes.append(process)
        await process.spawn(with_tls=self._wants_tls)
        # Imported here so that protobuf loads while the plugin starts.
        from ordino.external.providers.connection import connect

        try:
            connection = await connect(process, self._record_call)
        except WantsTlsError:
            await process.kill()
            self._wants_tls = True
            return await self._connect(package)
        self._record_call("starting it", started)
        self._connections.append(connection)
        return connection
