"""A value as the diff sees it: plain data without types, which a JSON string can become too."""

import json
from collections.abc import Hashable, Iterable
from enum import Enum
from typing import Any

from msgspec import Struct

from ordino.language.values import Path, Value, numbers

Outline = Any
"""None, a str, a `Literal`, a list, a dict, a `Secret`, `UNKNOWN` or `ABSENT`."""


class Gap(Enum):
    UNKNOWN = "unknown"
    ABSENT = "absent"
    """No such key or element, which is not the same as one that holds null."""


UNKNOWN, ABSENT = Gap.UNKNOWN, Gap.ABSENT


class Literal(Struct, frozen=True):
    """A number or a bool, as it is printed."""

    text: str


class Secret(Struct, frozen=True):
    content: Outline


_BOOLS = {True: Literal("true"), False: Literal("false")}
_DEEPEST_JSON = 50


def outline(value: Value) -> Outline:
    data = value.data
    shown: Outline
    if data is None or isinstance(data, str):
        shown = data
    elif isinstance(data, dict):
        shown = {key: outline(element) for key, element in data.items()}
    elif isinstance(data, tuple):
        shown = [outline(element) for element in data]
    elif isinstance(data, bool):
        shown = _BOOLS[data]
    else:
        shown = Literal(numbers.to_text(data)) if value.is_known else UNKNOWN
    return Secret(shown) if value.marks else shown


def revealed(shown: Outline) -> Outline:
    return shown.content if isinstance(shown, Secret) else shown


def embedded_json(shown: Outline) -> Outline:
    """The object or array that a string spells, or None."""
    if not isinstance(shown, str) or not shown.startswith(("{", "[")):
        return None
    try:
        return _from_json(json.loads(shown, parse_int=Literal, parse_float=Literal), 0)
    except (ValueError, RecursionError):
        return None


def _from_json(data: object, depth: int) -> Outline:
    if depth > _DEEPEST_JSON or isinstance(data, float):
        raise ValueError("too deep to lay out, or not strictly JSON")
    if isinstance(data, dict):
        return {key: _from_json(element, depth + 1) for key, element in data.items()}
    if isinstance(data, list):
        return [_from_json(element, depth + 1) for element in data]
    return _BOOLS[data] if isinstance(data, bool) else data


def fingerprint(shown: Outline) -> Hashable:
    """Equal for two outlines that are known to hold the same, sensitive or not."""
    shown = revealed(shown)
    if isinstance(shown, dict):
        return frozenset([(key, fingerprint(element)) for key, element in shown.items()])
    if isinstance(shown, list):
        return tuple([fingerprint(element) for element in shown])
    leaf: Hashable = object() if shown is UNKNOWN else shown
    return leaf


def below(paths: Iterable[Path], step: str | int) -> tuple[Path, ...]:
    """The rest of the paths that start with a step."""
    return tuple([path[1:] for path in paths if path and str(path[0]) == str(step)])


def changed_only_at(paths: tuple[Path, ...], before: Outline, after: Outline) -> Outline:
    """`before`, with the parts at these paths taken from `after`."""
    if not paths:
        return before
    if () in paths:
        return after
    if isinstance(before, dict) and (after is None or isinstance(after, dict)):
        after = after or {}
        merged = {
            key: changed_only_at(below(paths, key), before.get(key, ABSENT), after.get(key, ABSENT))
            for key in before.keys() | after.keys()
        }
        return {key: element for key, element in merged.items() if element is not ABSENT}
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        pairs = enumerate(zip(before, after, strict=True))
        return [changed_only_at(below(paths, index), old, new) for index, (old, new) in pairs]
    return after
