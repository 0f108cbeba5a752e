"""Other people's text, made inert in Markdown.

Backslashes are not enough: GitHub and GitLab find mentions, issue numbers, emoji and formulas in
the rendered text. They leave code alone, so every word that is not plainly a word becomes code.
That also sets addresses and attribute names apart from the prose around them.
"""

import re

from ordino.output.style import one_line, plain

_LONGEST_LINE = 2_000
_LONGEST_BLOCK = 6_000

# A quoted key, or a command between backticks, stays in one piece with its spaces.
_TOKEN = re.compile(r'\(?`[^`]+`[).,;:]*(?!\S)|(?:"(?:[^"\\]|\\.)*"|\S)+')
_PARTS = re.compile(r"(\(?)(.+?)((?:'s)?[).,;:]*)")
_WORD = re.compile(r"[A-Za-z]+(?:['-][A-Za-z]+)*|[0-9]+(?:[.,][0-9]+)*")


def prose(text: str) -> str:
    """On one line."""
    line = " ".join(map(_word, _TOKEN.findall(_clipped(plain(text).replace("\n", " ")))))
    return re.sub(r"^(\d+)([.)])(?!\S)", r"\1\\\2", line)  # It would start a list.


def code(text: str) -> str:
    text = _clipped(one_line(text))
    ticks = _ticks(text, at_least=1)
    padding = " " if text[:1] in "` " or text[-1:] in "` " else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def fenced(text: str, most: int = _LONGEST_BLOCK) -> str:
    """Cut between lines if it is long, since half a command might still run."""
    text = plain(text)
    kept = text if len(text) <= most else text[:most].rpartition("\n")[0]
    ticks = _ticks(kept, at_least=3)
    block = f"{ticks}text\n{kept}\n{ticks}"
    if kept == text:
        return block
    return f"{block}\n\n**This is cut short.** Run Ordino in a terminal to get all of it."


def _word(token: str) -> str:
    parts = _PARTS.fullmatch(token)
    assert parts
    opening, word, closing = parts.groups()
    if not _WORD.fullmatch(word):
        word = code(word[1:-1] if re.fullmatch("`[^`]+`", word) else word)
    return opening + word + closing


def _ticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…"
