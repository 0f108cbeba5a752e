"""`.ordino.toml`: what a team agrees on."""

import tomllib
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ordino.base.diagnostics import did_you_mean, error
from ordino.base.root import Root
from ordino.language.hcl import read_source

_NAME = ".ordino.toml"
_OVERRIDES = {"order": "ORDINO_ORDER", "dialect": "ORDINO_DIALECT"}
_CHOICES = {"order": ("safe", "terraform"), "dialect": ("terraform", "opentofu")}


class OrderMode(StrEnum):
    SAFE = "safe"
    TERRAFORM = "terraform"


class AllowedHazard(Struct, frozen=True, forbid_unknown_fields=True):
    hazard: str
    address: str
    reason: Annotated[str, Meta(min_length=1)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    format_version: Literal[1] = 1
    order: OrderMode = OrderMode.SAFE
    dialect: Literal["terraform", "opentofu"] | None = None
    reference_version: Annotated[str, Meta(pattern=r"^\d+\.\d+\.\d+$")] | None = None
    facts: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    """Patterns for the folders that `-recursive` takes, as seen from the settings file."""
    exclude_roots: tuple[str, ...] = ()
    allow: tuple[AllowedHazard, ...] = ()


def settings_file(directory: Path) -> Path | None:
    """The nearest one at or above the directory."""
    start = directory.resolve()
    return next((d / _NAME for d in (start, *start.parents) if (d / _NAME).is_file()), None)


def read_settings(root: Root, directory: Path = Path()) -> Settings:
    """From the file of a directory, as seen from the root, and then the environment."""
    found = settings_file(root.path(directory))
    name = root.name_of(found) if found else _NAME
    try:
        values = tomllib.loads(read_source(found, name).text) if found else {}
        for key in values.keys() - Settings.__struct_fields__:
            hint = did_you_mean(key, Settings.__struct_fields__)
            raise error("Invalid settings", f'{name} has the unknown setting "{key}".{hint}')
        for key, choices in _CHOICES.items():
            override = root.variable(_OVERRIDES[key])
            if override:
                values[key] = override
            if values.get(key, choices[0]) not in choices:
                where = f"${_OVERRIDES[key]}" if override else f"{key} in {name}"
                raise error(
                    "Invalid settings", f'{where} must be "{choices[0]}" or "{choices[1]}".'
                )
        settings = msgspec.convert(values, Settings)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as problem:
        raise error("Invalid settings", f"{name} cannot be used: {problem}.") from None
    facts = tuple(str(root.path(name).parent / each) for each in settings.facts)
    return msgspec.structs.replace(settings, facts=facts)
