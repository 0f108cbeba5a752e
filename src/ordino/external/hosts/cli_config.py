"""The user's CLI configuration files, which are those of Terraform and OpenTofu."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.dialect import Dialect
from ordino.base.root import Root
from ordino.external.hosts.rcfile import Setting, read_settings


class Entry(Struct, frozen=True):
    """A named setting or block of one file."""

    file: Path
    name: str
    value: Setting

    def invalid(self, detail: str) -> DiagnosticError:
        return error("Invalid CLI configuration", f"In {self.file}, {detail}")

    @property
    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.invalid(f"{self.name} must be a string.")
        return self.value

    def each(self) -> list["Entry"]:
        """The elements of a list, which is also how JSON writes repeated blocks."""
        values = self.value if isinstance(self.value, list) else [self.value]
        return [Entry(self.file, self.name, value) for value in values]

    def children(self, name: str | None = None) -> Iterator["Entry"]:
        for block in self.each():
            if not isinstance(block.value, tuple):
                raise self.invalid(f"{self.name} must be a block.")
            yield from (Entry(self.file, k, v) for k, v in block.value if name in (None, k))

    def get(self, name: str) -> str:
        """A block's string, or an empty one."""
        return next((child.text for child in self.children(name)), "")


def _files(root: Root, dialect: Dialect) -> list[Path]:
    if chosen := root.path_variable("TF_CLI_CONFIG_FILE") or root.path_variable("TERRAFORM_CONFIG"):
        return [chosen] if os.access(chosen, os.F_OK) else []
    files, tofu_files = [root.home / ".terraformrc"], [root.home / ".tofurc"]
    if xdg := root.path_variable("XDG_CONFIG_HOME"):
        files.append(xdg / "opentofu" / "tofurc")
    # A new folder has no dialect of its own yet, so the other tool's file is a last resort.
    files = tofu_files + files if dialect.prefers_tofurc else files + tofu_files
    found = [path for path in files if os.access(path, os.F_OK)][:1]
    directory = settings_directory(root)
    if os.access(directory, os.R_OK | os.X_OK):
        found += sorted([*directory.glob("*.tfrc"), *directory.glob("*.tfrc.json")])
    return found


def settings_directory(root: Root) -> Path:
    """The first that exists, or else the one that both tools read."""
    xdg = root.path_variable("XDG_CONFIG_HOME")
    choices = [root.home / ".terraform.d", *([xdg / "opentofu"] if xdg else [])]
    return next((path for path in choices if os.access(path, os.R_OK | os.X_OK)), choices[0])


class CliConfig:
    def __init__(self, root: Root, dialect: Dialect) -> None:
        self.root = root
        self._files = [
            Entry(path, "the file", read_settings(path)) for path in _files(root, dialect)
        ]

    def entries(self, name: str) -> list[Entry]:
        return [entry for file in self._files for entry in file.children(name)]

    def get(self, name: str) -> str:
        return next((entry.text for entry in self.entries(name)), "")

    def of_host(self, kind: str, host: str) -> Entry | None:
        """The last block of a kind that is labelled with the host."""
        blocks = [block for entry in self.entries(kind) for block in entry.children()]
        matching = (b for b in reversed(blocks) if b.name.lower().removesuffix(":443") == host)
        return next(matching, None)
