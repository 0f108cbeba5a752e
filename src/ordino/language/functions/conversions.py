"""Functions that change a value's type or its marks."""

from typing import Annotated

from ordino.language.functions.calling import (
    Anything,
    Environment,
    RefusalError,
    Takes,
    function,
    quote,
)
from ordino.language.values import (
    BOOL,
    DYNAMIC,
    EPHEMERAL,
    NOT_NULL,
    NUMBER,
    SENSITIVE,
    STRING,
    TRUE,
    ConversionError,
    ListType,
    MapType,
    Path,
    SetType,
    Type,
    Value,
    boolean,
    convert,
    transform,
    type_name,
    unknown,
)

AsItIs = Annotated[Value, Takes.ANYTHING | Takes.MARKED]


def _declare_conversion(name: str, wanted: Type) -> None:
    @function(name, nullable=True)
    def conversion(environment: Environment, value: AsItIs) -> Value:
        try:
            result = convert(value, wanted)
        except ConversionError as failure:
            if value.type is STRING and value.is_known and not value.is_null:
                message = f"{{}} cannot be converted to {type_name(wanted)}"
                raise RefusalError(message, quote(value.data), argument=0) from None
            message = f"this value cannot be converted to {type_name(wanted)}: {{}}"
            raise RefusalError(message, failure, argument=0) from None
        if value.is_known:
            return result
        # An unknown loses its element type and refinements, and in OpenTofu even its marks.
        marks = value.marks if environment.behaviour.unknown_results_keep_marks else 0
        return unknown(wanted, value).marked(marks)


_declare_conversion("tostring", STRING)
_declare_conversion("tonumber", NUMBER)
_declare_conversion("tobool", BOOL)
_declare_conversion("tolist", ListType(DYNAMIC))
_declare_conversion("toset", SetType(DYNAMIC))
_declare_conversion("tomap", MapType(DYNAMIC))


@function()
def list_(*_values: Anything) -> Value:
    raise RefusalError("this function is no longer in the language; write tolist([a, b]) instead")


@function()
def map_(*_values: Anything) -> Value:
    raise RefusalError("this function is no longer in the language; write tomap({a = b}) instead")


@function(nullable=True)
def sensitive(value: AsItIs) -> Value:
    return value.marked(SENSITIVE)


@function(nullable=True)
def nonsensitive(value: AsItIs) -> Value:
    return value.unmarked().marked(value.marks & ~SENSITIVE)


@function(nullable=True)
def issensitive(environment: Environment, value: AsItIs) -> Value:
    if value.is_known:
        return boolean(bool(value.marks & SENSITIVE))
    if not environment.behaviour.unknown_results_keep_marks:
        return unknown(BOOL, value, refinements=NOT_NULL)
    return TRUE if value.marks & SENSITIVE else unknown(BOOL, value)


@function(nullable=True)
def ephemeralasnull(environment: Environment, value: AsItIs) -> Value:
    def blank(_path: Path, part: Value) -> Value:
        lasting = part.marks & ~EPHEMERAL
        is_blanked = part.marks & EPHEMERAL or environment.behaviour.blanks_every_unknown
        if not part.is_known and is_blanked:
            return unknown(part.type, part).marked(lasting)
        return Value(part.type, None, lasting) if part.marks & EPHEMERAL else part

    return transform(value, blank)


@function()
def convert_(*_values: Anything) -> Value:
    """Says that the dialect has it. Its second argument is a type, so the evaluator runs it."""
    raise AssertionError("convert is evaluated as syntax")
