"""The providers of providers.toml, and their binaries."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from scripts.install_tools import TOOLS, ensure, from_conda

HERE = Path(__file__).parent


class Release(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    version: str = ""
    configuration: dict[str, Any] | None = None
    """None if it plans without being configured."""
    is_outdated: bool = False

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.is_surveyed else self.name

    @property
    def is_surveyed(self) -> bool:
        return bool(self.version) and not self.is_outdated

    def binary(self) -> Path:
        """The one that the tests use if they have it, else one that is installed now."""
        file = f"terraform-provider-{self.name}_v{self.version}*"
        patterns = (f"*/plugins/*/*/*/*/*/{file}", f"*/bin/{file}")
        found = [path for pattern in patterns for path in TOOLS.glob(pattern)]
        if not found:
            package = f"terraform-provider-{self.name}={self.version}"
            ensure(f"provider-{self.name}", [package], from_conda)
            found = [path for pattern in patterns for path in TOOLS.glob(pattern)]
        return found[0]


def releases() -> dict[str, Release]:
    tables = tomllib.loads((HERE / "providers.toml").read_text())
    return {n: msgspec.convert({"name": n, **tables[n]}, Release) for n in sorted(tables)}
