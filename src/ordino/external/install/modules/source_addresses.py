"""A module's source address, in the one spelling that Terraform and OpenTofu record."""

import posixpath
import re
from urllib.parse import parse_qsl, urlencode

from msgspec import Struct
from msgspec.structs import replace

from ordino.external.hosts.failures import DownloadError

_NAME = r"[0-9A-Za-z](?:[0-9A-Za-z_-]{0,62}[0-9A-Za-z])?"
_LABEL = r"(?!-)[\w-]+(?<!-)"
_HOST = rf"{_LABEL}(?:\.{_LABEL})+(?::\d+)?"
_REGISTRY = re.compile(rf"(?:({_HOST})/)?({_NAME}/{_NAME}/[0-9a-z]{{1,64}})")
_FORGES = ("github.com", "bitbucket.org")
_FORCED = re.compile(r"(?:([A-Za-z0-9]+)::)?(.*)", re.DOTALL)
_SUBDIRECTORY = re.compile(r"((?:[^?/]*://)?+[^?]*?)//([^?]*)(\?.*)?", re.DOTALL)
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_FORGE = re.compile(r"(github\.com|bitbucket\.org)/([^/]+)/([^/]+?)(?:\.git)?(?:/(.*))?")
_SCP = re.compile(r"git@([^:/]+):/?(.+)")
_BUCKET = re.compile(r"(?:([^./]+)\.)??(s3[\w-]*|s3\.[\w-]+)\.amazonaws\.com/(.+)")


class RegistrySource(Struct, frozen=True):
    host: str | None
    """None leaves it to the dialect."""
    name: str
    """NAMESPACE/NAME/SYSTEM"""
    subdirectory: str = ""

    def __str__(self) -> str:
        package = f"{self.host}/{self.name}" if self.host else self.name
        return f"{package}//{self.subdirectory}" if self.subdirectory else package


class RemoteSource(Struct, frozen=True):
    forced: str
    """The `git` of `git::https://…`, or nothing."""
    url: str
    query: str = ""
    subdirectory: str = ""

    @property
    def kind(self) -> str:
        return self.forced or self.url.partition(":")[0].lower()

    @property
    def options(self) -> dict[str, str]:
        return dict(parse_qsl(self.query, keep_blank_values=True))

    @property
    def package(self) -> "RemoteSource":
        return replace(self, subdirectory="")

    def __str__(self) -> str:
        forced = f"{self.forced}::" if self.forced else ""
        subdirectory = f"//{self.subdirectory}" if self.subdirectory else ""
        return f"{forced}{self.url}{subdirectory}{'?' if self.query else ''}{self.query}"


Source = RegistrySource | RemoteSource


def local_spelling(text: str) -> str:
    clean = posixpath.normpath(text.replace("\\", "/"))
    return clean if clean.startswith("../") else f"./{clean}"


def within(*parts: str) -> str:
    """Subdirectories of a package, joined."""
    joined = "/".join(filter(None, parts))
    clean = posixpath.normpath(joined.lstrip("/")) if joined else ""
    if clean.split("/")[0] == "..":
        raise DownloadError("The subdirectory after // leads outside the module's package.")
    return clean


def _split(text: str) -> tuple[str, str]:
    match = _SUBDIRECTORY.fullmatch(text)
    return (match[1] + (match[3] or ""), within(match[2])) if match else (text, "")


def parse_source(text: str) -> Source:
    """Of any source but a local one."""
    package, subdirectory = _split(text)
    match = _REGISTRY.fullmatch(package)
    if match and match[1] not in _FORGES:
        return RegistrySource(
            match[1] and match[1].lower().removesuffix(":443"), match[2], subdirectory
        )
    return parse_remote(text)


def parse_remote(text: str) -> RemoteSource:
    package, subdirectory = _split(text)
    forced, rest = _FORCED.findall(package)[0]
    url, _, query = rest.partition("?")
    implied = ""
    if _URL.match(url):
        pass
    elif match := _FORGE.fullmatch(url):
        implied, url = "git", f"https://{match[1]}/{match[2]}/{match[3]}.git"
        subdirectory = within(match[4], subdirectory)
    elif match := _SCP.fullmatch(url):
        implied, url = "git", f"ssh://git@{match[1]}/{match[2]}"
        query = urlencode(sorted(parse_qsl(query, keep_blank_values=True)))
    elif match := _BUCKET.fullmatch(url):
        path = "/".join(filter(None, (match[1], match[3])))
        implied, url = "s3", f"https://{match[2]}.amazonaws.com/{path}"
    elif "googleapis.com/" in url:
        implied, url = "gcs", f"https://{url}"
    elif url.startswith("/"):
        url = f"file://{url}"
    else:
        raise DownloadError(
            "The source is neither a registry address (NAMESPACE/NAME/SYSTEM) nor a URL. "
            "If it is a local directory, start it with ./ or ../."
        )
    return RemoteSource(forced or implied, url, query, subdirectory)
