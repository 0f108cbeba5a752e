"""Values as JSON, byte for byte as Terraform and OpenTofu write it."""

import json
import re
from functools import lru_cache
from typing import Any, NoReturn

import msgspec

from ordino.language.values import numbers
from ordino.language.values.constructors import from_python, number, object_of, string, tuple_of
from ordino.language.values.conversion import ConversionError, convert
from ordino.language.values.from_plain import Reader, reader_for, wrong_kind
from ordino.language.values.to_plain import Writer
from ordino.language.values.types import DYNAMIC, NUMBER, STRING, Type, type_from_json, type_to_json
from ordino.language.values.value import Unknown, Value

_ESCAPES = [(character.encode(), b"\\u%04x" % ord(character)) for character in "<>&\u2028\u2029"]
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Digits(msgspec.Struct):
    """A number as it was written, which a float would round."""

    text: str


_DECODER = msgspec.json.Decoder(float_hook=_Digits)


def to_json(value: Value, type: Type | None = None) -> bytes:
    """Compact, with sorted keys and no marks. Raises ValueError for an unknown or an infinity.

    With a type, what fills each dynamic slot is written with its own type, as in a state.
    """
    data = msgspec.json.encode(_WRITER.plain(value) if type is None else _WRITER.write(value, type))
    for character, escape in _ESCAPES:
        data = data.replace(character, escape)
    return data


def _write_number(n: numbers.Number) -> object:
    if numbers.is_infinite(n):
        raise ValueError("JSON has no way to write infinity")
    return n if isinstance(n, int) else msgspec.Raw(numbers.to_text(n))


def _refuse_unknown(_: Unknown) -> NoReturn:
    raise ValueError("JSON has no way to write a value that is not known yet")


_WRITER = Writer(
    _write_number, _refuse_unknown, lambda type, data: {"value": data, "type": type_to_json(type)}
)


def from_json(data: bytes | str, type: Type | None = None) -> Value:
    """Without a type, arrays are tuples and objects are objects. Raises ValueError."""
    try:
        if type is not None:
            return _reader(type)(_parse_stored(data))
        # This is text from users, and only the standard parser shows repeated keys and `-0`.
        return _implied(
            json.loads(
                data,
                parse_int=_parse_number,
                parse_float=_parse_number,
                parse_constant=_refuse_constant,
                object_pairs_hook=_implied_object,
            )
        )
    except msgspec.DecodeError as problem:
        raise ValueError(str(problem)) from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _parse_stored(data: bytes | str) -> Any:
    try:
        return _DECODER.decode(data)
    except msgspec.ValidationError:
        # We can write a whole number with more digits than Python will turn into an int.
        return json.loads(data, parse_int=_Digits, parse_float=_Digits)


def _parse_number(text: str) -> Value:
    return number(numbers.parse(text))


def _refuse_constant(_: str) -> NoReturn:
    raise ValueError("JSON has no infinity and no NaN")


def _implied(raw: Any) -> Value:
    if isinstance(raw, str):
        return string(_whole_characters(raw))
    return tuple_of(map(_implied, raw)) if isinstance(raw, list) else from_python(raw)


def _implied_object(pairs: list[tuple[str, Any]]) -> Value:
    entries: dict[str, Value] = {}
    for key, raw in pairs:
        key, value = _whole_characters(key), _implied(raw)
        if key in entries and entries[key].type != value.type:
            raise ValueError("an object has one key twice, with values of different types")
        entries[key] = value
    return object_of(entries)


def _whole_characters(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


@lru_cache(maxsize=1024)
def _reader(type: Type) -> Reader:
    return reader_for(type, _read_other)


def _read_other(raw: Any, type: Type) -> Value:
    if type is DYNAMIC:
        if not isinstance(raw, dict) or raw.keys() != {"type", "value"}:
            raise ConversionError('an object with a "value" and its "type" is required')
        return _reader(type_from_json(raw["type"]))(raw["value"])
    if isinstance(raw, _Digits) or raw.__class__ is int:
        if type is STRING or type is NUMBER:
            return convert(string(raw.text if isinstance(raw, _Digits) else str(raw)), type)
    elif isinstance(raw, str | bool):
        return convert(from_python(raw), type)
    raise wrong_kind(type)
