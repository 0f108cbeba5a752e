"""Decoding the settings of a backend block against that backend's schema."""

from collections.abc import Mapping
from typing import Any

from msgspec import json

from ordino.base.addresses import quote
from ordino.base.diagnostics import DiagnosticError, did_you_mean, error
from ordino.language.values import (
    BOOL,
    NUMBER,
    STRING,
    ConversionError,
    ListType,
    MapType,
    ObjectType,
    SetType,
    Type,
    Value,
    convert,
    to_json,
    type_name,
    unmark_deep,
)

Settings = dict[str, Any]
"""As JSON would give them, and without those that are null."""

Schema = Mapping[str, Type]

STRING_LIST, STRING_SET, STRING_MAP = ListType(STRING), SetType(STRING), MapType(STRING)


def of_type(type: Type, names: str) -> dict[str, Type]:
    """A part of a schema: `of_type(STRING, "bucket key")`."""
    return dict.fromkeys(names.split(), type)


def invalid(detail: str) -> DiagnosticError:
    return error("Invalid backend configuration", detail)


def decode(schema: Schema, given: Mapping[str, Value], owner: str) -> Settings:
    """`owner` begins each message, as in "The s3 backend"."""
    found: Settings = {}
    for name, value in given.items():
        if name not in schema:
            raise invalid(f"{owner} has no setting {quote(name)}.{did_you_mean(name, schema)}")
        type, value = schema[name], unmark_deep(value)
        if value.is_null:
            continue
        if isinstance(type, ObjectType) and isinstance(value.type, ObjectType | MapType):
            found[name] = decode(type.attributes, value.entries, f"{owner}'s {name}")
            continue
        # The value itself is never shown, since many settings are credentials.
        try:
            found[name] = plain = json.decode(to_json(convert(value, type)))
        except (ConversionError, ValueError):
            raise invalid(f"{owner} needs {quote(name)} to be a {type_name(type)}.") from None
        if type is NUMBER and not (isinstance(plain, int) and plain >= 0):
            raise invalid(f"{owner} needs {quote(name)} to be a whole number, 0 or more.")
        if isinstance(plain, list | dict) and any(each.is_null for each in _parts(value)):
            raise invalid(f"{owner} cannot use a null within {quote(name)}.")
    return found


def _parts(value: Value) -> Any:
    return value.data.values() if isinstance(value.data, Mapping) else value.data


def from_environment(
    backend_type: str, schema: Schema, environ: Mapping[str, str], prefix: str
) -> Settings:
    """The settings that variables such as TF_HTTP_ADDRESS give."""
    variables = {
        name: Value(STRING, text)
        for name, type in schema.items()
        if type is not STRING_MAP and (text := environ.get(prefix + name.upper()))
    }
    return decode(schema, variables, f"The {backend_type} backend")


def with_variables(
    settings: Settings, schema: Schema, environ: Mapping[str, str], names: Mapping[str, str]
) -> Settings:
    """Fill in what is missing or empty. `names` has the variables of a setting, best first."""
    found = {name: value for name, value in settings.items() if value != ""}
    for name, variables in names.items():
        variable = next(filter(environ.get, variables.split()), None)
        if variable and name not in found:
            text = environ[variable]
            if schema[name] is BOOL:
                text = {"t": "true", "f": "false"}.get(text.lower(), text.lower())
            found |= decode(schema, {name: Value(STRING, text)}, f"From ${variable}, the backend")
    return found


def required(backend_type: str, settings: Settings, name: str) -> str:
    text: str = settings.get(name, "")
    if not text.strip():
        raise invalid(
            f"The {backend_type} backend needs {quote(name)}. Set it in the backend block, or with"
            f" `ordino init -backend-config={name}=...`."
        )
    return text
