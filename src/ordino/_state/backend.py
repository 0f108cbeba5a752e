"""What all backends share: waiting for the lock, and reading through the journal."""

import hashlib
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from ordino._diagnostics import DiagnosticError
from ordino._state.format import parse_state
from ordino._state.interrupts import termination_as_interrupt
from ordino._state.lock import LockHeldError, LockInfo, our_lock
from ordino._state.model import State
from ordino._state.recovery import FoundJournal, find_journal
from ordino._state.session import Approver, Session

_LONGEST_LOCK_PAUSE = 2.0


class Backend(ABC):
    """A place that keeps the state of one workspace."""

    is_remote = True
    has_workspaces = True
    lock_outlives_holder = False
    journal_path: Path

    def __init__(self, name: str, identity: str, source: "Backend | None" = None) -> None:
        self.name = name
        """For messages, and so without credentials."""
        self.identity = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]
        """The same wherever the same state is opened."""
        self.journal_owner = ""
        self.source = source
        """Where to read the state from instead, as `-state` with `-state-out` asks."""

    @abstractmethod
    def fetch(self) -> bytes:
        """The stored text, empty if there is none."""

    @abstractmethod
    def put(self, data: bytes) -> None:
        """Store the text durably. Called only within `hold`. May raise LockLostError."""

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

    def retire(self) -> None:  # noqa: B027
        """The state was copied elsewhere. Step aside, if this might be used by mistake."""

    def close(self) -> None:  # noqa: B027
        """Give up any connection."""

    def keep_journal_in(self, directory: Path) -> None:
        self.journal_path = directory / f"{self.identity}.journal"
        self.journal_owner = self.identity

    def find_journal(self) -> FoundJournal | None:
        return find_journal(self.journal_path, self.journal_owner)

    def read(self) -> State:
        """The state with all that an apply has finished. Takes no lock and writes nothing."""
        if self.source:
            return self.source.read()
        # The journal comes first, since it is deleted only once the state holds its contents.
        found, data = self.find_journal(), self.fetch()
        state = parse_state(data, self.name)
        if found and (recovery := found.compare(state, data)).is_needed:
            if recovery.is_contested and not found.live:
                raise recovery.offer()
            # Against a running apply, a contest means that it saved between our two looks.
            if not recovery.is_contested:
                state.update(recovery.changes)
                state.serial += 1  # As the next session will store it.
        return state

    @contextmanager
    def session(
        self,
        operation: str,
        *,
        version: str,
        lock: bool = True,
        lock_timeout: float = 0.0,
        approve_merge: Approver | None = None,
    ) -> Iterator[Session]:
        """The right to change the state. `version` is what the state and the lock record."""
        with termination_as_interrupt(), ExitStack() as stack:
            deadline, pause = time.monotonic() + lock_timeout, 0.1
            while True:
                try:
                    info = our_lock(operation, version, self.name) if lock else None
                    stack.enter_context(self.hold(info))
                    break
                except LockHeldError as held:
                    if (left := deadline - time.monotonic()) <= 0:
                        raise held.explain(
                            self.name, lock_timeout, self.lock_outlives_holder
                        ) from None
                    time.sleep(min(left, pause * random.uniform(0.5, 1)))
                    if self.is_remote:
                        pause = min(pause * 1.5, _LONGEST_LOCK_PAUSE)
            session = Session(self, version, approve_merge)
            try:
                yield session
            except BaseException as failure:
                try:
                    session.close()
                except DiagnosticError as also:
                    if isinstance(failure, DiagnosticError):
                        raise DiagnosticError(*failure.diagnostics, *also.diagnostics) from None
                raise
            session.close()


class LeasedBackend(Backend):
    """One whose lock is a record on a server, which stays until somebody removes it."""

    lock_outlives_holder = True
    lock: LockInfo | None = None

    @abstractmethod
    def acquire(self, lock: LockInfo) -> None:
        """Raises LockHeldError."""

    @abstractmethod
    def release(self, lock: LockInfo) -> None:
        """Must leave another's lock alone."""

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
                stuck = lock.not_released(failure)
                raise DiagnosticError(*earlier.diagnostics, stuck) from None
