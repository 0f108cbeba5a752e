"""Arguments that are read as they are written, before anything can be evaluated."""

import re
from collections.abc import Iterable, Mapping, Sequence

from ordino.base.addresses import quote
from ordino.base.diagnostics import DiagnosticError, Diagnostics, Range, SourceFile, error
from ordino.language.hcl import (
    Attr,
    Attribute,
    Block,
    Context,
    Expression,
    Step,
    Traversal,
    as_list,
    as_traversal,
    evaluate,
    is_literal_string,
    parse_expression,
)
from ordino.language.values import (
    BOOL,
    NUMBER,
    STRING,
    ConversionError,
    Path,
    Type,
    Value,
    convert,
    numbers,
)

_NAME = re.compile(r"[^\W\d][\w-]*")


def check_name(name: str, kind: str, subject: Range) -> None:
    if not _NAME.fullmatch(name) and not name.replace("-", "_").isidentifier():
        raise error(
            f"Invalid {kind}",
            f"{quote(name)} cannot be a name. Begin with a letter or an underscore, and go on "
            "with letters, digits, underscores and dashes.",
            subject,
        )


def constant(expression: Expression, wanted: Type, context: Context | None = None) -> Value:
    """A value that is not null."""
    try:
        value = convert(evaluate(expression, context), wanted)
    except ConversionError as failure:
        detail = f"This value does not fit: {failure}."
        raise error("Unsuitable value type", detail, expression.range) from None
    if value.is_null:
        detail = "This cannot be null. Give a value, or leave the argument out."
        raise error("Unsuitable value type", detail, expression.range)
    if value.marks or not value.is_known:
        detail = "This is needed before anything is planned, so it cannot be secret or unknown."
        raise error("Unsuitable value", detail, expression.range)
    return value


def text(expression: Expression, context: Context | None = None) -> str:
    return str(constant(expression, STRING, context).data)


def optional_text(attribute: Attribute | None) -> str | None:
    return text(attribute.expression) if attribute else None


def flag(attribute: Attribute | None, default: bool = False) -> bool:
    return bool(constant(attribute.expression, BOOL).data) if attribute else default


def missing_argument(name: str, subject: Range) -> DiagnosticError:
    detail = f'This block needs the argument "{name}". Add it.'
    return error("Missing required argument", detail, subject)


def required(attributes: Mapping[str, Attribute], name: str, block: Range) -> Expression:
    if name not in attributes:
        raise missing_argument(name, block)
    return attributes[name].expression


def at_most_one(blocks: Sequence[Block], kind: str) -> Block | None:
    found = [block for block in blocks if block.type == kind]
    if len(found) > 1:
        detail = f"There is already a {kind} block at {found[0].range}. Merge the two."
        raise error(f"Duplicate {kind} block", detail, found[1].range)
    return found[0] if found else None


def listed(expression: Expression) -> list[Expression]:
    entries = as_list(expression)
    if entries is None:
        detail = "Write this list out in square brackets. It cannot be computed."
        raise error("Invalid expression", detail, expression.range)
    return entries


def static_traversal(expression: Expression) -> Traversal:
    traversal = as_traversal(expression)
    if traversal is None:
        detail = (
            "Only a plain name can stand here, followed by attributes and constant keys. "
            "It cannot be quoted or computed."
        )
        raise error("Invalid expression", detail, expression.range)
    return traversal


def maybe_quoted_traversal(expression: Expression, diagnostics: Diagnostics) -> Traversal:
    """Also reads the quoted form that Terraform 0.11 required."""
    if not is_literal_string(expression):
        return static_traversal(expression)
    try:
        inner = as_traversal(parse_expression(SourceFile("", text(expression))))
    except DiagnosticError:
        inner = None
    if inner is None:
        return static_traversal(expression)
    diagnostics.warn(
        "Quoted references are deprecated",
        "This is a name and not a string. Remove the quotes.",
        expression.range,
    )
    return Traversal(inner.root, inner.steps, expression.range)


def as_key(value: Value) -> str | int | None:
    """A string or a whole number, which is all that addresses and paths can hold."""
    if value.is_null:
        return None
    if value.type is NUMBER:
        return numbers.as_int(value.data)
    return str(value.data) if value.type is STRING else None


def path_of(steps: Iterable[Step]) -> Path:
    """Ends before a key that a path cannot hold."""
    path = []
    for step in steps:
        key = step.name if isinstance(step, Attr) else as_key(step.key)
        if key is None:
            break
        path.append(key)
    return tuple(path)
