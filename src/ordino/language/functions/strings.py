"""Functions on text."""

import re
from typing import Annotated

from ordino.language.functions.calling import RefusalError, Takes, check_text_size, function
from ordino.language.functions.graphemes import graphemes
from ordino.language.values import BOOL, STRING, Value, boolean, unknown

# Unicode's White_Space. Python's own idea of it has four control characters more.
WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
# Beyond ASCII only white space separates words.
_WORD = re.compile(rf"[^\x00-/:-@\[-^`{{-\x7f{WHITE_SPACE}]+")


def _single(*candidates: str) -> str:
    """Case changes one character into one, whereas Python would turn "ß" into "SS"."""
    return next(candidate for candidate in candidates if len(candidate) == 1)


@function()
def upper(text: str) -> str:
    if text.isascii():
        return text.upper()
    return "".join(_single(c.upper(), c.title(), c) for c in text)


@function()
def lower(text: str) -> str:
    return text.lower() if text.isascii() else "".join(c.lower()[0] for c in text)


@function()
def title(text: str) -> str:
    return _WORD.sub(lambda word: _single(word[0][0].title(), word[0][0]) + word[0][1:], text)


@function()
def chomp(text: str) -> str:
    return text.rstrip("\r\n")


@function()
def trimspace(text: str) -> str:
    return text.strip(WHITE_SPACE)


@function()
def trim(text: str, characters: str) -> str:
    return text.strip(characters)


@function()
def trimprefix(text: str, prefix: str) -> str:
    return text.removeprefix(prefix)


@function()
def trimsuffix(text: str, suffix: str) -> str:
    return text.removesuffix(suffix)


@function(returns=BOOL)
def startswith(text: Annotated[Value, STRING, Takes.UNKNOWN], prefix: str) -> Value:
    start = text.data if text.is_known else text.data.refinements.prefix
    if text.is_known or len(start.encode()) >= len(prefix.encode()):
        return boolean(start.startswith(prefix))
    return unknown(BOOL, text)


@function()
def endswith(text: str, suffix: str) -> bool:
    return text.endswith(suffix)


@function(nullable=True)
def strcontains(text: str, part: str) -> bool:
    return part in text


@function()
def strrev(text: str) -> str:
    return "".join(reversed(graphemes(text)))


@function()
def substr(text: str, offset: int, length: int) -> str:
    # From a negative offset, Terraform and OpenTofu read a length of zero as "the rest".
    to_the_end = length < 0 or (length == 0 and offset < 0)
    return "".join(graphemes(text)[offset:][: None if to_the_end else length])


@function()
def indent(spaces: int, text: str) -> str:
    if spaces < 0:
        raise RefusalError("the number of spaces must not be negative", argument=0)
    check_text_size(spaces * max(text.count("\n"), 1))
    return text.replace("\n", "\n" + " " * spaces)


@function()
def split(separator: str, text: str) -> list[str]:
    return text.split(separator) if separator else list(text)


@function()
def join(separator: str, *lists: list[str]) -> str:
    if not lists:
        raise RefusalError("a list to join is required after the separator")
    return separator.join(text for texts in lists for text in texts)
