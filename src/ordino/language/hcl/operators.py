"""The unary and binary operators, on values."""

import operator
from collections.abc import Callable
from typing import Any

from ordino.base.diagnostics import Range, error
from ordino.language.hcl.bounds import refinements_of
from ordino.language.values import (
    BOOL,
    FALSE,
    NOT_NULL,
    NUMBER,
    TRUE,
    ConversionError,
    Type,
    Value,
    boolean,
    convert,
    equals,
    number,
    numbers,
    unknown,
)

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": numbers.add,
    "-": numbers.subtract,
    "*": numbers.multiply,
    "/": numbers.divide,
    "%": numbers.modulo,
}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
DECISIVE = {"&&": False, "||": True}
"""The operand that settles a logical operator, whatever the other one is."""


def result_type(symbol: str) -> Type:
    return NUMBER if symbol in _ARITHMETIC else BOOL


def operand(symbol: str, value: Value, where: Range) -> Value:
    """Converted to the type that the operator takes."""
    if symbol in ("==", "!="):
        return value
    wanted = BOOL if symbol in ("&&", "||", "!") else NUMBER
    if value.type is wanted:
        return value
    try:
        return convert(value, wanted)
    except ConversionError as failure:
        hint = (
            ' To join strings, write "${a}${b}"; for lists, call concat.' if symbol == "+" else ""
        )
        detail = f'This value does not suit the "{symbol}" operator: {failure}.{hint}'
        raise error("Invalid operand", detail, where) from None


def unary(symbol: str, value: Value, where: Range) -> Value:
    _refuse_null(symbol, value, where)
    if not value.is_known:
        # Terraform marks this result only once it is known.
        return unknown(value.type, value, refinements=NOT_NULL)
    if symbol == "!":
        return _negated(value)
    return number(numbers.negate(value.data)).marked(value.marks)


def binary(symbol: str, left: Value, right: Value, where: Range) -> Value:
    """The operands have been through `operand`."""
    if symbol == "==":
        return equals(left, right)
    if symbol == "!=":
        return _negated(equals(left, right))
    if symbol in DECISIVE:
        result = _logical(symbol, left, right, where)
    else:
        _refuse_null(symbol, left, where)
        _refuse_null(symbol, right, where)
        combine = _arithmetic if symbol in _ARITHMETIC else _comparison
        try:
            result = combine(symbol, left, right)
        except ArithmeticError as failure:
            detail = f'"{symbol}" has no result here: {failure}.'
            raise error("Operation failed", detail, where) from None
    return result.marked(left.marks | right.marks)


def settles(symbol: str, value: Value) -> bool:
    """For this purpose Terraform takes null for false."""
    return value.is_known and bool(value.data) is DECISIVE[symbol]


def _refuse_null(symbol: str, value: Value, where: Range) -> None:
    if value.data is None:
        detail = f'An operand of "{symbol}" is null. Test for null first, or use coalesce.'
        raise error("Operation failed", detail, where)


def _negated(value: Value) -> Value:
    return boolean(not value.data).marked(value.marks) if value.is_known else value


def _logical(symbol: str, left: Value, right: Value, where: Range) -> Value:
    if settles(symbol, left) or settles(symbol, right):
        return boolean(DECISIVE[symbol])
    if not (left.is_known and right.is_known):
        return unknown(BOOL, left, right, refinements=NOT_NULL)
    _refuse_null(symbol, left, where)
    _refuse_null(symbol, right, where)
    return boolean(not DECISIVE[symbol])


def _arithmetic(symbol: str, left: Value, right: Value) -> Value:
    if left.is_known and right.is_known:
        return number(_ARITHMETIC[symbol](left.data, right.data))
    return unknown(NUMBER, left, right, refinements=NOT_NULL)


def _comparison(symbol: str, left: Value, right: Value) -> Value:
    if left.is_known and right.is_known:
        if _COMPARISONS[symbol](left.data, right.data):
            return TRUE
        # Fractions of different precision are equal if they print alike.
        return equals(left, right) if symbol.endswith("=") else FALSE
    lesser, greater = (left, right) if symbol.startswith("<") else (right, left)
    if _lies_below(lesser, greater):
        return TRUE
    if _lies_below(greater, lesser):
        return equals(left, right) if symbol.endswith("=") else FALSE
    return unknown(BOOL, left, right, refinements=NOT_NULL)


def _lies_below(one: Value, other: Value) -> bool:
    """Bounds that touch decide nothing, as in Terraform."""
    upper, lower = refinements_of(one).upper, refinements_of(other).lower
    return upper is not None and lower is not None and bool(upper[0] < lower[0])
