"""The instances that `count`, `for_each` and `enabled` ask for."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from ordino.base.addresses import Key
from ordino.base.diagnostics import Diagnostic, DiagnosticError, error
from ordino.language.config import Repetition
from ordino.language.hcl import Context, evaluate
from ordino.language.values import (
    BOOL,
    CONCEALED,
    DYNAMIC,
    EPHEMERAL,
    NUMBER,
    STRING,
    ConversionError,
    MapType,
    ObjectType,
    Origin,
    SetType,
    Value,
    convert,
    is_wholly_known,
    numbers,
    origins_of,
    type_name,
)

MOST_INSTANCES = 1_000_000


class Expansion(Struct, frozen=True):
    keys: Collection[Key]
    each: Mapping[str, Value] = {}


class UnknownExpansion(Struct, frozen=True):
    origins: frozenset[Origin]
    diagnostic: Diagnostic


SINGLE = Expansion((None,))


def expand(repetition: Repetition | None, context: Context) -> Expansion | UnknownExpansion:
    if repetition is None:
        return SINGLE
    value = evaluate(repetition.expression, context)
    if value.is_null:
        raise _invalid(repetition, "it is null")
    rule = {"count": _count, "for_each": _for_each, "enabled": _enabled}[repetition.argument]
    return rule(repetition, value)


def _enabled(repetition: Repetition, value: Value) -> Expansion | UnknownExpansion:
    if value.marks & ~CONCEALED:
        raise _invalid(repetition, "it is sensitive or ephemeral, and the plan would show it")
    try:
        value = convert(value, BOOL)
    except ConversionError as problem:
        raise _invalid(repetition, str(problem)) from None
    if not value.is_known:
        return _unknown(repetition, value, "whether there will be an instance")
    return SINGLE if value.data else Expansion(())


def _count(repetition: Repetition, value: Value) -> Expansion | UnknownExpansion:
    if value.marks & EPHEMERAL:
        raise _invalid(repetition, "it is ephemeral, and the state would keep the instances")
    try:
        value = convert(value, NUMBER)
    except ConversionError as problem:
        raise _invalid(repetition, str(problem)) from None
    if not value.is_known:
        return _unknown(repetition, value, "how many instances there will be")
    count = numbers.as_int(value.data)
    if count is None or count < 0:
        raise _invalid(repetition, "it must be a whole number, and not negative")
    if count > MOST_INSTANCES:
        raise _invalid(repetition, f"a block can have at most {MOST_INSTANCES:,} instances")
    return Expansion(range(count))


def _for_each(repetition: Repetition, value: Value) -> Expansion | UnknownExpansion:
    if value.marks & ~CONCEALED:
        raise _invalid(
            repetition, "it is sensitive or ephemeral, and its keys would show in addresses"
        )
    kind = value.type
    if kind is not DYNAMIC and not isinstance(kind, MapType | ObjectType | SetType):
        raise _invalid(
            repetition,
            f"it must be a map or a set of strings, not a value of type {type_name(kind)}. "
            "toset() turns a list into a set",
        )
    if not value.is_known or (isinstance(kind, SetType) and not is_wholly_known(value)):
        return _unknown(repetition, value, "which keys the instances will have")
    if not isinstance(kind, SetType):
        each = dict(sorted(value.entries.items()))
    elif value.elements and kind.element not in (STRING, DYNAMIC):
        raise _invalid(repetition, f"a set must hold strings, and this is a {type_name(kind)}")
    elif any(element.is_null for element in value.elements):
        raise _invalid(repetition, "the set holds a null")
    else:
        each = {element.data: element for element in value.elements}
    return Expansion(each.keys(), each)


def _invalid(repetition: Repetition, why: str) -> DiagnosticError:
    argument = repetition.argument
    return error(
        f"Invalid {argument} argument",
        f'The value of "{argument}" is unsuitable: {why}.',
        repetition.expression.range,
    )


def _unknown(repetition: Repetition, value: Value, what: str) -> UnknownExpansion:
    argument = repetition.argument
    diagnostic = Diagnostic(
        f"Invalid {argument} argument",
        f'"{argument}" depends on values that are known only after apply, so the plan cannot tell '
        f"{what}.\n\nDerive it from values that are written in the configuration, or first apply "
        "what it depends on, with -target.",
        repetition.expression.range,
    )
    return UnknownExpansion(origins_of(value), diagnostic)
