"""The `login.v1` protocol: OAuth's authorization code with PKCE, which a browser brings back."""

import base64
import hashlib
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from urllib.parse import parse_qsl, urlsplit

import httpx
import msgspec
from msgspec import Struct

from ordino.base.root import Root
from ordino.external.hosts.failures import DownloadError
from ordino.external.network import advice, http_client


class _Service(Struct):
    client: str
    authz: str
    token: str
    ports: tuple[int, int] = (1024, 65535)
    scopes: list[str] = []


class _Grant(Struct):
    access_token: str


class _Callback(BaseHTTPRequestHandler):
    server: "_Listener"
    timeout = 10

    def do_GET(self) -> None:
        query = dict(parse_qsl(urlsplit(self.path).query))
        is_ours = secrets.compare_digest(
            query.get("state", "").encode(), self.server.state.encode()
        )
        self.send_response(200 if is_ours else 400)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        if is_ours:
            self.wfile.write(b"You can close this page, and go back to Ordino.\n")
            self.server.answers.put(query)

    def log_message(self, format: str, *args: object) -> None:
        """The address holds the code."""


class _Listener(ThreadingHTTPServer):
    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Callback)
        self.state = secrets.token_urlsafe()
        self.answers: SimpleQueue[dict[str, str]] = SimpleQueue()


def _listen(first: int, last: int) -> _Listener:
    for port in range(max(first, 1024), min(last, 65535) + 1):
        with suppress(OSError):
            return _Listener(port)
    raise DownloadError(f"The browser's answer needs a free port from {first} to {last}.")


def obtain_token(root: Root, offered: object, show: Callable[[str], None]) -> str:
    """`show` is given the page at which the user agrees."""
    try:
        service = msgspec.convert(offered, _Service, strict=False)
        page = httpx.URL(service.authz)
    except (msgspec.ValidationError, httpx.InvalidURL) as failure:
        raise DownloadError(f"Its login.v1 service cannot be used ({failure}).") from None
    if page.scheme not in ("http", "https"):
        raise DownloadError("Its login.v1 service names no web page.")
    verifier = secrets.token_urlsafe(48)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
    with _listen(*service.ports) as listener:
        back = f"http://localhost:{listener.server_port}/login"
        client = {"client_id": service.client, "redirect_uri": back}
        query = client | {
            "response_type": "code",
            "state": listener.state,
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
        }
        if service.scopes:
            query["scope"] = " ".join(service.scopes)
        threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        try:
            show(str(page.copy_merge_params(query)))
            answer = listener.answers.get()
        finally:
            listener.shutdown()
    if "code" not in answer:
        raise DownloadError(f"The host refused ({answer.get('error', 'it gave no code')}).")
    form = {"grant_type": "authorization_code", "code": answer["code"], "code_verifier": verifier}
    return _exchange(root, service.token, client | form)


def _exchange(root: Root, url: str, form: dict[str, str]) -> str:
    try:
        with http_client(root, timeout=60) as client:
            response = client.post(url, data=form, headers={"Accept": "application/json"})
        return msgspec.json.decode(response.content, type=_Grant).access_token
    except (httpx.HTTPError, httpx.InvalidURL) as failure:
        raise DownloadError(
            f"The request for {url} failed ({failure}). {advice(failure)}"
        ) from None
    except ValueError:
        raise DownloadError(f"{url} answered {response.status_code}, without a token.") from None
