"""The state behind a URL."""

from __future__ import annotations

import base64
import hashlib
import re
import ssl
import tempfile
import time
from contextlib import closing
from datetime import MAXYEAR
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING

from msgspec import Struct, json

from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.root import Root
from ordino.base.system.private_files import explained, read_chunks
from ordino.external.backends.backend import StoredLockBackend
from ordino.external.backends.lazy_module import LazyModule
from ordino.external.backends.lock import LockHeldError, LockInfo, LockLostError, lock_id
from ordino.external.backends.settings import (
    STRING_MAP,
    Settings,
    from_environment,
    invalid,
    of_type,
    required,
)
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE
from ordino.external.network import advice, http_client, tls_context
from ordino.language.values import BOOL, NUMBER, STRING

if TYPE_CHECKING:
    import httpx
else:
    httpx = LazyModule("httpx")

_DEFAULTS: Settings = {
    "update_method": "POST",
    "lock_method": "LOCK",
    "unlock_method": "UNLOCK",
    "retry_max": 2,
    "retry_wait_min": 1,
    "retry_wait_max": 30,
}
_HELD = (409, 423)
_TRANSIENT = {429, *range(500, 600)} - {501}
_LOCKING = "Error acquiring the state lock"
_UNLOCKING = "Failed to unlock the state"


class _Answer(Struct, frozen=True):
    status_code: int
    headers: httpx.Headers
    content: bytes


class HttpBackend(StoredLockBackend):
    schema = {
        **of_type(STRING, "address update_method lock_address lock_method unlock_address"),
        **of_type(STRING, "unlock_method username password client_ca_certificate_pem"),
        **of_type(STRING, "client_certificate_pem client_private_key_pem"),
        **of_type(NUMBER, "retry_max retry_wait_min retry_wait_max"),
        "skip_cert_verification": BOOL,
        "headers": STRING_MAP,
    }
    missing_settings = {"terraform": {"headers"}}
    has_workspaces = False

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        if workspace != DEFAULT_WORKSPACE:
            raise _no_workspaces()
        defaults = _DEFAULTS | from_environment("http", self.schema, root.environment, "TF_HTTP_")
        self._settings = settings = defaults | settings
        self._address = _url("address", required("http", settings, "address"))
        self._lock_address, self._unlock_address = (
            _url(name, settings[name]) if settings.get(name) else None
            for name in ("lock_address", "unlock_address")
        )
        self.name = _shown(self._address)
        self.location = str(self._address.copy_with(userinfo=b""))
        user = settings.get("username")
        self._client = http_client(
            root,
            _tls(settings, root),
            auth=(user, settings.get("password", "")) if user else None,
            headers=_headers(settings),
            timeout=httpx.Timeout(120, connect=30),
        )

    def close(self) -> None:
        self._client.close()

    def fetch(self) -> bytes:
        response = self._send("Failed to read the state", "GET", self._address, (200, 204, 404))
        return response.content if response.status_code == 200 else b""

    def put(self, data: bytes) -> None:
        url, method = self._address, self._settings["update_method"]
        if self.lock and self._lock_address:
            url = url.copy_set_param("ID", self.lock.id)
        response = self._send(
            "Failed to save the state", method, url, (200, 201, 204, *_HELD), data
        )
        if response.status_code in _HELD:
            raise LockLostError(self.name, f"the server refused with {response.status_code}")

    def acquire(self, lock: LockInfo) -> None:
        if url := self._lock_address:
            method = self._settings["lock_method"]
            response = self._send(_LOCKING, method, url, (200, *_HELD), json.encode(lock))
            # A retry finds our own lock if only the answer to the first attempt was lost.
            if response.status_code in _HELD and lock_id(response.content) != lock.id:
                raise LockHeldError(response.content)

    def release(self, lock: LockInfo) -> None:
        if self._lock_address and self._unlock_address:
            self._unlock(self._unlock_address, lock)

    def force_unlock(self, id: str) -> None:
        if not self._unlock_address:
            raise error(_UNLOCKING, "This http backend has no unlock_address to ask.")
        if not self._unlock(self._unlock_address, LockInfo(id)):
            raise error(_UNLOCKING, f"The server says that {self.name} has another lock than that.")

    def _unlock(self, url: httpx.URL, lock: LockInfo) -> bool:
        method = self._settings["unlock_method"]
        response = self._send(_UNLOCKING, method, url, (200, *_HELD), json.encode(lock))
        return response.status_code == 200

    def other_workspaces(self) -> list[str]:
        raise _no_workspaces()

    def delete(self) -> None:
        raise _no_workspaces()

    def _send(
        self, summary: str, method: str, url: httpx.URL, fine: tuple[int, ...], body: bytes = b""
    ) -> _Answer:
        settings, headers = self._settings, {}
        if body:
            digest = base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest())
            headers = {"Content-Type": "application/json", "Content-MD5": digest.decode()}
        for attempt in range(settings["retry_max"] + 1):
            pause = settings["retry_wait_min"] * 2**attempt
            try:
                with explained(summary, f"read the answer from {_shown(url)}"):
                    response = self._follow(method, url, headers, body)
            except (httpx.HTTPError, httpx.InvalidURL) as failure:
                problem = f"failed: {str(failure) or type(failure).__name__}. {advice(failure)}"
            else:
                status = response.status_code
                if status in fine:
                    return response
                problem = f"was answered with {status} {httpx.codes.get_reason_phrase(status)}"
                if status in (401, 403):
                    problem += ". Check the username and password"
                if status not in _TRANSIENT:
                    break
                pause = _asked_pause(response.headers.get("Retry-After", ""), pause)
            if attempt < settings["retry_max"]:
                time.sleep(min(pause, settings["retry_wait_max"]))
        raise error(summary, f"{method} {_shown(url)} {problem.removesuffix('.')}.")

    def _follow(self, method: str, url: httpx.URL, headers: dict[str, str], body: bytes) -> _Answer:
        """httpx would follow redirects itself, but read each one's body whatever its size."""
        client = self._client
        request = client.build_request(method, url, headers=headers, content=body or None)
        for hop in range(client.max_redirects):
            # A redirect carries the credentials along if it stays on the same server.
            auth = None if hop else client.auth
            with closing(client.send(request, stream=True, auth=auth)) as response:
                onward = response.next_request
                # One that changes the method drops the body, and its 200 would pass for a write.
                if onward is None or onward.method != request.method:
                    size = int(response.headers.get("Content-Length", 0))
                    content = read_chunks(response.iter_bytes(), size)
                    return _Answer(response.status_code, response.headers, content)
            request = onward
        raise httpx.TooManyRedirects("it is redirected too often")


