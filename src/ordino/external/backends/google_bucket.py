"""The objects in a bucket of Google Cloud Storage, through its JSON API."""

import base64
import hashlib
import secrets
from collections.abc import Iterator
from urllib.parse import quote

from msgspec import Struct, json

from ordino.base.root import Root
from ordino.external.backends import service
from ordino.external.backends.lazy_module import require
from ordino.external.backends.settings import Settings
from ordino.external.network import http_client

_API = "/storage/v1"


class _Item(Struct):
    name: str


class _Page(Struct, rename="camel"):
    items: list[_Item] = []
    next_page_token: str = ""


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def customer_key_headers(key: bytes) -> dict[str, str]:
    return {
        "x-goog-encryption-algorithm": "AES256",
        "x-goog-encryption-key": _base64(key),
        "x-goog-encryption-key-sha256": _base64(hashlib.sha256(key).digest()),
    }


class Bucket:
    def __init__(self, name: str, settings: Settings, root: Root) -> None:
        """The settings are the gcs backend's, of which this reads the endpoint and credentials."""
        emulator = root.variable("STORAGE_EMULATOR_HOST")
        if emulator and "://" not in emulator:
            emulator = f"http://{emulator}"
        usual = f"https://storage.{settings.get('universe_domain', 'googleapis.com')}"
        endpoint = settings.get("storage_custom_endpoint") or emulator or usual
        self.host = service.checked_url(endpoint, "the endpoint").removesuffix(_API)
        self._objects = f"{_API}/b/{quote(name, safe='')}/o"
        self._name, self._sign_in = name, None
        if not emulator:  # As with Google's own clients, an emulator is sent no credentials.
            require("google.auth.transport.requests", "gcs", "Google Cloud Storage")
        client = http_client(root, base_url=self.host, timeout=service.TIMEOUT)
        if not emulator:
            from ordino.external.backends.google_credentials import GoogleSignIn

            self._sign_in = GoogleSignIn(settings, root, client)
        self._service = service.Service(
            client, "Check the credentials, and their role on the bucket."
        )

    def close(self) -> None:
        self._service.client.close()

    def _call(self, method: str, url: str, *expected: int, **options: object) -> service.Answer:
        return self._service.call(method, url, *expected, auth=self._sign_in, **options)

    def _url(self, name: str) -> str:
        return f"{self._objects}/{quote(name, safe='')}"

    def get(
        self, name: str, headers: dict[str, str] | None = None, **query: str
    ) -> tuple[bytes, str]:
        """The content and its generation, both empty if there is no such object."""
        params = {"alt": "media", **query}
        answer = self._call("GET", self._url(name), 404, params=params, headers=headers)
        if answer.status == 404:
            return b"", ""
        if not (generation := answer.headers.get("x-goog-generation", "")):
            raise service.ServiceError("the answer is not what Google Cloud Storage gives")
        return answer.content, generation

    def put(
        self, name: str, data: bytes, headers: dict[str, str] | None = None, **query: str
    ) -> bool:
        """False if the query has a precondition that does not hold."""
        # With the digest, the server refuses an upload that was damaged on its way.
        md5 = _base64(hashlib.md5(data, usedforsecurity=False).digest())
        metadata = json.encode({"name": name, "md5Hash": md5, "contentType": "application/json"})
        boundary = secrets.token_hex(16)
        opening = f"--{boundary}\r\nContent-Type: application/json\r\n\r\n".encode()
        answer = self._call(
            "POST",
            f"/upload{self._objects}",
            *([412] if "ifGenerationMatch" in query else []),
            params={"uploadType": "multipart", "name": name, **query},
            headers={"Content-Type": f"multipart/related; boundary={boundary}", **(headers or {})},
            content=b"\r\n".join([opening + metadata, opening + data, f"--{boundary}--".encode()]),
        )
        return answer.status != 412

    def delete(self, name: str, **query: str) -> None:
        self._call("DELETE", self._url(name), 404, *([412] if query else []), params=query)

    def names(self, prefix: str, **query: str) -> Iterator[str]:
        params = {"prefix": prefix, **query}
        while True:
            page = self._call("GET", self._objects, params=params).parsed(_Page)
            yield from (item.name for item in page.items)
            if not page.next_page_token:
                return
            params["pageToken"] = page.next_page_token

    def check_exists(self) -> None:
        """A missing bucket and a missing object get the same answer, until one asks for a list."""
        if self._call("GET", self._objects, 403, 404, params={"maxResults": 1}).status == 404:
            raise service.ServiceError(f"there is no bucket {self._name}")
