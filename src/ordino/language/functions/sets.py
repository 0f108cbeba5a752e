"""Functions on sets."""

import itertools
import math
from functools import reduce
from operator import or_
from typing import Annotated

from ordino.language.functions.calling import MAX_ELEMENTS, RefusalError, Takes, converted, function
from ordino.language.functions.shapes import SEQUENCES, identity, require
from ordino.language.values import (
    DYNAMIC,
    ListType,
    Refinements,
    SetType,
    TupleType,
    Type,
    Value,
    length,
    list_of,
    set_of,
    tuple_of,
    unify,
    unknown,
)

AnySet = Annotated[Value, SetType(DYNAMIC)]
KnownSet = Annotated[Value, SetType(DYNAMIC), Takes.ONLY_WHOLLY_KNOWN]


def _common_type(*sets: Value) -> SetType:
    types = [
        each.type.element
        for each in sets
        if isinstance(each.type, SetType) and (each.data != () or each.type.element is not DYNAMIC)
    ]
    element = unify(types) if types else DYNAMIC
    if element is None:
        raise RefusalError("the elements of all the sets must have a type in common")
    return SetType(element)


def _members(*sets: Value) -> tuple[Type, list[tuple[Value, ...]]]:
    """The common element type, and each set's elements converted to it."""
    common = _common_type(*sets)
    members = [converted(each, common, position).elements for position, each in enumerate(sets)]
    if len({repr(each[0].type) for each in members if each}) > 1 and common.element is DYNAMIC:
        raise RefusalError("the elements of all the sets must have a type in common")
    return next((each[0].type for each in members if each), common.element), members


@function(returns=_common_type)
def setunion(first: AnySet, *others: AnySet) -> Value:
    element, members = _members(first, *others)
    return set_of(element, list(itertools.chain(*members)))


@function(returns=_common_type)
def setintersection(first: KnownSet, *others: KnownSet) -> Value:
    element, members = _members(first, *others)
    shared = set.intersection(*(set(map(identity, each)) for each in members))
    return set_of(element, [member for member in members[0] if identity(member) in shared])


@function(returns=_common_type)
def setsubtract(first: KnownSet, second: KnownSet) -> Value:
    element, (kept, removed) = _members(first, second)
    unwanted = set(map(identity, removed))
    return set_of(element, [member for member in kept if identity(member) not in unwanted])


def _factor_type(factor: Value, position: int) -> Type:
    require(factor, SEQUENCES, position)
    match factor.type:
        case ListType(element) | SetType(element):
            return element
        case TupleType(types) if types:
            if common := unify(types):
                return common
            raise RefusalError("the elements must have a type in common", argument=position)
    return DYNAMIC


def _product_refinements(factors: tuple[Value, ...]) -> Refinements:
    """Bounds on the size of an unknown product, which Terraform keeps only when small."""
    most = 1
    for factor in factors:
        size = length(factor)
        if size.is_known:
            bound = size.data
        else:
            bound = None if factor.is_known else factor.data.refinements.max_length
        if bound is None or bound > 1024 or (most := most * bound) > 2048:
            return Refinements()
    return Refinements(min_length=min(most, 1), max_length=most)


@function()
def setproduct(*factors: Annotated[Value, Takes.UNKNOWN | Takes.MARKED]) -> Value:
    if len(factors) < 2:
        raise RefusalError("at least two sets or lists are required")
    row = TupleType(tuple(_factor_type(factor, n) for n, factor in enumerate(factors)))
    unordered = any(isinstance(factor.type, SetType) for factor in factors)
    marks = reduce(or_, (factor.marks for factor in factors))
    if not all(factor.is_known and length(factor).is_known for factor in factors):
        whole = SetType(row) if unordered else ListType(row)
        return unknown(whole, *factors, refinements=_product_refinements(factors)).marked(marks)
    if math.prod(len(factor.elements) for factor in factors) > MAX_ELEMENTS:
        raise RefusalError(f"the product would have more than {MAX_ELEMENTS:,} elements")
    columns = [
        [converted(element, row.elements[n], n) for element in factor.elements]
        for n, factor in enumerate(factors)
    ]
    rows = [tuple_of(choice) for choice in itertools.product(*columns)]
    typed = next((each.type for each in rows if each.type != row), row)
    if typed != row and any(each.type != typed for each in rows):
        raise RefusalError("the elements of each argument must have a type in common")
    return (set_of if unordered else list_of)(typed, rows).marked(marks)
