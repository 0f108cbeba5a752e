"""Functions on numbers."""

import math
import string
from collections.abc import Callable
from functools import reduce
from typing import Annotated

from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.language.functions import doubles
from ordino.language.functions.calling import RefusalError, converted, function, quote
from ordino.language.functions.shapes import SEQUENCES, require
from ordino.language.values import (
    NUMBER,
    STRING,
    ListType,
    Type,
    Value,
    is_wholly_known,
    list_of,
    number,
    numbers,
    same,
    type_name,
    unknown,
)

Numeric = Annotated[Value, NUMBER]
_DIGITS = string.digits + string.ascii_lowercase + string.ascii_uppercase
_MAX_RANGE = 1024


@function(returns=NUMBER, unmarked_unknown_in=[OPENTOFU, TERRAFORM])
def abs_(value: Numeric) -> Value:
    return number(numbers.negate(value.data) if value.data < 0 else value.data or 0)


def _rounded(value: Value, divide: Callable[[int, int], int]) -> Value:
    if numbers.is_infinite(value.data) or numbers.as_int(value.data) is not None:
        return number(value.data or 0)  # Which drops the sign of a negative zero.
    return number(int(divide(*value.data.as_integer_ratio())))


@function(returns=NUMBER)
def floor(value: Numeric) -> Value:
    return _rounded(value, lambda top, bottom: top // bottom)


@function(returns=NUMBER)
def ceil(value: Numeric) -> Value:
    return _rounded(value, lambda top, bottom: -(-top // bottom))


@function()
def signum(value: int) -> int:
    return (value > 0) - (value < 0)


def _some(values: tuple[Value, ...]) -> tuple[Value, ...]:
    if not values:
        raise RefusalError("at least one number is required")
    return values


@function(returns=NUMBER)
def max_(*values: Numeric) -> Value:
    return max(_some(values), key=lambda value: value.data)


@function(returns=NUMBER)
def min_(*values: Numeric) -> Value:
    return min(_some(values), key=lambda value: value.data)


@function(returns=NUMBER)
def sum_(collection: Value) -> Value:
    require(collection, SEQUENCES, 0)
    if not is_wholly_known(collection):
        return unknown(NUMBER, collection)
    terms = [converted(term, NUMBER, 0) for term in _some(collection.elements)]
    if any(term.is_null for term in terms):
        raise RefusalError("a null cannot be added", argument=0)
    try:
        return number(reduce(numbers.add, (term.data for term in terms)))
    except ArithmeticError:
        raise RefusalError("opposite infinities have no sum", argument=0) from None


@function(returns=ListType(NUMBER))
def range_(*bounds: Numeric) -> Value:
    if not 1 <= len(bounds) <= 3:
        raise RefusalError("give a limit, a start and a limit, or a start, a limit and a step")
    current, limit = (number(0), bounds[0]) if len(bounds) == 1 else bounds[:2]
    step = bounds[2].data if len(bounds) == 3 else -1 if limit.data < current.data else 1
    down = step < 0
    if current.data < limit.data if down else current.data > limit.data:
        raise RefusalError("the step leads away from the limit", argument=2)
    result: list[Value] = []
    while not (same(current, limit) or (current.data < limit.data) == down):
        if len(result) == _MAX_RANGE:
            raise RefusalError(
                f"a range may hold at most {_MAX_RANGE} numbers; narrow it or take larger steps"
            )
        result.append(current)
        try:
            current = number(numbers.add(current.data, step))
        except ArithmeticError:
            raise RefusalError("opposite infinities have no sum") from None
    return list_of(NUMBER, result)


def _parseint_type(text: Value, _base: Value) -> Type:
    if text.type is not STRING:
        raise RefusalError(f"a string is required, not {type_name(text.type)}", argument=0)
    return NUMBER


@function(returns=_parseint_type)
def parseint(text: Value, base: int) -> int:
    if not 2 <= base <= len(_DIGITS):
        raise RefusalError(f"the base must be from 2 to {len(_DIGITS)}", argument=1)
    digits = text.data[1:] if text.data.startswith(("+", "-")) else text.data
    if base <= 36 and digits.isascii():
        digits = digits.lower()
    weights = [_DIGITS.find(digit, 0, base) for digit in digits]
    if not weights or -1 in weights:
        raise RefusalError("{} is not a whole number in base {}", quote(text.data), base)
    magnitude = reduce(lambda total, weight: total * base + weight, weights)
    return -magnitude if text.data.startswith("-") else magnitude


def _double(value: Value, argument: int) -> float:
    try:
        double = float(value.data)
    except OverflowError:
        double = math.inf
    if math.isinf(double) and not numbers.is_infinite(value.data):
        raise RefusalError("the number is too large for this function", argument=argument)
    return double


def _from_double(double: float) -> Value:
    if math.isnan(double):
        raise RefusalError("the result is not a real number")
    return number(numbers.from_float(double))


@function(returns=NUMBER)
def log(value: Numeric, base: Numeric) -> Value:
    top, bottom = doubles.ln(_double(value, 0)), doubles.ln(_double(base, 1))
    return _from_double(top / bottom if bottom else top * math.inf)


@function(returns=NUMBER)
def pow_(value: Numeric, power: Numeric) -> Value:
    return _from_double(doubles.power(_double(value, 0), _double(power, 1)))
