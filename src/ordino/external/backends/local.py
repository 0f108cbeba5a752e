"""The state in a file, under the same lock that Terraform and OpenTofu take.

The obvious way to save is to write a new file and rename it over the old one. But their lock is a
POSIX record lock on the state file's inode, so after a rename another tool could lock the new file
while we still hold the old. The file is therefore rewritten in place, in steps that survive a kill:

    1. Write the new state to .terraform.tfstate.pending, and sync it.
    2. Set the first byte of terraform.tfstate to NUL, so that no tool can parse it.
    3. Write the rest, and then the real first byte.
    4. Delete the pending copy.

A reader that finds the NUL reads the copy instead, and the next holder of the lock finishes the
write.

Such a lock also ends when the process closes any descriptor of the file. So a held file is never
opened again: `terraform_remote_state`, for one, reads it through the descriptor in `_held`.
"""

import errno
import fcntl
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct, json

from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.base.system.private_files import (
    PRIVATE,
    check_size,
    explained,
    make_private,
    read_all,
    read_file,
    replace_file,
    write_at,
)
from ordino.external.backends.backend import Backend
from ordino.external.backends.lock import LockHeldError, LockInfo
from ordino.external.backends.settings import Settings, invalid, of_type
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE
from ordino.language.values import STRING

_STATE_NAME = "terraform.tfstate"
PIECE_SIZE = 4 << 20
_UNFINISHED = b"\0"
"""The first byte of a state while it is rewritten, so that no tool takes a part for the whole."""

_held: dict[tuple[int, int], int] = {}
"""The descriptor of each state file that this process holds, by device and inode."""
_opening = threading.Lock()
"""Or one thread could open a file to read it, just as another takes its lock."""


