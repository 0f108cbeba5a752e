"""What becomes of a value that enters a module as a variable, or leaves it as an output."""

from ordino.base.addresses import ModulePath
from ordino.base.diagnostics import Range, error
from ordino.engine.scope import unknown_origins
from ordino.external.state import State, StoredOutput
from ordino.language.config import Output, Variable
from ordino.language.graph import NamedValue, ValueKind
from ordino.language.values import (
    EPHEMERAL,
    SENSITIVE,
    ConversionError,
    Marks,
    Value,
    deep_marks,
    unknown_as_null,
    unmark_deep,
)


def declared_marks(block: Variable | Output) -> Marks:
    return SENSITIVE * block.sensitive | EPHEMERAL * block.ephemeral


def variable_value(
    variable: Variable, module: ModulePath, given: Value | None, source: Range
) -> Value:
    """`source` is where it was given."""
    if given is None or (given.is_null and not variable.nullable):
        given = variable.default
    if given is None:
        raise error(
            "Required variable not set",
            f'The variable "{variable.name}" has no default and is not nullable, so it needs '
            "a value other than null.",
            source,
        )
    if not variable.ephemeral and deep_marks(given) & EPHEMERAL:
        detail = f"This value is ephemeral. Add `ephemeral = true` at {variable.range}."
        raise error("Ephemeral value not allowed", detail, source)
    try:
        value = variable.type.apply(given) if variable.type else given
    except ConversionError as problem:
        # The path to the fault may hold a sensitive variable's keys.
        why = "it has the wrong type" if variable.is_secret else problem
        raise error(
            "Invalid value for input variable",
            f"The value does not suit var.{variable.name} ({variable.range}): {why}.",
            source,
        ) from None
    node = NamedValue(ValueKind.VARIABLE, module, variable.name)
    value = unknown_origins.through_variable(given, value, node, variable.range)
    return value.marked(declared_marks(variable))


def output_value(output: Output, value: Value, *, is_root: bool) -> Value:
    try:
        value = output.type.apply(value) if output.type else value
    except ConversionError as problem:
        detail = f"The value does not suit the output's type: {problem}."
        raise error("Invalid output value", detail, output.expression.range) from None
    if not output.ephemeral and deep_marks(value) & EPHEMERAL:
        cure = "Wrap it in ephemeralasnull()." if is_root else "Add `ephemeral = true`."
        detail = f"This output is not ephemeral, and its value is. {cure}"
        raise error("Ephemeral value not allowed", detail, output.expression.range)
    if is_root and not output.sensitive and deep_marks(value) & SENSITIVE:
        raise error(
            "Output refers to sensitive values",
            "A root module shows its outputs, so one that holds a secret must say so. Add "
            "`sensitive = true` to it, or wrap what is no secret in nonsensitive().",
            output.range,
        )
    return value.marked(declared_marks(output))


def store_output(state: State, name: str, value: Value) -> None:
    """The state has no place for a null output, nor for marks inside a value."""
    if value.is_null or value.marks & EPHEMERAL:  # Only a module under test has ephemeral ones.
        state.outputs.pop(name, None)
    else:
        plain = unknown_as_null(unmark_deep(value))
        state.outputs[name] = StoredOutput(plain, sensitive=bool(value.marks & SENSITIVE))
