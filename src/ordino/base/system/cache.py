"""The user's cache. It only saves time, so no trouble with it is ever an error."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from ordino.base.root import Root
from ordino.base.system.atomic_files import draft_of

_FORMAT = "v1"
_Record = TypeVar("_Record", bound=msgspec.Struct)


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)


class Cache:
    def __init__(self, root: Root) -> None:
        chosen = Path(root.variable("XDG_CACHE_HOME"))
        parent = chosen if chosen.is_absolute() else root.home / ".cache"
        self._directory = parent / "ordino" / _FORMAT
        self._is_off = root.variable("ORDINO_NO_CACHE") not in ("", "0")

    def load(self, name: str, kind: type[_Record]) -> _Record | None:
        if self._is_off:
            return None
        with suppress(OSError, msgspec.DecodeError):
            data = memoryview((self._directory / name).read_bytes())
            if data[:4] == _checksum(data[4:]):
                return msgspec.msgpack.decode(data[4:], type=kind)
        return None

    def store(self, name: str, record: msgspec.Struct) -> None:
        if self._is_off:
            return
        data, path = msgspec.msgpack.encode(record), self._directory / name
        with suppress(OSError), draft_of(path) as draft:
            draft.write_bytes(_checksum(data) + data)
            draft.replace(path)
