"""Chooses the spaces between tokens. Nothing else changes, not even where lines end."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

from ordino.base.diagnostics import Range, SourceFile
from ordino.language.hcl.scanner import (
    COMMENT,
    DIRECTIVE,
    END,
    END_SEQUENCE,
    END_TEMPLATE,
    INTERPOLATION,
    NAME,
    NEWLINE,
    NUMBER,
    OPEN_HEREDOC,
    OPEN_QUOTE,
    TEXT,
    Scanner,
)

Width = Callable[[str], int]
_Word = tuple[str, str]
"""A token's kind and text."""

_SEQUENCES = {INTERPOLATION, DIRECTIVE}
_OPENERS = {"(", "[", "{", *_SEQUENCES}
_CLOSERS = {")", "]", "}", END_SEQUENCE}
_CLINGS_LEFT = {".", ",", "...", TEXT, END_TEMPLATE}
_CLINGS_RIGHT = {".", "!", TEXT, OPEN_QUOTE, OPEN_HEREDOC}
_JOINED = {
    (NAME, "("),
    (NAME, "::"),
    ("::", NAME),
    ("{", "}"),
    *((END_SEQUENCE, opener) for opener in _SEQUENCES),
    *((indexed, "[") for indexed in (NAME, NUMBER, *_CLOSERS)),
}
_APART = {("}", END_SEQUENCE), *((opener, "{") for opener in _SEQUENCES)}
_BEFORE_A_SIGN = {"", *"([{=:,?+-*/%<>!", "==", "!=", "<=", ">=", "&&", "||"}
"""After these, and at the start of a line, a minus is a sign and not a subtraction."""


class _Line:
    """Up to three columns: `code`, then `value` from its "=" on, then `remark`.

    A heredoc is part of the line that opens it.
    """

    def __init__(self, words: list[_Word], ending: str) -> None:
        self.ending = ending
        has_remark = len(words) > 1 and words[-1][0] == COMMENT
        # A /* comment */ has a column only at the very end of a file.
        has_remark = has_remark and not (ending and words[-1][1].startswith("/*"))
        self.remark = words.pop()[1] if has_remark else ""
        kinds = [kind for kind, _ in words]
        split = kinds.index("=", 1) if "=" in kinds[1:] else len(kinds)
        if _opened(kinds[split:]):
            split = len(kinds)  # A value that goes on below is not aligned.
        self.code, self.value = _joined(words[:split]), _joined(words[split:])
        code = kinds[:split]
        self.opened = _opened(code[: code.index(OPEN_HEREDOC)] if OPEN_HEREDOC in code else code)


def respaced(source: SourceFile, width: Width) -> str:
    lines = list(_lines(source))
    _indent(lines)
    _append_column(lines, lambda line: line.value, width)
    _append_column(lines, lambda line: line.remark, width)
    return "".join(line.code + line.ending for line in lines)


def _lines(source: SourceFile) -> Iterator[_Line]:
    words: list[_Word] = []
    position = 0
    for kind, start, end in Scanner(source.text, partial(Range, source)).code():
        if kind == NEWLINE:
            yield _Line(words, source.text[start:end])
            words = []
        elif kind == END:
            last = _Line(words, "")
            last.ending = " " * (start - position)  # Terraform and OpenTofu keep these.
            yield last
        else:
            words.append((kind, source.text[start:end]))
        position = end


def _opened(kinds: list[str]) -> int:
    return sum((kind in _OPENERS) - (kind in _CLOSERS) for kind in kinds)


def _joined(words: list[_Word]) -> str:
    padded = [("", ""), *words]
    gaps = map(_is_spaced, padded, words, words[1:])
    return "".join(text + " " * next(gaps, False) for _, text in words)


def _is_spaced(earlier: _Word, first: _Word, second: _Word) -> bool:
    left, right = pair = first[0], second[0]
    if right in _CLINGS_LEFT or left in _CLINGS_RIGHT:
        return False
    if left == "," or (first[1] == "in" and earlier[0] == NAME and right == "["):
        return True
    if left == "-":
        return earlier[0] not in _BEFORE_A_SIGN
    if pair in _JOINED:
        return False
    if left == "{" or right == "}" or pair in _APART:
        return True
    return left not in _OPENERS and right not in _CLOSERS


def _indent(lines: list[_Line]) -> None:
    """A line adds one level however many brackets it opens, and the level lasts as they do."""
    depth = 0
    levels: list[int] = []  # The depth at which each began.
    for line in lines:
        outer, depth = depth, max(depth + line.opened, 0)
        while levels and levels[-1] >= depth:
            levels.pop()
        if line.code:
            line.code = "  " * len(levels) + line.code
        if depth > outer:
            levels.append(outer)


def _append_column(lines: list[_Line], cell: Callable[[_Line], str], width: Width) -> None:
    for has_cell, neighbours in groupby(lines, lambda line: bool(cell(line))):
        if has_cell:
            widths = [(line, width(line.code)) for line in neighbours]
            column = max(taken for _, taken in widths) + 1
            for line, taken in widths:
                line.code += " " * (column - taken) + cell(line)
