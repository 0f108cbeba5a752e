"""Values: known, null or unknown, each with its type and its marks."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from msgspec import Struct

from ordino.base.diagnostics import Range
from ordino.language.values.types import Type

Marks = int
"""A set of the bits below. A plain int, since marks are combined in every operation."""
SENSITIVE: Marks = 1
EPHEMERAL: Marks = 2
CONCEALED: Marks = 4
"""From another root's sensitive output. Terraform drops that mark, so this one only keeps the value
out of what is printed: it is not stored, and it forbids nothing."""

Path = tuple[str | int, ...]
"""Attribute names, map keys and indexes from a value to a part of it. A path ends at a set."""


class OriginKind(StrEnum):
    ATTRIBUTE = "attribute"
    """A provider decides it during the apply."""
    READ = "read"
    """A data source's read was put off."""
    FUNCTION = "function"
    """A function such as `timestamp` has no result until the apply."""
    VARIABLE = "variable"
    """It passed through a module's variable."""
    CONVERSION = "conversion"
    """A variable's type made a partly known value wholly unknown."""


class Origin(Struct, frozen=True, eq=False):
    """One link in the answer to "why is this known only after apply?"."""

    kind: OriginKind
    subject: object
    """The instance, the variable or the function's name."""
    attribute: str | None = None
    source: Range | None = None
    parents: frozenset["Origin"] = frozenset()


class Refinements(Struct, frozen=True):
    """What is already certain of an unknown value."""

    not_null: bool = False
    prefix: str = ""
    lower: tuple[Any, bool] | None = None
    """A number, and whether the bound includes it."""
    upper: tuple[Any, bool] | None = None
    min_length: int = 0
    max_length: int | None = None


class Unknown(Struct, frozen=True, eq=False):
    refinements: Refinements = Refinements()
    origins: frozenset[Origin] = frozenset()

    def __eq__(self, other: object) -> bool:
        """Where an unknown came from is no part of what it is."""
        return isinstance(other, Unknown) and self.refinements == other.refinements

    def __ne__(self, other: object) -> bool:
        return not self == other


class Value(Struct, frozen=True, gc=False):
    """An immutable value. `==` compares structure, marks included; the language's is `equals`.

    `data` is None for a null and an `Unknown` for an unknown. Otherwise it is a str in NFC, a
    bool, a `Number`, a tuple of values (list, tuple, or set in its iteration order) or a dict of
    values (map or object, in any order). The elements of a set carry no marks: the set does.
    """

    type: Type
    data: Any
    marks: Marks = 0

    @property
    def is_null(self) -> bool:
        return self.data is None

    @property
    def is_known(self) -> bool:
        """Whether the value itself is known. Its elements may still not be."""
        return self.data.__class__ is not Unknown

    @property
    def elements(self) -> tuple["Value", ...]:
        """Of a known, non-null list, set or tuple."""
        elements: tuple[Value, ...] = self.data
        return elements

    @property
    def entries(self) -> Mapping[str, "Value"]:
        """Of a known, non-null map or object."""
        entries: Mapping[str, Value] = self.data
        return entries

    def marked(self, marks: Marks) -> "Value":
        """With these marks added."""
        return Value(self.type, self.data, self.marks | marks) if marks & ~self.marks else self

    def unmarked(self) -> "Value":
        """Without its own marks. Its elements keep theirs."""
        return Value(self.type, self.data) if self.marks else self
