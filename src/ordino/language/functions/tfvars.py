"""The built-in provider's functions, which write and read the language's own syntax."""

import itertools
import re
from collections.abc import Iterator
from typing import Annotated

from ordino.base.diagnostics import DiagnosticError, SourceFile
from ordino.base.dialect import TERRAFORM
from ordino.language.functions.calling import RefusalError, Takes, function, quote
from ordino.language.functions.encodings import unknown_text
from ordino.language.functions.graphemes import graphemes
from ordino.language.functions.shapes import MAPPINGS, require
from ordino.language.hcl import evaluate, parse_file
from ordino.language.values import (
    STRING,
    MapType,
    Value,
    convert,
    is_wholly_known,
    object_of,
    string,
    unknown,
)

Undecided = Annotated[Value, Takes.UNKNOWN | Takes.UNTYPED]

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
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


def _assignments(mapping: Value) -> Iterator[str]:
    """Neighbours that each fit on one line have their equals signs aligned."""
    pairs = [
        (key if is_identifier(key) else _quoted(key), _expression(mapping.entries[key]))
        for key in sorted(mapping.entries)
    ]
    for is_long, neighbours in itertools.groupby(pairs, key=lambda pair: "\n" in pair[1]):
        run = [(key, len(graphemes(key)), text) for key, text in neighbours]
        column = 0 if is_long else max(width for _, width, _ in run)
        yield from (f"{key}{' ' * (column - width)} = {text}\n" for key, width, text in run)


def _expression(value: Value) -> str:
    match value.data:
        case None:
            return "null"
        case str(text):
            return _quoted(text)
        case tuple(elements):
            return f"[{', '.join(map(_expression, elements))}]"
        case dict(entries):
            return "{\n" + "".join(_assignments(value)) + "}" if entries else "{}"
    return str(convert(value, STRING).data)


def _indented(text: str) -> str:
    """A line that leaves brackets open starts a level, which lasts until all of them close."""
    lines: list[str] = []
    depth = 0
    levels: list[int] = []  # The depth before each level.
    for line in text.split("\n"):
        code = _STRING.sub("", line)
        change = sum(map(code.count, "[{")) - sum(map(code.count, "]}"))
        while levels and depth + change <= levels[-1]:
            levels.pop()
        lines.append("  " * len(levels) + line)
        if change > 0:
            levels.append(depth)
        depth += change
    return "\n".join(lines)


@function("provider::terraform::encode_expr", returns=STRING, nullable=True)
def encode_expr(value: Value) -> Value:
    if not is_wholly_known(value):
        raise RefusalError("part of the value is not known until the apply", argument=0)
    return string(_indented(_expression(value)))


@function("provider::terraform::encode_expr", dialect=TERRAFORM)
def _encode_expr_or_wait(value: Undecided) -> Value:
    return encode_expr(value) if is_wholly_known(value) else unknown_text(value)


def _tfvars(variables: Value) -> Value:
    require(variables, MAPPINGS, 0)
    for name in variables.entries:
        if not is_identifier(name):
            raise RefusalError("{} cannot be a variable's name", quote(name), argument=0)
    return string(_indented("".join(_assignments(variables))))


@function("provider::terraform::encode_tfvars", returns=STRING, nullable=True)
def encode_tfvars(variables: Value) -> Value:
    if isinstance(variables.type, MapType) or not is_wholly_known(variables):
        raise RefusalError("an object that is wholly known is required", argument=0)
    return _tfvars(variables)


@function("provider::terraform::encode_tfvars", dialect=TERRAFORM)
def _encode_tfvars_or_wait(variables: Undecided) -> Value:
    return _tfvars(variables) if is_wholly_known(variables) else unknown(STRING, variables)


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
