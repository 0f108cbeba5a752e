"""Reaching into values, and rebuilding them."""

from collections.abc import Callable, Iterator, Mapping
from operator import is_
from typing import Any

import msgspec

from ordino.language.values.constructors import (
    NOT_NULL,
    boolean,
    list_of,
    map_of,
    object_of,
    set_of,
    shared_type,
    tuple_of,
    unknown,
)
from ordino.language.values.contents import deep_marks, is_wholly_known
from ordino.language.values.equality import compare, length_range
from ordino.language.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
)
from ordino.language.values.value import Marks, Path, Refinements, Unknown, Value


def equals(a: Value, b: Value) -> Value:
    """The language's `==`, with the marks of everything in both sides."""
    verdict = compare(a, b)
    result = unknown(BOOL, a, b, refinements=NOT_NULL) if verdict is None else boolean(verdict)
    return result.marked(deep_marks(a) | deep_marks(b))


def items(value: Value) -> Iterator[tuple[Value, Value]]:
    """The keys and elements of a known collection, in the language's order, without its marks."""
    data = value.data
    if isinstance(data, dict):
        return ((Value(STRING, key), data[key]) for key in sorted(data))
    if isinstance(value.type, SetType):
        return zip(data, data, strict=True)
    return ((Value(NUMBER, index), element) for index, element in enumerate(data))


def length(value: Value) -> Value:
    """How many elements or attributes a value has that is not null, with its own marks."""
    most: int | None
    if isinstance(value.type, TupleType):
        fewest = most = len(value.type.elements)
    elif isinstance(value.type, ObjectType):
        fewest = most = len(value.type.attributes)
    elif value.is_known:
        fewest, most = length_range(value)
    else:
        fewest, most = value.data.refinements.min_length, value.data.refinements.max_length
    if fewest == most:
        return Value(NUMBER, fewest, value.marks)
    upper = 2**63 - 1 if most is None else most
    limits = Refinements(not_null=True, lower=(fewest, True), upper=(upper, True))
    return unknown(NUMBER, value, refinements=limits).marked(value.marks)


def path_text(path: Path) -> str:
    """Such as `.a[0]["b c"]`."""
    return "".join(
        f".{step}"
        if isinstance(step, str) and step.replace("-", "_").isidentifier() and step[0] != "-"
        else f"[{msgspec.json.encode(step).decode()}]"
        for step in path
    )


def at_path(value: Value, path: Path) -> Value | None:
    """The part at a path, with the marks met on the way. A part of an unknown is unknown."""
    for step in path:
        if value.is_known:
            part = value.data[step] if _has_step(value, step) else None
        else:
            type = _type_at(value.type, step)
            part = None if type is None else unknown(type, value)
        if part is None:
            return None
        value = part.marked(value.marks)
    return value


def _has_step(value: Value, step: str | int) -> bool:
    data = value.data
    if isinstance(step, str):
        return isinstance(data, dict) and step in data
    return isinstance(data, tuple) and 0 <= step < len(data) and not isinstance(value.type, SetType)


def _type_at(type: Type, step: str | int) -> Type | None:
    match type, step:
        case (ListType(element), int()) | (MapType(element), str()):
            return element
        case ObjectType(attributes), str(name):
            return attributes.get(name)
        case TupleType(elements), int(index) if 0 <= index < len(elements):
            return elements[index]
    return DYNAMIC if type is DYNAMIC else None


def mark_paths(value: Value, marks: Mapping[Path, Marks]) -> Value:
    """With marks added at those paths that it has. A path into a set marks the set."""
    if not marks:
        return value
    own = value.marks
    inner: dict[Any, dict[Path, Marks]] = {}
    for path, added in marks.items():
        if not path or (isinstance(value.type, SetType) and value.is_known and value.data):
            own |= added
        elif _has_step(value, path[0]):
            inner.setdefault(path[0], {})[path[1:]] = added
    if not inner:
        return value.marked(own)
    parts = value.data.copy() if isinstance(value.data, dict) else list(value.data)
    for step, below in inner.items():
        parts[step] = mark_paths(parts[step], below)
    return Value(value.type, parts if isinstance(parts, dict) else tuple(parts), own)


def transform(value: Value, change: Callable[[Path, Value], Value]) -> Value:
    """Rebuild a value from the bottom up. The step into a set is the element's position."""

    def visit(path: Path, part: Value) -> Value:
        data = part.data
        if data.__class__ is dict:
            part = _with_parts(part, [visit((*path, key), each) for key, each in data.items()])
        elif data.__class__ is tuple:
            part = _with_parts(part, [visit((*path, i), each) for i, each in enumerate(data)])
        return change(path, part)

    return visit((), value)


def transform_unknowns(
    value: Value, change: Callable[[Path, Value], Value], path: Path = ()
) -> Value:
    """Like `transform`, for a change that leaves what is known, and every type, as it is."""
    data = value.data
    if data.__class__ is Unknown:
        return change(path, value)
    if data.__class__ is dict:
        new = {
            key: transform_unknowns(part, change, (*path, key))
            for key, part in data.items()
            if part.data and not is_wholly_known(part)
        }
        return Value(value.type, data | new, value.marks) if new else value
    if is_wholly_known(value):
        return value
    parts = [transform_unknowns(part, change, (*path, at)) for at, part in enumerate(data)]
    return _with_parts(value, parts)


def unknown_as_null(value: Value) -> Value:
    """With a null of the same type and marks in place of each unknown."""
    return transform_unknowns(value, lambda _, part: Value(part.type, None, part.marks))


def _with_parts(value: Value, parts: list[Value]) -> Value:
    """The same kind of value with the same keys and marks, and a type to suit the new parts."""
    data, type = value.data, value.type
    old = data.values() if isinstance(data, dict) else data
    if all(map(is_, old, parts)):
        return value
    if not isinstance(type, SetType) and all(
        before.type is after.type for before, after in zip(old, parts, strict=True)
    ):
        data = dict(zip(data, parts, strict=True)) if isinstance(data, dict) else tuple(parts)
        return Value(type, data, value.marks)
    if isinstance(type, CollectionType):
        element = shared_type(parts, type.element)
        if element is None:
            raise ValueError("the elements of a collection must keep one type")
        if isinstance(type, MapType):
            rebuilt = map_of(element, dict(zip(data, parts, strict=True)))
        else:
            rebuilt = (set_of if isinstance(type, SetType) else list_of)(element, parts)
    elif isinstance(type, ObjectType):
        rebuilt = object_of(dict(zip(data, parts, strict=True)))
    else:
        rebuilt = tuple_of(parts)
    return rebuilt.marked(value.marks)
