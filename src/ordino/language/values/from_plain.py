"""From the plain data that a JSON or msgpack parser gives to a value of a known type."""

from collections.abc import Callable
from typing import Any

from ordino.language.values.constructors import (
    FALSE,
    TRUE,
    list_of,
    map_of,
    null,
    object_of,
    set_of,
    shared_type,
    string,
    tuple_of,
)
from ordino.language.values.conversion import ConversionError
from ordino.language.values.numbers import PRECISION
from ordino.language.values.types import (
    BOOL,
    NUMBER,
    STRING,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    Primitive,
    SetType,
    TupleType,
    Type,
    has_dynamic,
    type_name,
    without_optional,
)
from ordino.language.values.value import Value

Reader = Callable[[Any], Value]
Fallback = Callable[[Any, Type], Value]
"""Reads what is particular to one format: numbers, unknowns and dynamic slots."""

_UNEXPECTED = "the type has no such attribute"


def wrong_kind(type: Type) -> ConversionError:
    return ConversionError(f"a value of type {type_name(type)} is required")


def reader_for(type: Type, fallback: Fallback) -> Reader:
    """A function made for one type, so that reading does not look at the type again."""
    type = without_optional(type)
    if isinstance(type, Primitive):
        return _primitive_reader(type, fallback)
    if isinstance(type, ObjectType):
        return _object_reader(type, fallback)
    if isinstance(type, TupleType):
        return _tuple_reader(type, fallback)
    return _collection_reader(type, fallback)


def _primitive_reader(type: Primitive, fallback: Fallback) -> Reader:
    def read_other(raw: Any) -> Value:
        return null(type) if raw is None else fallback(raw, type)

    def read_string(raw: Any) -> Value:
        return string(raw) if isinstance(raw, str) else read_other(raw)

    def read_bool(raw: Any) -> Value:
        return TRUE if raw is True else FALSE if raw is False else read_other(raw)

    def read_number(raw: Any) -> Value:
        is_short = raw.__class__ is int and raw.bit_length() <= PRECISION
        return Value(NUMBER, raw) if is_short else read_other(raw)

    return {STRING: read_string, BOOL: read_bool, NUMBER: read_number}.get(type, read_other)


def _object_reader(type: ObjectType, fallback: Fallback) -> Reader:
    nulls = {name: null(part) for name, part in type.attributes.items()}
    # Made on first use: most of a large schema is never filled in.
    readers: dict[str, Reader] = {}
    undecided = has_dynamic(type)

    def read(raw: Any) -> Value:
        if raw.__class__ is not dict:
            return null(type) if raw is None else fallback(raw, type)
        entries = nulls.copy()
        name = ""
        try:
            for name, part in raw.items():
                if part is not None:
                    entries[name] = (readers.get(name) or add_reader(name))(part)
                elif name not in nulls:
                    raise ConversionError(_UNEXPECTED)
        except ConversionError as problem:
            raise ConversionError(problem.message, (name, *problem.path)) from None
        return object_of(entries) if undecided else Value(type, entries)

    def add_reader(name: str) -> Reader:
        if name not in nulls:
            raise ConversionError(_UNEXPECTED)
        readers[name] = reader_for(type.attributes[name], fallback)
        return readers[name]

    return read


def _tuple_reader(type: TupleType, fallback: Fallback) -> Reader:
    readers = [reader_for(part, fallback) for part in type.elements]

    def read(raw: Any) -> Value:
        if raw.__class__ is not list:
            return null(type) if raw is None else fallback(raw, type)
        if len(raw) != len(readers):
            raise ConversionError(f"a tuple of length {len(readers)} is required")
        return tuple_of([reader(part) for reader, part in zip(readers, raw, strict=True)])

    return read


def _collection_reader(type: CollectionType, fallback: Fallback) -> Reader:
    read_element = reader_for(type.element, fallback)
    undecided = has_dynamic(type)
    kind = dict if isinstance(type, MapType) else list
    empty = Value(type, {} if kind is dict else ())

    def read(raw: Any) -> Value:
        if raw.__class__ is not kind:
            return null(type) if raw is None else fallback(raw, type)
        if not raw:
            return empty
        # Errors leave out a map's keys, which may be secret.
        parts = tuple(map(read_element, raw.values() if isinstance(raw, dict) else raw))
        element = shared_type(parts, type.element) if undecided else type.element
        if element is None:
            raise ConversionError("the elements of a collection must all have one type")
        if isinstance(type, ListType):
            return list_of(element, parts) if undecided else Value(type, parts)
        if isinstance(type, SetType):
            return set_of(element, parts)
        if any(key.__class__ is not str for key in raw):
            raise ConversionError("the keys of a map must be strings")
        return map_of(element, dict(zip(raw, parts, strict=True)))

    return read
