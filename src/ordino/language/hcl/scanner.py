"""Native syntax as tokens. Only the spaces and tabs between tokens are left out."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from ordino.base.diagnostics import DiagnosticError, Range, error

Span = Callable[[int, int], Range]
"""Turns offsets in the scanned text into a range of the file that the text came from."""

Token = tuple[str, int, int]
"""A kind, a start and an end. The kind of a punctuation mark is the mark itself."""

NAME = "name"
NUMBER = "number"
NEWLINE = "newline"
COMMENT = "comment"
STRING = "string"  # with its quotes; only one that has neither escapes nor sequences
OPEN_QUOTE = "quote"
OPEN_HEREDOC = "heredoc"
TEXT = "text"  # of a template, as written; one line at most
INTERPOLATION = "${"
DIRECTIVE = "%{"
END_SEQUENCE = "end of sequence"
END_TEMPLATE = "end of template"
END = "end"

SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
"""Unicode's white space, which is a little less than `str.strip` takes."""

# Any character beyond ASCII passes for a letter here, and is checked once it has matched.
_NAME = r"[^\x00-@\[-^`{-\x7f][^\x00-,./:-@\[-^`{-\x7f]*"
_CODE = re.compile(
    rf"""[ \t]*+(?:
        (?P<name>{_NAME})
      | (?P<newline>\r?\n)
      | (?P<string>"[^"\\$%\r\n]*+")
      | (?P<comment>(?:\#|//)(?:[^\r\n]++|\r(?!\n))*+ | /\*(?s:.*?)\*/)
      | (?P<heredoc><<-?{_NAME}\r?\n)
      | (?P<mark>[=!<>]= | => | && | \|\| | :: | \.\.\. | /(?!\*) | <(?!<) | [][().,*%+=>!?:-])
      | (?P<number>[0-9](?:\.*(?:[0-9]|[eE][+-]?[0-9]))*+)
      | (?P<brace>\{{ | ~?\}})
      | (?P<quote>")
      | (?P<end>\Z)
      | (?P<invalid>/\* | << | .)
    )""",
    re.VERBOSE,
)
_SEQUENCE = re.compile(r"[$%]\{~?")
_SIGN = r"\$\$\{|%%\{|[$%](?!\{)"
_QUOTED_TEXT = re.compile(rf'(?:[^"\\$%\r\n]++|\\[^\r\n]?|{_SIGN})++')
_LINE_TEXT = re.compile(rf"(?:[^$%\n]++|{_SIGN})*+\n?")

_SLIPS = {
    "'": ("Invalid character", 'Strings are written in double quotes ("), not in single ones.'),
    "`": ("Invalid character", 'Write a string in double quotes ("), or as a heredoc (<<EOT).'),
    ";": ("Invalid character", "Put arguments on lines of their own, and commas between items."),
    "&": ("Unsupported operator", 'There is no "&" operator. For a logical "and", write "&&".'),
    "|": ("Unsupported operator", 'There is no "|" operator. For a logical "or", write "||".'),
    "^": ("Unsupported operator", 'There is no "^" operator. For a power, call pow(base, power).'),
    "~": ("Unsupported operator", 'There is no "~" operator. For a logical "not", write "!".'),
    "$": (
        "Invalid character",
        'A "${...}" belongs inside a quoted string. Out here, write the expression without it.',
    ),
    "/*": ("Unterminated comment", 'This comment has no "*/" to end it.'),
    "<<": (
        "Invalid heredoc",
        "A heredoc starts with << or <<- and an unquoted word, as in <<EOT. Nothing may follow "
        "the word on its line, not even a space.",
    ),
    **dict.fromkeys(
        "\u201c\u201d\u2018\u2019",
        ("Invalid character", 'This is a typographic quote. Replace it with a plain one (").'),
    ),
}


class _Template:
    """A template that has been opened, and is being scanned or has a sequence being scanned."""

    def __init__(self, opener: Token, marker: str = "") -> None:
        self.opener = opener
        self.marker = marker
        self.open_braces = 0


