"""The built-in provider's functions, which write and read the language's own syntax."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Annotated

from ordino._diagnostics import DiagnosticError, SourceFile
from ordino._dialect import TERRAFORM
from ordino._functions.calling import Environment, RefusalError, Takes, function, quote
from ordino._functions.graphemes import graphemes
from ordino._functions.shapes import MAPPINGS, require
from ordino._hcl import evaluate, parse_file
from ordino._values import STRING, MapType, Value, convert, object_of

Known = Annotated[Value, Takes.ONLY_WHOLLY_KNOWN]

_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", '"': r"\"", "\\": r"\\"}


def is_identifier(name: str) -> bool:
    return (name[:1] + name[1:].replace("-", "_")).isidentifier()


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _quoted(text: str) -> str:
    return '"' + re.sub(r"([$%])\{", r"\1\1{", "".join(map(_escaped, text))) + '"'


def _assignments(mapping: Value, indent: str) -> Iterator[str]:
    """Neighbours that each fit on one line have their equals signs aligned."""
    pairs: Iterable[tuple[str, str]] = [
        (key if is_identifier(key) else _quoted(key), _expression(mapping.entries[key], indent))
        for key in sorted(mapping.entries)
    ]
    for is_long, neighbours in itertools.groupby(pairs, key=lambda pair: "\n" in pair[1]):
        run = [(key, len(graphemes(key)), text) for key, text in neighbours]
        column = 0 if is_long else max(width for _, width, _ in run)
        yield from (f"{indent}{key}{' ' * (column - width)} = {text}\n" for key, width, text in run)


def _expression(value: Value, indent: str) -> str:
    match value.data:
        case None:
            return "null"
        case str(text):
            return _quoted(text)
        case tuple(elements):
            return f"[{', '.join(_expression(element, indent) for element in elements)}]"
        case dict(entries):
            lines = "".join(_assignments(value, indent + "  "))
            return f"{{\n{lines}{indent}}}" if entries else "{}"
    return str(convert(value, STRING).data)


@function("provider::terraform::encode_expr", nullable=True)
def encode_expr(value: Known) -> str:
    return _expression(value, "")


@function("provider::terraform::encode_tfvars", nullable=True)
def encode_tfvars(environment: Environment, variables: Known) -> str:
    require(variables, MAPPINGS, 0)
    if isinstance(variables.type, MapType) and environment.dialect != TERRAFORM:
        raise RefusalError("an object is required, not a map", argument=0)
    for name in variables.entries:
        if not is_identifier(name):
            raise RefusalError("{} cannot be a variable's name", quote(name), argument=0)
    return "".join(_assignments(variables, ""))


@function("provider::terraform::decode_tfvars", nullable=True)
def decode_tfvars(text: str) -> Value:
    try:
        attributes = parse_file(SourceFile("tfvars", text.removeprefix("\ufeff"))).just_attributes()
        return object_of({name: evaluate(each.expression) for name, each in attributes.items()})
    except DiagnosticError as failure:
        first = failure.diagnostics[0]
        line = first.subject.line if first.subject else 1
        message = f"line {line} is not a valid assignment: {{}}"
        raise RefusalError(message, first.detail, argument=0) from None
