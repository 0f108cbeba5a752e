"""Finding a provider's packages in filesystem mirrors."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ordino._addresses import ProviderSource
from ordino._diagnostics import DiagnosticError, error
from ordino._providers.cli_config import DIRECT, MIRROR, Installation
from ordino._providers.packages import PLATFORM
from ordino._versions import Version, canonical, parse_version, selects


class Offer(Struct, frozen=True):
    version: Version
    platform: str
    path: Path
    """A directory or a zip archive."""


def _children(directory: Path) -> list[Path]:
    try:
        return sorted(directory.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []


def _offers_in(mirror: Path, source: ProviderSource) -> Iterator[Offer]:
    directories = [mirror]
    for part in (source.host, source.namespace, source.type):
        directories = [c for d in directories for c in _children(d) if c.name.lower() == part]
    packed = re.compile(rf"terraform-provider-{re.escape(source.type)}_([^_]+)_(\w+)\.zip", re.I)
    for entry in (child for directory in directories for child in _children(directory)):
        with suppress(ValueError):  # a mirror holds other things too, such as its index
            if match := packed.fullmatch(entry.name):
                yield Offer(parse_version(match[1]), match[2].lower(), entry)
            else:
                version = parse_version(entry.name)
                yield from (Offer(version, c.name, c) for c in _children(entry) if c.is_dir())


class Search:
    """What the installation methods offer of one provider."""

    def __init__(self, source: ProviderSource, installation: Installation) -> None:
        self._source = source
        self._file = installation.file
        methods = [method for method in installation.methods if method.covers(source)]
        self._mirrors = [Path(method.location) for method in methods if method.kind == MIRROR]
        self._offers = [offer for path in self._mirrors for offer in _offers_in(path, source)]
        # A provider in an implied directory is never looked for in its registry.
        local = self._file is None and self._offers
        self.unasked = [
            f"the registry {source.host}" if method.kind == DIRECT else f"a {method.kind}"
            for method in methods
            if method.kind != MIRROR and not local
        ]
        """The places that the references would also ask, and Ordino cannot."""

    def newest(self, constraints: Sequence[str]) -> Offer:
        fitting = [offer for offer in self._offers if selects(constraints, offer.version)]
        if not fitting:
            raise self._not_found(constraints)
        # Of equal offers, the first mirror's wins.
        best = max(
            fitting, key=lambda offer: (offer.version.precedence, offer.platform == PLATFORM)
        )
        if best.platform != PLATFORM:
            platforms = sorted({o.platform for o in fitting if o.version == best.version})
            raise error(
                "Incompatible provider version",
                f"{self._source} {best.version} is there for {', '.join(platforms)}, but not for "
                f"{PLATFORM}. Add that package to the mirror, or ask for another version.",
            )
        return best

    def _not_found(self, constraints: Sequence[str]) -> DiagnosticError:
        source, wanted = self._source, canonical(constraints)
        matching = f' that matches "{wanted}"' if wanted else ""
        lines = [f"Found no release of {source}{matching}."]
        if self._mirrors:
            lines += ["Looked in:", *(f"  {mirror}" for mirror in self._mirrors)]
        elif not self.unasked:
            lines.append(f"No installation method in {self._file} includes it.")
        if versions := sorted({o.version for o in self._offers}, key=lambda v: v.precedence):
            lines.append(f"The versions there are {', '.join(map(str, versions))}.")
        if self.unasked:
            lines.append(f"Ordino cannot download from {' or '.join(self.unasked)} yet.")
        lines += [
            f"Unpack the provider into DIR/{source}/VERSION/{PLATFORM}, or fill DIR with "
            '"tofu providers mirror DIR" or "terraform providers mirror DIR". Then run:',
            "  ordino init -plugin-dir=DIR",
        ]
        return error("Failed to query available provider packages", "\n".join(lines))
