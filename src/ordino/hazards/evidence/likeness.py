"""Comparing an old object with a planned one, with or without a schema to give them types."""

import json
from collections.abc import Callable, Iterator, Mapping

from ordino.language.values import BOOL, NUMBER, ListType, Value, numbers, object_of, string

_UNSET = ("", "false", "0")
_LONGEST_LINK = 1000

Spelling = Callable[[str], str]
"""Puts the forms that one value can be written and stored in into one."""


def attributes(value: Value) -> Mapping[str, Value]:
    return value.entries if isinstance(value.data, dict) else {}


def text_of(value: Value) -> str | None:
    """A known primitive as text. Providers re-indent JSON, so that is put in one form."""
    if value.is_null or not value.is_known or isinstance(value.data, tuple | dict):
        return None
    if value.type is BOOL:
        return "true" if value.data else "false"
    if value.type is NUMBER:
        return numbers.to_text(value.data)
    text: str = value.data
    if text.lstrip().startswith("{"):
        try:
            return json.dumps(json.loads(text), sort_keys=True)
        except (ValueError, RecursionError):
            pass
    return text


def leaves(value: Value) -> Iterator[str]:
    """The known primitives, at any depth."""
    pending = [value]
    while pending:
        part = pending.pop()
        if isinstance(part.data, tuple):
            pending += part.elements
        elif isinstance(part.data, dict):
            pending += part.entries.values()
        elif text := text_of(part):
            yield text


def mentions(text: str) -> Iterator[str]:
    """The names that a text may point to: itself, the start of a path, or the end of a URL."""
    yield text
    if "/" in text and len(text) <= _LONGEST_LINK:
        cuts = [position for position, char in enumerate(text) if char == "/"]
        if "://" in text:
            yield from (text[cut + 1 :] for cut in cuts[2:])
        yield from (text[:cut] for cut in cuts)


def respelt(value: Value, spellings: Mapping[str, Spelling]) -> Value:
    """The object, with each of these arguments that is a known text in its one form."""
    found = attributes(value)
    plain = {
        name: string(spell(text))
        for name, spell in spellings.items()
        if name in found and (text := text_of(found[name])) and spell(text) != text
    }
    return object_of({**found, **plain}) if plain else value


def is_unset(value: Value | None) -> bool:
    """Older providers store an argument that was left out as its type's zero."""
    if value is None or value.is_null:
        return True
    return (
        value.data in ((), {}) if isinstance(value.data, tuple | dict) else text_of(value) in _UNSET
    )


def could_become(new: Value | None, old: Value | None) -> bool:
    """Whether the planned value may turn out to be the old one."""
    if new is not None and not new.is_known:
        return True
    if new is None or old is None or new.is_null or old.is_null:
        return is_unset(new) and is_unset(old)
    if isinstance(new.data, dict) and isinstance(old.data, dict):
        names = new.entries.keys() | old.entries.keys()
        return all(could_become(new.entries.get(n), old.entries.get(n)) for n in names)
    if isinstance(new.data, tuple) and isinstance(old.data, tuple):
        return _elements_could_become(new, old)
    return text_of(new) is not None and text_of(new) == text_of(old)


def _elements_could_become(new: Value, old: Value) -> bool:
    if len(new.elements) != len(old.elements):
        return False
    if all(map(could_become, new.elements, old.elements)):
        return True
    # Unknowns and zeros change how a set is sorted. Without a schema, any sequence may be one.
    is_plain = all(text_of(element) is not None for element in new.elements)
    if is_plain or isinstance(new.type, ListType):
        return False
    return all(any(could_become(n, o) for o in old.elements) for n in new.elements)
