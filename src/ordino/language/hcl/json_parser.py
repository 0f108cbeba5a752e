"""JSON as expressions. The standard parser would lose positions, repeated keys and digits."""

import json
import re
from collections.abc import Iterator
from functools import partial

from ordino.base.diagnostics import DiagnosticError, Range, SourceFile, error
from ordino.language.hcl.cursor import MAX_NESTING, too_deep
from ordino.language.hcl.nodes import Expression, Invalid, JsonObject, JsonString, Literal, TupleOf
from ordino.language.hcl.parser import template_in
from ordino.language.hcl.scanner import Span
from ordino.language.hcl.terms import number_literal
from ordino.language.values import FALSE, TRUE, null, string

_TOKEN = re.compile(r'[ \t\r\n]*+("(?:[^"\\\n]++|\\.)*+"?|[\w.+-]+|.|\Z)')
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_CHARACTER = re.compile(r"(?i:\\ud[89ab]..\\ud[c-f]..)|\\u....|\\.|.")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_KEYWORDS = {"true": TRUE, "false": FALSE, "null": null()}


def parse_json(source: SourceFile) -> Expression:
    parser = _JsonParser(source)
    root = parser.value(0)
    if parser.token:
        raise error("Extraneous data after value", "The JSON ended before this.", parser.here)
    return root


def span_inside(quoted: Range) -> Span:
    """From offsets in a JSON string's text to the place where it is written, escapes and all."""
    file, first, last = quoted.file, quoted.start + 1, quoted.end - 1
    if "\\" not in quoted.text:
        return lambda start, end: Range(file, first + start, first + end)
    offsets = [*(match.start() for match in _CHARACTER.finditer(file.text, first, last)), last]
    return lambda start, end: Range(file, offsets[start], offsets[end])


class _JsonParser:
    def __init__(self, source: SourceFile) -> None:
        self._text = source.text
        self._span = partial(Range, source)
        self.token = ""
        self.here = self._span(0, int(source.text.startswith("\ufeff")))
        self._advance()

    def _advance(self) -> Range:
        """Take a token, and give its range."""
        taken = self.here
        match = _TOKEN.match(self._text, taken.end)
        assert match
        self.token, self.here = match[1], self._span(*match.span(1))
        return taken

    def value(self, depth: int) -> Expression:
        token, start = self.token, self.here
        if depth > MAX_NESTING:
            raise too_deep(start)
        if token == "{":
            items = tuple((self._key(), self.value(depth + 1)) for _ in self._members("}"))
            return JsonObject(start.through(self._advance()), items)
        if token == "[":
            elements = tuple(self.value(depth + 1) for _ in self._members("]"))
            return TupleOf(start.through(self._advance()), elements)
        if token.startswith('"'):
            return self._string()
        if token in _KEYWORDS:
            return Literal(self._advance(), _KEYWORDS[token])
        if _NUMBER.fullmatch(token):
            return number_literal(token, self._advance())
        raise self._expected(
            "Invalid JSON value",
            "an object, an array, a string in double quotes, a number, true, false or null",
        )

    def _members(self, closer: str) -> Iterator[None]:
        """Pause at the start of each member, and stop at the closing bracket."""
        opener = self._advance()
        while self.token != closer:
            if not self.token:
                raise error("Unclosed JSON value", f'No "{closer}" closes this.', opener)
            yield
            if self.token == ",":
                comma = self._advance()
                if self.token == closer:
                    detail = "JSON allows no comma after the last item. Remove it."
                    raise error("Trailing comma", detail, comma)
            elif self.token not in (closer, ""):
                raise self._expected("Missing item separator", f'a comma or a "{closer}"')

    def _key(self) -> Expression:
        if not self.token.startswith('"'):
            raise self._expected("Invalid object property name", "a name in double quotes")
        key = self._string()
        if self.token != ":":
            raise self._expected("Missing property value colon", 'a ":" and a value')
        self._advance()
        return key

    def _string(self) -> JsonString:
        where = self.here
        try:
            text = _LONE_SURROGATE.sub("\ufffd", json.loads(self.token))
        except ValueError:
            raise error(
                "Invalid JSON string",
                "A string must end on the line where it starts. Inside it, write a backslash as "
                '\\\\, a quote as \\", a tab as \\t and a line break as \\n.',
                where,
            ) from None
        self._advance()
        if "${" not in text and "%{" not in text:
            return JsonString(where, text, Literal(where, string(text)))
        try:
            return JsonString(where, text, template_in(text, span_inside(where)))
        except DiagnosticError as failure:
            return JsonString(where, text, Invalid(where, failure.diagnostics))

    def _expected(self, summary: str, wanted: str) -> DiagnosticError:
        hint = ' JSON has no comments, but a block may have a property named "//".'
        detail = f"JSON needs {wanted} here.{hint if self.token in ('#', '/') else ''}"
        return error(summary, detail, self.here)
