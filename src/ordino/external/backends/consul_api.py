"""The keys and sessions of a Consul agent, reached as Consul's own client would."""

from typing import Any
from urllib.parse import quote

import httpx
from msgspec import Struct, json

from ordino.base.root import Root
from ordino.external.backends import service
from ordino.external.backends.settings import Settings
from ordino.external.network import http_client

SESSION_SECONDS, LOCK_DELAY_SECONDS = 15, 5


class Entry(Struct, frozen=True, rename="pascal"):
    value: bytes | None = None
    session: str = ""
    modify_index: int = 0
    """0 if there is no such key."""


class _Session(Struct, rename="upper"):
    id: str


class Agent:
    def __init__(self, settings: Settings, root: Root) -> None:
        scheme, _, address = settings.get("address", "127.0.0.1:8500").rpartition("://")
        is_secure = scheme == "https" or settings.get("scheme", "") == "https"
        is_secure |= "scheme" not in settings and settings.get("ssl", False)
        if scheme not in ("", "http", "https", "unix"):
            raise service.ServiceError('"address" must be like consul.example.com:8500')
        if settings.get("scheme", "http") not in ("http", "https"):
            raise service.ServiceError('"scheme" must be http or https')
        host = "localhost" if scheme == "unix" else address
        url = service.checked_url(f"{'https' if is_secure else 'http'}://{host}", '"address"')
        scope = {
            "dc": settings.get("datacenter"),
            "partition": root.variable("CONSUL_PARTITION"),
            "ns": root.variable("CONSUL_NAMESPACE"),
        }
        self._scope = {name: value for name, value in scope.items() if value}
        self.address = "/".join([address.rstrip("/"), *self._scope.values()])

        token = settings.get("access_token") or (
            service.text_of(root, root.variable("CONSUL_HTTP_TOKEN_FILE"))
            or root.variable("CONSUL_HTTP_TOKEN")
        )
        user, _, password = settings.get("http_auth", "").partition(":")
        options: dict[str, Any] = {
            "base_url": f"{url}/v1/",
            "headers": {"X-Consul-Token": token.strip().encode()} if token else {},
            "auth": (user, password) if user else None,
            "timeout": service.TIMEOUT,
        }
        authorities, certificate, key = (
            service.text_of(root, settings.get(name, ""))
            for name in ("ca_file", "cert_file", "key_file")
        )
        if not authorities and (folder := root.path_variable("CONSUL_CAPATH")):
            files = filter(lambda path: path.is_file(), sorted(folder.rglob("*")))
            authorities = "\n".join(path.read_text(errors="replace") for path in files)
        context = service.tls(root, authorities, is_verified=settings.get("ssl_verify", True))
        service.identify(context, certificate, key)
        if scheme == "unix":
            socket = httpx.HTTPTransport(uds=str(root.path(address)), verify=context)
            client = httpx.Client(transport=socket, trust_env=False, **options)
        else:
            client = http_client(root, context, **options)
        self._service = service.Service(
            client,
            'The "access_token" or $CONSUL_HTTP_TOKEN needs to write keys under the path, and'
            " sessions.",
            root.variable("CONSUL_TLS_SERVER_NAME"),
        )

    def close(self) -> None:
        self._service.client.close()

    def _call(
        self, method: str, path: str, *expected: int, body: bytes = b"", **query: object
    ) -> service.Answer:
        params = self._scope | query
        return self._service.call(method, quote(path), *expected, content=body, params=params)

    def get(self, key: str) -> Entry:
        answer = self._call("GET", f"kv/{key}", 404)
        return Entry() if answer.status == 404 else [*answer.parsed(list[Entry]), Entry()][0]

    def put(self, key: str, value: bytes, **condition: int) -> bool:
        """With `cas`, only if the key was last changed at that index."""
        answer = self._call("PUT", f"kv/{key}", body=value, **condition)
        return answer.parsed(bool)

    def delete(self, key: str) -> None:
        self._call("DELETE", f"kv/{key}")

    def delete_tree(self, prefix: str) -> None:
        self._call("DELETE", f"kv/{prefix}", recurse="")

    def keys(self, prefix: str) -> list[str]:
        answer = self._call("GET", f"kv/{prefix}", 404, keys="", separator="/")
        return [] if answer.status == 404 else answer.parsed(list[str])

    def transact(self, *operations: dict[str, object]) -> bool:
        """Whether all were carried out. Otherwise none was."""
        answer = self._call("PUT", "txn", 409, body=json.encode([{"KV": o} for o in operations]))
        if answer.status == 409 and "permission denied" in answer.reason.lower():
            raise service.ServiceError(f"permission denied. {self._service.rights}")
        return answer.status != 409

    def create_session(self) -> str:
        body = {
            "Name": "Consul API Lock",
            "TTL": f"{SESSION_SECONDS}s",
            "LockDelay": f"{LOCK_DELAY_SECONDS}s",
        }
        return self._call("PUT", "session/create", body=json.encode(body)).parsed(_Session).id

    def renew_session(self, id: str) -> None:
        self._call("PUT", f"session/renew/{id}", 404)

    def destroy_session(self, id: str) -> None:
        self._call("PUT", f"session/destroy/{id}")
