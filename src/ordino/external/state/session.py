"""Changing a state while its lock is held: serials, snapshots and the recovery of a journal.

The serial is how a saved plan, `state push` and a journal tell that the state has changed. So it
rises with each write of new content, and not otherwise. The obvious rule, the stored serial plus
one, breaks when a write fails, since the backend may have taken it and only the answer been lost:

    the backend holds serial 4
    write 5: a timeout     it now holds 4 or 5, and `_own_revisions` lists both
    write 6: success       a second 5 could have given one serial to two contents

Before each write to a remote backend, a revision that is not in that list shows that somebody else
has written, and the session stops.

During an apply, a thread writes a snapshot about once a second: the stored state plus the journal's
records. The journal alone would not do, since other tools cannot read it and a CI runner's disk
dies with the job.
"""

import threading
import time
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.root import Root
from ordino.base.system.private_files import explained
from ordino.external.backends import Backend, LockLostError, new_id
from ordino.external.state.errored import write_errored_state
from ordino.external.state.format import parse_state, revision_of
from ordino.external.state.journal import Journal, JournalFile
from ordino.external.state.large_states import read_in_pieces
from ordino.external.state.model import State
from ordino.external.state.recovery import FoundJournal, InFlightStep, Recovery, find_journal
from ordino.external.state.writing import dump_state, state_pieces

Approver = Callable[[Recovery], bool]

_SNAPSHOT_SECONDS = 1.0
_REST_PER_EFFORT = 9
"""So that snapshots take at most a tenth of the time."""
_SNAPSHOT_ATTEMPTS = 3


