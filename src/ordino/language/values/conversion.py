"""Converting a value to the type that a constraint asks for."""

from collections.abc import Iterable, Mapping
from typing import Any

from ordino.language.values import numbers
from ordino.language.values.constructors import (
    FALSE,
    TRUE,
    list_of,
    map_of,
    null,
    set_of,
    shared_type,
    tuple_of,
    unknown,
)
from ordino.language.values.equality import length_range
from ordino.language.values.types import (
    BOOL,
    DYNAMIC,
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
from ordino.language.values.unification import convertible, element_for, fills, parts_of, unify
from ordino.language.values.value import Path, Refinements, Value

_BOOLS = {"true": TRUE, "1": TRUE, "false": FALSE, "0": FALSE}
_NO_SHARED_TYPE = "its elements must all have one type"


class ConversionError(ValueError):
    """Why a value does not fit. The path stops at a marked value, whose keys may be secret."""

    def __init__(self, message: str, path: Path = ()) -> None:
        super().__init__(message, path)
        self.message = message
        self.path = path

    def __str__(self) -> str:
        steps = (
            f"element {s}: " if isinstance(s, int) else f'attribute "{s}": ' for s in self.path
        )
        return "".join(steps) + self.message


def convert(value: Value, type: Type) -> Value:
    """The value as that type: itself if it has it already. Raises ConversionError."""
    if value.type is type or type is DYNAMIC or value.type == without_optional(type):
        return value
    return _convert(value, type)


def _convert(value: Value, target: Type) -> Value:
    if value.type is target or target is DYNAMIC or value.type == target:
        return value
    if value.marks:
        try:
            return _convert(value.unmarked(), target).marked(value.marks)
        except ConversionError as problem:
            raise ConversionError(problem.message) from None
    if value.is_null or not value.is_known:
        return _convert_absent(value, target)
    if isinstance(target, Primitive):
        return _to_primitive(value, target)
    if isinstance(target, ObjectType):
        return _to_object(value, target)
    if isinstance(target, TupleType):
        if not isinstance(value.type, TupleType) or len(value.data) != len(target.elements):
            raise _mismatch(value.type, target)
        return tuple_of(map(_convert_part, range(len(value.data)), value.data, target.elements))
    return _to_collection(value, target)


def _convert_part(step: str | int, value: Value, target: Type) -> Value:
    try:
        return _convert(value, target)
    except ConversionError as problem:
        raise ConversionError(problem.message, (step, *problem.path)) from None


def _mismatch(source: Type, target: Type) -> ConversionError:
    wanted, given = _described(target), _described(source)
    if wanted == given:
        return ConversionError(f"{wanted} with other parts is required")
    return ConversionError(f"{wanted} is required, not {given}")


def _described(type: Type) -> str:
    if isinstance(type, TupleType):
        return f"a tuple of length {len(type.elements)}"
    name = type_name(type).removesuffix(" of dynamic")
    return f"an {name}" if isinstance(type, ObjectType) else f"a {name}"


def _to_primitive(value: Value, target: Primitive) -> Value:
    if target is STRING and value.type is NUMBER:
        return Value(STRING, numbers.to_text(value.data))
    if target is STRING and value.type is BOOL:
        return Value(STRING, "true" if value.data else "false")
    if value.type is not STRING:
        raise _mismatch(value.type, target)
    if target is BOOL:
        if value.data not in _BOOLS:
            raise ConversionError('a bool is required: "true" or "false", in lower case')
        return _BOOLS[value.data]
    try:
        return Value(NUMBER, numbers.parse(value.data))
    except ValueError as problem:
        raise ConversionError(str(problem)) from None


def _to_object(value: Value, target: ObjectType) -> Value:
    if not isinstance(value.type, ObjectType | MapType):
        raise _mismatch(value.type, target)
    given = value.entries
    if missing := sorted(target.attributes.keys() - given.keys() - target.optional):
        names = ", ".join(f'"{name}"' for name in missing)
        many = len(missing) > 1
        raise ConversionError(
            f"attributes {names} are required" if many else f"attribute {names} is required"
        )
    entries = {
        name: _plain_if_null(_convert_part(name, given[name], type))
        if name in given
        else null(without_optional(type))
        for name, type in target.attributes.items()
    }
    if has_dynamic(target):
        return Value(ObjectType({name: part.type for name, part in entries.items()}), entries)
    return Value(without_optional(target), entries)


def _plain_if_null(value: Value) -> Value:
    """Terraform and OpenTofu drop a null's marks in most conversions, and states show it."""
    return value.unmarked() if value.data is None else value


def _to_collection(value: Value, target: CollectionType) -> Value:
    source = value.type
    if _is_map_as_it_is(source, target):
        return Value(target, value.data)
    if not fills(source, target):
        raise _mismatch(source, target)
    if isinstance(source, CollectionType) and not convertible(source, target):
        raise _mismatch(source, target)
    if isinstance(target, ListType) and len(set(length_range(value))) > 1:
        # Without the length of the set, no element has a certain place in the list.
        return unknown(_result_type(source, without_optional(target)), value)
    element = element_for(source, target)
    if element is None:
        raise ConversionError(_NO_SHARED_TYPE)
    if not value.data:
        keeps_type = element is DYNAMIC and isinstance(source, CollectionType)
        element = next(iter(parts_of(source))) if keeps_type else without_optional(element)
        return Value(target.__class__(element), value.data)
    keyed = value.data.items() if isinstance(target, MapType) else enumerate(value.data)
    parts = {step: _convert_part(step, part, element) for step, part in keyed}
    if has_dynamic(element):
        if _reconciles(source, target, element):
            parts = _reconciled(parts)
        element = shared_type(parts.values(), DYNAMIC)
        if element is None:
            raise ConversionError(_NO_SHARED_TYPE)
    return _collection(source, target, without_optional(element), parts)


def _is_map_as_it_is(source: Type, target: CollectionType) -> bool:
    """As most tags are: an object of strings, where a map of strings is wanted."""
    return (
        isinstance(target, MapType)
        and target.element is STRING
        and isinstance(source, ObjectType)
        and all(part is STRING for part in source.attributes.values())
    )


def _reconciles(source: Type, target: CollectionType, element: Type) -> bool:
    """Whether elements that came out with different types get a second conversion."""
    if isinstance(target, MapType):
        return not isinstance(element, Primitive | TupleType)
    return isinstance(target, ListType) and isinstance(source, TupleType)


def _reconciled(parts: Mapping[Any, Value]) -> dict[Any, Value]:
    shared = unify(part.type for part in parts.values())
    if shared is None:
        raise ConversionError(_NO_SHARED_TYPE)
    return {step: _convert_part(step, part, shared) for step, part in parts.items()}


def _collection(
    source: Type, target: CollectionType, element: Type, parts: Mapping[Any, Value]
) -> Value:
    if isinstance(target, MapType):
        return map_of(element, parts)
    values: Iterable[Value] = parts.values()
    if isinstance(target, SetType):
        return set_of(element, map(_plain_if_null, values))
    return list_of(
        element, values if isinstance(source, TupleType) else map(_plain_if_null, values)
    )


def _convert_absent(value: Value, target: Type) -> Value:
    """Of a null or an unknown, where there is only a type to go by."""
    if not convertible(value.type, target):
        raise _mismatch(value.type, target)
    result = _result_type(value.type, without_optional(target))
    if value.is_null:
        return null(result)
    return unknown(result, value, refinements=_kept_refinements(value, result))


def _result_type(source: Type | None, target: Type) -> Type:
    """The target with its undecided parts taken from the source."""
    if source is None or source is DYNAMIC or not has_dynamic(target):
        return target
    match source, target:
        case ObjectType(given), ObjectType(wanted):
            return ObjectType({k: _result_type(given.get(k), part) for k, part in wanted.items()})
        case MapType(element), ObjectType(wanted):
            return ObjectType({k: _result_type(element, part) for k, part in wanted.items()})
        case TupleType(left), TupleType(right) if len(left) == len(right):
            return TupleType(tuple(map(_result_type, left, right)))
    if isinstance(target, CollectionType) and fills(source, target):
        return target.__class__(_result_type(unify(parts_of(source)), target.element))
    return source if target is DYNAMIC else target


def _kept_refinements(value: Value, result: Type) -> Refinements:
    limits: Refinements = value.data.refinements
    if value.type is DYNAMIC or not isinstance(result, CollectionType):
        return Refinements(limits.not_null)
    fewest, most = limits.min_length, limits.max_length
    if not isinstance(value.type, CollectionType):
        fewest = most = len(parts_of(value.type))
    if isinstance(result, SetType):
        fewest = min(fewest, 1)  # the elements may prove equal
    return Refinements(limits.not_null, min_length=fewest, max_length=most)
