"""What an apply has done since the state was last saved, so that a kill loses nothing.

The file has a line of JSON for each record. The first gives the format's version and the lineage
and serial of the state that the rest build on. Its writer holds a `flock` on it, which tells a
running apply's journal from one that was left behind.
"""

import fcntl
import hashlib
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Raw, Struct, json

from ordino._addresses import ObjectAddress, parse_instance
from ordino._diagnostics import DiagnosticError, error
from ordino._state.files import PRIVATE, explained, sync_directory, write_at
from ordino._state.format import decode_resources, encode_resources
from ordino._state.model import State, StoredObject

if TYPE_CHECKING:
    import asyncio

_VERSION = 1
_Address = tuple[str, str | None]
Changes = dict[ObjectAddress, StoredObject | None]


class _Header(Struct):
    ordino_journal: int
    lineage: str = ""
    serial: int = 0


class _Begin(Struct, tag="begin"):
    address: _Address
    action: str


class _Record(Struct, tag="record"):
    resources: Raw
    """As in the state's format."""
    removed: list[_Address]


class _Saving(Struct, tag="saving"):
    """A state with this digest holds all of the above, and is about to be written."""

    sha256: str


_decode_entry = json.Decoder(_Begin | _Record | _Saving).decode


class StartedStep(Struct, frozen=True):
    """A step whose provider may have been called, and whose result was never recorded."""

    address: ObjectAddress
    action: str


def _spell(address: ObjectAddress) -> _Address:
    return str(address.instance), address.deposed


def _parse(address: _Address) -> ObjectAddress:
    return ObjectAddress(parse_instance(address[0]), address[1])


class Journal:
    """Appends to the file, which it creates for the first record."""

    def __init__(self, path: Path, base: State) -> None:
        self.path = path
        self.unsaved: Changes = {}
        self._header = _Header(_VERSION, base.lineage, base.serial)
        self._running: dict[ObjectAddress, str] = {}
        self._descriptor: int | None = None
        self._size = 0
        self._appended = self._durable = 0
        self._flush: asyncio.Task[None] | None = None

    def begin(self, address: ObjectAddress, action: str) -> None:
        """Note that a step is about to call its provider."""
        self._running[address] = action
        self._append(_Begin(_spell(address), action))

    def record(self, changes: Mapping[ObjectAddress, StoredObject | None]) -> None:
        """Note changes that belong together. This ends the steps begun at their addresses."""
        self.unsaved.update(changes)
        for address in changes:
            self._running.pop(address, None)
        kept = {address: stored for address, stored in changes.items() if stored is not None}
        resources = json.format(json.encode(encode_resources(State(kept))), indent=-1)
        self._append(_Record(Raw(resources), [_spell(a) for a in changes if a not in kept]))

    async def sync(self) -> None:
        """Return once all that was appended is durable. Concurrent callers share one fsync."""
        import asyncio  # Slow to import, and most commands that read the state never need it.

        wanted = self._appended
        while self._durable < wanted:
            self._flush = self._flush or asyncio.create_task(self._flush_in_thread())
            await asyncio.shield(self._flush)

    async def _flush_in_thread(self) -> None:
        import asyncio

        covered = self._appended
        try:
            if self._descriptor is not None:
                with self._writing():
                    # A descriptor of its own, since a save may close ours in the meantime.
                    await asyncio.to_thread(_sync_and_close, os.dup(self._descriptor))
            self._durable = max(self._durable, covered)
        finally:
            self._flush = None

    def announce(self, data: bytes) -> None:
        """Note the state about to be written, so that it is not later taken for another's."""
        if self._descriptor is not None:
            # Where the journal cannot be written, saving the state matters all the more.
            with suppress(DiagnosticError), self._writing():
                self._append(_Saving(hashlib.sha256(data).hexdigest()))
                os.fsync(self._descriptor)

    def restart(self, base: State) -> None:
        """Start again from a state that holds every record. Running steps stay on the list."""
        self.close(delete=True)
        self.unsaved = {}
        self._header = _Header(_VERSION, base.lineage, base.serial)
        for address, action in self._running.items():
            self._append(_Begin(_spell(address), action))

    def close(self, *, delete: bool) -> None:
        if self._descriptor is not None:
            if delete:
                with self._writing():
                    self.path.unlink(missing_ok=True)
            os.close(self._descriptor)
            self._descriptor = None

    def _writing(self) -> AbstractContextManager[None]:
        return explained("Failed to write the journal", f"write to {self.path}")

    def _append(self, entry: Struct) -> None:
        line = json.encode(entry) + b"\n"
        with self._writing():
            if self._descriptor is None:
                self._descriptor = self._create()
            if self._size == 0:
                line = json.encode(self._header) + b"\n" + line
            # A write that fails leaves the size as it was, so the next one covers its remains.
            write_at(self._descriptor, line, self._size)
        self._size += len(line)
        self._appended += 1

    def _create(self) -> int:
        descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        sync_directory(self.path.parent)
        self._size = 0
        return descriptor


