"""Hazards as data. Their texts name attributes and addresses, and never hold a value."""

from enum import StrEnum

from msgspec import Struct

from ordino._addresses import ObjectAddress
from ordino._changes import Plan
from ordino._diagnostics import Range
from ordino._order import Order


class Code(StrEnum):
    """docs/hazards.md has a section for each."""

    RENAME_WITHOUT_MOVED = "rename-without-moved"
    DESTROY_IN_USE = "destroy-in-use"
    EXCLUSIVE_OVERLAP = "exclusive-overlap"
    SAME_OBJECT_REMOVED = "same-object-removed"
    INHERITED_CREATE_FIRST = "inherited-create-first"
    LATE_LIFECYCLE = "late-lifecycle"
    LOST_ORDER = "lost-order"
    DEPOSED_LEFT = "deposed-left"
    DESTROY_CASCADE = "destroy-cascade"
    DEFERRED_READ = "deferred-read"
    UNKNOWN_KEYS = "unknown-keys"
    CYCLE = "cycle"

    @property
    def heading(self) -> str:
        return _HEADINGS[self]

    @property
    def stops_planning(self) -> bool:
        return self in (Code.UNKNOWN_KEYS, Code.CYCLE)


_HEADINGS = {
    Code.RENAME_WITHOUT_MOVED: "renamed without a moved block",
    Code.DESTROY_IN_USE: "destroyed while in use",
    Code.EXCLUSIVE_OVERLAP: "created while the old object is in the way",
    Code.SAME_OBJECT_REMOVED: "created and destroyed in one apply",
    Code.INHERITED_CREATE_FIRST: "create-first, inherited from another block",
    Code.LATE_LIFECYCLE: "create_before_destroy comes too late",
    Code.LOST_ORDER: "order lost in a move",
    Code.DEPOSED_LEFT: "left over from a failed replacement",
    Code.DESTROY_CASCADE: "destroys more than was named",
    Code.DEFERRED_READ: "replaced only because a read is put off",
    Code.UNKNOWN_KEYS: "instances that cannot be known yet",
    Code.CYCLE: "steps that wait for each other",
}


class Level(StrEnum):
    ERROR = "error"
    """The apply will fail or lose an object."""
    WARNING = "warning"
    """Whether it does harm depends on a remote rule that we do not know."""
    NOTE = "note"

    def reaches(self, other: "Level") -> bool:
        ranks = list(Level)
        return ranks.index(self) <= ranks.index(other)


class Cause(Struct, frozen=True):
    text: str
    source: Range | None = None


class Edit(Struct, frozen=True):
    """Puts `text` in the place of `range`, which is empty for an insertion."""

    range: Range
    text: str


class Hazard(Struct, frozen=True, kw_only=True):
    code: Code
    severity: Level
    addresses: tuple[str, ...]
    """Of the instances, as the order's steps spell them, or of a block that has none yet."""
    occurrences: tuple[tuple[str, ...], ...] = ()
    """The same addresses, split by the separate cases that this report stands for."""
    summary: str
    """What the reference's order will do."""
    causes: tuple[Cause, ...]
    """From the root cause to the harm."""
    cure: str
    """Prose. A line that starts with two spaces is code or a command, ready to paste."""
    source: Range | None = None
    """The line that causes it, or the nearest one in the project's own files."""
    repair: str | None = None
    """What the safe order does instead, if it has a cure."""
    repaired: bool = False
    allowed: str | None = None
    """The reason for which a flag or the settings let it pass."""
    edits: tuple[Edit, ...] = ()
    """What `ordino fix` would write."""

    @property
    def repairable(self) -> bool:
        return self.repair is not None

    def is_open_at(self, level: Level) -> bool:
        return self.severity.reaches(level) and not self.repaired and self.allowed is None


class Review(Struct, frozen=True, kw_only=True):
    """A plan as the reports show it."""

    plan: Plan
    order: Order
    """The one that will run: either of the next two."""
    reference_order: Order
    safe_order: Order
    hazards: tuple[Hazard, ...]
    """The gravest first."""
    changed_objects: int
    without_facts: int
    """How many of the changed objects are of a type that no facts describe."""
    at_risk: tuple[ObjectAddress, ...] = ()
    """What a later round may destroy or replace."""
    engine: str = "Ordino"
    """Which program will apply it, such as "OpenTofu 1.11.5"."""
    notices: tuple[str, ...] = ()
    """What could not be known, or was read with some doubt."""
