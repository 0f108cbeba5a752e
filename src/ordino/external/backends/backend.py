"""What every backend does: it keeps the bytes of one workspace's state, under a lock.

A backend does not know what the bytes mean. Serials, the journal and waiting for a lock belong to
the `Store` above it, so they are written once for all backends.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import ClassVar

from ordino.base.diagnostics import DiagnosticError
from ordino.base.root import Root
from ordino.external.backends.lock import LockInfo
from ordino.external.backends.settings import Schema, Settings
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE


class Backend(ABC):
    schema: ClassVar[Schema]
    """The settings that its block takes: those of Terraform and OpenTofu together."""
    missing_settings: ClassVar[Mapping[str, Set[str]]] = {}
    """By dialect, the settings that this tool lacks. Its hash of the block leaves them out."""
    is_remote: ClassVar[bool] = True
    lock_outlives_holder: ClassVar[bool] = False
    blocks: ClassVar[tuple[str, ...]] = ()
    """The settings that are written as nested blocks."""
    listed_blocks: ClassVar[Mapping[str, Set[str]]] = {}
    """By dialect, the nested blocks that this tool records as a list of one or none."""

    has_workspaces = True
    default_workspace: str | None = DEFAULT_WORKSPACE
    """The one that is there without being asked for. Opening "default" must work even so."""
    snapshot_interval: float = 0
    """The least time between two writes during an apply, if the server asks for one."""

    name: str
    """Where the state is. For messages, and so without credentials."""
    location: str
    """The same wherever the same state is opened. Journals depend on it, so it never changes."""

    @abstractmethod
    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        """Check the settings, and set `name` and `location`."""

    @property
    def identity(self) -> str:
        """A digest of the location, which can be stored and can name a file."""
        return hashlib.sha256(self.location.encode(errors="replace")).hexdigest()[:16]

    @abstractmethod
    def fetch(self) -> bytes:
        """The stored text, empty if there is none."""

    @abstractmethod
    def put(self, data: bytes) -> None:
        """Store the text durably. Called only within `hold`. May raise LockLostError."""

    def fetch_pieces(self) -> Iterator[bytes] | None:
        """The same text as `fetch`, if it is large and need not be held whole."""
        return None

    def put_pieces(self, pieces: Iterable[bytes]) -> None:
        """Like `put`. Nothing is stored before the last piece has been taken."""
        self.put(b"".join(pieces))

    @abstractmethod
    def hold(self, lock: LockInfo | None) -> AbstractContextManager[None]:
        """Be ready for writes, under the lock if one is given. Raises LockHeldError at once."""

    @abstractmethod
    def force_unlock(self, id: str) -> None:
        """Remove the lock, if it has this ID."""

    @abstractmethod
    def other_workspaces(self) -> list[str]:
        """The names of all but the default one."""

    @abstractmethod
    def delete(self) -> None:
        """Remove this workspace. Called only within `hold`."""

    def workspaces(self) -> list[str]:
        first = [self.default_workspace] if self.default_workspace else []
        return first + (self.other_workspaces() if self.has_workspaces else [])

    def create(self, version: str) -> bool:
        """Where a workspace is more than its state, see that it exists. True if it is new."""
        return False

    def name_for(self, source: "Backend", workspace: str) -> str:
        """What a workspace of another backend is called once it has moved here."""
        return workspace

    def check_local_work(self) -> None:  # noqa: B027
        """Raise if plans for this workspace are meant to be made elsewhere."""

    def retire(self) -> None:  # noqa: B027
        """The state was copied elsewhere. Step aside, if this might be used by mistake."""

    def close(self) -> None:  # noqa: B027
        """Give up any connection."""


class StoredLockBackend(Backend):
    """One whose lock is a record on a server, which stays until somebody removes it."""

    lock_outlives_holder = True
    lock: LockInfo | None = None

    @abstractmethod
    def acquire(self, lock: LockInfo) -> None:
        """Raises LockHeldError."""

    @abstractmethod
    def release(self, lock: LockInfo) -> None:
        """Must leave another's lock alone."""

    def unlock_id(self, lock: LockInfo) -> str:
        """What `force_unlock` takes to remove it."""
        return lock.id

    @contextmanager
    def acquiring(self, lock: LockInfo) -> Iterator[None]:
        """Around a request for the lock, which may have got through although it failed."""
        try:
            yield
        except DiagnosticError:
            with suppress(DiagnosticError):
                self.release(lock)
            raise

    @contextmanager
    def hold(self, lock: LockInfo | None) -> Iterator[None]:
        if lock is None:
            yield
            return
        try:
            self.acquire(lock)
        except KeyboardInterrupt:
            with suppress(DiagnosticError):  # The request may have got through.
                self.release(lock)
            raise
        self.lock, earlier = lock, DiagnosticError()
        try:
            yield
        except DiagnosticError as failure:
            earlier = failure
            raise
        finally:
            self.lock = None
            try:
                self.release(lock)
            except DiagnosticError as failure:
                stuck = LockInfo(self.unlock_id(lock)).not_released(failure)
                raise DiagnosticError(*earlier.diagnostics, stuck) from None
