"""Durable writes to files that only their owner can read."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ordino._diagnostics import error

PRIVATE = 0o600
_LARGEST_MIB = 512


@contextmanager
def explained(summary: str, attempt: str, cure: str = "") -> Iterator[None]:
    """Turn a refusal by the operating system into a message."""
    try:
        yield
    except OSError as failure:
        detail = f"Could not {attempt}: {failure.strerror or failure}. {cure}"
        raise error(summary, detail.rstrip()) from None


def read_file(path: Path) -> bytes:
    with path.open("rb") as file:
        _check_size(file.fileno())
        return file.read()


def _check_size(descriptor: int) -> None:
    if os.fstat(descriptor).st_size > _LARGEST_MIB << 20:
        raise OSError(errno.EFBIG, f"it is larger than {_LARGEST_MIB} MiB")


def read_all(descriptor: int) -> bytes:
    _check_size(descriptor)
    with open(descriptor, "rb", buffering=0, closefd=False) as file:
        file.seek(0)
        return file.readall()


def write_at(descriptor: int, data: bytes, offset: int) -> None:
    rest = memoryview(data)
    while rest:
        written = os.pwrite(descriptor, rest, offset)
        rest, offset = rest[written:], offset + written


def sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: Path, data: bytes) -> None:
    """Afterwards `path` durably holds `data`, and at no time does it hold a part of it."""
    partial = path.with_name(f"{path.name}.tmp")
    partial.unlink(missing_ok=True)
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE)
    try:
        write_at(descriptor, data, 0)
        os.fsync(descriptor)
        partial.replace(path)
    finally:
        os.close(descriptor)
        partial.unlink(missing_ok=True)
    sync_directory(path.parent)
