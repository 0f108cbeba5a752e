"""Reading a repository of an OCI registry, in which OpenTofu keeps modules and providers.

tag ─ manifest ─ zip                         a module
tag ─ index ─ manifest of a platform ─ zip   a provider

Every arrow but the first is a digest, against which what comes back is checked.
"""

import hashlib
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import urlencode

from msgspec import Struct

from ordino.external.hosts.failures import DownloadError
from ordino.external.hosts.oci_credentials import find_credentials
from ordino.external.hosts.web import Reply, Web, check_status

if TYPE_CHECKING:
    import httpx

_ADDRESS = re.compile(r"([\w.-]+(?::\d+)?)/([a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*)")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_MANIFEST_TYPES = ", ".join(f"application/vnd.oci.image.{k}.v1+json" for k in ("manifest", "index"))
_MOST_PAGES = 1000


class _Platform(Struct):
    os: str = ""
    architecture: str = ""


class Descriptor(Struct, rename="camel"):
    digest: str
    media_type: str = ""
    artifact_type: str = ""
    platform: _Platform | None = None


class Manifest(Struct, rename="camel"):
    """Or an index, which lists manifests."""

    artifact_type: str = ""
    layers: list[Descriptor] | None = None
    manifests: list[Descriptor] | None = None

    @property
    def archive(self) -> str:
        """Its digest."""
        found = [layer for layer in self.layers or () if layer.media_type == "archive/zip"]
        if len(found) != 1:
            raise DownloadError(f"The artifact has {len(found)} archive/zip layers, and needs one.")
        return _checked_digest(found[0].digest)


class _Tags(Struct):
    tags: list[str] | None = None


class _Token(Struct):
    token: str = ""
    access_token: str = ""


class Repository:
    def __init__(self, address: str, web: Web) -> None:
        if not (match := _ADDRESS.fullmatch(address)):
            raise DownloadError(f"{address} is not like example.com/name, in lower case.")
        self.name, self._web = address, web
        self._host, self._path = match[1].lower(), match[2]
        server = "registry-1.docker.io" if self._host == "docker.io" else self._host
        self._base = f"https://{server}/v2/{self._path}"
        self._authorization: dict[str, str] = {}

    def tags(self) -> list[str]:
        url, found = f"{self._base}/tags/list", list[str]()
        for _ in range(_MOST_PAGES):
            if not (reply := self._read(url)):
                return found
            found += reply.json(_Tags).tags or ()
            if not (link := re.search(r"<([^>]+)>", reply.headers.get("Link", ""))):
                return found
            url = f"{self._base}/tags/list?{reply.resolve(link[1]).partition('?')[2]}"
        raise DownloadError(f"The list of the tags of {self.name} does not end.")

    def tagged(self, tag: str, artifact_type: str) -> Manifest | None:
        if not _TAG.fullmatch(tag):
            raise DownloadError("A tag has only letters, digits, dots, dashes and underscores.")
        reply = self._read(f"{self._base}/manifests/{tag}")
        return _manifest(reply, artifact_type) if reply else None

    def with_digest(self, digest: str, artifact_type: str) -> Manifest | None:
        if not (reply := self._read(f"{self._base}/manifests/{_checked_digest(digest)}")):
            return None
        _verify(io.BytesIO(reply.body), digest)
        return _manifest(reply, artifact_type)

    def save(self, digest: str, path: Path, name: str) -> None:
        with path.open("w+b") as file:
            check_status(self._get(f"{self._base}/blobs/{digest}", file, name))
            _verify(file, digest)

    def _read(self, url: str) -> Reply | None:
        response = self._get(url, body := io.BytesIO())
        if response.status_code == 404:
            return None
        check_status(response)
        return Reply(str(response.url), response.headers, body.getvalue())

    def _get(self, url: str, file: BinaryIO, name: str = "") -> "httpx.Response":
        def attempt() -> "httpx.Response":
            headers = {"Accept": f"{_MANIFEST_TYPES}, */*", **self._authorization}
            return self._web.request(url, file, headers, name=name)

        response = attempt()
        # After a redirect, the challenge is another server's, which must not get the password.
        if response.status_code == 401 and not response.history:
            self._authorization = self._answer(response.headers.get("WWW-Authenticate", ""))
            response = attempt()
        self._check_allowed(response)
        return response

    def _answer(self, challenge: str) -> dict[str, str]:
        credentials = find_credentials(self._web.config, self._host, self._path)
        if not challenge.lower().startswith("bearer"):
            return credentials.basic
        if credentials.access_token:
            return _bearer(credentials.access_token)
        given = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if not (realm := given.get("realm", "")).startswith("https://"):
            raise DownloadError(f"{self._host} hands out its tokens at no HTTPS address.")
        query = {"service": given.get("service", ""), "scope": f"repository:{self._path}:pull"}
        body = io.BytesIO()
        if token := credentials.refresh_token:
            query |= {"grant_type": "refresh_token", "refresh_token": token, "client_id": "ordino"}
            response = self._web.request(realm, body, {}, form=query)
        else:
            url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}"
            response = self._web.request(url, body, credentials.basic)
        self._check_allowed(response)
        check_status(response)
        issued = Reply(realm, {}, body.getvalue()).json(_Token)
        return _bearer(issued.token or issued.access_token)

    def _check_allowed(self, response: "httpx.Response") -> None:
        if response.status_code in (401, 403):
            raise DownloadError(
                f"The registry does not let us read {self.name} ({response.status_code}). Check the"
                f" name, and run `docker login {self._host}` or add an oci_credentials block to the"
                " CLI configuration."
            )


def _bearer(token: str) -> dict[str, str]:
    if not re.fullmatch(r"[!-~]+", token):
        raise DownloadError("The registry's token is empty, or HTTP cannot carry it.")
    return {"Authorization": f"Bearer {token}"}


def _manifest(reply: Reply, artifact_type: str) -> Manifest:
    if (manifest := reply.json(Manifest)).artifact_type != artifact_type:
        found = manifest.artifact_type or "that of a container image"
        raise DownloadError(f"The artifact's type is {found}, and must be {artifact_type}.")
    return manifest


def _checked_digest(digest: str) -> str:
    if not _DIGEST.fullmatch(digest):
        raise DownloadError("A digest is sha256: and 64 hexadecimal digits.")
    return digest


def _verify(file: io.BytesIO | io.BufferedRandom, digest: str) -> None:
    algorithm, _, expected = digest.partition(":")
    file.seek(0)
    if hashlib.file_digest(file, algorithm).hexdigest() != expected:
        raise DownloadError(
            f"What the registry gave for {digest} has another digest, so it is damaged or altered."
        )
