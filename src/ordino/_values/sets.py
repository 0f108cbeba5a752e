"""The order of a set's elements, which users see when they iterate over one."""

from collections.abc import Sequence
from operator import attrgetter

from ordino._values import numbers
from ordino._values.equality import same
from ordino._values.types import BOOL, NUMBER, STRING, MapType, ObjectType, TupleType, Type
from ordino._values.value import Unknown, Value

_DATA = attrgetter("data")
_ESCAPES = {
    character: "\\" + letter
    for character, letter in zip('\a\b\f\n\r\t\v"\\', 'abfnrtv"\\', strict=True)
}


def arrange(element_type: Type, values: Sequence[Value]) -> tuple[Value, ...]:
    """Unmarked values without repeats: the known in order, then the unknown, then a null."""
    if len(values) < 2:
        return tuple(values)
    known = [v for v in values if v.data is not None and v.data.__class__ is not Unknown]
    if element_type is STRING or element_type is BOOL:
        ordered = sorted({v.data: v for v in known}.values(), key=_DATA)
    elif element_type is NUMBER:
        ordered = sorted({numbers.to_text(v.data): v for v in reversed(known)}.values(), key=_DATA)
    else:
        ordered = _arrange_compound(known)
    if len(known) < len(values):
        ordered += [v for v in values if not v.is_known]
        ordered += [v for v in values if v.is_null][:1]
    return tuple(ordered)


def _arrange_compound(values: list[Value]) -> list[Value]:
    groups: dict[str, list[Value]] = {}
    for value in values:
        group = groups.setdefault(_sort_text(value), [])
        # A value that holds an unknown is the same as no other, not even itself.
        if not group or not same(value, value) or not any(same(value, v) for v in group):
            group.append(value)
    return [value for text in sorted(groups) for value in groups[text]]


def _sort_text(value: Value) -> str:
    """The text by which the reference engines sort elements that have no order of their own."""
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