def _asked_pause(retry_after: str, otherwise: float) -> float:
    """The header gives either seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return max(0, mktime_tz(date) - time.time()) if date and date[0] <= MAXYEAR else otherwise


def _no_workspaces() -> DiagnosticError:
    return error(
        "Workspaces are not supported",
        "The http backend keeps one state at each address, so it has only the default workspace."
        " Unset TF_WORKSPACE or run `ordino workspace select default`.",
    )


def _url(name: str, text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise invalid(f'The http backend\'s "{name}" must be a URL that starts with http or https.')


def _shown(url: httpx.URL) -> str:
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


def _headers(settings: Settings) -> dict[str, str]:
    headers: dict[str, str] = settings.get("headers", {})
    reserved = {"content-type", "content-md5", "authorization" if settings.get("username") else ""}
    for name, value in headers.items():
        if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not re.fullmatch(r" *[!-~][ -~]*", value):
            raise invalid(f"The header {name!r} needs a plain name, and a value of visible ASCII.")
        if name.lower() in reserved:
            raise invalid(f"The http backend sets the header {name} itself. Remove it.")
    return {name: value.strip() for name, value in headers.items()}


def _tls(settings: Settings, root: Root) -> ssl.SSLContext:
    certificate, key = (settings.get(f"client_{n}_pem") for n in ("certificate", "private_key"))
    if bool(certificate) != bool(key):
        raise invalid("Set client_certificate_pem and client_private_key_pem together.")
    try:
        context = tls_context(root, settings.get("client_ca_certificate_pem", ""))
        if certificate:
            with tempfile.NamedTemporaryFile("w") as file:  # ssl takes a key only from a file.
                print(certificate, key, sep="\n", file=file, flush=True)
                context.load_cert_chain(file.name, password="")
    except (OSError, ValueError, TypeError) as failure:
        raise invalid(f"The http backend's certificates cannot be used: {failure}.") from None
    if settings.get("skip_cert_verification"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
