"""Which types convert to which, and the one type that several can share."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from ordino.language.values.types import (
    DYNAMIC,
    STRING,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    Primitive,
    SetType,
    TupleType,
    Type,
)


def parts_of(type: Type) -> Collection[Type]:
    """The types directly inside a type."""
    if isinstance(type, Primitive):
        return ()
    if isinstance(type, TupleType):
        return type.elements
    return type.attributes.values() if isinstance(type, ObjectType) else (type.element,)


def fills(source: Type, target: CollectionType) -> bool:
    """Whether the source is of a kind whose parts can become the target's elements."""
    if isinstance(target, MapType):
        return isinstance(source, MapType | ObjectType)
    return isinstance(source, ListType | SetType | TupleType)


def element_for(source: Type, target: CollectionType) -> Type | None:
    """What the source's parts must convert to: for `any`, a type that they can share."""
    if target.element is not DYNAMIC or isinstance(source, CollectionType):
        return target.element
    parts = parts_of(source)
    shared = unify(parts) if parts else DYNAMIC
    if shared is DYNAMIC and isinstance(source, TupleType):
        return DYNAMIC if all(part is DYNAMIC for part in parts) else None
    return shared


def convertible(source: Type, target: Type) -> bool:
    """Whether a conversion exists. It may still fail for some values, as from string to number."""
    if source is DYNAMIC or target is DYNAMIC or source is target or source == target:
        return True
    if isinstance(target, Primitive):
        return isinstance(source, Primitive) and STRING in (source, target)
    if isinstance(target, TupleType):
        return (
            isinstance(source, TupleType)
            and len(source.elements) == len(target.elements)
            and all(map(convertible, source.elements, target.elements))
        )
    if isinstance(target, ObjectType):
        return _convertible_to_object(source, target)
    element = element_for(source, target) if fills(source, target) else None
    return element is not None and all(convertible(part, element) for part in parts_of(source))


def _convertible_to_object(source: Type, target: ObjectType) -> bool:
    wanted = target.attributes.items()
    if isinstance(source, MapType):
        return all(
            name in target.optional or convertible(source.element, part) for name, part in wanted
        )
    return isinstance(source, ObjectType) and all(
        convertible(source.attributes[name], part)
        if name in source.attributes
        else name in target.optional
        for name, part in wanted
    )


def unify(types: Iterable[Type]) -> Type | None:
    """The most general of the types that all of them convert to, if there is one."""
    distinct = _distinct(types)
    if len(distinct) < 2:
        return distinct[0] if distinct else None
    kinds = {type.__class__ for type in distinct if type is not DYNAMIC}
    if len(kinds) == 1 and Primitive not in kinds:
        return DYNAMIC if DYNAMIC in distinct else _unify_one_kind(distinct)
    if {ObjectType, TupleType} <= kinds:
        return None
    for collection, structure in ((ListType, TupleType), (MapType, ObjectType)):
        if kinds == {collection, structure}:
            structures = [type for type in distinct if isinstance(type, structure)]
            if gathered := _as_collection(collection, structures):
                shared = unify(gathered if isinstance(t, structure) else t for t in distinct)
                if isinstance(shared, collection):
                    return shared
    viable = [target for target in distinct if _all_convert(distinct, target)]
    return next((a for a in viable if not any(_preference(b, a) > 0 for b in viable)), None)


def _distinct(types: Iterable[Type]) -> list[Type]:
    distinct: dict[Type, None] = {}
    previous = None
    for type in types:
        # Neighbours are mostly equal, and comparing them is much quicker than hashing.
        if type is not previous and type != previous:
            distinct[type] = None
            previous = type
    return list(distinct)


def _all_convert(types: Iterable[Type], target: Type) -> bool:
    return all(convertible(type, target) for type in types)


def _unify_one_kind(types: Sequence[Any]) -> Type | None:
    first = types[0]
    shared: Type
    if isinstance(first, CollectionType):
        return _as_collection(first.__class__, types)
    if isinstance(first, TupleType):
        if any(len(type.elements) != len(first.elements) for type in types):
            return _as_collection(ListType, types)
        columns = _unify_columns(zip(*(type.elements for type in types), strict=True))
        if columns is None:
            return None
        shared = TupleType(tuple(columns))
    else:
        if any(type.attributes.keys() != first.attributes.keys() for type in types):
            return _as_collection(MapType, types)
        columns = _unify_columns([t.attributes[name] for t in types] for name in first.attributes)
        if columns is None:
            return None
        shared = ObjectType(dict(zip(first.attributes, columns, strict=True)))
    if _all_convert(types, shared):
        return shared
    return _as_collection(ListType if isinstance(first, TupleType) else MapType, types)


def _unify_columns(columns: Iterable[Iterable[Type]]) -> list[Type] | None:
    unified = []
    for column in columns:
        if (shared := unify(column)) is None:
            return None
        unified.append(shared)
    return unified


def _as_collection(kind: type[CollectionType], types: Sequence[Type]) -> Type | None:
    element = unify(part for type in types for part in parts_of(type))
    if element is None:
        return None
    collection = kind(element)
    return collection if _all_convert(types, collection) else None


_MORE_GENERAL_KIND = {
    (ListType, TupleType),
    (ListType, SetType),
    (TupleType, SetType),
    (MapType, ObjectType),
}


def _preference(a: Type, b: Type) -> int:
    """1 if `a` is the better type to share, -1 if `b` is, and 0 if neither."""
    if a is DYNAMIC or b is DYNAMIC:
        return (b is DYNAMIC) - (a is DYNAMIC)
    kinds = a.__class__, b.__class__
    if kinds[0] is not kinds[1]:
        return (kinds in _MORE_GENERAL_KIND) - (kinds[::-1] in _MORE_GENERAL_KIND)
    if isinstance(a, Primitive):
        return (a is STRING) - (b is STRING)
    left, right = parts_of(a), parts_of(b)
    if len(left) != len(right):
        return 0
    if isinstance(a, ObjectType) and isinstance(b, ObjectType):
        if a.attributes.keys() != b.attributes.keys():
            return 0
        right = [b.attributes[name] for name in a.attributes]
    verdicts = set(map(_preference, left, right))
    return (1 in verdicts) - (-1 in verdicts)
