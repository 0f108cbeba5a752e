"""Functions that ask something of a collection, or choose among values."""

from typing import Annotated

from ordino.language.functions.calling import Anything, RefusalError, Takes, converted, function
from ordino.language.functions.graphemes import graphemes
from ordino.language.functions.shapes import INDEXED, SEQUENCES, identity, like, require
from ordino.language.values import (
    BOOL,
    DYNAMIC,
    FALSE,
    NUMBER,
    STRING,
    TRUE,
    ListType,
    ObjectType,
    Refinements,
    SetType,
    TupleType,
    Type,
    Value,
    equals,
    is_wholly_known,
    length,
    null,
    number,
    type_name,
    unify,
    unknown,
)

AnyList = Annotated[Value, ListType(DYNAMIC)]
Conditions = Annotated[Value, ListType(BOOL)]


@function()
def length_(value: Annotated[Value, Takes.UNKNOWN | Takes.UNTYPED | Takes.MARKED]) -> Value:
    if value.type is NUMBER or value.type is BOOL:
        raise RefusalError(f"a {type_name(value.type)} has no length", argument=0)
    if value.type is DYNAMIC:
        result = unknown(NUMBER, value)
    elif isinstance(value.type, ObjectType):
        result = number(len(value.type.attributes))
    elif value.type is not STRING:
        result = length(value)
    elif value.is_known:
        result = number(len(graphemes(value.data)))
    else:
        least = len(graphemes(value.data.refinements.prefix))
        result = unknown(NUMBER, value, refinements=Refinements(lower=(least, True)))
    return result.marked(value.marks)


@function(returns=BOOL)
def alltrue(conditions: Conditions) -> Value:
    for condition in conditions.elements:
        if not condition.is_known:
            return unknown(BOOL, conditions)
        if not condition.data:
            return FALSE
    return TRUE


@function(returns=BOOL)
def anytrue(conditions: Conditions) -> Value:
    if any(condition.data is True for condition in conditions.elements):
        return TRUE
    return FALSE if is_wholly_known(conditions) else unknown(BOOL, conditions)


@function()
def coalesce(*values: Anything) -> Value:
    common = unify([value.type for value in values]) if values else None
    if common is None:
        raise RefusalError("the arguments must be one or more values with a type in common")
    for position, value in enumerate(values):
        candidate = converted(value, common, position)
        if not candidate.is_known:
            return unknown(common, value)
        if not (candidate.is_null or (common is STRING and candidate.data == "")):
            return candidate
    raise RefusalError("every argument is null or an empty string")


@function()
def coalescelist(*sequences: Anything) -> Value:
    for position, sequence in enumerate(sequences):
        if not sequence.is_known:
            break
        require(sequence, INDEXED, position)
    for sequence in sequences:
        if not sequence.is_known:
            return unknown(DYNAMIC, sequence)
        if sequence.data:
            return sequence
    raise RefusalError("at least one argument must be a list that has elements")


@function(returns=BOOL)
def contains(collection: Value, value: Value) -> Value:
    require(collection, SEQUENCES, 0)
    if value.type is STRING and any(element.data == value.data for element in collection.elements):
        return TRUE
    verdicts = [equals(value, element) for element in collection.elements]
    if any(verdict.data is True for verdict in verdicts):
        return TRUE
    if all(verdict.is_known for verdict in verdicts):
        return FALSE
    return unknown(BOOL, collection, value)


@function(returns=NUMBER)
def index(sequence: Value, value: Value) -> Value:
    require(sequence, INDEXED, 0)
    for position, element in enumerate(sequence.elements):
        verdict = equals(element, value)
        if not verdict.is_known:
            return unknown(NUMBER, element, value)
        if verdict.data:
            return number(position)
    raise RefusalError("no element of the list equals this value", argument=1)


def _key_type(keys: Value, wanted: Value) -> Type:
    common = unify([keys.type, wanted.type])
    if common is None:
        raise RefusalError("the keys and those to search for must have a type in common")
    return common


def _matchkeys_type(values: Value, keys: Value, wanted: Value) -> Type:
    _key_type(keys, wanted)
    return values.type


@function(returns=_matchkeys_type)
def matchkeys(values: AnyList, keys: AnyList, wanted: AnyList) -> Value:
    if len(values.elements) != len(keys.elements):
        raise RefusalError("there must be as many keys as values", argument=1)
    common = _key_type(keys, wanted)
    keys, wanted = converted(keys, common, 1), converted(wanted, common, 2)
    if wanted.elements and not (is_wholly_known(values) and is_wholly_known(keys)):
        return unknown(values.type, values, keys)
    if is_wholly_known(wanted):
        sought = set(map(identity, wanted.elements))
        found = [bool(sought) and identity(key) in sought for key in keys.elements]
    else:
        found = []
        for key in keys.elements:
            verdicts = (equals(key, candidate) for candidate in wanted.elements)
            verdict = next((verdict for verdict in verdicts if verdict.data is not False), FALSE)
            if not verdict.is_known:
                return like(values, [])  # As Terraform does, though nothing is certain yet.
            found.append(verdict.data)
    return like(values, (v for v, keep in zip(values.elements, found, strict=True) if keep))


_MORE_THAN_ONE = "the collection must have one element or none"


def _one_type(collection: Value) -> Type:
    require(collection, SEQUENCES, 0)
    match collection.type:
        case ListType(element) | SetType(element) | TupleType((element,)):
            return element
        case TupleType(()):
            return DYNAMIC
    raise RefusalError(_MORE_THAN_ONE, argument=0)


@function(returns=_one_type, nullable=True)
def one(collection: Value) -> Value:
    if not length(collection).is_known:
        return unknown(_one_type(collection), collection)
    if len(collection.elements) > 1:
        raise RefusalError(_MORE_THAN_ONE, argument=0)
    return collection.elements[0] if collection.elements else null(_one_type(collection))
