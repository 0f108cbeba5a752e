"""Functions that rearrange lists and tuples."""

from functools import reduce
from operator import or_
from typing import Annotated

from ordino.language.functions.calling import (
    STRINGS,
    Marked,
    RefusalError,
    Takes,
    converted,
    function,
    whole_number,
)
from ordino.language.functions.shapes import INDEXED, SEQUENCES, identity, like, require
from ordino.language.values import (
    DYNAMIC,
    NUMBER,
    ListType,
    Refinements,
    SetType,
    TupleType,
    Type,
    Value,
    is_wholly_known,
    length,
    list_of,
    tuple_of,
    unify,
    unknown,
)

_EMPTY = "an empty list has no element to choose"


def _common_list_type(sequences: tuple[Value, ...]) -> Type | None:
    types = [sequence.type for sequence in sequences]
    return unify(types) if all(isinstance(each, ListType) for each in types) else None


def _concat_type(*sequences: Value) -> Type:
    if not sequences:
        raise RefusalError("at least one list is required")
    if common := _common_list_type(sequences):
        return common
    types: list[Type] = []
    for position, sequence in enumerate(sequences):
        require(sequence, INDEXED, position)
        if isinstance(sequence.type, TupleType):
            types += sequence.type.elements
        elif sequence.is_known:
            types += (element.type for element in sequence.elements)
        else:
            return DYNAMIC
    return TupleType(tuple(types))


@function(returns=_concat_type)
def concat(*sequences: Marked) -> Value:
    marks = reduce(or_, (sequence.marks for sequence in sequences))
    if common := _common_list_type(sequences):
        lists = [converted(sequence, common, n) for n, sequence in enumerate(sequences)]
        return like(lists[0], (part for each in lists for part in each.elements)).marked(marks)
    return tuple_of([part for sequence in sequences for part in sequence.elements]).marked(marks)


def _element_type(sequence: Value, index: Value) -> Type:
    require(sequence, INDEXED, 0)
    match sequence.type:
        case ListType(element_type):
            return element_type
        case TupleType(types) if index.is_known:
            if not types:
                raise RefusalError(_EMPTY, argument=0)
            return types[whole_number(index, 1) % len(types)]
    return DYNAMIC


@function(returns=_element_type, nullable=True)
def element(sequence: Marked, index: int) -> Value:
    if not sequence.elements:
        raise RefusalError(_EMPTY, argument=0)
    return sequence.elements[index % len(sequence.elements)].marked(sequence.marks)


@function(returns=STRINGS)
def compact(texts: Annotated[Value, STRINGS, Takes.ONLY_WHOLLY_KNOWN]) -> Value:
    return like(texts, (text for text in texts.elements if text.data))


@function(returns=lambda values: values.type)
def distinct(values: Annotated[Value, ListType(DYNAMIC), Takes.ONLY_WHOLLY_KNOWN]) -> Value:
    return like(values, {identity(value): value for value in values.elements}.values())


@function(returns=lambda values, _size: ListType(values.type))
def chunklist(
    values: Annotated[Value, ListType(DYNAMIC), Takes.MARKED],
    size: Annotated[Value, NUMBER, Takes.MARKED],
) -> Value:
    elements = values.elements
    step = whole_number(size, 1) or len(elements) or 1
    if step < 0:
        raise RefusalError("the size must not be negative", argument=1)
    chunks = [Value(values.type, elements[n : n + step]) for n in range(0, len(elements), step)]
    return list_of(values.type, chunks).marked(values.marks | size.marks)


def _flatten_type(nested: Value) -> Type:
    if not isinstance(nested.type, SEQUENCES) and is_wholly_known(nested):
        require(nested, SEQUENCES, 0)
    return DYNAMIC


@function(returns=_flatten_type)
def flatten(nested: Marked) -> Value:
    require(nested, SEQUENCES, 0)
    leaves, undecided, marks = [], [], 0
    pending = [nested]
    while pending:
        value = pending.pop()
        if value.is_null or not isinstance(value.type, SEQUENCES):
            leaves.append(value)
            # It may turn out to be a list. Terraform and OpenTofu overlook that if it has marks.
            if value.type is DYNAMIC and not (value.is_known or value.marks):
                undecided.append(value)
            continue
        marks |= value.marks
        if value.is_known and length(value).is_known:
            pending += reversed(value.elements)
        else:
            undecided.append(value)
    return (unknown(DYNAMIC, *undecided) if undecided else tuple_of(leaves)).marked(marks)


def _reverse_type(sequence: Value) -> Type:
    require(sequence, SEQUENCES, 0)
    match sequence.type:
        case TupleType(types):
            return TupleType(types[::-1])
        case SetType(element_type):
            return ListType(element_type)
    return sequence.type


@function(returns=_reverse_type)
def reverse(sequence: Marked) -> Value:
    return like(sequence, reversed(sequence.elements))


def _slice_type(sequence: Value, start: Value, end: Value) -> Type:
    require(sequence, INDEXED, 0)
    size = length(sequence)
    bounds = {n: whole_number(bound, n) for n, bound in ((1, start), (2, end)) if bound.is_known}
    for position, bound in bounds.items():
        if bound < 0 or (size.is_known and bound > size.data):
            raise RefusalError("the index must be from 0 to the list's length", argument=position)
    if len(bounds) == 2 and bounds[1] > bounds[2]:
        raise RefusalError("the start must not be after the end", argument=1)
    if not isinstance(sequence.type, TupleType):
        return sequence.type
    return TupleType(sequence.type.elements[bounds[1] : bounds[2]]) if len(bounds) == 2 else DYNAMIC


@function(returns=_slice_type)
def slice_(sequence: Marked, start: int, end: int) -> Value:
    return like(sequence, sequence.elements[start:end])


@function()
def sort(texts: Annotated[Value, STRINGS, Takes.UNKNOWN]) -> Value:
    if not texts.is_known:
        return texts
    if not is_wholly_known(texts):
        size = len(texts.elements)
        return unknown(STRINGS, texts, refinements=Refinements(min_length=size, max_length=size))
    if any(text.is_null for text in texts.elements):
        raise RefusalError("a null cannot be sorted; compact() removes them", argument=0)
    return like(texts, sorted(texts.elements, key=lambda text: text.data))
