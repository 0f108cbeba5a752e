"""The processes of one program that run in one place."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ordino.base.diagnostics import DiagnosticError
from ordino.external.providers.process import PluginProcess, WantsTlsError

if TYPE_CHECKING:
    from ordino.external.providers.connection import Connection, RecordCall


class Spawner:
    def __init__(
        self, new_process: Callable[[Path], PluginProcess], record_call: "RecordCall"
    ) -> None:
        self._new_process = new_process
        self._record_call = record_call
        self._wants_tls = False
        self._processes: list[PluginProcess] = []
        self._connections: list[Connection] = []

    async def connect(self, executable: Path, running: PluginProcess | None = None) -> "Connection":
        """To a new process, or to one that is `running` already and is ours from now on."""
        started = time.monotonic()
        process = running or self._new_process(executable)
        self._processes.append(process)
        if not running:
            await process.spawn(with_tls=self._wants_tls)
        # Imported here so that protobuf loads while the plugin starts.
        from ordino.external.providers.connection import connect

        try:
            connection = await connect(process, self._record_call)
        except WantsTlsError:
            await process.kill()
            self._wants_tls = True
            return await self.connect(executable)
        except DiagnosticError:
            if not running:
                raise
            return await self.connect(executable)  # It may have been ended while it waited.
        self._record_call("starting it", started)
        self._connections.append(connection)
        return connection

    async def stop(self) -> None:
        await asyncio.gather(*(connection.stop() for connection in self._connections))

    async def close(self) -> None:
        try:
            closing = [connection.close() for connection in self._connections]
            await asyncio.gather(*closing, return_exceptions=True)
        finally:
            await asyncio.gather(*[process.kill() for process in self._processes])
