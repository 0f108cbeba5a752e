"""Where providers may come from, as the CLI configuration or the implied directories say."""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from ordino.base.addresses import ProviderSource, quote
from ordino.base.diagnostics import DiagnosticError, Diagnostics, did_you_mean, error
from ordino.base.dialect import Dialect
from ordino.base.root import Root
from ordino.external.hosts.cli_config import CliConfig, Entry

MIRROR = "filesystem_mirror"
NETWORK_MIRROR = "network_mirror"
OCI_MIRROR = "oci_mirror"
DIRECT = "direct"
_LOCATION_ARGUMENTS = {
    MIRROR: "path",
    DIRECT: None,
    NETWORK_MIRROR: "url",
    OCI_MIRROR: "repository_template",
}
_PATTERN = re.compile(r"(?:(\*|[\w.:-]+)/)?(\*|[\w-]+)/(\*|[\w-]+)")
_PLACEHOLDER = re.compile(r"\$\{\s*(hostname|namespace|type)\s*\}")
_MAY_BREAK = "plugin_cache_may_break_dependency_lock_file"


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

    def repository_of(self, source: ProviderSource) -> str:
        """In an OCI mirror, whose location is a template."""
        return _PLACEHOLDER.sub(lambda found: _parts(source)[found[1]], self.location)


def _parts(source: ProviderSource) -> dict[str, str]:
    return {"hostname": source.host, "namespace": source.namespace, "type": source.type}


class Installation(Struct, frozen=True):
    methods: tuple[Method, ...]
    file: Path | None = None
    """Where the methods are written. Without a file they are the implied ones."""
    overrides: Mapping[ProviderSource, Path] = {}


class PluginCache(Struct, frozen=True):
    directory: Path
    serves_unlocked: bool
    """Whether a package in it may be used that no checksum in the lock file vouches for."""


def _implied_directories(root: Root) -> Iterator[Path]:
    yield root.path("terraform.d/plugins")
    yield root.home / ".terraform.d/plugins"
    if xdg := root.path_variable("XDG_DATA_HOME"):
        yield xdg / "opentofu/plugins"
    if sys.platform == "darwin":
        for parent in (root.home, Path("/")):
            yield parent / "Library/Application Support/io.terraform/plugins"
    else:
        shared = root.variable("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
        for parent in (xdg or root.home / ".local/share", *map(root.path, shared.split(":"))):
            yield parent / "terraform/plugins"


def _pattern(entry: Entry, text: str, dialect: Dialect) -> ProviderSource:
    if not (match := _PATTERN.fullmatch(text.lower())):
        raise entry.invalid(
            f'{quote(text)} is not a provider pattern such as "hashicorp/aws" or "example.com/*/*".'
        )
    return ProviderSource(match[1] or dialect.registry, match[2], match[3])


def _method(root: Root, block: Entry, dialect: Dialect) -> Method:
    kind = block.name
    if kind not in _LOCATION_ARGUMENTS:
        hint = did_you_mean(kind, _LOCATION_ARGUMENTS)
        raise block.invalid(f"{quote(kind)} is not a way to install providers.{hint}")
    argument = _LOCATION_ARGUMENTS[kind]
    location = block.get(argument) if argument else ""
    if argument and not location:
        raise block.invalid(f"a {kind} block needs a string for {argument}.")
    if kind == NETWORK_MIRROR and not location.startswith("https://"):
        raise block.invalid(f"the url of a {kind} must start with https://.")
    include, exclude = (
        tuple(
            _pattern(e, e.text, dialect) for listed in block.children(name) for e in listed.each()
        )
        for name in ("include", "exclude")
    )
    if kind == OCI_MIRROR:
        _check_template(block, location, include or (ProviderSource("*", "*", "*"),))
    return Method(kind, str(root.path(location)) if kind == MIRROR else location, include, exclude)


def _check_template(block: Entry, template: str, include: tuple[ProviderSource, ...]) -> None:
    if "{" in _PLACEHOLDER.sub("", template):
        raise block.invalid("a template may use only ${hostname}, ${namespace} and ${type}.")
    for name in sorted(_parts(include[0]).keys() - set(_PLACEHOLDER.findall(template))):
        values = {_parts(pattern)[name] for pattern in include}
        if "*" in values or len(values) > 1:  # Two providers would share a repository.
            raise block.invalid(f"repository_template needs ${{{name}}}, unless include fixes it.")


def read_installation(config: CliConfig, dialect: Dialect) -> Installation:
    root, blocks = config.root, config.entries("provider_installation")
    if not blocks:
        implied = [Method(MIRROR, str(directory)) for directory in _implied_directories(root)]
        return Installation((*implied, Method(DIRECT)))
    if len(blocks) > 1:
        raise error(
            "Invalid CLI configuration",
            f"There is a provider_installation block in {blocks[0].file} and another in "
            f"{blocks[1].file}. Merge them into one.",
        )
    methods: list[Method] = []
    overrides: dict[ProviderSource, Path] = {}
    for entry in blocks[0].children():
        if entry.name == "dev_overrides":
            overrides |= {_pattern(e, e.name, dialect): root.path(e.text) for e in entry.children()}
        else:
            methods += [_method(root, block, dialect) for block in entry.each()]
    return Installation(tuple(methods), blocks[0].file, overrides)


def read_plugin_cache(config: CliConfig) -> PluginCache | None:
    root = config.root
    written = root.with_variables(config.get("plugin_cache_dir"))
    directory = root.variable("TF_PLUGIN_CACHE_DIR") or written
    by_variable = root.variable(f"TF_{_MAY_BREAK.upper()}") not in ("", "0")
    serves_unlocked = by_variable or config.get(_MAY_BREAK) in ("true", "True", "1")
    return PluginCache(root.path(directory).absolute(), serves_unlocked) if directory else None


def dev_overrides(
    root: Root, dialect: Dialect, warnings: Diagnostics | None = None
) -> Mapping[ProviderSource, Path]:
    """The directories of providers under development, which bypass the lock file."""
    try:
        overrides = read_installation(CliConfig(root, dialect), dialect).overrides
    except DiagnosticError:  # as in Terraform and OpenTofu, only init needs the files to be sound
        return {}
    if overrides and warnings is not None:
        listed = "".join(f"\n  {source} in {path}" for source, path in overrides.items())
        warnings.warn(
            "Provider development overrides are in effect",
            "The CLI configuration replaces these providers with local builds. A state that they "
            f"write may not suit any release.{listed}",
        )
    return overrides
