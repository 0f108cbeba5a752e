"""The user's cache. It only saves time, so no trouble with it is ever an error."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from ordino._drafts import draft_of

_FORMAT = "v1"
_Record = TypeVar("_Record", bound=msgspec.Struct)


def _path(name: str) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (home if home.is_absolute() else Path.home() / ".cache") / "ordino" / _FORMAT / name


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def load(name: str, kind: type[_Record]) -> _Record | None:
    with suppress(OSError, RuntimeError, msgspec.DecodeError):
        data = memoryview(_path(name).read_bytes())
        if data[:4] == _checksum(data[4:]):
            return msgspec.msgpack.decode(data[4:], type=kind)
    return None


def store(name: str, record: msgspec.Struct) -> None:
    data = msgspec.msgpack.encode(record)
    with suppress(OSError, RuntimeError):  # RuntimeError: the user has no home
        path = _path(name)
        with draft_of(path) as draft:
            draft.write_bytes(_checksum(data) + data)
            draft.replace(path)
