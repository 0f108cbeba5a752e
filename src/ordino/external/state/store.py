"""The state of one workspace: a backend's bytes, together with the journal on this machine.

store = open_store(root, "s3", settings)
store.read()                                  # to look, without a lock
with store.session("apply", version="1.15.5") as session:
    session.save(changed_state)               # to change, under the lock
"""

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from msgspec.structs import replace

from ordino.base.diagnostics import DiagnosticError
from ordino.base.root import Root
from ordino.base.system.interrupts import termination_as_interrupt
from ordino.external.backends import Backend, LockHeldError, new_lock
from ordino.external.state.format import parse_state
from ordino.external.state.journal import JournalFile
from ordino.external.state.large_states import read_in_pieces
from ordino.external.state.model import State
from ordino.external.state.recovery import FoundJournal, find_journal
from ordino.external.state.session import Approver, Session

_LONGEST_LOCK_PAUSE = 2.0


class Store:
    def __init__(
        self, root: Root, backend: Backend, journal_file: JournalFile, source: "Store | None" = None
    ) -> None:
        self._root = root
        self.backend = backend
        self.journal_file = journal_file
        self._source = source
        """Where to read the state from instead, as `-state` with `-state-out` asks."""

    def close(self) -> None:
        self.backend.close()

    def find_journal(self) -> FoundJournal | None:
        return find_journal(self.journal_file)

    def _fetch(self) -> bytes:
        return self.journal_file.cipher.open(self.backend.fetch(), self.backend.name).data

    def read_saved(self) -> State | None:
        """What other tools see: the state without the journal. None if there is none yet."""
        if large := read_in_pieces(self.backend, self.journal_file.cipher):
            return large
        data = self._fetch()
        return parse_state(data, self.backend.name) if data.strip() else None

    def read(self) -> State:
        """The state with all that an apply has finished. Takes no lock and writes nothing."""
        if self._source:
            return self._source.read()
        # The journal comes first, since it is deleted only once the state holds its contents.
        if (found := self.find_journal()) is None:
            return replace(self.read_saved() or State(), is_destroying=False)
        data = self._fetch()
        state = parse_state(data, self.backend.name)
        state.is_destroying = False
        if (recovery := found.compare(state, data)).has_results:
            if recovery.has_diverged and not found.is_running:
                raise recovery.refusal()
            # With a running apply, divergence only means that it saved between our two reads.
            if not recovery.has_diverged:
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
            if lock:
                self._wait_for_lock(stack, operation, version, lock_timeout)
            else:
                stack.enter_context(self.backend.hold(None))
            read_source = self._source.read if self._source else None
            session = Session(
                self._root, self.backend, self.journal_file, version, approve_merge, read_source
            )
            try:
                yield session
            except BaseException as failure:
                try:
                    session.close()
                except DiagnosticError as also:
                    if isinstance(failure, DiagnosticError):
                        raise DiagnosticError(*failure.diagnostics, *also.diagnostics) from None
                    if isinstance(failure, KeyboardInterrupt):
                        raise  # It says where the results are, which an interrupt must not hide.
                raise
            session.close()

    def _wait_for_lock(
        self, stack: ExitStack, operation: str, version: str, timeout: float
    ) -> None:
        backend, deadline, pause = self.backend, time.monotonic() + timeout, 0.1
        while True:
            try:
                stack.enter_context(backend.hold(new_lock(operation, version, backend.name)))
                return
            except LockHeldError as held:
                if (left := deadline - time.monotonic()) <= 0:
                    raise held.explain(
                        backend.name, timeout, backend.lock_outlives_holder
                    ) from None
                time.sleep(min(left, pause * random.uniform(0.5, 1)))
                if backend.is_remote:
                    pause = min(pause * 1.5, _LONGEST_LOCK_PAUSE)
