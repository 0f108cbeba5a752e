"""Root outputs, as `output` and the end of an apply print them."""

from collections.abc import Mapping

from ordino.base.diagnostics import error
from ordino.external.state import StoredOutput
from ordino.language.values import (
    DYNAMIC,
    STRING,
    ListType,
    MapType,
    ObjectType,
    Primitive,
    SetType,
    Type,
    Value,
    convert,
    type_name,
    type_to_json,
)
from ordino.output.json_values import Json, document, known_part
from ordino.output.style import Style, one_line, plain, quoted

_CONVERSIONS: dict[type, str] = {ListType: "tolist", SetType: "toset", MapType: "tomap"}


def render_outputs(outputs: Mapping[str, StoredOutput], style: Style) -> str:
    """A line `name = value` for each, without a heading."""
    hidden = style.dim("<sensitive>")
    return "\n".join(
        f"{one_line(name)} = {hidden if output.sensitive else render_value(output.value)}"
        for name, output in sorted(outputs.items())
    )


def render_value(value: Value, margin: str = "") -> str:
    """As an expression that would give the value, its type included."""
    if value.marks:
        return "(sensitive value)"
    if not value.is_known:
        return "(known after apply)"
    if value.is_null:
        return _null(value.type)
    if value.type is STRING:
        return _string(value.data, margin)
    if isinstance(value.type, Primitive):
        return str(convert(value, STRING).data)
    inner = margin + "  "
    if isinstance(value.type, MapType | ObjectType):
        opening, closing = "{}"
        entries = sorted(value.entries.items())
        lines = [f"\n{inner}{quoted(key)} = {render_value(part, inner)}" for key, part in entries]
    else:
        opening, closing = "[]"
        lines = [f"\n{inner}{render_value(part, inner)}," for part in value.elements]
    text = f"{opening}{''.join(lines)}\n{margin}{closing}" if lines else opening + closing
    conversion = _CONVERSIONS.get(type(value.type))
    return f"{conversion}({text})" if conversion else text


def _null(of: Type) -> str:
    match of:
        case Primitive():
            return "null" if of is DYNAMIC else f"to{of.value}(null)"
        case ListType() | SetType() | MapType():
            return f"{_CONVERSIONS[type(of)]}(null) /* of {type_name(of.element)} */"
    return f"null /* {type_name(of)} */"


def _string(text: str, margin: str) -> str:
    if "\n" not in text:
        return quoted(text)
    lines = plain(text).split("\n")
    taken = {line.strip() for line in lines}
    delimiter = "EOT"
    while delimiter in taken:
        delimiter += "_"
    return f"\n{margin}".join([f"<<{'-' if margin else ''}{delimiter}", *lines, delimiter])


def output_entry(value: Value, sensitive: bool) -> Json:
    return {"sensitive": sensitive, "type": type_to_json(value.type), "value": known_part(value)}


def output_entries(outputs: Mapping[str, StoredOutput]) -> Json:
    return {name: output_entry(o.value, o.sensitive) for name, o in sorted(outputs.items())}


def outputs_json(outputs: Mapping[str, StoredOutput]) -> bytes:
    """`output -json`. It holds the sensitive values too, since it is how scripts get them."""
    return document(output_entries(outputs), indent=True)


def value_json(value: Value) -> bytes:
    """`output -json NAME`"""
    return document(known_part(value))


def raw_output(output: StoredOutput) -> str:
    """`output -raw NAME`: exactly the text, with nothing escaped or added."""
    value = output.value
    if value.is_null or not isinstance(value.type, Primitive):
        kind = "null" if value.is_null else f"of type {type_name(value.type)}"
        raise error(
            "Unsupported value for raw output",
            f"This output is {kind}, and -raw can print only a string, a number or a bool."
            " Use -json instead.",
        )
    return str(convert(value, STRING).data)
