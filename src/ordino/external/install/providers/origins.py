"""The places that hold providers: directories, network mirrors, OCI mirrors and registries."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import Diagnostics
from ordino.base.versions import Version, parse_version
from ordino.external.hosts.oci import Repository
from ordino.external.install.download import DownloadError, Web, redacted
from ordino.external.install.providers.signatures import may_be_unsigned, signer

_PROTOCOLS = ("5", "6")
_OCI_RELEASE = "application/vnd.opentofu.provider"
_OCI_PACKAGE = "application/vnd.opentofu.provider-target"
_CHECKSUM_LINE = re.compile(r"^([0-9a-fA-F]{64})[ \t]+\*?(\S+)", re.MULTILINE)


class Offer(Struct, frozen=True):
    """One package."""

    location: Path | str
    """A directory, a zip archive, or the URL of one."""
    expected: frozenset[str] = frozenset()
    """The package must have one of these hashes, if there are any."""
    vouched: frozenset[str] = frozenset()
    """The hashes of the release on every platform, for the lock file."""
    trust: str = "unauthenticated"
    save: Callable[[Path, str], None] | None = None
    """Downloads the archive, where its URL is not enough."""


class Origin(Protocol):
    """What one place has of one provider."""

    @property
    def name(self) -> str: ...

    def releases(self) -> dict[Version, list[str]]:
        """With the platforms of each, where the list names them."""

    def offer(self, version: Version, platform: str) -> Offer | None: ...


def _children(directory: Path) -> list[Path]:
    try:
        return sorted(directory.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []


def _parsed(listed: Iterable[tuple[str, list[str]]]) -> dict[Version, list[str]]:
    releases: dict[Version, list[str]] = {}
    for version, platforms in listed:
        with suppress(ValueError):  # one odd entry does not spoil the others
            releases[parse_version(version)] = platforms
    return releases


class Directory:
    def __init__(self, source: ProviderSource, path: Path) -> None:
        self.name = str(path)
        self._source = source
        self._path = path

    def releases(self) -> dict[Version, list[str]]:
        return {version: sorted(packages) for version, packages in self._packages.items()}

    def offer(self, version: Version, platform: str) -> Offer | None:
        path = self._packages.get(version, {}).get(platform)
        return Offer(path) if path else None

    @cached_property
    def _packages(self) -> dict[Version, dict[str, Path]]:
        packages: dict[Version, dict[str, Path]] = {}
        for version, platform, path in self._scan():
            with suppress(ValueError):  # a mirror holds other things too, such as its index
                packages.setdefault(parse_version(version), {}).setdefault(platform, path)
        return packages

    def _scan(self) -> Iterator[tuple[str, str, Path]]:
        source, directories = self._source, [self._path]
        for part in (source.host, source.namespace, source.type):
            directories = [c for d in directories for c in _children(d) if c.name.lower() == part]
        packed = rf"terraform-provider-{re.escape(source.type)}_([^_]+)_(\w+)\.zip"
        for entry in (child for directory in directories for child in _children(directory)):
            if match := re.fullmatch(packed, entry.name, re.IGNORECASE):
                yield match[1], match[2].lower(), entry
            else:
                yield from ((entry.name, c.name, c) for c in _children(entry) if c.is_dir())


class _MirrorIndex(Struct):
    versions: dict[str, object] = {}


class _MirrorArchive(Struct):
    url: str
    hashes: list[str] | None = None


class _MirrorRelease(Struct):
    archives: dict[str, _MirrorArchive] = {}


class NetworkMirror:
    def __init__(self, source: ProviderSource, url: str, web: Web) -> None:
        self.name = redacted(url)
        self._base = f"{url.removesuffix('/')}/{source}"
        self._web = web

    def releases(self) -> dict[Version, list[str]]:
        reply = self._web.ask(f"{self._base}/index.json")
        return _parsed((text, []) for text in reply.json(_MirrorIndex).versions) if reply else {}

    def offer(self, version: Version, platform: str) -> Offer | None:
        reply = self._web.ask(f"{self._base}/{version}.json")
        if not reply or not (archive := reply.json(_MirrorRelease).archives.get(platform)):
            return None
        url = reply.resolve(archive.url)
        if not archive.hashes:
            return Offer(url)
        return Offer(url, frozenset(archive.hashes), trust="verified checksum")


class OciMirror:
    def __init__(self, address: str, web: Web) -> None:
        self.name = f"oci://{address}"
        self._repository = Repository(address, web)

    def releases(self) -> dict[Version, list[str]]:
        # A tag cannot hold a plus. One such as "1" is a moving alias, and no version.
        versions = (tag.replace("_", "+") for tag in self._repository.tags())
        return _parsed((text, []) for text in versions if re.match(r"\d+\.\d+\.\d+", text))

    def offer(self, version: Version, platform: str) -> Offer | None:
        repository, tag = self._repository, str(version).replace("+", "_")
        index = repository.tagged(tag, _OCI_RELEASE)
        for each in (index.manifests or ()) if index else ():
            made_for = each.platform and f"{each.platform.os}_{each.platform.architecture}"
            if made_for == platform and each.artifact_type == _OCI_PACKAGE:
                if not (manifest := repository.with_digest(each.digest, _OCI_PACKAGE)):
                    raise DownloadError(f"{self.name} lists {tag} for {platform}, but lacks it.")
                algorithm, _, checksum = manifest.archive.partition(":")
                hashes = frozenset([f"zh:{checksum}"] if algorithm == "sha256" else [])
                save = partial(repository.save, manifest.archive)
                return Offer(f"{self.name}:{tag}", hashes, trust="verified checksum", save=save)
        return None


class _Platform(Struct):
    os: str
    arch: str


class _Release(Struct):
    version: str
    platforms: list[_Platform] | None = None


class _Releases(Struct):
    versions: list[_Release] | None = None
    warnings: list[str] | None = None


class _Key(Struct):
    ascii_armor: str


class _Keys(Struct):
    gpg_public_keys: list[_Key] | None = None


class _Download(_Platform):
    filename: str
    download_url: str
    shasum: str
    shasums_url: str
    shasums_signature_url: str = ""
    signing_keys: _Keys | None = None
    protocols: list[str] | None = None


class Registry:
    def __init__(self, source: ProviderSource, web: Web, warnings: Diagnostics) -> None:
        self.name = f"the registry {source.host}"
        self._source = source
        self._web = web
        self._warnings = warnings

    @property
    def _base(self) -> str:
        source = self._source
        return f"{self._web.service(source.host, 'providers.v1')}{source.namespace}/{source.type}"

    def releases(self) -> dict[Version, list[str]]:
        reply = self._web.ask(f"{self._base}/versions", self._source.host)
        listed = reply.json(_Releases) if reply else _Releases()
        for warning in listed.warnings or ():
            detail = f"The registry says of {self._source}: {warning}"
            self._warnings.warn("Additional provider information from registry", detail)
        return _parsed(
            (release.version, [f"{p.os}_{p.arch}" for p in release.platforms or ()])
            for release in listed.versions or ()
        )

    def offer(self, version: Version, platform: str) -> Offer | None:
        """The archive must have a hash that is on a list, which must be signed."""
        url = f"{self._base}/{version}/download/{platform.replace('_', '/')}"
        reply = self._web.ask(url, self._source.host)
        if reply is None:
            return None
        found = reply.json(_Download)
        if f"{found.os}_{found.arch}" != platform:
            raise DownloadError(f"Asked for {platform}, the registry offered another platform.")
        if found.protocols and not any(p.split(".")[0] in _PROTOCOLS for p in found.protocols):
            raise DownloadError(
                f"Version {version} speaks plugin protocol {', '.join(found.protocols)}, and "
                f"Ordino speaks {' and '.join(_PROTOCOLS)}. Ask for another version."
            )
        checksums = self._web.read(reply.resolve(found.shasums_url)).body
        listed = _CHECKSUM_LINE.findall(checksums.decode(errors="replace"))
        hashes = {name: f"zh:{digest.lower()}" for digest, name in listed}
        if hashes.get(found.filename) != f"zh:{found.shasum.lower()}":
            raise DownloadError(
                f"The registry's checksum for {found.filename} is not on the release's list of "
                "checksums. Report this to the provider's publisher."
            )
        keys = [key.ascii_armor for key in (found.signing_keys or _Keys()).gpg_public_keys or ()]
        trust = "signing skipped"
        if keys or not may_be_unsigned(self._web.root, self._source):
            signature = self._web.read(reply.resolve(found.shasums_signature_url)).body
            trust = f"signed, key ID {signer(checksums, signature, keys)}"
        expected = frozenset([hashes[found.filename]])
        return Offer(reply.resolve(found.download_url), expected, frozenset(hashes.values()), trust)
