"""What can be known of a resource type, as a facts file says it."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct, field

HOW_TO_WRITE = {
    "claims": (
        'Write a list such as [{ attributes = ["name"], scope = ["region"], second_create ='
        ' "refused" }], where second_create is "refused" or "takes-over", and a nested attribute'
        ' is written like "metadata.0.name", or "rule.*.port" for each element of a list. A claim'
        ' may also have ignore_case = ["name"], stored_as = { name = "prefix/{}" }, overlap ='
        ' { cidr = "ranges" } or "paths", kind = "a name that types share", global = true,'
        ' is_name = false, inline = true, and when or when_either = { type = ["A", "B"] }.'
    ),
    "delete_in_use": 'Write "refused" or "allowed", or leave it out if you do not know.',
    "in_place": 'Write a list of top-level arguments and blocks, such as ["description"].',
    "holds_data_unless": 'Write a list of top-level arguments and blocks, such as ["replica_of"].',
    "holds_data": "Write true or false, or leave it out if you do not know.",
    "links": (
        'Write a list such as [{ argument = "database", to = ["acme_database"], by = "name",'
        ' relation = "inside" }], where relation is "uses", "inside" or "mentions".'
    ),
    "docs": 'Write a list such as ["https://example.com/page"].',
}

_Argument = Annotated[str, Meta(pattern=r"^[\w-]+$")]
_AttributePath = Annotated[str, Meta(pattern=r"^[\w-]+(\.([\w-]+|\*))*$")]
"""Such as metadata.0.name. In rule.*.port, the star stands for each element in turn."""
_Form = Annotated[str, Meta(pattern=r"^[^{}]*\{\}[^{}]*$")]
_Condition = dict[_AttributePath, str | bool | Annotated[tuple[str, ...], Meta(min_length=1)]]
"""Each attribute has the value, or one of the values. One that is unset has "" and false."""


class SecondCreate(StrEnum):
    REFUSED = "refused"
    TAKES_OVER = "takes-over"
    """It succeeds on the same remote object, which a destroy of the old entry then removes."""


class InUse(StrEnum):
    REFUSED = "refused"
    ALLOWED = "allowed"


class Relation(StrEnum):
    """What an argument that points to another object means."""

    USES = "uses"
    """The other must exist first, and is in use for as long as the argument points to it."""
    INSIDE = "inside"
    """This object lives inside the other: that must exist first, and takes this one with it."""
    MENTIONS = "mentions"
    """It is only text, and the remote neither checks nor keeps what it names."""


class Link(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    argument: _AttributePath
    relation: Relation
    to: tuple[str, ...] = ()
    """The types that it can point to. Empty if it can point to any."""
    by: _AttributePath | None = None
    """The attribute of the other whose value it has. None for its id, ARN, name or link."""


class Overlap(StrEnum):
    """How two values can clash without being equal."""

    RANGES = "ranges"
    """10.0.0.0/24 lies in 10.0.0.0/23."""
    PATHS = "paths"
    """shop/prod lies in shop."""


class Claim(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What only one object can have. With a star in a path, it has one for each element."""

    attributes: Annotated[tuple[_AttributePath, ...], Meta(min_length=1)]
    """Two objects clash if these are known, set and equal..."""
    scope: tuple[_AttributePath, ...] = ()
    """...and these are equal, where one that is null or absent equals another such."""
    second_create: SecondCreate | None = None
    """None if not known."""
    takes_over_if: _AttributePath | None = None
    """A switch of the new object that turns a refusal into taking over."""
    ignore_case: tuple[_AttributePath, ...] = ()
    stored_as: dict[_AttributePath, _Form | tuple[_Form, ...]] = {}
    """Other spellings of one value: "b/{}" makes b/logs equal to logs. A star is any text."""
    overlap: Annotated[dict[_AttributePath, Overlap], Meta(max_length=1)] = {}
    kind: str | None = None
    """Claims of one kind clash across types. Their attributes and scopes are paired in order."""
    is_global: bool = field(default=False, name="global")
    """Whether it clashes across provider configurations too, such as those of two accounts."""
    is_name: bool = True
    """False for what an object has without being known by it: a priority, an address, a volume."""
    inline: bool = False
    """Whether the object only lists these, and each could be a resource of its own."""
    when: _Condition = {}
    """Only an object that meets this makes the claim."""
    when_either: _Condition = {}
    """Two objects clash only if at least one meets this, as a CNAME does with any other record."""

    def __post_init__(self) -> None:
        for name in (*self.ignore_case, *self.stored_as):
            if name not in (*self.attributes, *self.scope):
                raise ValueError(f'"{name}" is in neither the attributes nor the scope')
        for name in self.overlap:
            if name not in self.attributes:
                raise ValueError(f'"{name}" can overlap only if it is one of the attributes')


class TypeFacts(Struct, frozen=True):
    claims: tuple[Claim, ...] | None = None
    """Empty if any two can coexist, None if not known. The first that clashes decides."""
    delete_in_use: InUse | None = None
    holds_data: bool | None = None
    """None if not known."""
    holds_data_unless: tuple[_Argument, ...] = ()
    """An object that sets one of these, such as a replica or a view, may have none of its own."""
    in_place: tuple[_Argument, ...] | None = None
    """All the arguments and blocks that can change without a replacement. None if not known."""
    links: tuple[Link, ...] = ()
    """The arguments that are known to point to other objects."""
    docs: tuple[str, ...] = ()
