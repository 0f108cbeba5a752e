"""Colour, and making other people's text harmless to a terminal."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ordino.engine.changes import Action

WIDTH = 78

# Control characters other than tab and newline, those that reorder text, and lone surrogates.
_HARMFUL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NAMED_ESCAPES = {
    char: "\\" + name for char, name in zip('\a\b\f\n\r\t\v"\\', 'abfnrtv"\\', strict=True)
}


class Style(Struct, frozen=True):
    color: bool = False

    def _paint(self, text: str, start: int, end: int) -> str:
        # Each attribute is ended by its own code, so that they nest.
        return f"\x1b[{start}m{text}\x1b[{end}m" if self.color else text

    def bold(self, text: str) -> str:
        return self._paint(text, 1, 22)

    def underline(self, text: str) -> str:
        return self._paint(text, 4, 24)

    def dim(self, text: str) -> str:
        return self._paint(text, 90, 39)

    def red(self, text: str) -> str:
        return self._paint(text, 31, 39)

    def green(self, text: str) -> str:
        return self._paint(text, 32, 39)

    def yellow(self, text: str) -> str:
        return self._paint(text, 33, 39)

    def cyan(self, text: str) -> str:
        return self._paint(text, 36, 39)

    def symbol(self, action: Action, create_first: bool = False) -> str:
        """An action's sign, three columns wide and aligned to the right."""
        match action:
            case Action.CREATE:
                return "  " + self.green("+")
            case Action.UPDATE:
                return "  " + self.yellow("~")
            case Action.DELETE:
                return "  " + self.red("-")
            case Action.FORGET:
                return "  " + self.red(".")
            case Action.READ:
                return " " + self.cyan("<=")
            case Action.REPLACE:
                plus, minus = self.green("+"), self.red("-")
                return f"{plus}/{minus}" if create_first else f"{minus}/{plus}"
            case Action.NO_OP | Action.IMPORT:
                return "   "


def _escape(char: str) -> str:
    code = ord(char)
    if char in _NAMED_ESCAPES:
        return _NAMED_ESCAPES[char]
    if code < 0x80:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def plain(text: str) -> str:
    """With whatever a terminal would act on escaped. Newlines and tabs stay."""
    return text if text.isprintable() else _HARMFUL.sub(lambda match: _escape(match[0]), text)


def one_line(text: str) -> str:
    return plain(text).replace("\n", "\\n")


def quoted(text: str) -> str:
    """In quotes, as Terraform and OpenTofu show a string. Unlike in HCL, `${` is left as it is."""
    if text.isprintable():
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    escaped = (c if c.isprintable() and c not in '"\\' else _escape(c) for c in text)
    return '"' + "".join(escaped) + '"'


def wrap(text: str, width: int = WIDTH) -> str:
    """Folds long lines between words. An indented line, such as a command, is left whole."""
    return "\n".join(
        line
        if len(line) <= width or line[0].isspace()
        else textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
        for line in text.split("\n")
    )


def tree_lines(branches: Sequence[Sequence[str]]) -> Iterator[str]:
    """Each branch is its heading, and then the lines of its own tree."""
    for number, (head, *rest) in enumerate(branches, 1):
        fork, trunk = ("└── ", "    ") if number == len(branches) else ("├── ", "│   ")
        yield fork + head
        yield from (trunk + line for line in rest)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
