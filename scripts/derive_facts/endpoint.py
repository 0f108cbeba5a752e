"""A stand-in on loopback for every remote API. It notes each request and changes nothing.

It lets a provider log in, says that every Azure object exists, and refuses the rest. It is also
the providers' proxy, so that a request for any other host ends here.
"""

import base64
import json
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from msgspec import Struct

from ordino.base.root import Root

_LOOPBACK = "127.0.0.1"
_SOMEONE = "00000000-0000-0000-0000-000000000004"


class Endpoint(Struct, frozen=True):
    url: str
    secure_host: str
    root: Root
    """An empty home, and an environment without the user's credentials."""
    requests: list[str]
    """Such as "POST /v1/projects/made-up/topics"."""


def _answer(method: str, path: str, host: str) -> tuple[int, dict[str, Any]]:
    url = f"https://{host}"
    if path == "/metadata/endpoints":
        login = {"loginEndpoint": url, "audiences": [url], "tenant": "common"}
        return 200, {
            "name": "AzureCloud",
            "authentication": login | {"identityProvider": "AAD"},
            "resourceManager": url,
            "microsoftGraphResourceId": url,
            "suffixes": dict.fromkeys(["keyVaultDns", "storage"], "localhost"),
        }
    if path.endswith("/oauth2/v2.0/token"):
        claims = json.dumps(dict.fromkeys(["oid", "tid", "appid"], _SOMEONE)).encode()
        token = f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.e30"
        return 200, {"access_token": token, "token_type": "Bearer", "expires_in": 86400}
    if method == "GET" and path.lower().lstrip("/").startswith(("subscriptions/", "providers/")):
        name = path.rpartition("/")[2]
        return 200, {"id": path, "name": name, "location": "westeurope", "properties": {}}
    return 400, {"error": {"code": 400, "message": "This is a stand-in."}}


def _handler(requests: list[str]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.partition("?")[0]
            requests.append(f"{self.command} {path}")
            status, answer = _answer(self.command, path, self.headers["Host"])
            body = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = respond  # noqa: N815

        def log_message(self, format: str, *args: Any) -> None:
            """The requests are in the list."""

    return Handler


def _write_certificate(path: Path) -> None:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "stand-in")])
    now, day = datetime.now(UTC), timedelta(days=1)
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ip_address(_LOOPBACK))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    secret = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)


@contextmanager
def local_endpoint() -> Iterator[Endpoint]:
    requests: list[str] = []
    with ExitStack() as stack:
        home = stack.enter_context(TemporaryDirectory())
        certificate = Path(home, "stand-in.pem")
        _write_certificate(certificate)
        plain, secure = (ThreadingHTTPServer((_LOOPBACK, 0), _handler(requests)) for _ in range(2))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        secure.socket = context.wrap_socket(secure.socket, server_side=True)
        for server in (plain, secure):
            stack.enter_context(server)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            stack.callback(server.shutdown)
        url = f"http://{_LOOPBACK}:{plain.server_port}"
        environment = {
            **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "AWS_ENDPOINT_URL"], url),
            "GCE_METADATA_HOST": url.removeprefix("http://"),
            "HOME": home,
            "SSL_CERT_FILE": str(certificate),
            "AWS_EC2_METADATA_DISABLED": "true",
            "ARM_PROVIDER_ENHANCED_VALIDATION": "false",
        }
        yield Endpoint(
            url, f"{_LOOPBACK}:{secure.server_port}", Root(Path(home), environment), requests
        )
