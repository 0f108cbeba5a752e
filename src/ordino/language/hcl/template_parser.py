"""From the flat pieces of a template to an expression: escapes, white space and directives."""

import re
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from ordino.base.diagnostics import DiagnosticError, Range, error
from ordino.language.hcl.cursor import MAX_NESTING, too_deep
from ordino.language.hcl.nodes import (
    Conditional,
    Expression,
    For,
    Group,
    Join,
    Literal,
    Loop,
    Template,
)
from ordino.language.hcl.scanner import SPACE, Span
from ordino.language.values import string


class Text(Struct):
    range: Range
    text: str


class Directive(Struct, frozen=True):
    range: Range
    keyword: str
    argument: Expression | Loop | None = None


Piece = Text | Directive | Expression

_ESCAPE = re.compile(r"\$\$\{|%%\{|\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.?)")
_ESCAPED = {
    "$${": "${",
    "%%{": "%{",
    r"\n": "\n",
    r"\r": "\r",
    r"\t": "\t",
    r"\"": '"',
    r"\\": "\\",
}


def unescape_quoted(written: str, offset: int, span: Span) -> str:
    def replace(match: re.Match[str]) -> str:
        escape = match[0]
        if escape in _ESCAPED:
            return _ESCAPED[escape]
        if len(escape) > 2:
            code = int(escape[2:], 16)
            if code < 0xD800 or 0xDFFF < code <= 0x10FFFF:
                return chr(code)
            detail = "No character has this number. Above FFFF, write \\U and eight hex digits."
        else:
            detail = (
                'A backslash must be followed by n, r, t, ", u and four hex digits, or U and '
                "eight. For a backslash itself, as in a regular expression or a path, write two."
            )
        subject = span(offset + match.start(), offset + match.end())
        raise error("Invalid escape sequence", detail, subject)

    return _ESCAPE.sub(replace, written)


def unescape_unquoted(written: str) -> str:
    return written.replace("$${", "${").replace("%%{", "%{")


def remove_indentation(pieces: list[Piece]) -> None:
    """For `<<-`. A line whose break a strip marker took is part of the line before it."""
    indented: list[Text] = []
    starts_line = True
    for piece in pieces:
        if not isinstance(piece, Text):
            if starts_line:
                return
            continue
        ends_line = piece.text.endswith("\n")
        if starts_line and (piece.text.strip(SPACE) or not ends_line):
            indented.append(piece)
        starts_line = ends_line
    width = min((len(line.text) - len(line.text.lstrip(SPACE)) for line in indented), default=0)
    for line in indented:
        line.text = line.text[width:]


def assemble(pieces: list[Piece], whole: Range, depth: int) -> Expression:
    if len(pieces) == 1 and isinstance(pieces[0], Expression):
        return Group(whole, pieces[0])
    parts, closer = _parts(_joined(pieces), depth)
    if closer:
        raise _unexpected(closer, "It has no directive before it to belong to.")
    return _template(parts, whole)


def _joined(pieces: list[Piece]) -> Iterator[Directive | Expression]:
    for is_text, group in groupby(pieces, lambda piece: isinstance(piece, Text)):
        run = list(group)
        if is_text:
            text = "".join(piece.text for piece in run if isinstance(piece, Text))
            yield Literal(run[0].range.through(run[-1].range), string(text))
        else:
            yield from (piece for piece in run if not isinstance(piece, Text))


def _template(parts: list[Expression], whole: Range) -> Expression:
    match parts:
        case []:
            return Literal(whole, string(""))
        case [Literal(value=value)] if isinstance(value.data, str):
            return Literal(whole, value)
    return Template(whole, tuple(parts))


def _parts(
    pieces: Iterator[Directive | Expression], depth: int
) -> tuple[list[Expression], Directive | None]:
    """Up to the first `else`, `endif` or `endfor` that is not nested, and that directive."""
    parts: list[Expression] = []
    for piece in pieces:
        if not isinstance(piece, Directive):
            parts.append(piece)
        elif piece.argument is None:
            return parts, piece
        elif depth >= MAX_NESTING:
            raise too_deep(piece.range)
        elif isinstance(piece.argument, Loop):
            body, closer = _section(piece, pieces, ("endfor",), depth)
            whole = piece.range.through(closer.range)
            parts.append(Join(whole, For(whole, piece.argument, body)))
        else:
            body, closer = _section(piece, pieces, ("else", "endif"), depth)
            otherwise = _template([], closer.range)
            if closer.keyword == "else":
                otherwise, closer = _section(piece, pieces, ("endif",), depth)
            whole = piece.range.through(closer.range)
            parts.append(Conditional(whole, ((piece.argument, body),), otherwise))
    return parts, None


def _section(
    opener: Directive,
    pieces: Iterator[Directive | Expression],
    closers: tuple[str, ...],
    depth: int,
) -> tuple[Expression, Directive]:
    parts, closer = _parts(pieces, depth + 1)
    needs = f'The "{opener.keyword}" on line {opener.range.line} needs its %{{ {closers[-1]} }}'
    if closer is None:
        raise error("Unexpected end of template", f"{needs}.", opener.range)
    if closer.keyword not in closers:
        raise _unexpected(closer, f"{needs} first.")
    return _template(parts, opener.range.through(closer.range)), closer


def _unexpected(directive: Directive, detail: str) -> DiagnosticError:
    return error(f"Unexpected {directive.keyword} directive", detail, directive.range)
