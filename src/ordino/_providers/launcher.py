"""One installed plugin: checked once, its schema read once, and started as often as needed."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ordino._addresses import ProviderSource
from ordino._dialect import Dialect
from ordino._providers.interface import Provider
from ordino._providers.packages import Package
from ordino._providers.process import PluginProcess
from ordino._providers.schemas import PluginSchema, cached_schema, read_schema
from ordino._timings import Timings

if TYPE_CHECKING:
    from ordino._providers.connection import Connection


class Launcher:
    def __init__(
        self,
        source: ProviderSource,
        find_package: Callable[[], Package],
        dialect: Dialect,
        timings: Timings,
    ) -> None:
        self._count = partial(timings.count_call, f"{source.namespace}/{source.type}")
        self._source = source
        self._dialect = dialect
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
        schema, connection = await self.schema(), await self._unused()
        from ordino._providers.plugin import PluginProvider
        from ordino._providers.relay import Relay

        has_settings = schema.configuration.attributes or schema.configuration.blocks
        line = connection if has_settings else Relay(connection, self._unused)
        return PluginProvider(line, schema, self._dialect.version)

    async def describe(self) -> dict[str, Any]:
        from ordino._providers.description import describe_plugin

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
        self._count("checking its package", started)
        schema = cached_schema(self._source, package)
        if schema is None:
            self._spare = await self._connect(package)
            schema = await read_schema(self._source, package, self._spare)
        return package, schema

    async def _unused(self) -> "Connection":
        package, schema = await asyncio.shield(self._ready)
        connection, self._spare = self._spare, None
        if connection is None:
            connection = await self._connect(package)
            if schema.must_be_asked:
                connection.raise_errors(await connection.call("GetProviderSchema"))
        return connection

    async def _connect(self, package: Package) -> "Connection":
        started = time.monotonic()
        process = PluginProcess(self._source, package.executable)
        self._processes.append(process)
        await process.spawn()
        # Imported here so that protobuf loads while the plugin starts.
        from ordino._providers.connection import connect

        connection = await connect(process, self._count)
        self._count("starting it", started)
        self._connections.append(connection)
        return connection
