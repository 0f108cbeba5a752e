"""Reading a journal that another run left, and working out what the state lacks of it.

Replaying every record would be right only if nobody had touched the state since. But other tools
never see the journal, and may have applied meanwhile. So this is a three-way merge, in which each
record's fingerprint of the object that it replaced is the common ancestor:

          before   journal     state now   outcome
    a.w   v1       v2          v2          nothing to do
    a.x   v1       v2          v1          a change: only the journal has moved on
    a.y   v1       v2          v3          a conflict: the state keeps v3
    a.z   v1       destroyed   v1          undecided: somebody may have made it again

If the state is still the one that the journal's writer last saved, all results are changes, and the
next session stores them without a question. Otherwise the two have diverged, and only
`ordino state recover` merges them.
"""

import base64
import fcntl
import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct, json

from ordino.base.addresses import Instance, ObjectAddress, parse_instance
from ordino.base.diagnostics import Diagnostic, DiagnosticError, Severity, error
from ordino.base.system.private_files import explained
from ordino.external.state.encryption import Cipher, is_encrypted
from ordino.external.state.encryption.methods import AesGcmKey
from ordino.external.state.format import decode_resources
from ordino.external.state.journal import (
    ENCRYPTED_VERSION,
    VERSION,
    Address,
    Begin,
    Changes,
    Header,
    JournalFile,
    Record,
    Saved,
    Saving,
    fingerprint,
)
from ordino.external.state.model import State

_decode_entry = json.Decoder(Begin | Record | Saving | Saved).decode


class InFlightStep(Struct, frozen=True):
    """A step whose provider may have been called, and whose result was never recorded."""

    address: ObjectAddress
    action: str


def in_flight_warning(steps: Iterable[InFlightStep]) -> Diagnostic:
    steps = sorted(steps, key=lambda step: step.address.sort_key())
    detail = "All that it finished is kept. These steps were in flight, with an unknown result:\n"
    detail += "".join(f"\n  {step.action} {step.address}" for step in steps)
    if any(step.action != "create" for step in steps):
        detail += "\n\nA plan reads the objects that were being updated or deleted, and catches up."
    if created := [step.address.instance for step in steps if step.action == "create"]:
        detail += (
            "\n\nAn object that was being created may exist. Look for it before you apply. If it"
            " does, add its block to the configuration, with the ID filled in:"
        )
        detail += "".join(
            f'\n\n  import {{\n    to = {instance}\n    id = "ID"\n  }}' for instance in created
        )
    return Diagnostic("An earlier apply was cut short", detail, severity=Severity.WARNING)


class Recovery(Struct, frozen=True):
    """How a journal compares with the state."""

    path: Path
    changes: Changes
    """What the state lacks, and can take without undoing anybody's work."""
    conflicts: Changes
    undecided: frozenset[Instance]
    """Those of the conflicts where the state has an object that the journal saw destroyed."""
    in_flight: tuple[InFlightStep, ...]
    outside_change: str
    """What somebody else has done to the state meanwhile, if anything."""

    @property
    def has_results(self) -> bool:
        return bool(self.changes or self.conflicts)

    @property
    def has_diverged(self) -> bool:
        return bool(self.outside_change)

    @property
    def set_aside_as(self) -> Path:
        """Where the journal goes if a part of it cannot be merged."""
        digest = hashlib.sha256(repr(self.conflicts).encode()).hexdigest()[:8]
        return self.path.with_name(f"{self.path.name}.{digest}.unmerged")

    def describe(self) -> str:
        parts = [f"An apply was cut short, and some of its work is only in {self.path}."]
        parts[0] += f" {self.outside_change}." * self.has_diverged
        if self.changes:
            parts += ["These can be merged, as nobody else touched them:", _listed(self.changes)]
        undecided = {a: ours for a, ours in self.conflicts.items() if a.instance in self.undecided}
        if clashing := {a: ours for a, ours in self.conflicts.items() if a not in undecided}:
            parts += [
                "These conflict with the present state, which keeps its own version of each. The"
                " journal has their attributes, so that you can import or delete the real objects:",
                _listed(clashing),
            ]
        if undecided:
            parts += [
                "These cannot be decided. The apply destroyed the object that the state has for"
                " each, but somebody may have made it again since, so the state keeps it. A plan"
                " drops one that its provider finds gone, and `ordino state rm` drops any. The"
                " journal has the attributes of each replacement, which you can import or delete:",
                _listed(undecided, "replaced"),
            ]
        if self.in_flight:
            lines = (f"  {step.address} was in flight ({step.action})" for step in self.in_flight)
            parts += ["These have an unknown result:", "\n".join(lines)]
        return "\n\n".join(parts)

    def refusal(self) -> DiagnosticError:
        return error(
            "The state changed after an interrupted apply",
            f"{self.describe()}\n\nOrdino has changed nothing. To merge what does not conflict and"
            " set the rest aside, run:\n\n  ordino state recover",
        )


