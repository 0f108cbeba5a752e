"""A provider that somebody else has started. All its configurations share that one process."""

import asyncio
import socket
from pathlib import Path
from typing import Any

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import error
from ordino.base.dialect import Dialect
from ordino.base.root import Root
from ordino.external.install.providers.attached import Attachment
from ordino.external.providers.channel import Channel
from ordino.external.providers.connection import Connection, RecordCall
from ordino.external.providers.interface import Provider
from ordino.external.providers.plugin import PluginProvider
from ordino.external.providers.process import PluginProcess
from ordino.external.providers.schema_json import describe_plugin
from ordino.external.providers.schemas import PluginSchema, read_schema


class _SharedConnection(Connection):
    async def close(self) -> None:
        """One configuration is done with it. The plugin must not be told to shut down."""


class AttachedLauncher:
    """Stands in for a `Launcher`. The schema is never cached, since its author is changing it."""

    def __init__(
        self,
        root: Root,
        source: ProviderSource,
        attachment: Attachment,
        dialect: Dialect,
        record_call: RecordCall,
    ) -> None:
        self._dialect = dialect
        self._channel: Channel | None = None
        self._ready = asyncio.create_task(self._prepare(root, source, attachment, record_call))

    async def schema(self) -> PluginSchema:
        return (await asyncio.shield(self._ready))[1]

    async def start(self) -> Provider:
        return PluginProvider(*await asyncio.shield(self._ready), self._dialect.version)

    async def describe(self) -> dict[str, Any]:
        return await describe_plugin((await asyncio.shield(self._ready))[0], self._dialect)

    async def stop(self) -> None:
        if self._ready.done() and not (self._ready.cancelled() or self._ready.exception()):
            await self._ready.result()[0].stop()

    async def close(self) -> None:
        self._ready.cancel()
        await asyncio.gather(self._ready, return_exceptions=True)
        if self._channel:
            self._channel.close()

    async def _prepare(
        self, root: Root, source: ProviderSource, attachment: Attachment, record_call: RecordCall
    ) -> tuple[Connection, PluginSchema]:
        address = attachment.addr.string
        host, _, port = address.rpartition(":")
        try:
            if attachment.addr.network == "unix":
                self._channel = await Channel.open(socket.AF_UNIX, address)
            else:
                family = socket.AF_INET6 if ":" in host else socket.AF_INET
                self._channel = await Channel.open(family, (host.strip("[]"), int(port)))
        except (OSError, OverflowError, ValueError) as failure:
            detail = (
                f"$TF_REATTACH_PROVIDERS says that {source} listens at {address}, and it does not:"
                f" {failure}. Start it again, or unset the variable."
            )
            raise error("Failed to attach to provider", detail) from None
        # It is never spawned, and serves to name the provider and to take its output.
        process = PluginProcess(root, source, Path(source.type))
        connection = _SharedConnection(
            process, attachment.protocol_version or 5, self._channel, record_call
        )
        return connection, await read_schema(root, source, None, connection)
