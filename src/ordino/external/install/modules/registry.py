"""The module registry protocol, which turns a name and a constraint into another source."""

from contextlib import suppress
from functools import cache

from msgspec import Struct

from ordino.base.versions import Version, allows, listing, parse_version
from ordino.external.install.download import DownloadError, Reply, Web
from ordino.external.install.modules.source_addresses import RemoteSource, parse_remote


class _Release(Struct):
    version: str


class _Module(Struct):
    versions: list[_Release] | None = None


class _Modules(Struct):
    modules: list[_Module] | None = None


class _Location(Struct):
    location: str = ""


def _fits(version: Version, constraint: str | None) -> bool:
    if version.prerelease:  # it has to be named exactly
        return (constraint or "").lstrip("= v").rstrip() == str(version)
    return not constraint or allows(constraint, str(version))


def pointed_to(reply: Reply, location: str) -> RemoteSource:
    is_relative = location.startswith(("/", "./", "../"))
    if not is_relative:
        return parse_remote(location)
    # Resolving a URL would merge the two slashes before a subdirectory.
    path, slashes, subdirectory = location[1:].partition("//")
    return parse_remote(reply.resolve(location[0] + path) + slashes + subdirectory)


class Registries:
    def __init__(self, web: Web) -> None:
        self._web = web
        self._ask = cache(web.ask)

    def find(self, host: str, name: str, constraint: str | None) -> tuple[Version, RemoteSource]:
        base = self._web.service(host, "modules.v1") + name
        if (reply := self._ask(f"{base}/versions", host)) is None:
            raise DownloadError(
                f"The registry {host} has no module {name}. Check the source, and for a private "
                "module the token."
            )
        releases: dict[Version, str] = {}
        for module in (reply.json(_Modules).modules or [])[:1]:
            for release in module.versions or ():
                with suppress(ValueError):  # one odd entry does not spoil the others
                    releases[parse_version(release.version)] = release.version
        fitting = [version for version in releases if _fits(version, constraint)]
        if not fitting:
            matching = f' that matches "{constraint}"' if constraint else ""
            there = f" The versions there are {listing(releases)}." if releases else ""
            raise DownloadError(f"{host} has no release of {name}{matching}.{there}")
        version = max(fitting, key=lambda version: version.precedence)
        if reply := self._ask(f"{base}/{releases[version]}/download", host):
            is_json = reply.body.lstrip().startswith(b"{")
            location = reply.json(_Location).location if is_json else ""
            if location := location or reply.headers.get("X-Terraform-Get", ""):
                return version, pointed_to(reply, location)
        raise DownloadError(f"{host} lists {name} {version}, but does not say where it is.")
