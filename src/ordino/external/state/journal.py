"""What an apply has done since the state was last saved, so that a kill loses nothing.

The obvious way is to save the state after each step. That writes the whole state N times for N
steps, and it cannot say that a step had begun. So each step appends lines of JSON, in outline:

    header   lineage L, serial 4        the state that the lines below build on
    begin    create a.x                 synced before the provider is called
    record   1: a.x is {...}            synced before anything that waits for a.x starts
    saving   digest D, through 1        a snapshot is about to be written
    saved    serial 5, through 1        the backend has it, so record 1 is no longer needed
    begin    create a.y                 with no record after it: in flight at the kill

`saving` covers a kill between the backend's write and `saved`. Without it, serial 5 would look
like somebody else's work.

Where the state is encrypted, each line after the header is too, with a key of the journal's own.
The header has that key, encrypted like the state. So a line costs no call to a key service or to an
external method, and the state's fallbacks serve the journal as well.

The writer holds a `flock` on the file, which tells a running apply's journal from one that was left
behind. `recovery` reads it.
"""

import base64
import fcntl
import hashlib
import json as plain_json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import UNSET, Raw, Struct, UnsetType, json

from ordino.base.addresses import ObjectAddress
from ordino.base.diagnostics import DiagnosticError
from ordino.base.system.private_files import PRIVATE, explained, sync_directory, write_at
from ordino.external.state.encryption import CLEAR, Cipher
from ordino.external.state.encryption.methods import AesGcmKey
from ordino.external.state.model import State, StoredObject
from ordino.external.state.writing import encode_resources

VERSION = 1
ENCRYPTED_VERSION = 2
"""A version of its own, so that a release that cannot decrypt it refuses it."""
Address = tuple[str, str | None]
Changes = dict[ObjectAddress, StoredObject | None]
_decode_keeping_ints = plain_json.JSONDecoder(parse_int=str).decode
_encode_sorted = plain_json.JSONEncoder(sort_keys=True).encode


class JournalFile(Struct, frozen=True):
    path: Path
    owner: str
    """The identity of its backend, which the header repeats."""
    cipher: Cipher = CLEAR
    """That of its state."""


class Header(Struct):
    ordino_journal: int
    lineage: str = ""
    serial: int = 0
    backend: str = ""
    """Empty for a journal that lies beside its state file, and may move with it."""
    key: bytes | UnsetType = UNSET


class Begin(Struct, tag="begin"):
    address: Address
    action: str


class Record(Struct, tag="record"):
    number: int
    resources: Raw
    """As in the state's format."""
    removed: list[Address]
    before: list[tuple[Address, str]]
    """The fingerprint of each object that this replaces."""


class Saving(Struct, tag="saving"):
    """A state with this digest is about to be written. It holds the records up to `through`."""

    sha256: str
    through: int


class Saved(Struct, tag="saved"):
    lineage: str
    serial: int
    through: int


def fingerprint(stored: StoredObject | None) -> str:
    """The same after another tool has merely written the object out again."""
    if stored is None:
        return ""
    attributes = stored.attributes
    if isinstance(attributes, bytes):
        attributes = _decode_keeping_ints(attributes.decode(errors="replace"))
    text = _encode_sorted([attributes, stored.tainted])
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _encode_address(address: ObjectAddress) -> Address:
    return str(address.instance), address.deposed


