"""Calling a service's HTTP API: retries, a bound on answers, and errors that say what failed."""

import random
import ssl
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import httpx
from msgspec import Struct, json

from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.base.system.private_files import read_chunks
from ordino.external.network import advice, tls_context

_T = TypeVar("_T")

TIMEOUT = httpx.Timeout(120, connect=30)
_PAUSES = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
"""Enough to outlast the election of a new leader, or a limit of one write a second."""
_CONNECTION_ATTEMPTS = 3
_TRANSIENT = {408, 429, 500, 502, 503, 504}
_LONGEST_REASON = 600


class ServiceError(Exception):
    """Its text completes "Could not read the state: "."""


@contextmanager
def calling(summary: str, attempt: str) -> Iterator[None]:
    try:
        yield
    except (ServiceError, OSError) as failure:
        cause = str(getattr(failure, "strerror", None) or failure).rstrip(".")
        raise error(summary, f"Could not {attempt}: {cause}.") from None


class Answer(Struct, frozen=True):
    status: int
    headers: httpx.Headers
    content: bytes

    def parsed(self, type: type[_T]) -> _T:
        try:
            return json.decode(self.content, type=type)
        except (ValueError, RecursionError):
            raise ServiceError("the answer is not what this service gives") from None

    @property
    def reason(self) -> str:
        """The server's own words. Google and Azure put them one level deeper than Kubernetes."""
        text = self.content.decode(errors="replace")
        with suppress(ValueError, RecursionError, AttributeError, KeyError, TypeError):
            found = json.decode(self.content)
            text = str(found.get("error", found)["message"])
        printable = "".join(each if each.isprintable() else " " for each in text[:_LONGEST_REASON])
        return " ".join(printable.split()).rstrip(".")


class Service(Struct, frozen=True):
    client: httpx.Client
    rights: str
    """A sentence on what to check when the server refuses."""
    server_name: str = ""
    """The name that its certificate must have, if not that of its address."""

    def call(self, method: str, url: str, *expected: int, **options: Any) -> Answer:
        """The answer is a success, or has an `expected` status. The options are those of httpx.

        A request may be sent again although the server has carried it out.
        """
        for attempt, pause in enumerate((*_PAUSES, 0), 1):
            try:
                answer = self._send(method, url, options)
            except (httpx.LocalProtocolError, UnicodeError):  # The message would quote a token.
                raise ServiceError("a credential has a character that HTTP cannot carry") from None
            except (httpx.HTTPError, httpx.InvalidURL) as failure:
                problem = f"{str(failure).rstrip('.') or type(failure).__name__}. {advice(failure)}"
                if isinstance(failure, httpx.ConnectError | httpx.TimeoutException):
                    pause *= attempt < _CONNECTION_ATTEMPTS
            else:
                if 200 <= answer.status < 300 or answer.status in expected:
                    return answer
                problem = self._refusal(answer)
                pause *= answer.status in _TRANSIENT
            if not pause:
                break
            time.sleep(pause * random.uniform(0.75, 1))
        raise ServiceError(problem)

    def _send(self, method: str, url: str, options: dict[str, Any]) -> Answer:
        extensions = {"sni_hostname": self.server_name} if self.server_name else {}
        with self.client.stream(method, url, extensions=extensions, **options) as response:
            size = int(response.headers.get("Content-Length", 0))
            content = read_chunks(response.iter_bytes(), size)
        return Answer(response.status_code, response.headers, content)

    def _refusal(self, answer: Answer) -> str:
        status = f"{answer.status} {httpx.codes.get_reason_phrase(answer.status)}"
        reason = f" ({answer.reason})" if answer.reason else ""
        cure = f". {self.rights}" if answer.status in (401, 403) else ""
        return f"the server answered {status}{reason}{cure}"


def checked_url(text: str, what: str) -> str:
    """Without a slash at its end."""
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query):
            return str(url).rstrip("/")
    raise ServiceError(f"{what} must be like https://host:port")


def tls(root: Root, authorities: str, *, is_verified: bool) -> ssl.SSLContext:
    try:
        context = tls_context(root, authorities)
    except (ssl.SSLError, ValueError):
        raise ServiceError("the certificate authority is not a certificate in PEM") from None
    if not is_verified:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def identify(context: ssl.SSLContext, certificate: str, key: str) -> None:
    """Have new connections show a client certificate, if one is given."""
    if bool(certificate) != bool(key):
        raise ServiceError("a client certificate and its key must be given together")
    if certificate:
        with tempfile.NamedTemporaryFile("w") as file:  # ssl takes a key only from a file.
            print(certificate, key, sep="\n", file=file, flush=True)
            try:
                context.load_cert_chain(file.name, password="")
            except ssl.SSLError:
                raise ServiceError("the client certificate and key are not a pair in PEM") from None


def text_of(root: Root, name: str) -> str:
    """What a file of credentials holds, without what an editor adds. Empty without a name."""
    try:
        return name and root.user_path(name).read_text("utf-8-sig", errors="replace").strip()
    except (OSError, ValueError) as failure:
        cause = getattr(failure, "strerror", "no file can have that name")
        # People give the secret itself where its file is wanted.
        shown = name if name.isprintable() and len(name) < 256 else "a file of credentials"
        raise ServiceError(f"{shown} cannot be read: {cause}") from None
