"""Values read without a schema: an array is a tuple, and a map is an object."""

from collections.abc import Iterable
from typing import Any

import msgspec

from ordino.external.state import StoredObject, decode_sensitive
from ordino.language.values import (
    DYNAMIC,
    SENSITIVE,
    Path,
    Value,
    at_path,
    from_json,
    from_msgpack,
    from_python,
    mark_paths,
    object_of,
    to_json,
    transform,
    tuple_of,
    unknown,
)


def unpacked(data: bytes) -> Value:
    """From msgpack. Raises ValueError."""
    try:
        return _implied(msgspec.msgpack.decode(data))
    except (ValueError, TypeError):
        # The library's message could quote a secret.
        raise ValueError("a value in it cannot be decoded") from None


def _implied(raw: Any) -> Value:
    match raw:
        case dict():
            return object_of({key: _implied(part) for key, part in raw.items()})
        case [bytes(), _]:
            # Only the type of a dynamic slot is written as bytes.
            return from_msgpack(msgspec.msgpack.encode(raw), DYNAMIC)
        case list():
            return tuple_of(map(_implied, raw))
        case msgspec.msgpack.Ext():
            return unknown()
    return from_python(raw)


def with_sensitive(value: Value, paths: Iterable[Path]) -> Value:
    return mark_paths(value, {_outside_sets(value, path): SENSITIVE for path in paths})


def _outside_sets(value: Value, path: Path) -> Path:
    """A name cannot index an array, so there the path enters a set, which is marked as a whole."""
    for depth, step in enumerate(path):
        part = at_path(value, path[:depth])
        if part and isinstance(part.data, tuple) and isinstance(step, str):
            return path[:depth]
    return path


def masked(shown: bytes | msgspec.Raw, unknowns: object = None, sensitive: object = None) -> Value:
    """From `show -json`, where two masks of the value's shape say which parts are which."""
    return _masked(from_json(bytes(shown) or b"null"), unknowns, sensitive)


def _masked(value: Value, unknowns: object, sensitive: object) -> Value:
    if unknowns is True:
        value = unknown()
    elif isinstance(value.data, dict) and (unknowns or sensitive):
        pending, secret = (m if isinstance(m, dict) else {} for m in (unknowns, sensitive))
        # An unknown attribute is left out of the value.
        entries = {key: unknown() for key in pending if pending[key] is True} | value.data
        value = object_of(
            {k: _masked(v, pending.get(k), secret.get(k)) for k, v in entries.items()}
        )
    elif isinstance(value.data, tuple) and (unknowns or sensitive):
        late, hidden = (
            dict(enumerate(m if isinstance(m, list) else ())) for m in (unknowns, sensitive)
        )
        value = tuple_of(_masked(v, late.get(i), hidden.get(i)) for i, v in enumerate(value.data))
    return value.marked(SENSITIVE if sensitive is True else 0)


def untyped_value(stored: StoredObject) -> Value:
    """An object of a foreign plan's state, in the form that its changes have."""
    if not isinstance(stored.attributes, bytes):
        return from_python(stored.attributes)
    value = from_json(stored.attributes)
    if b'"type"' in stored.attributes:
        value = transform(value, _unwrapped)
    return with_sensitive(value, decode_sensitive(stored.sensitive_attributes))


def _unwrapped(path: Path, part: Value) -> Value:
    """A state keeps what fills a dynamic slot beside its type.

    A block of just a `type` and a `value` looks the same, but is nearly always in a list.
    """
    is_attribute = bool(path) and isinstance(path[-1], str)
    if is_attribute and isinstance(part.data, dict) and list(part.data) == ["value", "type"]:
        try:
            return from_json(to_json(part), DYNAMIC)
        except ValueError:
            pass
    return part
