"""What is known of each resource type: our own files in `fact_files`, and the project's."""

import tomllib
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ordino._diagnostics import DiagnosticError, Diagnostics, did_you_mean, error
from ordino._hcl import read_source

_FORMAT_VERSION = 1
_FOLDER = Path(__file__).with_name("fact_files")
_FILE_BY_PREFIX = {
    "aws": "aws",
    "google": "google",
    "azurerm": "azure",
    **dict.fromkeys(["kubernetes", "helm"], "kubernetes"),
    **dict.fromkeys(["terraform", "random", "null", "local", "tls", "time"], "utility"),
}
_CURES = {
    "claims": (
        'Write a list such as [{ attributes = ["name"], scope = ["region"], second_create ='
        ' "refused" }], where second_create is "refused" or "takes-over", and a nested attribute'
        ' is written like "metadata.0.name".'
    ),
    "delete_in_use": 'Write "refused" or "allowed", or leave it out if you do not know.',
    "in_place": 'Write a list of top-level arguments and blocks, such as ["description"].',
    "holds_data": "Write true or false.",
    "docs": 'Write a list such as ["https://example.com/page"].',
}

_Argument = Annotated[str, Meta(pattern=r"^[\w-]+$")]
_AttributePath = Annotated[str, Meta(pattern=r"^[\w-]+(\.[\w-]+)*$")]


class SecondCreate(StrEnum):
    REFUSED = "refused"
    TAKES_OVER = "takes-over"
    """It succeeds on the same remote object, which a destroy of the old entry then removes."""


class InUse(StrEnum):
    REFUSED = "refused"
    ALLOWED = "allowed"


class Claim(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What only one object of a type can have. Each name is a dotted path."""

    attributes: Annotated[tuple[_AttributePath, ...], Meta(min_length=1)]
    """Two objects clash if these are known, set and equal..."""
    scope: tuple[_AttributePath, ...] = ()
    """...and these are equal, where one that is null or absent equals another such."""
    second_create: SecondCreate
    takes_over_if: _AttributePath | None = None
    """A switch of the new object that turns a refusal into taking over."""


class TypeFacts(Struct, frozen=True):
    claims: tuple[Claim, ...] | None = None
    """Empty if any two can coexist, None if not known. The first that clashes decides."""
    delete_in_use: InUse | None = None
    holds_data: bool = False
    in_place: tuple[_Argument, ...] | None = None
    """All the arguments and blocks that can change without a replacement. None if not known."""
    docs: tuple[str, ...] = ()


class Facts:
    """A project's entry for a type replaces ours, and a later file's an earlier one's."""

    def __init__(self, files: Sequence[str] = ()) -> None:
        self._own: dict[str, TypeFacts] = {}
        for name in files:
            self._own |= _read(Path(name), name)

    def of(self, type_name: str) -> TypeFacts | None:
        if type_name in self._own:
            return self._own[type_name]
        file = _FILE_BY_PREFIX.get(type_name.partition("_")[0])
        return _built_in(file).get(type_name) if file else None


@cache
def _built_in(file: str) -> Mapping[str, TypeFacts]:
    path = _FOLDER / f"{file}.toml"
    return _read(path, str(path))


def _invalid(detail: str) -> DiagnosticError:
    return error("Invalid facts file", detail)


def _read(path: Path, name: str) -> dict[str, TypeFacts]:
    try:
        tables = tomllib.loads(read_source(path, name).text)
    except tomllib.TOMLDecodeError as problem:
        raise _invalid(f"{name} is not valid TOML: {problem}. Correct it there.") from None
    version = tables.pop("format_version", None)
    if version is None:
        raise _invalid(f"{name} must begin with the line: format_version = {_FORMAT_VERSION}")
    if type(version) is not int or version != _FORMAT_VERSION:
        raise _invalid(
            f"{name} has format_version {version!r}, and this Ordino reads {_FORMAT_VERSION}."
            " Correct the line, or upgrade Ordino if the file was written for a later one."
        )
    found = {}
    problems = Diagnostics()
    for type_name, table in tables.items():
        with problems.catching():
            found[type_name] = _entry(table, f'In {name}, "{type_name}"')
    if failures := tuple(problems):
        raise DiagnosticError(*failures)
    return found


def _entry(table: Any, where: str) -> TypeFacts:
    if not isinstance(table, dict):
        raise _invalid(f"{where} is not a table. Put each type's facts under a line [its_name].")
    for key in table:
        if key not in _CURES:
            hint = did_you_mean(key, _CURES) or f" The facts are {', '.join(_CURES)}."
            raise _invalid(f'{where} has the unknown fact "{key}".{hint}')
    try:
        return msgspec.convert(table, TypeFacts)
    except msgspec.ValidationError as problem:
        cure = next(cure for key, cure in _CURES.items() if f"`$.{key}" in str(problem))
        raise _invalid(f"{where} cannot be used: {problem}. {cure}") from None
