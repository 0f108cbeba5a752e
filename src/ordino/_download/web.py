"""HTTP with retries, service discovery, and tokens that go only to their own hosts."""

import io
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self, TypeVar
from urllib.parse import urljoin

import msgspec
from msgspec import Struct

import ordino
from ordino._diagnostics import error
from ordino._dialect import Dialect
from ordino._download.cli_config import CliConfig
from ordino._download.credentials import find_token, token_variable
from ordino._download.failures import DownloadError

if TYPE_CHECKING:
    import httpx

Progress = Callable[[str, int, int | None], None]
"""Told a download's name, how many bytes have come, and how many will if that is known."""

_Shape = TypeVar("_Shape")
_PASSING_TROUBLE = (408, 429, 500, 502, 503, 504)
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 30.0
_SILENT_SECONDS_OF_A_DOWNLOAD = 60


def no_progress(name: str, done: int, total: int | None) -> None:
    pass


def _number(variable: str, default: int) -> int:
    text = os.environ.get(variable) or str(default)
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

    def __init__(self, dialect: Dialect, progress: Progress = no_progress) -> None:
        self.progress = progress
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
        return CliConfig(self._dialect)

    @cached_property
    def _client(self) -> "httpx.Client":
        import ssl

        import httpx

        headers = {
            "User-Agent": f"Ordino/{ordino.__version__}",
            "X-Terraform-Version": self._dialect.version,
        }
        # The system's authorities, as in the references. httpx drops a token at a redirect that
        # leaves its host.
        context = ssl.create_default_context()
        return httpx.Client(headers=headers, verify=context, follow_redirects=True)

    def service(self, host: str, name: str) -> str:
        """The URL under which a host offers a protocol such as `providers.v1`."""
        if name not in (services := self._services(host)):
            raise DownloadError(f"{host} offers no {name} service. Check the host in the source.")
        return services[name].removesuffix("/") + "/"

    def _discover(self, host: str) -> dict[str, str]:
        url = f"https://{host}/.well-known/terraform.json"
        if block := self.config.of_host("host", host):
            listed = (each for entry in block.children("services") for each in entry.children())
            return {e.name: urljoin(url, e.value) for e in listed if isinstance(e.value, str)}
        if (reply := self.ask(url)) is None:
            return {}
        offered = reply.json(dict[str, Any]).items()
        return {name: reply.resolve(place) for name, place in offered if isinstance(place, str)}

    def ask(self, url: str) -> Reply | None:
        """A request to a registry or a mirror, with the host's token. None stands for a 404."""
        body = io.BytesIO()
        retries = _number("TF_REGISTRY_DISCOVERY_RETRY", 2)
        timeout = _number("TF_REGISTRY_CLIENT_TIMEOUT", 10) or None
        response = self._get(url, body, retries, timeout, with_token=True)
        if response.status_code == 404:
            return None
        if response.status_code in (401, 403):
            host = response.url.netloc.decode()
            had_token = "Authorization" in response.request.headers
            raise DownloadError(
                f"{host} {'refused the token' if had_token else 'wants a token'} "
                f"({response.status_code}). Set a valid one in ${token_variable(host)}, or in a "
                "credentials block of the CLI configuration."
            )
        _check(response)
        return Reply(str(response.url), response.headers, body.getvalue())

    def read(self, url: str, *, netrc: bool = False) -> Reply:
        """A small file. Like any download, it is asked for without a token."""
        body = io.BytesIO()
        response = self._download(url, body, "", netrc)
        return Reply(str(response.url), response.headers, body.getvalue())

    def save(self, url: str, path: Path, name: str, *, netrc: bool = False) -> None:
        with path.open("wb") as file:
            self._download(url, file, name, netrc)

    def _download(self, url: str, file: BinaryIO, name: str, netrc: bool) -> "httpx.Response":
        retries = _number("TF_PROVIDER_DOWNLOAD_RETRY", 2)
        timeout = _SILENT_SECONDS_OF_A_DOWNLOAD
        response = self._get(url, file, retries, timeout, name=name, netrc=netrc)
        _check(response)
        return response

    def _get(
        self,
        url: str,
        file: BinaryIO,
        retries: int,
        timeout: int | None,
        *,
        name: str = "",
        with_token: bool = False,
        netrc: bool = False,
    ) -> "httpx.Response":
        import httpx

        pause = _FIRST_PAUSE
        while not self._abandoned.is_set():
            try:
                target = httpx.URL(url)
                headers = self._authorization(target) if with_token else {}
                auth = _netrc() if netrc and not target.userinfo else None
                with self._client.stream(
                    "GET", target, headers=headers, auth=auth, timeout=timeout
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

    def _authorization(self, url: "httpx.URL") -> dict[str, str]:
        token = self._token(url.netloc.decode()) if url.scheme == "https" else ""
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


def _check(response: "httpx.Response") -> None:
    if not response.is_success:
        status = f"{response.status_code} {response.reason_phrase}"
        raise DownloadError(f"The server of {response.url} answered {status}.")


def _unreachable(url: str, failure: Exception) -> str:
    cure = "Check the network and $HTTPS_PROXY, or install from a mirror."
    if "CERTIFICATE_VERIFY_FAILED" in str(failure):
        cure = "If a private authority issued its certificate, name that in $SSL_CERT_FILE."
    return f"The request for {url} failed ({str(failure) or type(failure).__name__}). {cure}"


def _netrc() -> "httpx.Auth | None":
    from netrc import NetrcParseError

    import httpx

    try:
        with suppress(FileNotFoundError):
            return httpx.NetRCAuth(os.environ.get("NETRC"))
    except NetrcParseError:  # its message may quote a password
        raise DownloadError(
            "The .netrc file cannot be used. Check its syntax, and that only you can read it."
        ) from None
    return None
