"""Making values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from unicodedata import normalize

from ordino.language.values import numbers
from ordino.language.values.contents import deep_marks, is_wholly_known, origins_of, unmark_deep
from ordino.language.values.equality import same
from ordino.language.values.set_order import sorted_groups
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
from ordino.language.values.value import Origin, Refinements, Unknown, Value

TRUE = Value(BOOL, True)
FALSE = Value(BOOL, False)
UNREFINED = Refinements()
NOT_NULL = Refinements(not_null=True)
_DATA = attrgetter("data")


def string(text: str) -> Value:
    return Value(STRING, text if text.isascii() else normalize("NFC", text))


def number(n: numbers.Number) -> Value:
    return Value(NUMBER, numbers.from_int(n) if isinstance(n, int) else n)


def boolean(b: bool) -> Value:
    return TRUE if b else FALSE


def null(type: Type = DYNAMIC) -> Value:
    return Value(type, None)


def unknown(type: Type = DYNAMIC, *because: Value, refinements: Refinements = UNREFINED) -> Value:
    """An unknown with the origins of every unknown inside `because`.

    Where the refinements leave one number, or one length of a list, the value is known.
    """
    origins = origins_of(*because)
    if type is DYNAMIC:
        refinements = UNREFINED  # nothing can be said of a value before its type is known
    elif refinements.not_null and (only := _only_value(type, refinements, origins)):
        return only
    return Value(type, Unknown(refinements, origins))


def _only_value(type: Type, limits: Refinements, origins: frozenset[Origin]) -> Value | None:
    if type is NUMBER:
        lower, upper = limits.lower, limits.upper
        if lower and upper and lower[1] and upper[1] and numbers.equal(lower[0], upper[0]):
            return number(lower[0])
    elif limits.min_length == limits.max_length and isinstance(type, CollectionType):
        count = limits.min_length
        if isinstance(type, MapType):
            return None if count else Value(type, {})
        if count < 2 or isinstance(type, ListType):
            return Value(type, (Value(type.element, Unknown(UNREFINED, origins)),) * count)
    return None


def unknown_from(type: Type, origin: Origin) -> Value:
    return Value(type, Unknown(UNREFINED, frozenset({origin})))


def list_of(element_type: Type, values: Iterable[Value]) -> Value:
    return Value(ListType(element_type), _typed(element_type, values))


def set_of(element_type: Type, values: Iterable[Value]) -> Value:
    """Sorted and without repeats. The marks inside the elements move to the set."""
    elements = _typed(element_type, values)
    marks = deep_marks(Value(DYNAMIC, elements))
    if marks:
        elements = tuple(map(unmark_deep, elements))
    return Value(SetType(element_type), _arrange(element_type, elements), marks)


def _arrange(element_type: Type, values: Sequence[Value]) -> tuple[Value, ...]:
    """Unmarked values without repeats: the known in order, then the unknown, then a null."""
    if len(values) < 2:
        return tuple(values)
    known = [v for v in values if v.data is not None and v.data.__class__ is not Unknown]
    if element_type is STRING or element_type is BOOL:
        ordered = sorted({v.data: v for v in known}.values(), key=_DATA)
    elif element_type is NUMBER:
        ordered = sorted({numbers.to_text(v.data): v for v in reversed(known)}.values(), key=_DATA)
    else:
        ordered = [value for group in sorted_groups(known) for value in _without_repeats(group)]
    if len(known) < len(values):
        ordered += [v for v in values if not v.is_known]
        ordered += [v for v in values if v.is_null][:1]
    return tuple(ordered)


def _without_repeats(values: list[Value]) -> list[Value]:
    if len(values) == 1 or not is_wholly_known(values[0]):
        return values  # unknowns may yet differ
    distinct: list[Value] = []
    for value in values:
        if not any(same(value, other) for other in distinct):
            distinct.append(value)
    return distinct


def map_of(element_type: Type, mapping: Mapping[str, Value]) -> Value:
    entries = _entries(mapping)
    if any(value.type is DYNAMIC for value in entries.values()):
        entries = dict(zip(entries, _typed(element_type, entries.values()), strict=True))
    return Value(MapType(element_type), entries)


def tuple_of(values: Iterable[Value]) -> Value:
    elements = tuple(values)
    return Value(TupleType(tuple([element.type for element in elements])), elements)


def object_of(mapping: Mapping[str, Value]) -> Value:
    entries = _entries(mapping)
    return Value(ObjectType({name: value.type for name, value in entries.items()}), entries)


def _typed(element_type: Type, values: Iterable[Value]) -> tuple[Value, ...]:
    """A null or an unknown of no type takes that of the collection it joins."""
    return tuple([Value(element_type, v.data, v.marks) if v.type is DYNAMIC else v for v in values])


def _entries(mapping: Mapping[str, Value]) -> dict[str, Value]:
    if "".join(mapping).isascii():
        return dict(mapping)
    return {normalize("NFC", key): value for key, value in mapping.items()}


def shared_type(values: Collection[Value], if_empty: Type) -> Type | None:
    """The one type of the values that have any, or None if they differ."""
    shared: Type = DYNAMIC if values else if_empty
    for value in values:
        if shared is DYNAMIC:
            shared = value.type
        elif value.type is not DYNAMIC and value.type != shared:
            return None
    return shared


def from_python(x: object) -> Value:
    """Plain data as a value, with lists as tuples and dicts as objects. Values pass through."""
    match x:
        case None:
            return null()
        case Value():
            return x
        case str():
            return string(x)
        case bool():
            return boolean(x)
        case int():
            return number(x)
        case float():
            return number(numbers.from_float(x))
        case list() | tuple():
            return tuple_of(map(from_python, x))
        case Mapping():
            return object_of({key: from_python(part) for key, part in x.items()})
    raise TypeError(f"no value stands for a {type(x).__name__}")
