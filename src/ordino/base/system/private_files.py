"""Durable writes to files that only their owner can read."""

import errno
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ordino.base.diagnostics import error

PRIVATE = 0o600
_LARGEST_MIB = 512


class explained(Struct, frozen=True):  # noqa: N801
    """Turns a refusal by the operating system into a message. It can be entered again and again."""

    summary: str
    attempt: str
    cure: str = ""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        if isinstance(failure, OSError):
            detail = f"Could not {self.attempt}: {failure.strerror or failure}. {self.cure}"
            raise error(self.summary, detail.rstrip()) from None


def largest_state() -> int:
    return _LARGEST_MIB << 20


def check_size(size: int) -> None:
    if size > largest_state():
        raise OSError(errno.EFBIG, f"it is larger than {_LARGEST_MIB} MiB")


def read_file(path: Path) -> bytes:
    with path.open("rb") as file:
        check_size(os.fstat(file.fileno()).st_size)
        return file.read()


def read_all(descriptor: int) -> bytes:
    check_size(os.fstat(descriptor).st_size)
    with open(descriptor, "rb", buffering=0, closefd=False) as file:
        file.seek(0)
        return file.readall()


def read_chunks(chunks: Iterable[bytes], announced: int) -> bytes:
    """A server's answer, which need not be of the size that it `announced`."""
    check_size(announced)
    kept, size = [], 0
    for chunk in chunks:
        check_size(size := size + len(chunk))
        kept.append(chunk)
    return b"".join(kept)


def make_private(file: Path | int, *, may_be_shared: bool = False) -> None:
    """Narrow the mode of a file that existed already.

    A group shares a file if it may write to it, or may read it while others may not.
    """
    mode = os.stat(file).st_mode  # noqa: PTH116
    is_shared = mode & stat.S_IWGRP or not mode & stat.S_IROTH
    kept = stat.S_IRWXU | (stat.S_IRWXG if may_be_shared and is_shared else 0)
    if stat.S_ISREG(mode) and stat.S_IMODE(mode) & ~kept:
        with suppress(OSError):  # Only the owner may, and not on every file system.
            os.chmod(file, mode & kept)  # noqa: PTH101


def write_at(descriptor: int, data: bytes | memoryview, offset: int) -> None:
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


def replace_file(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Afterwards `path` durably holds `data`, and at no time does it hold a part of it."""
    partial = path.with_name(f"{path.name}.tmp")
    partial.unlink(missing_ok=True)
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE)
    try:
        with open(descriptor, "wb", closefd=False) as file:
            file.writelines([data] if isinstance(data, bytes) else data)
        os.fsync(descriptor)
        partial.replace(path)
    finally:
        os.close(descriptor)
        partial.unlink(missing_ok=True)
    sync_directory(path.parent)