def _inode(file: Path | int) -> tuple[int, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116
    except FileNotFoundError:
        return None
    return status.st_dev, status.st_ino


def _read(path: Path) -> bytes:
    with _opening:
        if (inode := _inode(path)) in _held:
            return read_all(_held[inode])
        try:
            return read_file(path)
        except FileNotFoundError:
            return b""


def _piece(path: Path, offset: int, size: int) -> bytes:
    with _opening:
        if (inode := _inode(path)) in _held:
            return os.pread(_held[inode], size, offset)
        with path.open("rb") as file:
            return os.pread(file.fileno(), size, offset)


def _pieces(path: Path) -> Iterator[bytes]:
    """Raises at the end if somebody has written to the file meanwhile."""
    with explained("Unreadable state", f"read {path}"):
        before = path.stat()
        check_size(before.st_size)
        for offset in range(0, before.st_size, PIECE_SIZE):
            yield _piece(path, offset, PIECE_SIZE)
        if path.stat().st_ctime_ns != before.st_ctime_ns:
            raise OSError(errno.EAGAIN, "it has changed while it was read")


class StatePaths(Struct, frozen=True, kw_only=True):
    """The flags `-state`, `-state-out` and `-backup`. A backup of "-" means none."""

    state: str | None = None
    state_out: str | None = None
    backup: str | None = None
    dated_backup: bool = False
    """For the `state` commands, which always make a backup, with the time in its name."""

    def backup_of(self, root: Root, path: Path) -> Path | None:
        if self.backup and self.backup != "-":
            return root.path(self.backup)
        if self.dated_backup:
            return Path(f"{path}.{int(time.time())}.backup")
        return None if self.backup else Path(f"{path}.backup")


class LocalBackend(Backend):
    schema = of_type(STRING, "path workspace_dir")
    is_remote = False

    def __init__(
        self,
        settings: Settings,
        workspace: str,
        root: Root,
        paths: StatePaths | None = None,
        for_backup: Callable[[Iterable[bytes]], Iterable[bytes]] = iter,
    ) -> None:
        """`for_backup` gives the form in which the previous state is kept."""
        self._for_backup = for_backup
        for name in self.schema:
            if settings.get(name) == "" or "\0" in settings.get(name, ""):
                raise invalid(f'The local backend\'s "{name}" must be a path that is not empty.')
        self._workspaces = root.path(settings.get("workspace_dir", "terraform.tfstate.d"))
        usual = self._workspaces / workspace / _STATE_NAME
        if workspace == DEFAULT_WORKSPACE:
            usual = root.path(settings.get("path", _STATE_NAME))
        paths = paths or StatePaths()
        named = paths.state_out or paths.state
        self._path = root.path(named) if named else usual
        self.name, self.location = str(self._path), os.path.realpath(self._path)
        self._backup = paths.backup_of(root, self._path)
        if self._backup and os.path.realpath(self._backup) == self.location:
            detail = f"{self._path} cannot be its own backup. Name another file."
            raise error("Invalid backup path", detail)
        self._info_path = self.hidden_file("lock.info")
        self._copy_path = self.hidden_file("pending")
        self._descriptor = -1
        self._locked = self._created = self._backed_up = False

    def hidden_file(self, suffix: str) -> Path:
        """One beside the state, such as `.terraform.tfstate.lock.info`."""
        return self._path.parent / f".{self._path.name.removeprefix('.')}.{suffix}"

    def fetch(self) -> bytes:
        with explained("Unreadable state", f"read {self._path}"):
            data = _read(self._path)
            if data.startswith(_UNFINISHED):
                # If the copy is gone, the write that we saw has been finished since.
                return _read(self._copy_path) or _read(self._path)
            return data

    def fetch_pieces(self) -> Iterator[bytes] | None:
        with suppress(OSError):
            if self._path.stat().st_size > PIECE_SIZE and _piece(self._path, 0, 1) != _UNFINISHED:
                return _pieces(self._path)
        return None

    def put(self, data: bytes) -> None:
        self.put_pieces([data])

    def put_pieces(self, pieces: Iterable[bytes]) -> None:
        with explained("Failed to save the state", f"write {self._path}"):
            if self._descriptor < 0 or _inode(self._path) != _inode(self._descriptor):
                self._reopen()
            if self._backup and not self._backed_up and os.fstat(self._descriptor).st_size:
                with explained("Failed to save the state", f"write {self._backup}"):
                    self._back_up(self._backup)
            self._backed_up = True
            replace_file(self._copy_path, pieces)
            make_private(self._descriptor, may_be_shared=True)
            self._overwrite()

    def force_unlock(self, id: str) -> None:
        raise error(
            "Failed to unlock the state",
            "The lock on a local state ends with the process that holds it, so none is ever left"
            " behind. Stop that process.",
        )

    def other_workspaces(self) -> list[str]:
        if not self._workspaces.exists():
            return []
        with explained("Failed to list the workspaces", f"read {self._workspaces}"):
            names = (each.name for each in self._workspaces.iterdir() if each.is_dir())
            return sorted(name for name in names if name != DEFAULT_WORKSPACE)

    def delete(self) -> None:
        assert self._path.parent.parent == self._workspaces
        with explained("Failed to delete the workspace", f"delete {self._path.parent}"):
            shutil.rmtree(self._path.parent)

    def retire(self) -> None:
        with explained("Failed to back up the state", f"rename {self._path}"):
            if self._path.exists():
                self._back_up(Path(f"{self._path}.backup"))
                self._path.unlink()

    def _back_up(self, backup: Path) -> None:
        replace_file(backup, self._for_backup(self.fetch_pieces() or [self.fetch()]))

    def _overwrite(self) -> None:
        """With the pending copy."""
        descriptor = self._descriptor
        with self._copy_path.open("rb") as copy:
            first = copy.read(1)
            write_at(descriptor, _UNFINISHED, 0)
            os.fsync(descriptor)
            while piece := copy.read(PIECE_SIZE):
                write_at(descriptor, piece, copy.tell() - len(piece))
            os.ftruncate(descriptor, copy.tell())
        os.fsync(descriptor)
        write_at(descriptor, first, 0)
        os.fsync(descriptor)
        self._copy_path.unlink()

    @contextmanager
    def hold(self, lock: LockInfo | None) -> Iterator[None]:
        # Without a lock the file is not opened until it is written, so a plan needs no right to.
        if lock:
            with explained("Error acquiring the state lock", f"open {self._path} for writing"):
                self._acquire(locked=True)
        self._locked, self._backed_up = lock is not None, False
        try:
            if lock:
                with explained("Error acquiring the state lock", f"write beside {self._path}"):
                    info = os.open(self._info_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, PRIVATE)
                    with os.fdopen(info, "wb") as file:
                        file.write(json.encode(lock))
                    self._repair()
            yield
        finally:
            if lock:
                with suppress(OSError):
                    self._info_path.unlink()
            self._release()

    def _repair(self) -> None:
        """Finish a write that was cut short, or drop the copy of one that never began."""
        if self._copy_path.exists():
            if os.pread(self._descriptor, 1, 0) == _UNFINISHED:
                self._overwrite()
            else:
                self._copy_path.unlink()

    def _acquire(self, *, locked: bool) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with _opening:
            self._open(locked=locked)

    def _open(self, *, locked: bool) -> None:
        while True:
            before = _inode(self._path)
            if before in _held:
                raise LockHeldError(self._holder())
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, PRIVATE)
            try:
                if locked:
                    fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as failure:
                os.close(descriptor)
                if failure.errno not in (errno.EACCES, errno.EAGAIN):
                    raise
                raise LockHeldError(self._holder()) from None
            # The last holder may have deleted its empty file just as we opened it.
            if (inode := _inode(descriptor)) and inode == _inode(self._path):
                _held[inode] = self._descriptor = descriptor
                self._created = before is None
                return
            os.close(descriptor)

    def _holder(self) -> bytes:
        with suppress(OSError):  # It is private to the holder, who may be another user.
            return self._info_path.read_bytes()
        return b""

    def _reopen(self) -> None:
        """Follow the path: the file is not open yet, or has been deleted or replaced since."""
        self._release()
        try:
            self._acquire(locked=self._locked)
        except LockHeldError as held:
            raise held.explain(self.name, 0) from None

    def _release(self) -> None:
        if self._descriptor < 0:
            return
        status = os.fstat(self._descriptor)
        inode = status.st_dev, status.st_ino
        with suppress(OSError):
            if self._created and status.st_size == 0 and _inode(self._path) == inode:
                self._path.unlink()
        with _opening:
            del _held[inode]
            os.close(self._descriptor)
        self._descriptor = -1