def _sync_and_close(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class FoundJournal(Struct):
    """Another run's journal."""

    path: Path
    live: bool
    """Whether its writer is still running."""
    lineage: str = ""
    serial: int = 0
    changes: Changes = {}
    running: dict[ObjectAddress, str] = {}
    saved_as: str | None = None

    def replay(self, stored: State, data: bytes) -> State:
        """`stored`, whose text is `data`, with the changes that it lacks."""
        missing = {a: o for a, o in self.changes.items() if stored.objects.get(a) != o}
        if not missing or self.saved_as == hashlib.sha256(data).hexdigest():
            return stored
        if (stored.lineage, stored.serial) != (self.lineage, self.serial):
            if self.live:
                return stored  # Its writer saved between our look at the one and at the other.
            raise self._conflict(stored, missing)
        state = stored.copy()
        state.update(missing)
        return state

    def _conflict(self, stored: State, missing: Changes) -> DiagnosticError:
        if not stored.lineage:
            since = "The state that it started from is gone"
        elif stored.lineage != self.lineage:
            since = "The state has since been replaced by one of another lineage"
        else:
            since = f"The state has since gone from serial {self.serial} to {stored.serial}"
        lines = [
            f"  {address} was {'created or changed' if missing[address] else 'removed'}"
            for address in sorted(missing, key=ObjectAddress.sort_key)
        ]
        lines += [f"  {address} was in flight ({act})" for address, act in self.running.items()]
        return error(
            "The state changed after an interrupted apply",
            f"An apply was cut short, and what it had finished is only in {self.path}. {since}, so"
            " Ordino has changed neither. The journal says:\n\n" + "\n".join(lines) + "\n\nEither"
            f" restore the state with serial {self.serial}, and the journal will be replayed onto"
            " it, or move the journal elsewhere to go on with the present state. The journal holds"
            " the attributes of each object, to import it or remove it by hand.",
        )

    def _take(self, line: bytes) -> None:
        match _decode_entry(line):
            case _Begin(address, action):
                self.running[_parse(address)] = action
            case _Record(resources, removed):
                changes: Changes = dict.fromkeys(map(_parse, removed))
                changes.update(decode_resources(resources).objects)
                self.changes.update(changes)
                self.saved_as = None
                for changed in changes:
                    self.running.pop(changed, None)
            case _Saving(digest):
                self.saved_as = digest


def find_journal(path: Path) -> FoundJournal | None:
    with explained("Unreadable journal", f"read {path}"):
        try:
            with path.open("rb") as file:
                found = FoundJournal(path, live=_is_locked(file.fileno()))
                # What follows the last newline is a torn record, which nobody was told about.
                lines = file.read().split(b"\n")[:-1]
        except (FileNotFoundError, NotADirectoryError):
            return None
    for number, line in enumerate(lines, 1):
        try:
            if number == 1:
                found.lineage, found.serial = _read_header(line, path)
            else:
                found._take(line)
        except (ValueError, RecursionError, DiagnosticError) as failure:
            if number == 1 and isinstance(failure, DiagnosticError):
                raise
            if number < len(lines):
                raise error(
                    "Unreadable journal",
                    f"Line {number} of {path} is damaged. The file holds what an interrupted apply"
                    " had finished. Delete that line to recover the rest, or move the file"
                    " elsewhere to go on without it.",
                ) from None
    return found


def _read_header(line: bytes, path: Path) -> tuple[str, int]:
    header = json.decode(line, type=_Header)
    if header.ordino_journal != _VERSION:
        raise error(
            "Unsupported journal format",
            f"{path} has format {header.ordino_journal}, and this Ordino reads only format"
            f" {_VERSION}. Run a plan with the version of Ordino that wrote it.",
        )
    return header.lineage, header.serial


def _is_locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
