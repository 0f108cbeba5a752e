"""Values as msgpack: the form in which providers and saved plans hold them."""

from functools import lru_cache
from typing import Any

import msgspec
from msgspec.msgpack import Ext

from ordino.language.values import numbers
from ordino.language.values.constructors import (
    UNREFINED,
    from_python,
    number,
    object_of,
    string,
    tuple_of,
    unknown,
)
from ordino.language.values.conversion import ConversionError, convert
from ordino.language.values.from_plain import Reader, reader_for, wrong_kind
from ordino.language.values.to_plain import Writer
from ordino.language.values.types import (
    DYNAMIC,
    NUMBER,
    STRING,
    Type,
    has_dynamic,
    type_from_json,
    type_to_json,
)
from ordino.language.values.value import Refinements, Unknown, Value

_PLAIN_UNKNOWN = Ext(0, b"\0")
_UNKNOWN = Unknown()
_REFINED_UNKNOWN = 12
_IS_NULL, _PREFIX, _LOWER, _UPPER, _MIN_LENGTH, _MAX_LENGTH = range(1, 7)
# Providers refuse refinements of more than 1 KiB.
_MAX_PREFIX_BYTES = 256
_MAX_BOUND_LENGTH = 400
_INT64 = range(-(2**63), 2**63)


class Codec:
    """The msgpack form of one type. Marks and origins do not travel."""

    def __init__(self, type: Type) -> None:
        self.type = type
        self._read = _reader(type)
        self._is_closed = not has_dynamic(type)

    def encode(self, value: Value) -> bytes:
        if value.type is self.type and self._is_closed:  # There is nothing to convert or to tag.
            return msgspec.msgpack.encode(_WRITER.plain(value))
        return to_msgpack(value, self.type)

    def decode(self, data: bytes) -> Value:
        """Raises ValueError."""
        return _decode(data, self._read)


def to_msgpack(value: Value, type: Type) -> bytes:
    return msgspec.msgpack.encode(_WRITER.write(value, type))


def from_msgpack(data: bytes, type: Type | None = None) -> Value:
    """Without a type, arrays are tuples and maps are objects. Raises ValueError."""
    return _decode(data, _implied if type is None else _reader(type))


def _decode(data: bytes, read: Reader) -> Value:
    try:
        return read(msgspec.msgpack.decode(data))
    except msgspec.DecodeError as problem:
        raise ValueError(str(problem)) from None
    except RecursionError:
        raise ValueError("the value is nested too deeply") from None


def _write_number(n: numbers.Number) -> object:
    whole = numbers.as_int(n)
    if whole is None:
        return float(n) if float(n) == n else numbers.to_text(n)
    return whole if whole in _INT64 else numbers.to_text(n)


def _write_unknown(pending: Unknown) -> Ext:
    limits = pending.refinements
    if limits == UNREFINED:
        return _PLAIN_UNKNOWN
    fields: dict[int, object] = {}
    if limits.not_null:
        fields[_IS_NULL] = False
    if limits.prefix:
        fields[_PREFIX] = _short_prefix(limits.prefix)
    for key, bound in ((_LOWER, limits.lower), (_UPPER, limits.upper)):
        if bound and not numbers.is_infinite(bound[0]):
            written = _write_number(bound[0])
            if len(str(written)) <= _MAX_BOUND_LENGTH:
                fields[key] = [written, bound[1]]
    if limits.min_length:
        fields[_MIN_LENGTH] = limits.min_length
    if limits.max_length is not None:
        fields[_MAX_LENGTH] = limits.max_length
    return Ext(_REFINED_UNKNOWN, msgspec.msgpack.encode(fields)) if fields else _PLAIN_UNKNOWN


def _short_prefix(prefix: str) -> str:
    encoded = prefix.encode()
    if len(encoded) <= _MAX_PREFIX_BYTES:
        return prefix
    return encoded[: _MAX_PREFIX_BYTES - 1].decode(errors="ignore")


def _write_dynamic(type: Type, data: object) -> object:
    return [msgspec.json.encode(type_to_json(type)), data]


_WRITER = Writer(_write_number, _write_unknown, _write_dynamic)


@lru_cache(maxsize=1024)
def _reader(type: Type) -> Reader:
    return reader_for(type, _read_other)


def _read_other(raw: Any, type: Type) -> Value:
    if isinstance(raw, Ext):
        return _read_unknown(raw, type)
    if type is NUMBER and isinstance(raw, float):
        return number(numbers.from_float(raw))
    if type is NUMBER and isinstance(raw, str):
        return convert(string(raw), NUMBER)
    if type is STRING and isinstance(raw, bytes):
        return string(raw.decode(errors="replace"))
    match raw:
        case [bytes(description) | str(description), data] if type is DYNAMIC:
            return _reader(type_from_json(msgspec.json.decode(description)))(data)
    raise wrong_kind(type)


_Bound = tuple[int | float | str, bool]


def _read_unknown(raw: Ext, type: Type) -> Value:
    if raw.code != _REFINED_UNKNOWN or type is DYNAMIC:
        return Value(type, _UNKNOWN)
    fields = msgspec.msgpack.decode(raw.data, type=dict[int, Any])
    if fields.get(_IS_NULL) is True:
        return Value(type, None)
    max_length = msgspec.convert(fields.get(_MAX_LENGTH), int | None)
    limits = Refinements(
        not_null=fields.get(_IS_NULL) is False,
        prefix=msgspec.convert(fields.get(_PREFIX, ""), str),
        lower=_read_bound(fields.get(_LOWER)),
        upper=_read_bound(fields.get(_UPPER)),
        min_length=msgspec.convert(fields.get(_MIN_LENGTH, 0), int),
        max_length=None if max_length == _INT64[-1] else max_length,
    )
    return unknown(type, refinements=limits)


def _read_bound(raw: object) -> tuple[numbers.Number, bool] | None:
    if raw is None:
        return None
    n, inclusive = msgspec.convert(raw, _Bound)
    return _reader(NUMBER)(n).data, inclusive


def _implied(raw: Any) -> Value:
    match raw:
        case Ext():
            return unknown()
        case list():
            return tuple_of(map(_implied, raw))
        case dict() if all(isinstance(key, str) for key in raw):
            return object_of({key: _implied(part) for key, part in raw.items()})
        case None | str() | bool() | int() | float():
            return from_python(raw)
    raise ConversionError("the data does not say what type it has")
