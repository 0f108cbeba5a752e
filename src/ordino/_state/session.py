"""Changing a state: serials, snapshots during an apply, and taking over a journal."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ordino._diagnostics import DiagnosticError, error
from ordino._state.files import explained
from ordino._state.format import dump_state, parse_state, revision_of
from ordino._state.journal import Journal
from ordino._state.lock import LockLostError, new_id
from ordino._state.model import State
from ordino._state.recovery import FoundJournal, Recovery, StartedStep

if TYPE_CHECKING:
    from ordino._state.backend import Backend

Approver = Callable[[Recovery], bool]

_SNAPSHOT_SECONDS = 1.0
_REST_PER_EFFORT = 9
"""So that snapshots take at most a tenth of the time."""
_SNAPSHOT_ATTEMPTS = 3


class Session:
    """`state` is the caller's own copy of what was last read or saved.

    `interrupted` lists the steps that a killed run had in flight. Their objects may exist.
    `on_halt` is called, perhaps from another thread, once results can no longer be kept safe.
    """

    def __init__(self, backend: "Backend", version: str, approve_merge: Approver | None) -> None:
        self._backend = backend
        self._version = version
        found, data = backend.find_journal(), backend.fetch()
        self._stored = parse_state(data, backend.name)
        self._exists = bool(self._stored.lineage)
        self._ours = [(self._stored.lineage, self._stored.serial)]
        """What the backend may hold: the last revision for certain, and any doubtful since."""
        self._shared = found is not None and found.live
        self._saving = threading.Lock()
        self._due, self._closing = threading.Event(), threading.Event()
        self._snapshots: threading.Thread | None = None
        self._failed = False
        self.on_halt: Callable[[DiagnosticError], object] = lambda _: None
        self.state = self._stored.copy()
        self.journal = Journal(
            backend.journal_path,
            backend.journal_owner,
            self._stored,
            self._snapshot_soon,
            lambda cause: self.on_halt(cause),
        )
        self.interrupted: tuple[StartedStep, ...] = ()
        self.recovery: Recovery | None = None
        if found:
            self._take_over(found, found.compare(self._stored, data), approve_merge)
        if backend.source:
            self._stored, self._exists = backend.source.read(), False
            self.state = self._stored.copy()

    def _take_over(self, found: FoundJournal, recovery: Recovery, approve: Approver | None) -> None:
        if found.live:
            if not recovery.is_contested:
                self.state.update(recovery.changes)
            return
        if recovery.is_needed and recovery.is_contested and not (approve and approve(recovery)):
            raise recovery.offer()
        self.recovery, self.interrupted = recovery, recovery.in_flight
        if recovery.changes:
            self.state.update(recovery.changes)
            self.save(self.state)
        with explained("Failed to write the journal", f"remove {found.path}"):
            if recovery.conflicts:
                found.path.replace(recovery.set_aside_as)
            else:
                found.path.unlink(missing_ok=True)

    def save(self, state: State) -> None:
        """Store the content of `state`, which must hold all that the journal has recorded.

        Lineage and serial follow from the stored state's, and are in `self.state` afterwards.
        """
        with self._saving:
            self._store_finally(self._successor(state))

    def overwrite(self, state: State) -> None:
        """Store a state from elsewhere, with its own lineage."""
        with self._saving:
            stored, serial = self._stored, state.serial
            if state.lineage == stored.lineage:  # A plan saved for the old content must go stale.
                serial = max(serial, stored.serial + (not state.same_content(stored)))
            self._store_finally(replace(state, lineage=state.lineage or new_id(), serial=serial))

    def _successor(self, state: State) -> State | None:
        """What to write so that the backend holds this content, if anything."""
        stored = self._stored
        changed = not stored.lineage or len(self._ours) > 1 or not state.same_content(stored)
        if self._exists and not changed:
            return None
        lineage, serial = self._ours[-1]
        return replace(
            state.copy(),
            lineage=stored.lineage or lineage or new_id(),
            serial=(serial if self._exists else stored.serial) + changed,
            terraform_version=self._version,
            extra={**stored.extra, **state.extra},
            resource_extra={**stored.resource_extra, **state.resource_extra},
        )

    def _store_finally(self, state: State | None) -> None:
        if self._shared:
            raise error(
                "Another apply is running",
                f"Another process is changing {self._backend.name}, and saving now would lose its"
                " work. Try again once it has finished, without -lock=false.",
            )
        try:
            self._store(state, self.journal.unsaved()[1])
        except DiagnosticError as failure:
            self._failed = True
            cause, *rest = failure.diagnostics
            cause = replace(cause, detail=cause.detail + self.journal.whereabouts())
            raise DiagnosticError(cause, *rest) from None
        self._failed = False
        self.state = self._stored.copy()
        self.journal.drop_if_spent()

    def _store(self, state: State | None, records: int) -> None:
        if state is not None:
            data = dump_state(state)
            if self._backend.is_remote:
                self._check_untouched()
            self.journal.announce(data, records)
            self._ours.append((state.lineage, state.serial))
            self._backend.put(data)
            self._stored, self._exists, self._ours = state, True, self._ours[-1:]
        self.journal.confirm(self._stored, records)

    def _check_untouched(self) -> None:
        """A server may drop a lock without a word, and some have no locks at all."""
        lineage, serial = revision_of(self._backend.fetch(), self._backend.name)
        if lineage and (lineage, serial) not in self._ours:
            raise LockLostError(
                self._backend.name, f"somebody else has written serial {serial} meanwhile"
            )

    def _snapshot_soon(self) -> None:
        self._due.set()
        if self._snapshots is None and not self._shared:
            self._snapshots = threading.Thread(target=self._keep_snapshots, daemon=True)
            self._snapshots.start()

    def _keep_snapshots(self) -> None:
        earliest, failures = time.monotonic() + _SNAPSHOT_SECONDS, 0
        while self._due.wait() and not self._closing.wait(earliest - time.monotonic()):
            # Only computing takes time from the steps. Waiting for the backend does not.
            earliest, used = time.monotonic() + _SNAPSHOT_SECONDS, time.thread_time()
            try:
                self._snapshot()
                rest, failures = (time.thread_time() - used) * _REST_PER_EFFORT, 0
                earliest = max(earliest, time.monotonic() + rest)
            except DiagnosticError as failure:
                failures += 1
                self._due.set()
                if isinstance(failure, LockLostError) or failures == _SNAPSHOT_ATTEMPTS:
                    self.journal.halt(failure)
                    return

    def _snapshot(self) -> None:
        with self._saving:
            if self._closing.is_set():
                return
            self._due.clear()
            changes, records = self.journal.unsaved()
            if changes:
                state = self._stored.copy()
                state.update(changes)
                self._store(self._successor(state), records)

    def close(self) -> None:
        """Save what only the journal holds, since no other tool would look there."""
        try:
            with self._saving:
                self._closing.set()
                self._due.set()
                changes, _ = self.journal.unsaved()
                if changes and not self._failed:
                    state = self._stored.copy()
                    state.update(changes)
                    self._store_finally(self._successor(state))
            self.journal.drop_if_spent()
        finally:
            self.journal.close()