class Session:
    """`state` is the caller's own copy of what was last read or saved.

    `in_flight` lists the steps that a killed run had in flight. Their objects may exist.
    `on_halt` is called, perhaps from another thread, once results can no longer be kept safe.
    """

    def __init__(
        self,
        root: Root,
        backend: Backend,
        journal_file: JournalFile,
        version: str,
        approve_merge: Approver | None,
        read_source: Callable[[], State] | None,
    ) -> None:
        self._root = root
        self._backend = backend
        self._version = version
        self._cipher = journal_file.cipher
        found = find_journal(journal_file)
        large = None if found else read_in_pieces(backend, self._cipher)
        data, self._is_outdated = self._cipher.open(b"" if large else backend.fetch(), backend.name)
        self._cipher.prepare()
        self._stored = large or parse_state(data, backend.name)
        self._exists = bool(self._stored.lineage)
        self._own_revisions = [(self._stored.lineage, self._stored.serial)]
        """What the backend may hold: the last revision for certain, and any doubtful since."""
        self._seen_serial = 0
        """The last one that the backend was seen to hold, which may be a doubtful one."""
        self._is_onlooker = found is not None and found.is_running
        """Another apply is running, which only -lock=false allows. This session must not write."""
        self._saving = threading.Lock()
        self._due, self._closing = threading.Event(), threading.Event()
        self._snapshots: threading.Thread | None = None
        self._failed = False
        self.on_halt: Callable[[DiagnosticError], object] = lambda _: None
        self.state = self._working_copy()
        self.journal = Journal(
            journal_file,
            self._stored,
            self._mark_destroying,
            self._snapshot_soon,
            lambda cause: self.on_halt(cause),
        )
        self.in_flight: tuple[InFlightStep, ...] = ()
        self.recovery: Recovery | None = None
        self._recovered_journal: FoundJournal | None = None
        if found:
            self._recover(found, found.compare(self._stored, data), approve_merge)
        if read_source:
            self._stored, self._exists = read_source(), False
            self.state = self._working_copy()

    def _working_copy(self) -> State:
        return replace(self._stored.copy(), is_destroying=False)

    def _recover(self, found: FoundJournal, recovery: Recovery, approve: Approver | None) -> None:
        if found.is_running:
            if not recovery.has_diverged:
                self.state.update(recovery.changes)
            return
        if recovery.has_results and recovery.has_diverged and not (approve and approve(recovery)):
            raise recovery.refusal()
        self.recovery, self.in_flight = recovery, recovery.in_flight
        self._recovered_journal = None if recovery.has_diverged else found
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
            self._write_or_explain(self._next_revision(state))

    def has_recovered(self, state: State) -> bool:
        """Whether `state` is the last word of the run whose journal this session has just stored.

        It is then the newer of the two, although storing the journal has taken its serial.
        """
        return self._recovered_journal is not None and self._recovered_journal.ends_with(
            dump_state(state)
        )

    def overwrite(self, state: State) -> None:
        """Store a state from elsewhere, with its own lineage."""
        with self._saving:
            stored, serial = self._stored, state.serial
            if state.lineage == stored.lineage:  # A plan saved for the old content must go stale.
                serial = max(serial, stored.serial + (not state.same_content(stored)))
            lineage = state.lineage or new_id()
            self._write_or_explain(
                replace(state, lineage=lineage, serial=serial, is_destroying=False)
            )

    def _next_revision(self, state: State) -> State | None:
        """What to write so that the backend holds this content, if anything."""
        stored = self._stored
        changed = (
            not stored.lineage or len(self._own_revisions) > 1 or not state.same_content(stored)
        )
        changed |= state.is_destroying != stored.is_destroying or self._is_outdated
        if self._exists and not changed:
            return None
        lineage, serial = self._own_revisions[-1]
        return replace(
            state.copy(),
            lineage=stored.lineage or lineage or new_id(),
            serial=(serial if self._exists else stored.serial) + changed,
            terraform_version=self._version,
            extra={**stored.extra, **state.extra},
            resource_extra={**stored.resource_extra, **state.resource_extra},
        )

    def _write_or_explain(self, state: State | None) -> None:
        if self._is_onlooker:
            raise error(
                "Another apply is running",
                f"Another process is changing {self._backend.name}, and saving now would lose its"
                " work. Try again once it has finished, without -lock=false.",
            )
        try:
            self._write(state, self.journal.unsaved()[1])
        except DiagnosticError as failure:
            self._failed = True
            cause, *rest = failure.diagnostics
            if recovery_hint := self.journal.recovery_hint():
                recovery_hint += self._write_errored_state(state) if state else ""
                cause = replace(cause, detail=cause.detail + recovery_hint)
            raise DiagnosticError(cause, *rest) from None
        self._failed = False
        self.state = self._working_copy()
        self.journal.delete_if_saved()

    def _write_errored_state(self, state: State) -> str:
        # Each failed write has used up a serial. With so high a one, a push would overwrite
        # whatever somebody else has stored meanwhile.
        serial = max(self._stored.serial, self._seen_serial) + 1
        pieces = state_pieces(replace(state, serial=serial))
        data = b"".join(self.journal.announcing(pieces, self.journal.unsaved()[1]))
        try:
            return write_errored_state(self._root, self._cipher.encrypt_state(data))
        except DiagnosticError:  # An external method has failed, and the clear is no way out.
            return ""

    def _write(self, state: State | None, records: int) -> None:
        if state is not None:
            pieces: Iterable[bytes] = self.journal.announcing(state_pieces(state), records)
            if self._cipher.encrypts or self._backend.is_remote:
                pieces = [self._cipher.encrypt_state(b"".join(pieces))]
            if self._backend.is_remote:
                self._check_untouched()
            self._own_revisions.append((state.lineage, state.serial))
            self._backend.put_pieces(pieces)
            self._is_outdated = False
            self._stored, self._exists, self._own_revisions = state, True, self._own_revisions[-1:]
        self.journal.note_saved(self._stored, records)

    def _check_untouched(self) -> None:
        """A server may drop a lock without a word, and some have no locks at all."""
        lineage, serial = revision_of(self._backend.fetch(), self._backend.name)
        if lineage and (lineage, serial) not in self._own_revisions:
            raise LockLostError(
                self._backend.name, f"somebody else has written serial {serial} meanwhile"
            )
        self._seen_serial = serial

    def _mark_destroying(self) -> None:
        """Make sure that another tool's apply will show, before the first object is destroyed.

        After a kill, that tool may create the object again with the very same attributes. It would
        then find nothing to write, and the journal would remove a live object from the state.
        """
        if self._stored.is_destroying or self._is_onlooker:
            return
        with self._saving:
            changes, records = self.journal.unsaved()
            state = replace(self._stored.copy(), is_destroying=True)
            state.update(changes)
            self._write(self._next_revision(state), records)

    def _snapshot_soon(self) -> None:
        self._due.set()
        if self._snapshots is None and not self._is_onlooker:
            self._snapshots = threading.Thread(target=self._keep_snapshots, daemon=True)
            self._snapshots.start()

    def _keep_snapshots(self) -> None:
        interval = max(_SNAPSHOT_SECONDS, self._backend.snapshot_interval)
        earliest, failures = time.monotonic() + interval, 0
        while self._due.wait() and not self._closing.wait(earliest - time.monotonic()):
            # Only computing takes time from the steps. Waiting for the backend does not.
            earliest, used = time.monotonic() + interval, time.thread_time()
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
                self._write(self._next_revision(state), records)

    def close(self) -> None:
        """Save what only the journal holds, since no other tool would look there."""
        try:
            with self._saving:
                self._closing.set()
                self._due.set()
                changes, _ = self.journal.unsaved()
                if changes and not self._failed:
                    state = self._working_copy()
                    state.update(changes)
                    self._write_or_explain(self._next_revision(state))
            self.journal.delete_if_saved()
        finally:
            self.journal.close()