class Scanner:
    """Yields tokens on demand, so that errors of scanning and parsing come in the text's order."""

    def __init__(self, text: str, span: Span) -> None:
        self._text = text
        self._span = span
        self._position = int(text.startswith("\ufeff"))
        self._templates: list[_Template] = []

    def code(self) -> Iterator[Token]:
        """The tokens of a body or an expression, of which the last is END."""
        text, templates = self._text, self._templates
        while True:
            match = _CODE.match(text, self._position)
            assert match and match.lastgroup
            kind = match.lastgroup
            start, end = match.span(kind)
            self._position = end
            if kind == "mark":
                yield text[start:end], start, end
            elif kind == NAME:
                if not text[start:end].isascii():
                    self._check_name(start, end)
                yield kind, start, end
            elif kind == "brace":
                kind = self._brace(text[start:end])
                yield kind, start, end
                if kind == END_SEQUENCE and templates:
                    yield from self._template_text()
            elif kind in (OPEN_QUOTE, OPEN_HEREDOC):
                yield kind, start, end
                templates.append(
                    _Template((kind, start, end), text[start:end].lstrip("<-").strip())
                )
                yield from self._template_text()
            elif kind == "invalid":
                raise self._invalid(start, end)
            else:
                yield kind, start, end
                if kind == END:
                    return

    def template(self) -> Iterator[Token]:
        """The tokens of a text that is a template throughout."""
        self._templates.append(_Template((TEXT, 0, 0)))
        yield from self._template_text()
        yield from self.code()

    def _brace(self, brace: str) -> str:
        if self._templates:
            template = self._templates[-1]
            if brace != "{" and not template.open_braces:
                return END_SEQUENCE
            template.open_braces += 1 if brace == "{" else -1
        return brace

    def _template_text(self) -> Iterator[Token]:
        """Up to and including the start of the next sequence, or the end of the template."""
        text, template = self._text, self._templates[-1]
        pattern = _QUOTED_TEXT if template.opener[0] == OPEN_QUOTE else _LINE_TEXT
        while True:
            start = self._position
            if match := _SEQUENCE.match(text, start):
                self._position = match.end()
                yield match[0][:2], start, match.end()
                return
            match = pattern.match(text, start)
            end = match.end() if match else start
            if (closer_end := self._closer(template, start, end)) is not None:
                self._position = closer_end
                self._templates.pop()
                yield END_TEMPLATE, start, closer_end
                return
            self._position = end
            yield TEXT, start, end

    def _closer(self, template: _Template, start: int, end: int) -> int | None:
        """Where the template's closer ends, if it is at `start`, where text runs until `end`."""
        text, kind = self._text, template.opener[0]
        if kind == OPEN_HEREDOC and text[start - 1] == "\n":
            line = text[start:end]
            is_whole = line.endswith("\n") or end == len(text)
            if is_whole and line.strip(SPACE) == template.marker:
                return start + len(line.removesuffix("\n").rstrip("\r"))
        if end > start:
            return None
        if kind == TEXT:
            return start
        if text.startswith('"', start):
            return start + 1
        raise self._unclosed(template, start)

    def _unclosed(self, template: _Template, position: int) -> DiagnosticError:
        kind, start, end = template.opener
        if kind == OPEN_HEREDOC:
            return error(
                "Unterminated template string",
                f"This heredoc never ends. Put {template.marker} on a line of its own after it.",
                self._span(start, start + len(self._text[start:end].rstrip())),
            )
        if position == len(self._text):
            detail = 'This string has no closing quote (").'
            return error("Unterminated template string", detail, self._span(start, position))
        return error(
            "Invalid multi-line string",
            'This string has no closing quote (") on its line. For text of several lines, write '
            "\\n for each break or use a heredoc (<<EOT).",
            self._span(start, position),
        )

    def _check_name(self, start: int, end: int) -> None:
        for position in range(start, end):
            character = self._text[position].replace("-", "_")
            if not (character if position == start else "_" + character).isidentifier():
                raise self._invalid(position, position + 1)

    def _invalid(self, start: int, end: int) -> DiagnosticError:
        found = self._text[start:end]
        if slip := _SLIPS.get(found):
            return error(*slip, self._span(start, end))
        described = f"U+{ord(found):04X} {unicodedata.name(found, '').lower()}".rstrip()
        return error(
            "Invalid character",
            f"The character {described} may appear only in strings and comments. Remove it.",
            self._span(start, end),
        )
