"""The language's types. Primitives are singletons, to be compared with `is`."""

from collections.abc import Mapping
from enum import Enum
from functools import cached_property

from msgspec import Struct


class Primitive(Enum):
    STRING = "string"
    NUMBER = "number"
    BOOL = "bool"
    DYNAMIC = "dynamic"
    """`any` in a constraint; as a value's own type, one that is not decided yet."""

    __hash__ = object.__hash__  # an enum's own is written in Python, and slow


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


class ObjectType(Struct, frozen=True, dict=True):
    attributes: Mapping[str, "Type"]
    optional: frozenset[str] = frozenset()
    """Only a constraint has optional attributes, never a value's type."""

    def __hash__(self) -> int:
        return self._hash

    # A provider's types are large and long-lived, so each of these walks is made once.
    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.attributes.items()))

    @cached_property
    def _has_dynamic(self) -> bool:
        return any(map(has_dynamic, self.attributes.values()))

    @cached_property
    def _has_optional(self) -> bool:
        return bool(self.optional) or any(map(_has_optional, self.attributes.values()))


Type = Primitive | ListType | SetType | MapType | TupleType | ObjectType
CollectionType = ListType | SetType | MapType

_KIND_NAMES: dict[type[CollectionType], str] = {ListType: "list", SetType: "set", MapType: "map"}


def type_name(type: Type) -> str:
    """The type in words, such as "list of string"."""
    if isinstance(type, Primitive):
        return type.value
    if isinstance(type, TupleType):
        return "tuple"
    if isinstance(type, ObjectType):
        return "object"
    return f"{_KIND_NAMES[type.__class__]} of {type_name(type.element)}"


def type_to_json(type: Type) -> object:
    """The form that states, plans and providers use."""
    if isinstance(type, Primitive):
        return type.value
    if isinstance(type, TupleType):
        return ["tuple", [type_to_json(element) for element in type.elements]]
    if isinstance(type, ObjectType):
        attributes = {name: type_to_json(type.attributes[name]) for name in sorted(type.attributes)}
        if type.optional:
            return ["object", attributes, sorted(type.optional)]
        return ["object", attributes]
    return [_KIND_NAMES[type.__class__], type_to_json(type.element)]


_PRIMITIVES = {primitive.value: primitive for primitive in Primitive}
_KINDS = {name: kind for kind, name in _KIND_NAMES.items()}


def type_from_json(data: object) -> Type:
    """The reverse of `type_to_json`. Raises ValueError."""
    match data:
        case str() if data in _PRIMITIVES:
            return _PRIMITIVES[data]
        case [str(kind), element] if kind in _KINDS:
            return _KINDS[kind](type_from_json(element))
        case ["tuple", [*elements]]:
            return TupleType(tuple(map(type_from_json, elements)))
        case ["object", dict(attributes)]:
            return ObjectType({name: type_from_json(part) for name, part in attributes.items()})
        case ["object", dict(attributes), [*optional]] if all(
            isinstance(name, str) and name in attributes for name in optional
        ):
            types = {name: type_from_json(part) for name, part in attributes.items()}
            return ObjectType(types, frozenset(map(str, optional)))
    raise ValueError("this is not the description of a type")


def has_dynamic(type: Type) -> bool:
    """Whether the type, or any part of it, is undecided."""
    if isinstance(type, Primitive):
        return type is DYNAMIC
    if isinstance(type, ObjectType):
        return type._has_dynamic
    if isinstance(type, TupleType):
        return any(map(has_dynamic, type.elements))
    return has_dynamic(type.element)


def _has_optional(type: Type) -> bool:
    if isinstance(type, Primitive):
        return False
    if isinstance(type, ObjectType):
        return type._has_optional
    if isinstance(type, TupleType):
        return any(map(_has_optional, type.elements))
    return _has_optional(type.element)


def without_optional(type: Type) -> Type:
    """The type of the values that a constraint gives."""
    if isinstance(type, Primitive) or not _has_optional(type):
        return type
    if isinstance(type, ObjectType):
        return ObjectType({name: without_optional(part) for name, part in type.attributes.items()})
    if isinstance(type, TupleType):
        return TupleType(tuple(map(without_optional, type.elements)))
    return type.__class__(without_optional(type.element))


def conforms(actual: Type, wanted: Type) -> bool:
    """Whether `actual` is `wanted`, except where that leaves the choice open."""
    if actual is wanted or wanted is DYNAMIC or actual == wanted:
        return True
    if isinstance(actual, ObjectType) and isinstance(wanted, ObjectType):
        return actual.attributes.keys() == wanted.attributes.keys() and all(
            conforms(part, wanted.attributes[name]) for name, part in actual.attributes.items()
        )
    if isinstance(actual, TupleType) and isinstance(wanted, TupleType):
        return len(actual.elements) == len(wanted.elements) and all(
            map(conforms, actual.elements, wanted.elements)
        )
    if isinstance(actual, CollectionType) and isinstance(wanted, CollectionType):
        return actual.__class__ is wanted.__class__ and conforms(actual.element, wanted.element)
    return False
