"""The facts that come with Ordino: derived ones in JSON, and curated ones in TOML.

There are thousands, and a configuration uses a few. So only the files of the provider in question
are read, and only the entry in question is decoded.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from ordino.hazards.evidence.facts_format import Entry, read_entry
from ordino.hazards.evidence.type_facts import TypeFacts

CURATED = Path(__file__).with_name("fact_files")
DERIVED = Path(__file__).with_name("derived_facts")
_CURATED_WITH = {
    "azurerm": "azure",
    "helm": "kubernetes",
    **dict.fromkeys(["terraform", "random", "null", "local", "tls", "time"], "utility"),
}
"""The providers whose curated file is not named after them."""
_HEADER = re.compile(r"^(?=\[\[?(\w+)[].])", re.MULTILINE)


class _DerivedFile(Struct, frozen=True):
    provider: str = ""
    """Its name and version."""
    types: dict[str, Raw] = {}


class _Rules(Struct, frozen=True):
    rules: dict[str, str]
    """For each field, the rule of scripts/derive_facts that gave it."""


def derived_entry(type_name: str) -> Entry | None:
    file = _derived(_provider_of(type_name))
    if (raw := file.types.get(type_name)) is None:
        return None
    rules = msgspec.json.decode(raw, type=_Rules).rules
    origins = {name: f"derived from {file.provider}: {rule}" for name, rule in rules.items()}
    return Entry(msgspec.json.decode(raw, type=TypeFacts), origins)


def curated_entry(type_name: str) -> Entry | None:
    provider = _provider_of(type_name)
    file = f"{_CURATED_WITH.get(provider, provider)}.toml"
    if (text := _curated(file).get(type_name)) is None:
        return None
    return read_entry(tomllib.loads(text)[type_name], type_name, f"curated in {file}")


def built_in_types() -> set[str]:
    derived = (_derived(path.stem).types for path in DERIVED.glob("*.json"))
    return set().union(*derived, *(_curated(path.name) for path in CURATED.glob("*.toml")))


def _provider_of(type_name: str) -> str:
    """Only what is safe as a file's name, since a type can come from any plan."""
    found = re.match(r"[a-z0-9]{1,40}(?=_)", type_name)
    return found[0] if found else ""


@cache
def _derived(provider: str) -> _DerivedFile:
    path = DERIVED / f"{provider}.json"
    return msgspec.json.decode(path.read_bytes() if path.exists() else b"{}", type=_DerivedFile)


@cache
def _curated(file: str) -> Mapping[str, str]:
    """The text of each type's tables."""
    path = CURATED / file
    _, *pieces = _HEADER.split(path.read_text("utf-8") if path.exists() else "")
    texts: dict[str, str] = defaultdict(str)
    for type_name, text in zip(pieces[::2], pieces[1::2], strict=True):
        texts[type_name] += text
    return texts
