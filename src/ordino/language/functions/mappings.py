"""Functions on maps and objects."""

from collections import defaultdict
from typing import Annotated

from ordino.base.dialect import TERRAFORM
from ordino.language.functions.calling import (
    STRINGS,
    Marked,
    RefusalError,
    Takes,
    converted,
    function,
    quote,
    string_list,
)
from ordino.language.functions.shapes import INDEXED, MAPPINGS, require
from ordino.language.values import (
    DYNAMIC,
    STRING,
    ListType,
    MapType,
    ObjectType,
    TupleType,
    Type,
    Value,
    deep_marks,
    is_wholly_known,
    list_of,
    map_of,
    object_of,
    string,
    tuple_of,
    unknown,
)

_NO_DEFAULT = Value(DYNAMIC, None)


@function()
def keys(mapping: Annotated[Value, Takes.UNKNOWN | Takes.MARKED]) -> Value:
    require(mapping, MAPPINGS, 0)
    if isinstance(mapping.type, ObjectType):
        result = tuple_of([string(name) for name in sorted(mapping.type.attributes)])
    elif mapping.is_known:
        result = string_list(sorted(mapping.entries))
    else:
        result = unknown(STRINGS, mapping)
    return result.marked(mapping.marks)


def _values_type(mapping: Value) -> Type:
    require(mapping, MAPPINGS, 0)
    match mapping.type:
        case ObjectType(attributes):
            return TupleType(tuple(attributes[name] for name in sorted(attributes)))
        case MapType(element):
            return ListType(element)
    return DYNAMIC


@function(returns=_values_type)
def values(mapping: Marked) -> Value:
    ordered = tuple(mapping.entries[key] for key in sorted(mapping.entries))
    if isinstance(mapping.type, MapType):
        return list_of(mapping.type.element, ordered).marked(mapping.marks)
    return tuple_of(ordered).marked(mapping.marks)


def _missing(key: Value) -> RefusalError:
    return RefusalError("there is no key {}, and no default", quote(key.data), argument=1)


def _lookup_type(mapping: Value, key: Value, default: Value = _NO_DEFAULT) -> Type:
    require(mapping, MAPPINGS, 0)
    match mapping.type:
        case MapType(element):
            if default is not _NO_DEFAULT:
                converted(default, element, 2)
            return element
        case ObjectType(attributes) if key.is_known:
            if key.data in attributes:
                return attributes[key.data]
            if default is _NO_DEFAULT:
                raise _missing(key)
            return default.type
    return DYNAMIC


@function(returns=_lookup_type, nullable=True)
def lookup(
    mapping: Marked,
    key: Annotated[Value, STRING, Takes.MARKED],
    default: Annotated[Value, Takes.ANYTHING | Takes.MARKED] = _NO_DEFAULT,
) -> Value:
    found = mapping.entries.get(key.data, default)
    if found is _NO_DEFAULT:
        raise _missing(key)
    if found is default and isinstance(mapping.type, MapType):
        found = converted(default, mapping.type.element, 2)
    return found.marked(mapping.marks | key.marks)


@function("lookup", nullable=True, dialect=TERRAFORM)
def _lookup_with_marked_unknowns(
    mapping: Annotated[Value, Takes.UNKNOWN | Takes.MARKED],
    key: Annotated[Value, STRING, Takes.UNKNOWN | Takes.MARKED],
    default: Annotated[Value, Takes.ANYTHING | Takes.MARKED] = _NO_DEFAULT,
) -> Value:
    result_type = _lookup_type(mapping, key, default)
    if mapping.is_known and key.is_known:
        return lookup(mapping, key, default)
    return unknown(result_type, mapping, key).marked(mapping.marks | key.marks)


def _shared_type(mappings: tuple[Value, ...]) -> Type | None:
    first = mappings[0].type if mappings else None
    return first if all(mapping.type == first for mapping in mappings) else None


def _merge_type(*mappings: Value) -> Type:
    for position, mapping in enumerate(mappings):
        if mapping.type is DYNAMIC:
            return DYNAMIC
        require(mapping, MAPPINGS, position)
    if shared := _shared_type(mappings):
        return shared
    attributes: dict[str, Type] = {}
    for mapping in mappings:
        if mapping.is_null:
            continue
        if isinstance(mapping.type, ObjectType):
            attributes.update(mapping.type.attributes)
        elif mapping.is_known:
            attributes.update((key, element.type) for key, element in mapping.entries.items())
        else:
            return DYNAMIC
    return ObjectType(attributes)


@function(returns=_merge_type)
def merge(*mappings: Annotated[Value, Takes.NULL | Takes.UNTYPED | Takes.MARKED]) -> Value:
    entries: dict[str, Value] = {}
    marks = 0
    for position, mapping in enumerate(mappings):
        if not mapping.is_null:
            if mapping.data != ():  # After an untyped null, Terraform lets an empty list pass.
                require(mapping, MAPPINGS, position)
            entries.update(mapping.data)
            marks |= mapping.marks
    shared = _shared_type(mappings)
    if isinstance(shared, MapType):
        return map_of(shared.element, entries).marked(marks)
    if isinstance(shared, ObjectType) and shared.attributes and not entries:
        raise RefusalError("every argument is a null object; add {} as an argument")
    return object_of(entries).marked(marks)


def _check_pairing(names: Value, count: int) -> None:
    if len(names.elements) != count:
        raise RefusalError("there are {} keys but {} values", len(names.elements), count)
    if any(name.is_null for name in names.elements):
        raise RefusalError("a key must not be null", argument=0)


def _zipmap_type(names: Value, elements: Value) -> Type:
    require(elements, INDEXED, 1)
    match elements.type:
        case ListType(element):
            return MapType(element)
        case TupleType(types) if is_wholly_known(names):
            _check_pairing(names, len(types))
            return ObjectType(dict(zip((n.data for n in names.elements), types, strict=True)))
    return DYNAMIC


@function(returns=_zipmap_type)
def zipmap(names: Annotated[Value, STRINGS, Takes.MARKED], elements: Marked) -> Value:
    if not is_wholly_known(names):
        return unknown(_zipmap_type(names, elements), names).marked(names.marks | elements.marks)
    _check_pairing(names, len(elements.elements))
    entries = dict(zip((name.data for name in names.elements), elements.elements, strict=True))
    marks = deep_marks(names) | elements.marks
    if isinstance(elements.type, ListType):
        return map_of(elements.type.element, entries).marked(marks)
    return object_of(entries).marked(marks)


@function(returns=MapType(STRINGS))
def transpose(lists: Annotated[Value, MapType(STRINGS), Takes.ONLY_WHOLLY_KNOWN]) -> Value:
    holders = defaultdict(list)
    for key in sorted(lists.entries):
        texts = lists.entries[key]
        if texts.is_null or any(text.is_null for text in texts.elements):
            raise RefusalError("the list at {} is null or holds a null", quote(key), argument=0)
        for text in texts.elements:
            holders[text.data].append(key)
    return map_of(STRINGS, {text: string_list(names) for text, names in holders.items()})
