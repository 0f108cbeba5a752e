"""What a command and its helpers say to each other. Both run the same code, so it is pickled."""

import asyncio
import copyreg
import io
import os
import pickle
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import Self

from msgspec import Struct

from ordino.base.diagnostics import SourceFile
from ordino.base.timings import Calls
from ordino.engine.changes import Event
from ordino.engine.estate.root_job import RootJob, RootResult
from ordino.language.config import one_source_file

_LENGTH_BYTES = 8


class Start(Struct):
    job: RootJob
    start_directory: str


class Stop(Struct):
    """Nothing new may begin, and the calls that are running should end."""


class Slot(Struct):
    """One place within `-parallelism`, which a helper asks for, is granted and gives back."""

    is_wanted: bool = True


class Happened(Struct):
    root: str
    event: Event


class Finished(Struct):
    root: str
    result: RootResult | None
    """None if it is nested too deeply to be sent."""
    calls: Mapping[tuple[str, str], Calls]


Message = Start | Stop | Slot | Happened | Finished


class _Pickler(pickle.Pickler):
    dispatch_table = {
        **copyreg.dispatch_table,
        # Two places are equal only if they are in the very same file.
        SourceFile: lambda file: (one_source_file, (file.name, file.text)),
        MappingProxyType: lambda mapping: (dict, (dict(mapping),)),
        type(os.environ): lambda mapping: (dict, (dict(mapping),)),  # noqa: TID251
    }


class Line:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def over(cls, connected: socket.socket) -> Self:
        return cls(*await asyncio.open_unix_connection(sock=connected))

    def send(self, message: Message) -> None:
        _Pickler(data := io.BytesIO()).dump(message)
        if not self._writer.is_closing():
            self._writer.write(data.tell().to_bytes(_LENGTH_BYTES) + data.getvalue())

    async def __aiter__(self) -> AsyncIterator[Message]:
        """Until the other side has gone."""
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                length = int.from_bytes(await self._reader.readexactly(_LENGTH_BYTES))
                yield pickle.loads(await self._reader.readexactly(length))

    def close(self) -> None:
        self._writer.close()
