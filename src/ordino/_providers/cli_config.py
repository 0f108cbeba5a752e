"""Where providers may come from, as the CLI configuration or the implied directories say."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from ordino._addresses import ProviderSource, quote
from ordino._diagnostics import DiagnosticError, did_you_mean, error
from ordino._dialect import OPENTOFU, Dialect
from ordino._providers.rcfile import Setting, read_settings

MIRROR = "filesystem_mirror"
DIRECT = "direct"
_LOCATION_ARGUMENTS = {
    MIRROR: "path",
    DIRECT: None,
    "network_mirror": "url",
    "oci_mirror": "repository_template",
}


class Method(Struct, frozen=True):
    """One way to get providers. Its patterns are addresses in which a part may be `*`."""

    kind: str
    location: str = ""
    include: tuple[ProviderSource, ...] = ()
    exclude: tuple[ProviderSource, ...] = ()

    def covers(self, source: ProviderSource) -> bool:
        def matches(pattern: ProviderSource) -> bool:
            return (
                pattern.host in ("*", source.host)
                and pattern.namespace in ("*", source.namespace)
                and pattern.type in ("*", source.type)
            )

        included = not self.include or any(map(matches, self.include))
        return included and not any(map(matches, self.exclude))


class Installation(Struct, frozen=True):
    methods: tuple[Method, ...]
    file: Path | None = None
    """Where the methods are written. Without a file they are the implied ones."""
    overridden: tuple[ProviderSource, ...] = ()

    def refuse_override(self, source: ProviderSource) -> None:
        if source in self.overridden:
            raise error(
                "Provider development overrides are not supported",
                f"{self.file} has dev_overrides for {source}. Remove that entry, and install "
                "your build from a filesystem_mirror or with -plugin-dir.",
            )


def _variable(name: str) -> Path | None:
    return Path(value) if (value := os.environ.get(name)) else None


def _home() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises if there is none)


def _files(dialect: Dialect) -> list[Path]:
    if chosen := _variable("TF_CLI_CONFIG_FILE") or _variable("TERRAFORM_CONFIG"):
        return [chosen] if os.access(chosen, os.F_OK) else []
    files, directories = [_home() / ".terraformrc"], [_home() / ".terraform.d"]
    tofu_files = [_home() / ".tofurc"]
    if xdg := _variable("XDG_CONFIG_HOME"):
        files.append(xdg / "opentofu" / "tofurc")
        directories.append(xdg / "opentofu")
    # A new folder has no dialect of its own yet, so the other tool's file is a last resort.
    files = tofu_files + files if dialect.name == OPENTOFU.name else files + tofu_files
    found = [path for path in files if os.access(path, os.F_OK)][:1]
    for directory in [path for path in directories if os.access(path, os.R_OK | os.X_OK)][:1]:
        found += sorted([*directory.glob("*.tfrc"), *directory.glob("*.tfrc.json")])
    return found


def _implied_directories() -> Iterator[Path]:
    yield Path("terraform.d/plugins")
    yield _home() / ".terraform.d/plugins"
    if xdg := _variable("XDG_DATA_HOME"):
        yield xdg / "opentofu/plugins"
    if sys.platform == "darwin":
        for root in (_home(), Path("/")):
            yield root / "Library/Application Support/io.terraform/plugins"
    else:
        shared = os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
        for root in (xdg or _home() / ".local/share", *map(Path, shared.split(":"))):
            yield root / "terraform/plugins"


class _Decoder:
    def __init__(self, file: Path, dialect: Dialect) -> None:
        self._file = file
        self._registry = dialect.registry

    def installations(self) -> Iterator[Installation]:
        for name, block in self._settings(read_settings(self._file), "the file"):
            if name != "provider_installation":
                continue
            methods, overridden = [], []
            for kind, body in self._settings(block, name):
                if kind == "dev_overrides":
                    overridden += [self._pattern(key) for key, _ in self._settings(body, kind)]
                else:
                    methods += [self._method(kind, one) for one in self._each(body)]
            yield Installation(tuple(methods), self._file, tuple(overridden))

    def _invalid(self, detail: str) -> DiagnosticError:
        return error("Invalid CLI configuration", f"In {self._file}, {detail}")

    @staticmethod
    def _each(setting: Setting) -> list[Setting]:
        """JSON writes repeated blocks as a list."""
        return setting if isinstance(setting, list) else [setting]

    def _settings(self, block: Setting, name: str) -> Iterator[tuple[str, Setting]]:
        for one in self._each(block):
            if not isinstance(one, tuple):
                raise self._invalid(f"{name} must be a block.")
            yield from one

    def _method(self, kind: str, body: Setting) -> Method:
        if kind not in _LOCATION_ARGUMENTS:
            hint = did_you_mean(kind, _LOCATION_ARGUMENTS)
            raise self._invalid(f"{quote(kind)} is not a way to install providers.{hint}")
        given = dict(self._settings(body, kind))
        argument = _LOCATION_ARGUMENTS[kind]
        location = given.get(argument, "") if argument else ""
        if not isinstance(location, str) or (argument and not location):
            raise self._invalid(f"a {kind} block needs a string for {argument}.")
        include, exclude = (
            tuple(map(self._pattern, self._each(given.get(name, []))))
            for name in ("include", "exclude")
        )
        return Method(kind, location, include, exclude)

    def _pattern(self, text: Setting) -> ProviderSource:
        shape = r"(?:(\*|[\w.:-]+)/)?(\*|[\w-]+)/(\*|[\w-]+)"
        match = re.fullmatch(shape, text.lower()) if isinstance(text, str) else None
        if not match:
            raise self._invalid(
                f"{quote(str(text))} is not a provider pattern such as "
                '"hashicorp/aws" or "example.com/*/*".'
            )
        return ProviderSource(match[1] or self._registry, match[2], match[3])


def read_installation(dialect: Dialect) -> Installation:
    found = [one for file in _files(dialect) for one in _Decoder(file, dialect).installations()]
    if len(found) > 1:
        raise error(
            "Invalid CLI configuration",
            f"There is a provider_installation block in {found[0].file} and another in "
            f"{found[1].file}. Merge them into one.",
        )
    implied = [Method(MIRROR, str(directory)) for directory in _implied_directories()]
    return found[0] if found else Installation((*implied, Method(DIRECT)))
