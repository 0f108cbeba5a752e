"""The order of a set of objects or collections, which users see when they iterate over it."""

from collections.abc import Iterable

from ordino.language.values import numbers
from ordino.language.values.types import BOOL, NUMBER, STRING, MapType, ObjectType, TupleType
from ordino.language.values.value import Unknown, Value

_ESCAPES = {
    character: "\\" + letter
    for character, letter in zip('\a\b\f\n\r\t\v"\\', 'abfnrtv"\\', strict=True)
}


def sorted_groups(values: Iterable[Value]) -> list[list[Value]]:
    """In order, with those that sort alike together. Equal values always share a group."""
    groups: dict[str, list[Value]] = {}
    for value in values:
        groups.setdefault(_sort_text(value), []).append(value)
    return [groups[text] for text in sorted(groups)]


def _sort_text(value: Value) -> str:
    """The text by which Terraform and OpenTofu sort elements that have no order of their own."""
    data, type = value.data, value.type
    if data is None:
        return "~"
    if data.__class__ is Unknown:
        return "?"
    if type is STRING:
        return _quoted(data)
    if type is BOOL:
        return "T" if data else "F"
    if type is NUMBER:
        return numbers.to_text(data) if numbers.is_infinite(data) else f"{float(data):.10g}"
    if isinstance(type, MapType):
        entries = [f"{_quoted(key)}:{_sort_text(data[key])};" for key in sorted(data)]
        return "{" + "".join(entries) + "}"
    if isinstance(type, ObjectType):
        data = [data[name] for name in sorted(data)]
    inside = "".join([_sort_text(part) + ";" for part in data])
    return f"<{inside}>" if isinstance(type, ObjectType | TupleType) else f"[{inside}]"


def _quoted(text: str) -> str:
    if text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable():
        return character
    code = ord(character)
    if code < 0x80:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
