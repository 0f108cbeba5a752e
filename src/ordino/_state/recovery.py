"""Reading a journal that another run left, and working out what the state lacks of it."""

import fcntl
import hashlib
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, json

from ordino._addresses import ObjectAddress, parse_instance
from ordino._diagnostics import Diagnostic, DiagnosticError, Severity, error
from ordino._state.files import explained
from ordino._state.format import decode_resources
from ordino._state.journal import (
    VERSION,
    Address,
    Begin,
    Changes,
    Header,
    Record,
    Saved,
    Saving,
    fingerprint,
)
from ordino._state.model import State

_decode_entry = json.Decoder(Begin | Record | Saving | Saved).decode


class StartedStep(Struct, frozen=True):
    """A step whose provider may have been called, and whose result was never recorded."""

    address: ObjectAddress
    action: str


def in_flight_warning(steps: Iterable[StartedStep]) -> Diagnostic:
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
    in_flight: tuple[StartedStep, ...]
    since: str
    """What somebody else has done to the state meanwhile, if anything."""

    @property
    def is_needed(self) -> bool:
        return bool(self.changes or self.conflicts)

    @property
    def is_contested(self) -> bool:
        return bool(self.since)

    @property
    def set_aside_as(self) -> Path:
        """Where the journal goes if a part of it cannot be merged."""
        digest = hashlib.sha256(repr(self.conflicts).encode()).hexdigest()[:8]
        return self.path.with_name(f"{self.path.name}.{digest}.unmerged")

    def describe(self) -> str:
        parts = [f"An apply was cut short, and some of its work is only in {self.path}."]
        parts[0] += f" {self.since}." * self.is_contested
        if self.changes:
            parts += ["These can be merged, as nobody else touched them:", _listed(self.changes)]
        if self.conflicts:
            parts += [
                "These conflict with the present state, which keeps its own version of each. The"
                " journal has their attributes, so that you can import or delete the real objects:",
                _listed(self.conflicts),
            ]
        if self.in_flight:
            lines = (f"  {step.address} was in flight ({step.action})" for step in self.in_flight)
            parts += ["These have an unknown result:", "\n".join(lines)]
        return "\n\n".join(parts)

    def offer(self) -> DiagnosticError:
        return error(
            "The state changed after an interrupted apply",
            f"{self.describe()}\n\nOrdino has changed nothing. To merge what does not conflict and"
            " set the rest aside, run:\n\n  ordino state recover",
        )


def _listed(changes: Changes) -> str:
    return "\n".join(
        f"  {address} was {'created or changed' if changes[address] else 'removed'}"
        for address in sorted(changes, key=ObjectAddress.sort_key)
    )


class _Step(Struct):
    number: int
    changes: Changes
    before: dict[ObjectAddress, str]


class FoundJournal(Struct):
    """Another run's journal."""

    path: Path
    live: bool
    """Whether its writer is still running."""
    lineage: str = ""
    serial: int = 0
    saved_through: int = 0
    steps: list[_Step] = []
    running: dict[ObjectAddress, str] = {}
    announced: dict[str, int] = {}

    @property
    def in_flight(self) -> tuple[StartedStep, ...]:
        return tuple(StartedStep(*step) for step in self.running.items())

    def compare(self, stored: State, data: bytes) -> Recovery:
        """`data` is the text of `stored`."""
        own = self.announced.get(hashlib.sha256(data).hexdigest())
        through = self.saved_through if own is None else own
        steps = [step for step in self.steps if step.number > through]
        since = "" if own is not None else self._since(stored)
        latest: Changes = {}
        ancestors: dict[ObjectAddress, set[str]] = {}
        for step in steps:
            latest.update(step.changes)
            for address in step.changes:
                ancestors.setdefault(address, set()).add(step.before.get(address, ""))
        missing = {a: ours for a, ours in latest.items() if stored.objects.get(a) != ours}
        clashing: set[ObjectAddress] = set()
        if since:
            theirs = {address: fingerprint(stored.objects.get(address)) for address in missing}
            missing = {a: ours for a, ours in missing.items() if fingerprint(ours) != theirs[a]}
            is_related = stored.lineage == self.lineage
            clashing = {a for a in missing if not is_related or theirs[a] not in ancestors[a]}
        # A replacement moves the old object aside as it stores the new: both happen, or neither.
        barred = {address.instance for address in clashing}
        changes = {a: ours for a, ours in missing.items() if a.instance not in barred}
        conflicts = {a: ours for a, ours in missing.items() if a.instance in barred}
        return Recovery(self.path, changes, conflicts, self.in_flight, since)

    def _since(self, stored: State) -> str:
        if (stored.lineage, stored.serial) == (self.lineage, self.serial):
            return ""
        if not stored.lineage:
            return "The state that it started from is gone"
        if stored.lineage != self.lineage:
            return "The state has since been replaced by one of another lineage"
        return f"The state has since gone from serial {self.serial} to {stored.serial}"

    def take(self, line: bytes) -> None:
        match _decode_entry(line):
            case Begin(address, action):
                self.running[_parse(address)] = action
            case Record(number, resources, removed, before):
                changes: Changes = dict.fromkeys(map(_parse, removed))
                changes.update(decode_resources(resources).objects)
                self.steps.append(_Step(number, changes, {_parse(a): old for a, old in before}))
                for changed in changes:
                    self.running.pop(changed, None)
            case Saving(digest, through):
                self.announced[digest] = through
            case Saved(lineage, serial, through):
                self.lineage, self.serial, self.saved_through = lineage, serial, through
                self.announced.clear()


def _parse(address: Address) -> ObjectAddress:
    return ObjectAddress(parse_instance(address[0]), address[1])


def find_journal(path: Path, owner: str) -> FoundJournal | None:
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
                found.lineage, found.serial = _read_header(line, path, owner)
            else:
                found.take(line)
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


def _read_header(line: bytes, path: Path, owner: str) -> tuple[str, int]:
    header = json.decode(line, type=Header)
    if header.ordino_journal != VERSION:
        raise error(
            "Unsupported journal format",
            f"{path} has format {header.ordino_journal}, and this Ordino reads only format"
            f" {VERSION}. Run a plan with the version of Ordino that wrote it.",
        )
    if header.backend != owner:
        raise error(
            "Journal of another state",
            f"{path} was written for another backend or workspace. Move it back to where it was.",
        )
    return header.lineage, header.serial


def _is_locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
