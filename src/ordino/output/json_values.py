"""Values as Terraform's JSON outputs spell them: the known part, and masks beside it."""

from typing import Any

import msgspec

from ordino.base.addresses import Instance
from ordino.base.diagnostics import error
from ordino.base.estate_addresses import local, root_of
from ordino.language.values import (
    SENSITIVE,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Value,
    numbers,
)

Json = dict[str, Any]


def document(data: object, *, indent: bool = False) -> bytes:
    encoded = msgspec.json.encode(data)
    # Terraform and OpenTofu escape these. In JSON they can occur only inside a string.
    for char in "<>&\u2028\u2029":
        encoded = encoded.replace(char.encode(), b"\\u%04x" % ord(char))
    return msgspec.json.format(encoded) if indent else encoded


def filled(**fields: object) -> Json:
    """The fields that have something to say. A zero does."""
    return {name: value for name, value in fields.items() if value or type(value) is int}


def known_part(value: Value) -> Any:
    """An unknown is left out of an object, and is null in a list. Numbers keep every digit."""
    data = value.data
    if data is None or isinstance(data, str | bool):
        return data
    if isinstance(data, dict):
        return {key: known_part(data[key]) for key in sorted(data) if data[key].is_known}
    if isinstance(data, tuple):
        return [known_part(element) for element in data]
    if not value.is_known:
        return None
    if numbers.is_infinite(data):
        raise error(
            "Cannot write a number as JSON",
            "A value is infinite, and JSON has no form for that. Look for a division by zero.",
        )
    return msgspec.Raw(numbers.to_text(data))


def unknown_mask(value: Value) -> Any:
    data = value.data
    if isinstance(data, dict):
        return {key: mask for key in sorted(data) if (mask := unknown_mask(data[key])) is not False}
    if isinstance(data, tuple):
        return [unknown_mask(element) for element in data]
    return not value.is_known


def sensitive_mask(value: Value) -> Any:
    if value.marks & SENSITIVE:
        return True
    data = value.data
    if data is None:
        return False
    if isinstance(value.type, MapType | ObjectType):
        keys = sorted(data) if value.is_known else []
        return {key: mask for key in keys if (mask := sensitive_mask(data[key])) is not False}
    if isinstance(value.type, ListType | SetType | TupleType):
        return [sensitive_mask(element) for element in data] if value.is_known else []
    return False


def address_json(instance: Instance) -> Json:
    """In an estate, the address is still the one that its own root knows."""
    return {"address": str(local(instance)), **filled(root=root_of(instance))}
