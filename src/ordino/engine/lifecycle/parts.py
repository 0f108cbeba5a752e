"""Taking values apart along their schema, and putting them together again."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar

from ordino.language.schema import AttributeSchema, BlockSchema, NestedSchema, Nesting
from ordino.language.values import (
    DYNAMIC,
    ListType,
    MapType,
    ObjectType,
    SetType,
    Value,
    null,
    object_of,
    set_of,
    tuple_of,
    unknown,
)

_T = TypeVar("_T")
Parts = Mapping[Any, Value]
"""A value's parts, by name, key or position."""

ONE_OBJECT = (Nesting.SINGLE, Nesting.GROUP)


def per_schema(compute: Callable[[BlockSchema], _T]) -> Callable[[BlockSchema], _T]:
    """Remember a result for as long as its schema lives. Schemas cannot be hashed."""

    @wraps(compute)
    def cached(schema: BlockSchema) -> _T:
        memory: dict[Any, _T] = schema.__dict__
        if key not in memory:
            memory[key] = compute(schema)
        return memory[key]

    key = f"_fact_{id(compute)}"
    return cached


@per_schema
def nested_in(schema: BlockSchema) -> dict[str, NestedSchema]:
    """Its nested attributes and blocks."""
    attributes = {name: each.nested for name, each in schema.attributes.items() if each.nested}
    return attributes | dict(schema.blocks)


def has_parts(value: Value) -> bool:
    return isinstance(value.data, (tuple, dict))


def parts(value: Value) -> Parts:
    """A null, an unknown and a primitive have none."""
    if isinstance(value.data, dict):
        return value.data
    return dict(enumerate(value.data)) if isinstance(value.data, tuple) else {}


def attribute(value: Value, name: str) -> Value:
    """Of an object. Those of a null object are null, and those of an unknown one unknown."""
    if isinstance(value.data, dict):
        found: Value = value.data[name]
        return found
    kind = value.type.attributes[name] if isinstance(value.type, ObjectType) else value.type
    return null(kind) if value.is_null else unknown(kind, value)


def rebuilt(like: Value, new: Parts) -> Value:
    """A value of the same kind and with the same marks, made of other parts."""
    kind = like.type
    if isinstance(kind, ObjectType):
        types = kind.attributes
        for name, part in new.items():
            if part.type is not types[name] and part.type != types[name]:
                return object_of(new).marked(like.marks)
        return Value(kind, dict(new), like.marks)
    elements = tuple(new.values())
    if not isinstance(kind, ListType | SetType | MapType):
        return tuple_of(elements).marked(like.marks)
    element = next((each.type for each in elements if each.type is not DYNAMIC), kind.element)
    if isinstance(kind, SetType):
        return set_of(element, elements).marked(like.marks)
    data = dict(new) if isinstance(kind, MapType) else elements
    return Value(kind if element is kind.element else type(kind)(element), data, like.marks)


def replacing(value: Value, new: Parts) -> Value:
    """With some parts replaced; the very same value if they are the parts that it has."""
    old = parts(value)
    for key, part in new.items():
        if old.get(key) is not part:
            return rebuilt(value, {**old, **new})
    return value


def each_object(nested: NestedSchema, value: Value, change: Callable[[Value], Value]) -> Value:
    """With each of a nested block's or attribute's objects changed."""
    if nested.nesting in ONE_OBJECT:
        return change(value)
    return replacing(value, {key: change(part) for key, part in parts(value).items()})


class Selection:
    """The attributes, at any depth, whose schema passes a test."""

    def __init__(self, test: Callable[[AttributeSchema], bool]) -> None:
        @per_schema
        def places(schema: BlockSchema) -> tuple[list[str], dict[str, NestedSchema]]:
            own = [name for name, each in schema.attributes.items() if test(each)]
            inner = nested_in(schema).items()
            return own, {k: each for k, each in inner if k not in own and self.occurs(each.block)}

        self._places = places

    def occurs(self, schema: BlockSchema) -> bool:
        return any(self._places(schema))

    def nulled(self, schema: BlockSchema, value: Value) -> Value:
        own, inner = self._places(schema)
        if not (own or inner) or not has_parts(value):
            return value
        entries = value.entries
        new = {name: null(entries[name].type) for name in own if not entries[name].is_null}
        for name, nested in inner.items():
            new[name] = self._nulled_within(nested, entries[name])
        return replacing(value, new)

    def _nulled_within(self, nested: NestedSchema, value: Value) -> Value:
        return each_object(nested, value, lambda each: self.nulled(nested.block, each))
