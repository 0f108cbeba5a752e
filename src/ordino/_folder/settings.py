"""`.ordino.toml`: what a team agrees on."""

import os
import tomllib
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ordino._diagnostics import did_you_mean, error
from ordino._hcl import read_source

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
    allow: tuple[AllowedHazard, ...] = ()


def read_settings() -> Settings:
    """From the nearest file at or above the working directory, and then the environment."""
    here = Path.cwd()
    found = next((d / _NAME for d in (here, *here.parents) if (d / _NAME).is_file()), None)
    name = os.path.relpath(found) if found else _NAME
    try:
        values = tomllib.loads(read_source(found, name).text) if found else {}
        for key in values.keys() - Settings.__struct_fields__:
            hint = did_you_mean(key, Settings.__struct_fields__)
            raise error("Invalid settings", f'{name} has the unknown setting "{key}".{hint}')
        for key, choices in _CHOICES.items():
            override = os.environ.get(_OVERRIDES[key])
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
    facts = tuple(str(Path(name).parent / each) for each in settings.facts)
    return msgspec.structs.replace(settings, facts=facts)