def _listed(changes: Changes, made: str = "created or changed") -> str:
    return "\n".join(
        f"  {address} was {made if changes[address] else 'removed'}"
        for address in sorted(changes, key=ObjectAddress.sort_key)
    )


class _Result(Struct):
    number: int
    changes: Changes
    before: dict[ObjectAddress, str]


class FoundJournal(Struct):
    """Another run's journal."""

    path: Path
    is_running: bool
    """Whether the apply that writes it is still alive."""
    lineage: str = ""
    serial: int = 0
    saved_through: int = 0
    results: list[_Result] = []
    begun: dict[ObjectAddress, str] = {}
    announced: dict[str, int] = {}
    """The digest of each state that was about to be written, and the last record in it."""

    @property
    def in_flight(self) -> tuple[InFlightStep, ...]:
        return tuple(InFlightStep(*step) for step in self.begun.items())

    def compare(self, stored: State, data: bytes) -> Recovery:
        """`data` is the text of `stored`."""
        own = self.announced.get(hashlib.sha256(data).hexdigest())
        through = self.saved_through if own is None else own
        results = [each for each in self.results if each.number > through]
        outside = "" if own is not None else self._outside_change(stored)
        latest: Changes = {}
        ancestors: dict[ObjectAddress, set[str]] = {}
        destroyed: set[tuple[Instance, str]] = set()
        for result in results:
            latest.update(result.changes)
            for address, ours in result.changes.items():
                before = result.before.get(address, "")
                ancestors.setdefault(address, set()).add(before)
                if before and ours is None:
                    destroyed.add((address.instance, before))
        # A create that failed has left a record, and nothing else.
        acted = {a: ours for a, ours in latest.items() if ours or ancestors[a] != {""}}
        missing = {a: ours for a, ours in acted.items() if stored.objects.get(a) != ours}
        theirs = {address: fingerprint(stored.objects.get(address)) for address in missing}
        differing = {a: ours for a, ours in missing.items() if fingerprint(ours) != theirs[a]}
        is_related = stored.lineage == self.lineage
        clashing = {
            a.instance for a in differing if not is_related or theirs[a] not in ancestors[a]
        }
        if clashing and not outside and own is None:
            outside = "The state has since been rewritten, with the same serial"
        if not outside:
            return Recovery(self.path, missing, {}, frozenset(), self.in_flight, outside)
        # An object that was made again may look just like the old one. A deposed one cannot be.
        undecided = frozenset(
            a.instance for a in differing if not a.deposed and (a.instance, theirs[a]) in destroyed
        )
        # A replacement moves the old object aside as it stores the new: both happen, or neither.
        barred = clashing | undecided
        changes = {a: ours for a, ours in differing.items() if a.instance not in barred}
        conflicts = {a: ours for a, ours in differing.items() if a.instance in barred}
        return Recovery(self.path, changes, conflicts, undecided, self.in_flight, outside)

    def ends_with(self, data: bytes) -> bool:
        """Whether the writer meant to store this text, with every result in it."""
        through = self.announced.get(hashlib.sha256(data).hexdigest())
        return through is not None and all(each.number <= through for each in self.results)

    def _outside_change(self, stored: State) -> str:
        if (stored.lineage, stored.serial) == (self.lineage, self.serial):
            return ""
        if not stored.lineage:
            return "The state that it started from is gone"
        if stored.lineage != self.lineage:
            return "The state has since been replaced by one of another lineage"
        return f"The state has since gone from serial {self.serial} to {stored.serial}"

    def add_line(self, line: bytes) -> None:
        match _decode_entry(line):
            case Begin(address, action):
                self.begun[_parse(address)] = action
            case Record(number, resources, removed, before):
                changes: Changes = dict.fromkeys(map(_parse, removed))
                changes.update(decode_resources(resources).objects)
                self.results.append(_Result(number, changes, {_parse(a): old for a, old in before}))
                for changed in changes:
                    self.begun.pop(changed, None)
            case Saving(digest, through):
                self.announced[digest] = through
            case Saved(lineage, serial, through):
                self.lineage, self.serial, self.saved_through = lineage, serial, through
                self.announced.clear()


