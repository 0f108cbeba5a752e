"""The objects in a bucket of Oracle Cloud's Object Storage, through its REST API."""

import base64
import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote, urlencode

from msgspec import Struct

from ordino.base.root import Root
from ordino.external.backends import service
from ordino.external.backends.oracle_credentials import OracleSignIn, is_on, variable
from ordino.external.backends.oracle_regions import endpoint
from ordino.external.backends.settings import Settings
from ordino.external.network import http_client

_CLASH_PAUSES = (0.1, 0.5, 2.0)
_RIGHTS = "Check the credentials, this machine's clock, and the policy for the bucket's objects."


class _Item(Struct):
    name: str


class _Page(Struct, rename="camel"):
    objects: list[_Item]
    next_start_with: str | None = None


class _Refusal(Struct):
    code: str


def _is_absent(answer: service.Answer) -> bool:
    """A bucket that is missing or forbidden gives 404 too, and must not pass for an empty state."""
    if answer.status != 404:
        return False
    with suppress(service.ServiceError):
        if answer.parsed(_Refusal).code == "ObjectNotFound":
            return True
    raise service.ServiceError(
        f"the server answered 404 ({answer.reason}). Check the region, the namespace and the"
        " bucket, and that a policy allows access to its objects"
    )


class Bucket:
    def __init__(self, namespace: str, name: str, settings: Settings, root: Root) -> None:
        """The settings are the oci backend's, of which this reads the region and credentials."""
        sign_in = OracleSignIn(settings, root)
        self.region = sign_in.region
        self._objects = f"/n/{quote(namespace, safe='')}/b/{quote(name, safe='')}/o"
        authorities = service.text_of(root, variable(root, "custom_cert_location"))
        is_verified = not is_on(variable(root, "accept_local_certs"))
        client = http_client(
            root,
            service.tls(root, authorities, is_verified=is_verified),
            base_url=endpoint(self.region, root),
            auth=sign_in,
            timeout=service.TIMEOUT,
        )
        self._service = service.Service(client, _RIGHTS)

    def close(self) -> None:
        self._service.client.close()

    def _call(self, method: str, name: str, *expected: int, **options: object) -> service.Answer:
        url = f"{self._objects}/{quote(name)}"
        for pause in _CLASH_PAUSES:  # Of two writes to one object at once, one may get 409.
            if (answer := self._service.call(method, url, 409, *expected, **options)).status != 409:
                return answer
            time.sleep(pause)
        return self._service.call(method, url, *expected, **options)

    def get(self, name: str, headers: dict[str, str] | None = None) -> tuple[bytes, str]:
        """The content and its ETag, both empty if there is no such object."""
        answer = self._call("GET", name, 404, headers=headers)
        if _is_absent(answer):
            return b"", ""
        if not (etag := answer.headers.get("ETag", "")):
            raise service.ServiceError("the answer is not what Object Storage gives")
        return answer.content, etag

    def put(self, name: str, data: bytes, headers: dict[str, str]) -> None:
        self._upload(name, data, headers)

    def create(self, name: str, data: bytes) -> bool:
        """False if the object exists."""
        return self._upload(name, data, {"If-None-Match": "*"}, 412).status != 412

    def _upload(
        self, name: str, data: bytes, headers: dict[str, str], *expected: int
    ) -> service.Answer:
        # With the digest, the server refuses an upload that was damaged on its way.
        md5 = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        headers = {"Content-Type": "application/json", "Content-MD5": md5, **headers}
        return self._call("PUT", name, *expected, headers=headers, content=data)

    def delete(self, name: str, etag: str = "") -> None:
        """With an ETag, an object that has been replaced meanwhile stays."""
        _is_absent(self._call("DELETE", name, 404, 412, headers={"If-Match": etag} if etag else {}))

    def names(self, prefix: str) -> Iterator[str]:
        query = {"prefix": prefix} if prefix else {}
        while True:
            # httpx would write a space as "+", where Oracle's rules for signing ask for "%20".
            url = f"{self._objects}?{urlencode(query, quote_via=quote)}".removesuffix("?")
            page = self._service.call("GET", url).parsed(_Page)
            yield from (item.name for item in page.objects)
            if not page.next_start_with:
                return
            query["start"] = page.next_start_with
