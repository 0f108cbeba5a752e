"""Questions about collections that several families ask."""

from collections.abc import Hashable, Iterable

from ordino.language.functions.calling import RefusalError
from ordino.language.values import (
    NUMBER,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Value,
    list_of,
    numbers,
    tuple_of,
    type_name,
)

INDEXED = (ListType, TupleType)
SEQUENCES = (ListType, TupleType, SetType)
MAPPINGS = (MapType, ObjectType)
_WANTED: dict[tuple[type, ...], str] = {
    INDEXED: "a list or tuple",
    SEQUENCES: "a list, set or tuple",
    MAPPINGS: "a map or object",
}


def require(value: Value, kinds: tuple[type, ...], argument: int) -> None:
    if not isinstance(value.type, kinds):
        raise RefusalError(
            f"{_WANTED[kinds]} is required, not {type_name(value.type)}", argument=argument
        )


def like(original: Value, elements: Iterable[Value]) -> Value:
    """A tuple if the original is one and otherwise a list, with the original's marks."""
    if isinstance(original.type, ListType | SetType):
        return list_of(original.type.element, list(elements)).marked(original.marks)
    return tuple_of(list(elements)).marked(original.marks)


def identity(value: Value) -> Hashable:
    """A key that two wholly known values of one type share exactly when they are equal."""
    data = value.data
    if isinstance(data, tuple):
        return tuple(map(identity, data))
    if isinstance(data, dict):
        return frozenset((key, identity(element)) for key, element in data.items())
    if value.type is NUMBER and data is not None:
        whole = numbers.as_int(data)
        return numbers.to_text(data) if whole is None else whole
    plain: Hashable = data
    return plain
