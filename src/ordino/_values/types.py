"""The language's types. Primitives are singletons, to be compared with `is`."""

from collections.abc import Mapping
from enum import Enum

from msgspec import Struct


class Primitive(Enum):
    STRING = "string"
    NUMBER = "number"
    BOOL = "bool"
    DYNAMIC = "dynamic"
    """`any` in a constraint; as a value's own type, one that is not decided yet."""


STRING = Primitive.STRING
NUMBER = Primitive.NUMBER
BOOL = Primitive.BOOL
DYNAMIC = Primitive.DYNAMIC


class ListType(Struct, frozen=True):
    element: "Type"


class SetType(Struct, frozen=True):
    element: "Type"


class MapType(Struct, frozen=True):
    element: "Type"


class TupleType(Struct, frozen=True):
    elements: tuple["Type", ...]


class ObjectType(Struct, frozen=True):
    attributes: Mapping[str, "Type"]
    optional: frozenset[str] = frozenset()
    """Only a constraint has optional attributes, never a value's type."""


Type = Primitive | ListType | SetType | MapType | TupleType | ObjectType
