"""HTTP with retries, service discovery, and tokens that go only to their own hosts."""

import io
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self, TypeVar
from urllib.parse import urljoin

import msgspec
from msgspec import Struct

from ordino.base.diagnostics import error
from ordino.base.dialect import Dialect
from ordino.base.root import Root
from ordino.external.hosts.cli_config import CliConfig
from ordino.external.hosts.credentials import find_token, token_variable
from ordino.external.hosts.failures import DownloadError
from ordino.external.network import advice, http_client

if TYPE_CHECKING:
    import httpx

Progress = Callable[[str, int, int | None], None]
"""Told a download's name, how many bytes have come, and how many will if that is known."""

_Shape = TypeVar("_Shape")
_PASSING_TROUBLE = (408, 429, 500, 502, 503, 504)
_BACKEND_ALIAS = "localterraform.com"
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 30.0
_SILENT_SECONDS_OF_A_DOWNLOAD = 60


def no_progress(name: str, done: int, total: int | None) -> None:
    pass


def _number(root: Root, variable: str, default: int) -> int:
    text = root.variable(variable) or str(default)
    if not text.isdecimal():
        raise error("Invalid environment variable", f"${variable} must be a whole number.")
    return int(text)


class Reply(Struct, frozen=True):
    url: str
    """Where it came from, after any redirects."""
    headers: Mapping[str, str]
    body: bytes

    def json(self, shape: type[_Shape]) -> _Shape:
        try:
            return msgspec.json.decode(self.body, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError) as failure:
            raise DownloadError(
                f"The answer from {self.url} does not follow the protocol ({failure})."
            ) from None

    def resolve(self, reference: str) -> str:
        try:
            return urljoin(self.url, reference)
        except ValueError:
            raise DownloadError(f"The answer from {self.url} holds an invalid URL.") from None


