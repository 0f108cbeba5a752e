"""YAML. libyaml reads and writes the syntax; what each scalar means is decided here."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

import yaml

from ordino.language.functions.calling import MAX_ELEMENTS, RefusalError, Takes, function, quote
from ordino.language.functions.encodings import from_base64
from ordino.language.functions.times import Moment
from ordino.language.values import (
    FALSE,
    STRING,
    TRUE,
    ObjectType,
    Value,
    convert,
    null,
    number,
    numbers,
    object_of,
    string,
    tuple_of,
)

_STANDARD_TAG = "tag:yaml.org,2002:"
_MAX_DEPTH = 200
_WORDS = {
    spelling: value
    for words, value in (("y yes true on", TRUE), ("n no false off", FALSE), ("~ null", null()))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": null()}
_INFINITY = re.compile(r"[-+]?\.(?:inf|Inf|INF)")
_NUMBER = re.compile(
    r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?|0o[0-7]+|0x[0-9a-fA-F]+"
)
_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:(?:(?P<zoned>[Tt])| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,](\d+))?"
    r"(?(zoned)(Z|[+-](?:[01]\d|2[0-4]):(?:[0-5]\d|60))))?",
    re.ASCII,
)


def _refusal(event: Any, message: str, *quoted: object) -> RefusalError:
    line = event.start_mark.line + 1
    return RefusalError(f"on line {line} of the YAML, {message}", *quoted, argument=0)


def _timestamp(text: str) -> Value | None:
    if match := _TIMESTAMP.fullmatch(text):
        with suppress(ValueError):
            return string(str(Moment.of(*match.group(1, 2, 3, 5, 6, 7, 8, 9))))
    return None


def _number(text: str) -> Value | None:
    text = text.replace("_", "")
    with suppress(ValueError):
        return number(numbers.parse(text))
    with suppress(ValueError):
        if text.isascii() and -(2**63) <= (whole := int(text, 0)) < 2**64:
            return number(whole)
    return None


def _by_tag(tag: str, text: str) -> Value | None:
    match tag:
        case "" | "str":
            return string(text)
        case "binary":
            from_base64(text)
            return string(text)
        case "bool":
            return None
        case "int" | "float":
            return _number(text)
        case "timestamp":
            return _timestamp(text)
    return null()


def _resolve(tag: str, text: str, *, quoted: bool) -> Value | None:
    """As in Terraform and OpenTofu, a scalar's looks outrank any tag but `str` and `binary`."""
    if tag in ("str", "binary") or text[:1] not in "+-.0123456789yYnNtTfFoO~":
        return _by_tag(tag, text)
    if quoted:
        return string(text)
    if text in _WORDS:
        return _WORDS[text]
    if _INFINITY.fullmatch(text):
        return number(numbers.parse(text.replace(".", "").lower()))
    if text in (".nan", ".NaN", ".NAN") and not tag:
        return None
    if _NUMBER.fullmatch(text):
        return _number(text)
    return (None if tag else _timestamp(text)) or _by_tag(tag, text)


class _Reader:
    def __init__(self, text: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
        self._anchors: dict[str, tuple[Value, int] | None] = {}
        """Each with the number of values in it, or None while it is being read."""
        self._count = 0
        self._most = MAX_ELEMENTS + len(text)

    def document(self) -> Value:
        next(self._events)
        if not isinstance(next(self._events), yaml.DocumentStartEvent):
            raise RefusalError('the YAML has no document; "---" is an empty one', argument=0)
        value = self._value(next(self._events), 0)
        next(self._events)
        if not isinstance(event := next(self._events), yaml.StreamEndEvent):
            raise _refusal(event, "a second document starts, but only one can be decoded")
        return value

    def _value(self, event: Any, depth: int) -> Value:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if depth > _MAX_DEPTH:
            raise _refusal(event, f"values are nested more than {_MAX_DEPTH} deep")
        before = self._count
        self._count += 1
        if event.anchor:
            self._anchors[event.anchor] = None
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            self._tag(event, "seq")
            value = tuple_of([self._value(inner, depth + 1) for inner in self._until_end()])
        else:
            value = self._mapping(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _alias(self, event: Any) -> Value:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise _refusal(event, "no anchor {} is complete before its alias", quote(event.anchor))
        self._count += anchored[1]
        if self._count > self._most:
            raise _refusal(event, f"aliases have expanded to over {MAX_ELEMENTS:,} values")
        return anchored[0]

    def _tag(self, event: Any, *allowed: str) -> str:
        if event.tag and event.tag not in (_STANDARD_TAG + name for name in allowed):
            raise _refusal(event, "the tag {} is not supported", quote(event.tag))
        return str(event.tag or "").removeprefix(_STANDARD_TAG)

    def _scalar(self, event: Any) -> Value:
        tag = self._tag(event, "str", "binary", "bool", "int", "float", "null", "timestamp")
        value = _resolve(tag, event.value, quoted=event.style in ("'", '"'))
        if value is None:
            raise _refusal(event, f"{{}} is not a usable {tag or 'number'}", quote(event.value))
        # A block scalar is read like a plain one, and only then made a string: yes becomes "true".
        return convert(value, STRING) if event.style and not tag else value

    def _mapping(self, start: Any, depth: int) -> Value:
        self._tag(start, "map")
        entries: dict[str, Value] = {}
        for event in self._until_end():
            key = self._scalar(event) if isinstance(event, yaml.ScalarEvent) else null()
            if key.is_null:
                raise _refusal(event, "a key must be written as a string, a number or a bool")
            value = self._value(next(self._events), depth)
            if key.data != "<<" or event.tag:
                entries[convert(key, STRING).data] = value
            elif isinstance(value.type, ObjectType):
                entries.update(value.entries)
            else:
                raise _refusal(event, "<< can merge only a single mapping")
        return object_of(entries)


@function(nullable=True)
def yamldecode(text: str) -> Value:
    try:
        return _Reader(text).document()
    except yaml.MarkedYAMLError as failure:
        line = failure.problem_mark.line + 1 if failure.problem_mark else 1
        message = f"line {line} is not valid YAML: {{}}"
        raise RefusalError(message, failure.problem, argument=0) from None
    except yaml.YAMLError:
        raise RefusalError("YAML cannot hold control characters", argument=0) from None


def _events(value: Value) -> Iterator[yaml.Event]:
    if isinstance(value.data, tuple):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
        for element in value.elements:
            yield from _events(element)
        yield yaml.SequenceEndEvent()
    elif isinstance(value.data, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key in sorted(value.entries):
            yield from _events(string(key))
            yield from _events(value.entries[key])
        yield yaml.MappingEndEvent()
    elif isinstance(value.data, str):
        style = "|" if "\n" in value.data else '"'
        yield yaml.ScalarEvent(None, None, (True, True), value.data, style=style)
    else:
        text = "null" if value.is_null else convert(value, STRING).data
        yield yaml.ScalarEvent(None, None, (True, True), text)


@function(nullable=True)
def yamlencode(
    value: Annotated[Value, Takes.NULL | Takes.UNTYPED | Takes.ONLY_WHOLLY_KNOWN],
) -> str:
    # The stream is left open, since libyaml's versions differ on when its end gets a marker.
    events = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(), *_events(value)]
    stream = io.StringIO()
    yaml.emit([*events, yaml.DocumentEndEvent()], stream, yaml.CBaseDumper, allow_unicode=True)
    return stream.getvalue() + ("" if isinstance(value.data, str | tuple | dict) else "...\n")