def _parse(address: Address) -> ObjectAddress:
    return ObjectAddress(parse_instance(address[0]), address[1])


def find_journal(journal_file: JournalFile) -> FoundJournal | None:
    path = journal_file.path
    decrypt: Callable[[bytes], bytes] = _as_it_is
    with explained("Unreadable journal", f"read {path}"):
        try:
            with path.open("rb") as file:
                found = FoundJournal(path, is_running=_is_locked(file.fileno()))
                # What follows the last newline is a torn record, which nobody was told about.
                lines = file.read().split(b"\n")[:-1]
        except (FileNotFoundError, NotADirectoryError):
            return None
    for number, line in enumerate(lines, 1):
        try:
            if number == 1:
                header = _read_header(line, path)
                _check_owner(header, journal_file)
                found.lineage, found.serial = header.lineage, header.serial
                if header.ordino_journal == VERSION:
                    journal_file.cipher.allow_clear(str(path))
                decrypt = _decrypter(header, path, journal_file.cipher)
            else:
                found.add_line(decrypt(line))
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


def journal_text(path: Path, cipher: Cipher) -> bytes:
    """Its entries in the clear, for a user who must look up what was set aside."""
    with explained("Unreadable journal", f"read {path}"):
        lines = path.read_bytes().split(b"\n")[:-1]
    try:
        decrypt = _decrypter(_read_header(lines[0], path), path, cipher)
        return b"\n".join(map(decrypt, lines[1:]))
    except (IndexError, ValueError, RecursionError):
        raise error("Unreadable journal", f"{path} is damaged, or is not a journal.") from None


def _as_it_is(line: bytes) -> bytes:
    return line


def _decrypter(header: Header, path: Path, cipher: Cipher) -> Callable[[bytes], bytes]:
    if header.ordino_journal == VERSION:
        return _as_it_is
    if not (header.key and is_encrypted(header.key)):
        raise ValueError("it has no key")
    key = AesGcmKey(cipher.open(header.key, str(path)).data)
    return lambda line: key.decrypt(base64.b64decode(line))


def _read_header(line: bytes, path: Path) -> Header:
    header = json.decode(line, type=Header)
    if header.ordino_journal not in (VERSION, ENCRYPTED_VERSION):
        raise error(
            "Unsupported journal format",
            f"{path} has format {header.ordino_journal}, and this Ordino reads only formats"
            f" {VERSION} and {ENCRYPTED_VERSION}. Run a plan with the Ordino that wrote it.",
        )
    return header


def _check_owner(header: Header, file: JournalFile) -> None:
    if header.backend != file.owner:
        raise error(
            "Journal of another state",
            f"{file.path} was written for another backend or workspace. Move it back to where it"
            " was.",
        )


def _is_locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
