"""Choosing a provider's version and package among all that the installation methods offer."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import DiagnosticError, Diagnostics, error
from ordino.base.versions import Version, canonical, listing, selects
from ordino.external.install.download import Web, explained
from ordino.external.install.providers.methods import (
    DIRECT,
    MIRROR,
    NETWORK_MIRROR,
    Installation,
    Method,
)
from ordino.external.install.providers.origins import (
    Directory,
    NetworkMirror,
    OciMirror,
    Offer,
    Origin,
    Registry,
)

_FAILED = "Failed to query available provider packages"


class Search:
    def __init__(
        self, source: ProviderSource, installation: Installation, web: Web, warnings: Diagnostics
    ) -> None:
        self._source = source
        self._installation = installation
        self._web = web
        self._warnings = warnings

    def newest(self, constraints: Sequence[str]) -> Version:
        fitting = [version for version in self._releases if selects(constraints, version)]
        if not fitting:
            raise self._not_found(canonical(constraints))
        return max(fitting, key=lambda version: version.precedence)

    def offer(self, version: Version, platform: str) -> Offer:
        """That of the first method which has the package."""
        for origin in self._origins:
            if offer := origin.offer(version, platform):
                return offer
        if version not in self._releases:
            raise self._not_found(str(version))
        platforms = ", ".join(sorted(self._releases[version])) or "other platforms"
        raise error(
            "Incompatible provider version",
            f"{self._source} {version} is there for {platforms}, but not for {platform}. "
            "Ask for another version, or add that package to a mirror.",
        )

    @cached_property
    def _origins(self) -> list[Origin]:
        methods = [method for method in self._installation.methods if method.covers(self._source)]
        origins = [self._origin(method) for method in methods]
        # A provider in an implied directory is never looked for in its registry.
        local: list[Origin] = [origin for origin in origins if isinstance(origin, Directory)]
        is_local = self._installation.file is None and any(origin.releases() for origin in local)
        return local if is_local else origins

    def _origin(self, method: Method) -> Origin:
        if method.kind == MIRROR:
            return Directory(self._source, Path(method.location))
        if method.kind == NETWORK_MIRROR:
            return NetworkMirror(self._source, method.location, self._web)
        if method.kind == DIRECT:
            return Registry(self._source, self._web, self._warnings)
        return OciMirror(method.repository_of(self._source), self._web)

    @cached_property
    def _releases(self) -> dict[Version, set[str]]:
        releases: dict[Version, set[str]] = {}
        with explained(_FAILED, str(self._source)):
            for origin in self._origins:
                for version, platforms in origin.releases().items():
                    releases.setdefault(version, set()).update(platforms)
        return releases

    def _not_found(self, wanted: str) -> DiagnosticError:
        matching = f' that matches "{wanted}"' if wanted else ""
        lines = [f"Found no release of {self._source}{matching}."]
        if self._origins:
            lines += ["Looked in:", *(f"  {origin.name}" for origin in self._origins)]
        else:
            lines.append(f"No installation method in {self._installation.file} includes it.")
        if self._releases:
            lines.append(f"The versions there are {listing(self._releases)}.")
        lines.append(
            "Check the source and the version in required_providers. To see which modules ask "
            "for it, run:\n  ordino providers"
        )
        return error(_FAILED, "\n".join(lines))
