"""Where a root module is, and the environment that it runs in.

The obvious way is to enter the directory and read `os.environ`, as Terraform does. But a process
has only one of each, so it could then work on one root module at a time. Here both are a value,
which `cli` and `api` make and pass down, and which providers and provisioners are started with.

The names that a configuration can see stay relative: `path.module` is "modules/db" in any root,
and `root.path("modules/db")` is where to open it.
"""

import os
import pwd
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from string import Template

from msgspec import Struct


class Root(Struct, frozen=True, eq=False):
    directory: Path
    """Messages show paths that start with it, so a command that has entered it gives "."."""
    environment: Mapping[str, str]
    label: str = ""
    """Among several roots, the directory that goes before the names of its files in messages."""

    def __repr__(self) -> str:
        return f"Root({str(self.directory)!r})"  # The environment holds credentials.

    def path(self, name: str | Path) -> Path:
        return self.directory / name

    def file_name(self, name: str) -> str:
        return os.path.normpath(Path(self.label, name)) if self.label else name

    def name_of(self, path: Path) -> str:
        """The way from the root module to a path."""
        return os.path.relpath(path, self.directory.resolve())

    def variable(self, name: str) -> str:
        """Empty if it is not set."""
        return self.environment.get(name, "")

    def path_variable(self, name: str) -> Path | None:
        return self.path(value) if (value := self.variable(name)) else None

    def with_variables(self, text: str) -> str:
        """With each $NAME and ${NAME} that is set replaced."""
        return Template(text).safe_substitute(self.environment)

    @property
    def home(self) -> Path:
        if home := self.variable("HOME"):
            return Path(home)
        with suppress(KeyError):  # A container's user may have no account.
            return Path(pwd.getpwuid(os.getuid()).pw_dir)
        return Path("/")

    def user_path(self, name: str) -> Path:
        """Like `path`, for a name that may start with `~/`."""
        first, _, rest = name.partition("/")
        return self.home / rest.lstrip("/") if first == "~" else self.path(name)

    @property
    def data_directory_name(self) -> str:
        return self.variable("TF_DATA_DIR") or ".terraform"

    @property
    def data_directory(self) -> Path:
        return self.path(self.data_directory_name)

    @property
    def lock_file(self) -> Path:
        return self.path(".terraform.lock.hcl")
