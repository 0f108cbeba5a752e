"""Stand-ins for the services at which one signs in to Google and Azure.

Their clients build addresses from fixed patterns, such as ACCOUNT.blob.SUFFIX. So they get names
under `.test`, and a proxy that knows only those and leads to ports of this machine.
"""

import base64
import json
import select
import socket
import ssl
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import trustme

ACCOUNT, ACCOUNT_KEY = "ordino", base64.b64encode(b"a key for tests " * 4).decode()
BLOB_HOST, MANAGER_HOST = f"{ACCOUNT}.blob.azure.test", "management.azure.test"
_HOSTS = (BLOB_HOST, MANAGER_HOST, "login.azure.test", "ci.test", "zone.azure.test")
_HOSTS += tuple(f"{name}.google.test" for name in ("storage", "oauth2", "sts", "iamcredentials"))
_HOSTS += ("cloudkms.google.test", "keys.vault.azure.test")


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: Any
    body: bytes

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers.get("Transfer-Encoding") == "chunked":
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:size]
            if not size:
                break
        if len(body) < int(self.headers.get("Content-Length", 0)):
            return  # The client was killed.
        request = Request(self.command, path, dict(parse_qsl(query)), self.headers, body)
        with self.server.guard:
            status, body, headers = (*self.server.answer(request), {})[:3]
        if not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"}
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve  # noqa: N815

    def do_CONNECT(self):
        self.close_connection = True
        if not (port := self.server.answer(self.path.removesuffix(":443"))):
            self.send_error(502)
            return
        with socket.create_connection(("127.0.0.1", port)) as far:
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)

    def handle(self):
        with suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serving(answer, tls=None):
    """`answer(request)` gives a status, bytes or JSON, and perhaps headers."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.guard = answer, threading.Lock()
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@cache
def authority():
    return trustme.CA()


@cache
def certificate():
    return authority().issue_cert("127.0.0.1", *_HOSTS)


def server_context():
    certificate().configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    return context


def entra_token(audience):
    """With the claims that Azurite checks."""
    now = int(time.time())
    claims = {"aud": audience, "iss": "https://sts.windows.net/tenant/", "oid": "o", "tid": "t"}
    claims |= {"iat": now - 60, "nbf": now - 60, "exp": now + 3600}
    parts = (json.dumps(part).encode() for part in ({"alg": "RS256", "typ": "JWT"}, claims, ""))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


class Cloud:
    """It grants whatever is asked, and has no state. Tests look at the `requests` that it got."""

    def __init__(self):
        self.requests, self.routes, self.environment = [], {}, {}
        self.refusals = {}
        """By the end of a path, the answer to give in its place."""
        self.blob_address = f"https://{BLOB_HOST}/"
        self.token_seconds = 3600

    def asked(self, ending):
        return [request for request in self.requests if request.path.endswith(ending)]

    def __call__(self, request):
        self.requests.append(request)
        for ending, answer in (self.refusals | self._answers(request) | self.refusals).items():
            if request.path.endswith(ending):
                return answer if isinstance(answer, tuple) else (200, answer)
        return 404, b"", {"x-ms-error-code": "BlobNotFound"}

    def _answers(self, request):
        login, manager = "https://login.azure.test", f"https://{MANAGER_HOST}/"
        audience = request.query.get("resource") or request.form.get("scope", "")
        lasts = {"token_type": "Bearer", "expires_in": self.token_seconds}
        entra = {"access_token": entra_token(audience.split("/.default")[0].rstrip("/")), **lasts}
        return {
            "/metadata/endpoints": {
                "name": "Test",
                "authentication": {"loginEndpoint": login, "audiences": [manager]}
                | {"tenant": "common", "identityProvider": "AAD"},
                "resourceManager": manager,
                "microsoftGraphResourceId": manager,
                "suffixes": {"storage": "azure.test"},
            },
            "/openid-configuration": {
                "issuer": f"{login}/tenant/v2.0",
                "authorization_endpoint": f"{login}/tenant/oauth2/v2.0/authorize",
                "token_endpoint": f"{login}/tenant/oauth2/v2.0/token",
            },
            "/oauth2/v2.0/token": entra,
            "/identity/oauth2/token": entra | {"expires_on": str(int(time.time()) + 3600)},
            "/listKeys": {
                "keys": [{"keyName": "key1", "value": ACCOUNT_KEY, "permissions": "FULL"}]
            },
            f"/storageAccounts/{ACCOUNT}": {
                "properties": {"primaryEndpoints": {"blob": self.blob_address}}
            },
            "/github": {"value": "from-github"},
            "/pipelines": {"oidcToken": "from-pipelines"},
            "/google/token": {"access_token": "from-oauth", **lasts},
            "/v1/token": {"access_token": "from-sts", **lasts},
            ":generateAccessToken": {
                "accessToken": "borrowed",
                "expireTime": "2999-01-01T00:00:00Z",
            },
            "/computeMetadata/v1/project/project-id": (
                200,
                b"test",
                {"Content-Type": "text/plain"},
            ),
            "/service-accounts/default/": {"email": "machine@google.test", "scopes": []},
            "/service-accounts/default/token": {"access_token": "from-metadata", **lasts},
            "/service-accounts/machine@google.test/token": {
                "access_token": "from-metadata",
                **lasts,
            },
            "/o": {},
        } | ({"/": (200, b"", {"Metadata-Flavor": "Google"})} if request.path == "/" else {})


@contextmanager
def running():
    cloud = Cloud()
    with ExitStack() as stack:
        secure = stack.enter_context(serving(cloud, server_context()))
        cloud.url = stack.enter_context(serving(cloud)).url
        cloud.routes = dict.fromkeys(_HOSTS, secure.server_port)
        proxy = stack.enter_context(serving(cloud.routes.get))
        trusted = Path(stack.enter_context(tempfile.TemporaryDirectory()), "authority.pem")
        authority().cert_pem.write_to_path(trusted)
        cloud.environment = dict.fromkeys(("HTTPS_PROXY", "https_proxy"), proxy.url)
        cloud.environment["SSL_CERT_FILE"] = str(trusted)
        yield cloud
