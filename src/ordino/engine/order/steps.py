"""The order as a value: what is printed, checked, saved and run."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from ordino.base.addresses import ObjectAddress
from ordino.base.diagnostics import Diagnostic, Range
from ordino.engine.changes import Change
from ordino.engine.order.destroy_timing import DestroyTiming
from ordino.language.graph import SIBLING_CURE


class StepAction(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    READ = "read"
    DESTROY = "destroy"
    FORGET = "forget"
    IMPORT = "import"
    """Changes only the state, which gains an object that the plan has fetched."""
    JOIN = "join"
    """Changes nothing: it stands for "all of these before all of those"."""


class Rule(StrEnum):
    """docs/order.md explains each."""

    REFERENCE = "reference"
    DEPENDS_ON = "depends-on"
    CONDUIT = "conduit"
    THROUGH_UNCHANGED = "through-unchanged"
    BLOCK_WIDE = "block-wide"
    LITERAL_KEY = "literal-key"
    MODULE_OUTPUT = "module-output"
    OTHER_ROOT = "other-root"
    WHOLE_MODULE = "whole-module"
    MODULE_DEPENDS_ON = "module-depends-on"
    PROVIDER_CONFIGURATION = "provider-configuration"
    DESTROY_BEFORE_CREATE = "destroy-before-create"
    DEPENDENTS_DESTROYED_FIRST = "dependents-destroyed-first"
    DESTROY_BEFORE_DEPENDENT_CHANGES = "destroy-before-dependent-changes"
    DESTROY_BEFORE_DEPENDENCY_CHANGES = "destroy-before-dependency-changes"
    CREATE_FIRST = "create-first"
    DEPOSED_LAST = "deposed-last"
    IMPORT_FIRST = "import-first"
    CHECKS_LAST = "checks-last"
    JOIN = "join"
    REPAIR = "repair"


class Step(Struct, frozen=True):
    id: str
    action: StepAction
    change: Change | None
    """A join has one only where it checks the conditions of an unchanged object."""
    wave: int = 0
    """One more than the highest wave that it waits for. A join adds none."""
    stores_create_first: bool = False
    """The flag that the state will have for the object that this step creates or updates."""
    timing: DestroyTiming | None = None
    """Of the old object's destroy. Both steps of a replacement have it."""

    @property
    def object(self) -> ObjectAddress:
        assert self.change is not None
        return self.change.object

    def __str__(self) -> str:
        if self.action is StepAction.JOIN:
            return f"check {self.object}" if self.change else "join"
        return f"{self.action} {self.object}"


class Edge(Struct, frozen=True, gc=False):
    """`after` waits for `before`. Both are positions in the order's steps."""

    before: int
    after: int
    rule: Rule
    reason: str
    source: Range | None
    """None where the reason lives in the state."""


class Order(Struct, frozen=True, dict=True):
    """Steps come after all that they wait for, and no edge is implied by the others.

    If the steps cannot be ordered, the edges are just the shortest loop, each leading to the next.
    """

    steps: tuple[Step, ...] = ()
    edges: tuple[Edge, ...] = ()
    is_cyclic: bool = False
    dropped: tuple[Edge, ...] = ()
    """Waits that were given up, as Terraform does, because they would close a cycle."""
    knot: tuple[int, ...] = ()
    """The steps that lie on any loop, or between two. It guides adjustments, and is not saved."""

    @cached_property
    def waits(self) -> list[list[Edge]]:
        """For each step, the edges into it."""
        waits: list[list[Edge]] = [[] for _ in self.steps]
        for edge in self.edges:
            waits[edge.after].append(edge)
        return waits

    @cached_property
    def followers(self) -> list[list[int]]:
        followers: list[list[int]] = [[] for _ in self.steps]
        for edge in self.edges:
            followers[edge.before].append(edge.after)
        return followers

    @cached_property
    def positions(self) -> Mapping[tuple[StepAction, ObjectAddress], int]:
        return {(s.action, s.object): index for index, s in enumerate(self.steps) if s.change}

    @property
    def loops_among_siblings(self) -> bool:
        """Whether the loop is among the instances of one block that names itself."""
        loop = [self.steps[edge.after] for edge in self.edges] if self.is_cyclic else []
        blocks = {step.object.instance.block for step in loop}
        return len(blocks) == 1 and all(step.action is not StepAction.DESTROY for step in loop)

    def cycle_diagnostic(self) -> Diagnostic:
        lines = "".join(
            f"\n  {self.steps[edge.after]} waits for {self.steps[edge.before]}:\n    {edge.reason}"
            + (f" ({edge.source})" if edge.source else "")
            for edge in reversed(self.edges)
        )
        cure = (
            SIBLING_CURE
            if self.loops_among_siblings
            else (
                "Make the edit in two applies: first the change of dependencies or of "
                "create_before_destroy, then what replaces or removes an object."
            )
        )
        return Diagnostic(
            "Cycle",
            f"These steps wait for each other, so none of them can go first.\n{lines}\n\n{cure}",
            next((edge.source for edge in self.edges if edge.source), None),
        )