class Journal:
    """Appends to the file, which it creates for the first entry. Snapshots use it from a thread."""

    def __init__(
        self,
        file: JournalFile,
        base: State,
        before_destroy: Callable[[], None],
        on_record: Callable[[], None],
        on_halt: Callable[[DiagnosticError], object],
    ) -> None:
        self.path, self._owner = file.path, file.owner
        self._cipher = file.cipher
        self._key: AesGcmKey | None = None
        self._base = base
        self._before_destroy, self._on_record, self._on_halt = before_destroy, on_record, on_halt
        self._guard = threading.RLock()
        self._unsaved: dict[ObjectAddress, tuple[int, StoredObject | None]] = {}
        self._running: set[ObjectAddress] = set()
        self._halted: DiagnosticError | None = None
        self._is_complete = True
        self._descriptor: int | None = None
        self._size = self._records = 0
        self._appended = self._durable = 0
        self._sync_failure: OSError | None = None
        cure = "Make room there, or set ORDINO_JOURNAL_DIR to another directory."
        self._writing = explained("Failed to write the journal", f"write to {self.path}", cure)

    def begin(self, address: ObjectAddress, action: str) -> None:
        """Note that a step is about to call its provider. Raises if it must not."""
        if self._halted:
            raise DiagnosticError(*self._halted.diagnostics)
        try:
            if action == "delete":
                self._before_destroy()
            self._append(Begin(_encode_address(address), action))
        except DiagnosticError as failure:
            self.halt(failure)
            raise
        self._running.add(address)

    def record(self, changes: Mapping[ObjectAddress, StoredObject | None]) -> None:
        """Note changes that belong together. This ends the steps begun at their addresses."""
        kept = {address: stored for address, stored in changes.items() if stored is not None}
        resources = json.format(json.encode(list(encode_resources(State(kept)))), indent=-1)
        removed = [_encode_address(address) for address in changes if address not in kept]
        with self._guard:
            before = [
                (_encode_address(a), fingerprint(old)) for a in changes if (old := self._latest(a))
            ]
            self._records += 1
            self._unsaved.update({a: (self._records, stored) for a, stored in changes.items()})
            self._running.difference_update(changes)
            self._on_record()
            try:
                self._append(Record(self._records, Raw(resources), removed, before))
            except DiagnosticError as failure:
                self._is_complete = False
                self.halt(failure)
                raise

    def _latest(self, address: ObjectAddress) -> StoredObject | None:
        known = self._unsaved.get(address)
        return known[1] if known else self._base.objects.get(address)

    async def sync(self) -> None:
        """Return once all that was appended is durable. One turn of the loop shares one fsync.

        That holds up the loop, which costs less than handing each one to a thread.
        """
        import asyncio  # Slow to import, and most commands that read the state never need it.

        wanted = self._appended
        await asyncio.sleep(0)
        if self._durable >= wanted:
            return
        with self._guard, self._writing:
            if self._sync_failure:  # A second try may succeed although the data has been dropped.
                raise self._sync_failure
            try:
                if self._descriptor is not None:
                    os.fsync(self._descriptor)
            except OSError as failure:
                self._sync_failure = failure
                raise
            self._durable = self._appended

    def halt(self, cause: DiagnosticError) -> None:
        """Let no further step begin."""
        if self._halted is None:
            self._halted = cause
            self._on_halt(cause)

    def unsaved(self) -> tuple[Changes, int]:
        """What the backend lacks, and the number of the last record."""
        with self._guard:
            return {a: stored for a, (_, stored) in self._unsaved.items()}, self._records

    def announcing(self, pieces: Iterable[bytes], through: int) -> Iterator[bytes]:
        """Passes on a state that is about to be written, and notes it after its last piece.

        So it is not later taken for another's.
        """
        digest = hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
            yield piece
        if self._descriptor is not None:
            # Where the journal cannot be written, saving the state matters all the more.
            with suppress(DiagnosticError), self._writing:
                self._append(Saving(digest.hexdigest(), through))
                os.fsync(self._descriptor)

    def note_saved(self, base: State, through: int) -> None:
        """The backend now has `base`, which holds the records up to `through`."""
        with self._guard:
            self._base = base
            self._unsaved = {a: known for a, known in self._unsaved.items() if known[0] > through}
            if self._descriptor is not None:
                with suppress(DiagnosticError):
                    self._append(Saved(base.lineage, base.serial, through))

    def recovery_hint(self) -> str:
        """A paragraph for a failure to save: where the results are, and how to get them back."""
        if not self._unsaved:
            return ""
        text = (
            f"\n\nWhat was finished is kept in {self.path}. Once the cause is gone, the next plan"
            " or apply stores it, and so does:\n\n  ordino state recover"
        )
        if not self._is_complete:
            text += "\n\nThe journal could not take the last results. It lists them as in flight."
        return text

    def delete_if_saved(self) -> None:
        """Delete the file, unless it knows of a result or a step that the backend does not."""
        if self._descriptor is not None and not self._unsaved and not self._running:
            with self._writing:
                self.path.unlink(missing_ok=True)
            self.close()

    def close(self) -> None:
        with self._guard:
            if self._descriptor is not None:
                os.close(self._descriptor)
                self._descriptor = None

    def _append(self, entry: Struct) -> None:
        line = json.encode(entry)
        with self._guard, self._writing:
            if self._descriptor is None:
                self._descriptor = self._create()
            header = b"" if self._size else json.encode(self._new_header()) + b"\n"
            if self._key:
                line = base64.b64encode(self._key.encrypt(line))
            line = header + line + b"\n"
            # A write that fails leaves the size as it was, so the next one covers its remains.
            write_at(self._descriptor, line, self._size)
            self._size += len(line)
            self._appended += 1

    def _new_header(self) -> Header:
        header = Header(VERSION, self._base.lineage, self._base.serial, self._owner)
        if self._cipher.encrypts:
            key = os.urandom(32)
            header.ordino_journal, header.key = ENCRYPTED_VERSION, self._cipher.encrypt(key)
            self._key = AesGcmKey(key)
        return header

    def _create(self) -> int:
        directory = self.path.parent
        if not directory.exists():
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            sync_directory(directory.parent)
        descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        sync_directory(directory)
        self._size = 0
        return descriptor
