"""Hazards as data. Their texts name attributes and addresses, and never hold a value."""

from enum import StrEnum

from msgspec import Struct

from ordino.base.addresses import Target
from ordino.base.diagnostics import Range
from ordino.base.estate_addresses import root_of
from ordino.engine.changes import Plan
from ordino.engine.order import Fallback, Order
from ordino.hazards.advice import Advice


class Code(StrEnum):
    """docs/hazards.md has a section for each."""

    RENAME_WITHOUT_MOVED = "rename-without-moved"
    DESTROY_IN_USE = "destroy-in-use"
    EXCLUSIVE_OVERLAP = "exclusive-overlap"
    SAME_OBJECT_REMOVED = "same-object-removed"
    NAME_SHIFT = "name-shift"
    DATA_REPLACED = "data-replaced"
    CHILD_LOST = "child-lost"
    MISSING_DEPENDENCY = "missing-dependency"
    INHERITED_CREATE_FIRST = "inherited-create-first"
    LATE_LIFECYCLE = "late-lifecycle"
    LOST_ORDER = "lost-order"
    DEPOSED_LEFT = "deposed-left"
    DESTROY_CASCADE = "destroy-cascade"
    DEFERRED_READ = "deferred-read"
    UNKNOWN_KEYS = "unknown-keys"
    CYCLE = "cycle"
    OUTPUT_IN_USE = "output-in-use"
    MOVED_BETWEEN_ROOTS = "moved-between-roots"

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
    Code.NAME_SHIFT: "renamed into another object",
    Code.DATA_REPLACED: "replaced, and its data lost",
    Code.CHILD_LOST: "lost with the object that it lives in",
    Code.MISSING_DEPENDENCY: "does not wait for an object that it names",
    Code.INHERITED_CREATE_FIRST: "create-first, inherited from another block",
    Code.LATE_LIFECYCLE: "create_before_destroy comes too late",
    Code.LOST_ORDER: "order lost in a move",
    Code.DEPOSED_LEFT: "left over from a failed replacement",
    Code.DESTROY_CASCADE: "destroys more than was named",
    Code.DEFERRED_READ: "replaced only because a read is put off",
    Code.UNKNOWN_KEYS: "instances that cannot be known yet",
    Code.CYCLE: "steps that wait for each other",
    Code.OUTPUT_IN_USE: "an output goes that another root still reads",
    Code.MOVED_BETWEEN_ROOTS: "destroyed in one root and created in another",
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


class Status(StrEnum):
    """A hazard's severity, unless it has been dealt with."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"
    REPAIRED = "repaired"
    ALLOWED = "allowed"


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
    occurrences: tuple[tuple[Target, ...], ...]
    """The parties to each case that it stands for: instances, or a block that has none yet."""
    summary: str
    """What Terraform's order will do."""
    causes: tuple[Cause, ...]
    """From the root cause to the harm."""
    cure: Advice
    """What the user can do, so that the hazard is gone with any engine."""
    source: Range | None = None
    """The line that causes it, or the nearest one in the project's own files."""
    repair: str | None = None
    """What the safe order does instead, if it can."""
    repaired: bool = False
    allowed: str | None = None
    """The reason for which a flag or the settings let it pass."""
    edits: tuple[Edit, ...] = ()
    """What `ordino fix` would write."""
    is_doubtful: bool = False
    """Whether it writes that only if the user names one of the addresses."""

    @property
    def addresses(self) -> tuple[Target, ...]:
        return tuple(dict.fromkeys(at for parties in self.occurrences for at in parties))

    @property
    def roots(self) -> tuple[str, ...]:
        """Those of its parties, in an estate."""
        return tuple(dict.fromkeys(filter(None, map(root_of, self.addresses))))

    @property
    def status(self) -> Status:
        if self.repaired:
            return Status.REPAIRED
        return Status(self.severity) if self.allowed is None else Status.ALLOWED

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
    unjudged_types: tuple[str, ...] = ()
    """Those types."""
    fallback: Fallback | None = None
    engine: str = "Ordino"
    """Which program will apply it, such as "OpenTofu 1.11.5"."""
    notices: tuple[str, ...] = ()
    """What could not be known, or was read with some doubt."""

    @classmethod
    def bare(cls, plan: Plan) -> "Review":
        """For a plan that is ordered and judged as a part of another."""
        order = Order()
        return cls(
            plan=plan,
            order=order,
            reference_order=order,
            safe_order=order,
            hazards=(),
            changed_objects=0,
            without_facts=0,
        )

    @property
    def explains_its_failure(self) -> bool:
        return any(h.code.stops_planning or h.code is Code.OUTPUT_IN_USE for h in self.hazards)