class Web:
    """Threads may share it. Leaving the `with` block makes those still at work give up."""

    def __init__(self, root: Root, dialect: Dialect, progress: Progress = no_progress) -> None:
        self.root = root
        self.progress = progress
        self.backend_host = ""
        """That of the `cloud` or `remote` block, if there is one."""
        self._dialect = dialect
        self._abandoned = threading.Event()
        self._token = cache(lambda host: find_token(self.config, host))
        self._services = cache(self._discover)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        if "_client" in vars(self):
            self._client.close()

    @cached_property
    def config(self) -> CliConfig:
        return CliConfig(self.root, self._dialect)

    @cached_property
    def _client(self) -> "httpx.Client":
        # httpx drops a token at a redirect that leaves its host.
        headers = {"X-Terraform-Version": self._dialect.version}
        return http_client(self.root, headers=headers, follow_redirects=True)

    def service(self, host: str, name: str) -> str:
        """The URL under which a host offers a protocol such as `providers.v1`."""
        offered = self.services(host)
        if not isinstance(place := offered.get(name), str):
            raise DownloadError(f"{host} offers no {name} service. Check the host in the source.")
        return place.removesuffix("/") + "/"

    def services(self, host: str) -> Mapping[str, Any]:
        """By protocol: a URL, or the settings for logging in."""
        return self._services(self._real(host))

    def _real(self, host: str) -> str:
        return self.backend_host if host == _BACKEND_ALIAS and self.backend_host else host

    def _discover(self, host: str) -> dict[str, Any]:
        reply = Reply(f"https://{host}/.well-known/terraform.json", {}, b"{}")
        if block := self.config.of_host("host", host):
            listed = (each for entry in block.children("services") for each in entry.children())
            offered = {entry.name: entry.value for entry in listed}
        else:
            reply = self.ask(reply.url) or reply
            offered = reply.json(dict[str, Any])
        return {name: _resolved(reply, service) for name, service in offered.items()}

    def ask(self, url: str, registry: str = "") -> Reply | None:
        """A request to a registry or a mirror, with a token. None stands for a 404.

        The token is that of the URL's host, or of the `registry` that has sent us there.
        """
        body = io.BytesIO()
        retries = _number(self.root, "TF_REGISTRY_DISCOVERY_RETRY", 2)
        timeout = _number(self.root, "TF_REGISTRY_CLIENT_TIMEOUT", 10) or None
        owner = self._real(registry)
        response = self._get(url, body, retries, timeout, token_of=owner)
        if response.status_code == 404:
            return None
        if response.status_code in (401, 403):
            host = owner or response.url.netloc.decode()
            had_token = "Authorization" in response.request.headers
            raise DownloadError(
                f"{host} {'refused the token' if had_token else 'wants a token'} "
                f"({response.status_code}). Set a valid one in ${token_variable(host)}, or in a "
                "credentials block of the CLI configuration."
            )
        check_status(response)
        return Reply(str(response.url), response.headers, body.getvalue())

    def read(self, url: str, *, netrc: bool = False) -> Reply:
        """A small file. Like any download, it is asked for without a token."""
        body = io.BytesIO()
        response = self._download(url, body, "", netrc)
        return Reply(str(response.url), response.headers, body.getvalue())

    def save(self, url: str, path: Path, name: str, *, netrc: bool = False) -> None:
        with path.open("wb") as file:
            self._download(url, file, name, netrc)

    def request(
        self,
        url: str,
        file: BinaryIO,
        headers: Mapping[str, str],
        *,
        name: str = "",
        form: Mapping[str, str] | None = None,
    ) -> "httpx.Response":
        """For a protocol with credentials of its own. With a `form`, it is a POST."""
        retries = _number(self.root, "TF_PROVIDER_DOWNLOAD_RETRY", 2)
        timeout = _SILENT_SECONDS_OF_A_DOWNLOAD
        return self._get(url, file, retries, timeout, name=name, headers=headers, form=form)

    def _download(self, url: str, file: BinaryIO, name: str, netrc: bool) -> "httpx.Response":
        retries = _number(self.root, "TF_PROVIDER_DOWNLOAD_RETRY", 2)
        timeout = _SILENT_SECONDS_OF_A_DOWNLOAD
        response = self._get(url, file, retries, timeout, name=name, netrc=netrc)
        check_status(response)
        return response

    def _get(
        self,
        url: str,
        file: BinaryIO,
        retries: int,
        timeout: int | None,
        *,
        name: str = "",
        token_of: str | None = None,
        netrc: bool = False,
        headers: Mapping[str, str] | None = None,
        form: Mapping[str, str] | None = None,
    ) -> "httpx.Response":
        import httpx

        pause = _FIRST_PAUSE
        while not self._abandoned.is_set():
            try:
                target = httpx.URL(url)
                if token_of is not None:
                    headers = self._authorization(target, token_of)
                auth = _netrc(self.root) if netrc and not target.userinfo else None
                with self._client.stream(
                    "POST" if form else "GET",
                    target,
                    headers=headers,
                    data=form,
                    auth=auth,
                    timeout=timeout,
                ) as response:
                    self._receive(response, file, name)
                if not retries or response.status_code not in _PASSING_TROUBLE:
                    return response
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = int(asked)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
                raise DownloadError(f"{url} is not an HTTP address.") from None
            except httpx.HTTPError as failure:
                if not retries:
                    raise DownloadError(_unreachable(url, failure)) from None
            self._abandoned.wait(min(pause, _LONGEST_PAUSE))
            retries, pause = retries - 1, pause * 2
        raise DownloadError("Interrupted.")

    def _authorization(self, url: "httpx.URL", registry: str) -> dict[str, str]:
        hosts = filter(None, (registry, url.netloc.decode())) if url.scheme == "https" else ()
        token = next(filter(None, map(self._token, hosts)), "")
        return {"Authorization": f"Bearer {token}"} if token else {}

    def _receive(self, response: "httpx.Response", file: BinaryIO, name: str) -> None:
        file.seek(0)
        file.truncate()
        if not response.is_success:
            return
        total = int(response.headers.get("Content-Length", 0)) or None
        for chunk in response.iter_bytes():
            if self._abandoned.is_set():
                raise DownloadError("Interrupted.")
            file.write(chunk)
            if name:
                self.progress(name, response.num_bytes_downloaded, total)


def _resolved(reply: Reply, service: Any) -> Any:
    if isinstance(service, tuple | dict):
        settings = dict(service).items()
        return {k: _resolved(reply, v) if k in ("authz", "token") else v for k, v in settings}
    return reply.resolve(service) if isinstance(service, str) else service


def check_status(response: "httpx.Response") -> None:
    if not response.is_success:
        status = f"{response.status_code} {response.reason_phrase}"
        raise DownloadError(f"The server of {response.url} answered {status}.")


def _unreachable(url: str, failure: Exception) -> str:
    cause = str(failure) or type(failure).__name__
    return f"The request for {url} failed ({cause}). {advice(failure)}"


def _netrc(root: Root) -> "httpx.Auth | None":
    from netrc import NetrcParseError

    import httpx

    try:
        with suppress(FileNotFoundError):
            return httpx.NetRCAuth(str(root.path_variable("NETRC") or root.home / ".netrc"))
    except NetrcParseError:  # its message may quote a password
        raise DownloadError("The .netrc file cannot be used. Check its syntax.") from None
    return None
