"""What can be promised of a result that is not known yet."""

import unicodedata
from typing import Any

from ordino.language.values import (
    NOT_NULL,
    NUMBER,
    ListType,
    MapType,
    Refinements,
    SetType,
    Value,
    length,
)

_PREFIX_BYTES = 128
_DELIMITERS = frozenset("-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'")

_Bound = tuple[Any, bool] | None


def refinements_of(value: Value) -> Refinements:
    """A known value's are the tightest that hold for it."""
    if not value.is_known:
        refinements: Refinements = value.data.refinements
        return refinements
    if value.is_null:
        return Refinements()
    if value.type is NUMBER:
        return Refinements(not_null=True, lower=(value.data, True), upper=(value.data, True))
    if isinstance(value.type, ListType | SetType | MapType) and (size := length(value)).is_known:
        return Refinements(not_null=True, min_length=size.data, max_length=size.data)
    return NOT_NULL


def either(first: Value, second: Value) -> Refinements:
    """What holds for whichever of the two is chosen."""
    one, other = refinements_of(first), refinements_of(second)
    not_null = one.not_null and other.not_null
    if first.type != second.type:
        return Refinements(not_null=not_null)
    longest = None
    if one.max_length is not None and other.max_length is not None:
        longest = max(one.max_length, other.max_length)
    return Refinements(
        not_null=not_null,
        lower=_lowest(one.lower, other.lower),
        upper=_highest(one.upper, other.upper),
        min_length=min(one.min_length, other.min_length),
        max_length=longest,
    )


def _lowest(one: _Bound, other: _Bound) -> _Bound:
    return min(one, other, key=lambda bound: (bound[0], not bound[1])) if one and other else None


def _highest(one: _Bound, other: _Bound) -> _Bound:
    return max(one, other) if one and other else None


def starting_with(text: str) -> Refinements:
    """For a string that continues after `text`, and so may yet add an accent to its last letter."""
    prefix = unicodedata.normalize("NFC", text.encode()[:_PREFIX_BYTES].decode(errors="ignore"))
    if prefix[-1:] not in _DELIMITERS:
        prefix = _without_last_grapheme(prefix)
    return Refinements(not_null=True, prefix=prefix)


def _without_last_grapheme(text: str) -> str:
    if text.isascii():
        return text[: -2 if text.endswith("\r\n") else -1]
    import regex

    return "".join(regex.findall(r"\X", text)[:-1])
