"""Stepping into a value with `.name` and `[key]`."""

from ordino.base.diagnostics import DiagnosticError, Range, did_you_mean, error
from ordino.language.values import (
    DYNAMIC,
    NUMBER,
    STRING,
    ConversionError,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
    Value,
    convert,
    numbers,
    type_name,
    unknown,
)

_INVALID_INDEX = "Invalid index"


def get_attribute(value: Value, name: str, range: Range) -> Value:
    data, of_type = value.data, value.type
    if data.__class__ is dict and name in data:
        found: Value = data[name]
        return found.marked(value.marks) if value.marks else found
    if data is None:
        raise error(
            "Attempt to get attribute from null value",
            f'The value before ".{name}" is null. Test for null first, or use try.',
            range,
        )
    if of_type is DYNAMIC:
        return _unknown_part(DYNAMIC, value)
    if isinstance(of_type, ObjectType):
        if name in of_type.attributes:
            return _unknown_part(of_type.attributes[name], value)
        detail = f'This object has no attribute named "{name}".{_suggestion(name, value)}'
        raise error("Unsupported attribute", detail, range)
    if isinstance(of_type, MapType):
        if not value.is_known:
            return _unknown_part(of_type.element, value)
        detail = f'This map has no key "{name}".{_suggestion(name, value)}'
        raise error("Missing map element", detail, range)
    detail = f"This value is of type {type_name(of_type)}, which has no attributes."
    if isinstance(of_type, ListType | TupleType):
        detail += f' Write "[0].{name}" for the first element, or "[*].{name}" for all.'
    elif isinstance(of_type, SetType):
        detail += f' Write "[*].{name}" for that of every element.'
    raise error("Unsupported attribute", detail, range)


def get_index(value: Value, key: Value, range: Range) -> Value:
    of_type = value.type
    if value.data is None:
        detail = "The value before the index is null. Test for null first, or use try."
        raise error("Attempt to index null value", detail, range)
    if key.data is None:
        raise error(_INVALID_INDEX, "The key is null, so it cannot select an element.", range)
    if of_type is DYNAMIC or key.type is DYNAMIC:
        return _unknown_part(DYNAMIC, value, key)
    if isinstance(of_type, ListType | TupleType):
        return _by_position(value, of_type, _key_as(NUMBER, key, value, range), range)
    if isinstance(of_type, MapType | ObjectType):
        return _by_name(value, of_type, _key_as(STRING, key, value, range), range)
    detail = f"This value is of type {type_name(of_type)}, which cannot be indexed."
    if isinstance(of_type, SetType):
        detail += " Use a for expression, or convert it with tolist."
    raise error(_INVALID_INDEX, detail, range)


def _key_as(wanted: Type, key: Value, collection: Value, range: Range) -> Value:
    if key.type is wanted:
        return key
    try:
        return convert(key, wanted)
    except ConversionError as failure:
        detail = f"This key does not suit a value of type {type_name(collection.type)}: {failure}."
        raise error(_INVALID_INDEX, detail, range) from None


def _by_position(value: Value, of_type: ListType | TupleType, key: Value, range: Range) -> Value:
    if isinstance(of_type, ListType) and not (key.is_known and value.is_known):
        return _unknown_part(of_type.element, value, key)
    if not key.is_known:
        return _unknown_part(DYNAMIC, value, key)
    size = len(of_type.elements if isinstance(of_type, TupleType) else value.elements)
    position = numbers.as_int(key.data)
    if position is None or not 0 <= position < size:
        raise _no_position(position, size, value, key, range)
    if isinstance(of_type, TupleType) and not value.is_known:
        return _unknown_part(of_type.elements[position], value).marked(key.marks)
    return value.elements[position].marked(value.marks | key.marks)


def _no_position(
    position: int | None, size: int, value: Value, key: Value, range: Range
) -> DiagnosticError:
    if value.marks or key.marks:
        detail = "There is no element at this index."
    elif position is None or position < 0:
        detail = "An index must be a whole number, from 0 up."
    elif size == 0:
        detail = "This collection is empty, so there is no element at any index."
    else:
        detail = f"The index is past the end: the last element has the index {size - 1}."
    return error(_INVALID_INDEX, detail, range)


def _by_name(value: Value, of_type: MapType | ObjectType, key: Value, range: Range) -> Value:
    if isinstance(of_type, MapType):
        if not (key.is_known and value.is_known):
            return _unknown_part(of_type.element, value, key)
        if key.data in value.data:
            return value.entries[key.data].marked(value.marks | key.marks)
    elif not key.is_known:
        return _unknown_part(DYNAMIC, value, key)
    elif key.data in of_type.attributes:
        # Terraform passes a key's marks on for a map, but not for an object.
        return get_attribute(value, key.data, range)
    if key.marks:
        raise error(_INVALID_INDEX, "There is no element with this key.", range)
    detail = f'There is no element with the key "{key.data}".{_suggestion(key.data, value)}'
    raise error(_INVALID_INDEX, detail, range)


def _unknown_part(of_type: Type, whole: Value, key: Value | None = None) -> Value:
    causes = (cause for cause in (whole, key) if cause is not None and not cause.is_known)
    return unknown(of_type, *causes).marked(whole.marks)


def _suggestion(name: str, value: Value) -> str:
    if value.marks:
        return ""
    names = value.type.attributes if isinstance(value.type, ObjectType) else value.entries
    return did_you_mean(name, names)
