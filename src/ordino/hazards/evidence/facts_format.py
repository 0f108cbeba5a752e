"""Reading a facts file, and saying what is wrong with one."""

import tomllib
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from ordino.base.diagnostics import DiagnosticError, Diagnostics, did_you_mean, error
from ordino.hazards.evidence.type_facts import HOW_TO_WRITE, TypeFacts

FORMAT_VERSION = 2
FIELDS = tuple(name for name in TypeFacts.__struct_fields__ if name != "docs")
"""The facts proper: `docs` only says where they came from."""
_KEYS = HOW_TO_WRITE | {"unknown": f"Write a list of some of {', '.join(FIELDS)}."}


class Entry(Struct, frozen=True):
    """What one file says of one type."""

    facts: TypeFacts
    origins: Mapping[str, str]
    """For each field that it gives, where that came from."""
    withdrawn: tuple[str, ...] = ()
    """The fields for which what earlier files say no longer counts."""


def read_entries(text: str, name: str) -> dict[str, Entry]:
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as problem:
        raise _invalid(f"{name} is not valid TOML: {problem}. Correct it there.") from None
    version = tables.pop("format_version", None)
    if version is None:
        raise _invalid(f"{name} must begin with the line: format_version = {FORMAT_VERSION}")
    if type(version) is not int or not 1 <= version <= FORMAT_VERSION:
        raise _invalid(
            f"{name} has format_version {version!r}, and this Ordino reads 1 and {FORMAT_VERSION}."
            " Correct the line, or upgrade Ordino if the file was written for a later one."
        )
    found = {}
    problems = Diagnostics()
    for type_name, table in tables.items():
        with problems.catching():
            found[type_name] = read_entry(table, type_name, name, replaces=version == 1)
    if failures := tuple(problems):
        raise DiagnosticError(*failures)
    return found


def read_entry(table: Any, type_name: str, origin: str, *, replaces: bool = False) -> Entry:
    where = f'In {origin}, "{type_name}"'
    if not isinstance(table, dict):
        raise _invalid(f"{where} is not a table. Put each type's facts under a line [its_name].")
    for key in table:
        if key not in _KEYS:
            hint = did_you_mean(key, _KEYS) or f" The facts are {', '.join(HOW_TO_WRITE)}."
            raise _invalid(f'{where} has the unknown fact "{key}".{hint}')
    unknown = table.get("unknown", [])
    if not isinstance(unknown, list) or any(name not in FIELDS for name in unknown):
        raise _invalid(f'{where} has an "unknown" that cannot be used. {_KEYS["unknown"]}')
    try:
        facts = msgspec.convert(table, TypeFacts)
    except msgspec.ValidationError as problem:
        cure = next(cure for key, cure in HOW_TO_WRITE.items() if f"`$.{key}" in str(problem))
        raise _invalid(f"{where} cannot be used: {problem}. {cure}") from None
    origins = {name: origin for name in FIELDS if name in table}
    return Entry(facts, origins, FIELDS if replaces or not (origins or unknown) else tuple(unknown))


def as_written(value: Any) -> Any:
    """Facts or a part of them as plain data, without the keys that a file can leave out."""
    if isinstance(value, tuple):
        return [as_written(each) for each in value]
    if not isinstance(value, Struct):
        return msgspec.to_builtins(value)
    parts = ((field, getattr(value, field.name)) for field in msgspec.structs.fields(value))
    return {
        field.encode_name: as_written(part)
        for field, part in parts
        if part != field.default and part != {}
    }


def _invalid(detail: str) -> DiagnosticError:
    return error("Invalid facts file", detail)
