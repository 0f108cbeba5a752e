"""Evaluating function calls, with `try` and `can`, which see failures and not values."""

from collections.abc import Callable, Iterable

from ordino.base.diagnostics import Diagnostic, DiagnosticError, did_you_mean, error
from ordino.language.hcl.context import CallError, Context
from ordino.language.hcl.evaluation import NO_FUNCTIONS, Evaluation, UnsupportedError
from ordino.language.hcl.loop_cache import is_large
from ordino.language.hcl.nodes import Call, Expression, Literal
from ordino.language.values import (
    BOOL,
    DYNAMIC,
    FALSE,
    TRUE,
    ConversionError,
    ListType,
    SetType,
    TupleType,
    Value,
    deep_marks,
    is_wholly_known,
    type_name,
    unknown,
    unmark_deep,
    without_optional,
)

_FAILED = "Error in function call"


def call(run: Evaluation, node: Call, context: Context) -> Value:
    if context.functions is NO_FUNCTIONS:
        detail = f"Only a constant is allowed here, so {node.name} cannot be called."
        raise error("Function calls not allowed", detail, node.range)
    special = _SPECIAL.get(node.name.removeprefix("core::"))
    if special is _convert and node.name not in context.functions:
        special = None  # Only one dialect has it.
    function = None if special else context.functions.get(node.name)
    if special is None and function is None:
        raise _no_such_function(node, context.functions)
    before = len(run.problems)
    arguments = node.arguments
    if node.expands_last:
        last = run.value(arguments[-1], context)
        if len(run.problems) > before or not _can_expand(last, arguments[-1]):
            return unknown(DYNAMIC, last)
        where = arguments[-1].range
        expanded = (Literal(where, element.marked(last.marks)) for element in last.elements)
        arguments = (*arguments[:-1], *expanded)
    if special:
        return special(run, node, arguments, context)
    assert function is not None
    values = [run.value(argument, context) for argument in arguments]
    if len(run.problems) > before:
        return unknown()
    is_kept = any(map(is_large, values)) and function.is_repeatable
    if is_kept and (result := context.repeats.recall(node, values)):
        return result
    try:
        result = function.call(values)
    except CallError as failure:
        raise _refused(node, arguments, failure) from None
    if is_kept:
        context.repeats.keep(node, values, result)
    return result


def _can_expand(value: Value, node: Expression) -> bool:
    """False if it is not known yet."""
    is_sequence = isinstance(value.type, ListType | SetType | TupleType)
    if value.is_null or not (is_sequence or value.type is DYNAMIC):
        found = "null" if value.is_null else f"of type {type_name(value.type)}"
        detail = f'"..." needs a list, a set or a tuple before it, but this is {found}.'
        raise error("Invalid expanding argument value", detail, node.range)
    return value.is_known


def _no_such_function(node: Call, known: Iterable[str]) -> DiagnosticError:
    suggestion = did_you_mean(node.name, [*known, "try", "can"])
    detail = f'No function is named "{node.name}".{suggestion}'
    if node.name.startswith("provider::"):
        detail += (
            " A provider's functions need its entry in this module's required_providers. In a "
            "template, pass the result in as a variable: OpenTofu's dialect allows no other way, "
            "and Terraform's only if the template's path is written out in the call."
        )
        return UnsupportedError(Diagnostic("Unknown provider function", detail, node.name_range))
    return error("Call to unknown function", detail, node.name_range)


def _refused(node: Call, arguments: tuple[Expression, ...], failure: CallError) -> DiagnosticError:
    reason, index = failure.message.removesuffix("."), failure.argument
    if index is None or index >= len(arguments):
        return error(_FAILED, f"The call of {node.name} failed: {reason}.", node.range)
    detail = f"Argument {index + 1} of {node.name} is not valid: {reason}."
    return error("Invalid function argument", detail, arguments[index].range)


def _try(run: Evaluation, node: Call, arguments: tuple[Expression, ...], context: Context) -> Value:
    if not arguments:
        raise error(_FAILED, "try needs at least one argument.", node.range)
    failures: list[Diagnostic] = []
    for argument in arguments:
        value, problems = run.attempt(argument, context)
        if not problems:
            # What is unknown now may still turn out to fail.
            return value if is_wholly_known(value) else unknown(DYNAMIC, value)
        failures += problems
    reasons = "".join(f"\n- {failure.summary}: {failure.detail}" for failure in failures)
    raise error(
        _FAILED, f"Every argument of try failed. End it with a default.{reasons}", node.range
    )


def _can(run: Evaluation, node: Call, arguments: tuple[Expression, ...], context: Context) -> Value:
    if len(arguments) != 1:
        summary = f"{'Too many' if arguments else 'Not enough'} function arguments"
        raise error(summary, "can takes exactly one argument.", node.range)
    value, problems = run.attempt(arguments[0], context)
    if problems:
        return FALSE
    return TRUE if is_wholly_known(value) else unknown(BOOL, value)


def _convert(
    run: Evaluation, node: Call, arguments: tuple[Expression, ...], context: Context
) -> Value:
    from ordino.language.hcl.constraints import parse_type

    if len(arguments) != 2:
        summary = f"{'Too many' if arguments[2:] else 'Not enough'} function arguments"
        raise error(summary, "convert takes a value and a type.", node.range)
    value, wanted = run.value(arguments[0], context), parse_type(arguments[1])
    try:
        result = unmark_deep(wanted.apply(value))
    except ConversionError as failure:
        raise _refused(node, arguments, CallError(str(failure), 0)) from None
    if not value.is_known:
        result = unknown(without_optional(wanted.type), value)
    return result.marked(deep_marks(value))


_SPECIAL: dict[str, Callable[[Evaluation, Call, tuple[Expression, ...], Context], Value]] = {
    "try": _try,
    "can": _can,
    "convert": _convert,
}
