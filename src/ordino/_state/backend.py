"""What all backends share: serials, waiting for the lock, and recovery from the journal."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from ordino._diagnostics import DiagnosticError, error
from ordino._state.files import explained
from ordino._state.format import dump_state, parse_state
from ordino._state.journal import FoundJournal, Journal, StartedStep, find_journal
from ordino._state.lock import LockHeldError, LockInfo, new_id, our_lock
from ordino._state.model import State

_LOCK_RETRY_SECONDS = 0.1


class Backend(ABC):
    """A place that keeps one state. A kind of backend supplies `fetch`, `put` and `hold`."""

    def __init__(self, name: str, journal_path: Path, source: "Backend | None" = None) -> None:
        self.name = name
        self.journal_path = journal_path
        self.source = source
        """Where to read the state from instead, as `-state` with `-state-out` asks."""

    @abstractmethod
    def fetch(self) -> bytes:
        """The stored text, empty if there is none."""

    @abstractmethod
    def put(self, data: bytes) -> None:
        """Store the text durably. Called only within `hold`."""

    @abstractmethod
    def hold(self, lock: LockInfo | None) -> AbstractContextManager[None]:
        """Be ready for writes, under the lock if one is given. Raises LockHeldError at once."""

    def read(self) -> State:
        """The state with all that an apply has finished. Takes no lock and writes nothing."""
        if self.source:
            return self.source.read()
        stored, current, _ = self._load()
        if current is not stored:
            current.serial += 1  # As the next session will store it.
        return current

    def _load(self) -> tuple[State, State, FoundJournal | None]:
        """The state as stored, the same with the journal replayed, and the journal."""
        # The journal comes first, since it is deleted only once the state holds its contents.
        found = find_journal(self.journal_path)
        data = self.fetch()
        stored = parse_state(data, self.name)
        return stored, found.replay(stored, data) if found else stored, found

    @contextmanager
    def session(
        self, operation: str, *, version: str, lock: bool = True, lock_timeout: float = 0.0
    ) -> Iterator["Session"]:
        """The right to change the state. `version` is what the state and the lock record."""
        with ExitStack() as stack:
            deadline = time.monotonic() + lock_timeout
            while True:
                try:
                    info = our_lock(operation, version, self.name) if lock else None
                    stack.enter_context(self.hold(info))
                    break
                except LockHeldError as held:
                    if time.monotonic() >= deadline:
                        raise held.explain(self.name, lock_timeout) from None
                    time.sleep(_LOCK_RETRY_SECONDS)
            session = Session(self, version)
            try:
                yield session
            except BaseException as failure:
                # If this fails too, the journal stays, and the first failure is the one to show.
                with suppress(DiagnosticError):
                    session._close(cut_short=not isinstance(failure, Exception))
                raise
            session._close(cut_short=False)


class Session:
    """`state` is the caller's own copy of what was last read or saved.

    `interrupted` lists the steps that a killed run had in flight. Their objects may exist.
    """

    def __init__(self, backend: Backend, version: str) -> None:
        self._backend = backend
        self._version = version
        self._stored, current, found = backend._load()
        self._exists = bool(self._stored.lineage)
        self._shared = found is not None and found.live
        self.state = current.copy()
        self.journal = Journal(backend.journal_path, self._stored)
        self.interrupted: tuple[StartedStep, ...] = ()
        if found and not found.live:
            self.interrupted = tuple(StartedStep(*step) for step in found.running.items())
            if current is not self._stored:
                self.save(current)
            with explained("Failed to write the journal", f"delete {found.path}"):
                found.path.unlink(missing_ok=True)
        if backend.source:
            self._stored, self._exists = backend.source.read(), False
            self.state = self._stored.copy()

    def save(self, state: State) -> None:
        """Store the content of `state`, which must hold all that the journal has recorded.

        Lineage and serial follow from the stored state's, and are in `self.state` afterwards.
        """
        if self._shared:
            raise error(
                "Another apply is running",
                f"Another process is changing {self._backend.name}, and saving now would lose its"
                " work. Try again once it has finished, without -lock=false.",
            )
        stored = self._stored
        changed = not stored.lineage or not state.same_content(stored)
        if changed or not self._exists:
            saved = state.copy()
            saved.lineage = stored.lineage or new_id()
            saved.serial = stored.serial + changed
            saved.terraform_version = self._version
            saved.extra = {**stored.extra, **state.extra}
            saved.resource_extra = {**stored.resource_extra, **state.resource_extra}
            data = dump_state(saved)
            self.journal.announce(data)
            self._backend.put(data)
            self._stored, self._exists = saved, True
        self.state = self._stored.copy()
        self.journal.restart(self._stored)

    def _close(self, *, cut_short: bool) -> None:
        """Save what only the journal holds, since no other tool would look there."""
        try:
            if self.journal.unsaved:
                state = self._stored.copy()
                state.update(self.journal.unsaved)
                self.save(state)
        finally:
            self.journal.close(delete=not (cut_short or self.journal.unsaved))
