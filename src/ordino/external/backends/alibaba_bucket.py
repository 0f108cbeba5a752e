"""The objects in a bucket of Alibaba Cloud's OSS.

The vendor's library signs each request. Ordino sends it, with its own proxies and authorities.
"""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree

import httpx
from alibabacloud_oss_v2 import signer, types

from ordino.external.backends.alibaba import Account, endpoint_url, refusal
from ordino.external.backends.service import ServiceError
from ordino.external.backends.settings import Settings


def _xml(content: bytes) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError):
        return ElementTree.Element("")


class Bucket:
    def __init__(self, account: Account, settings: Settings) -> None:
        self._account, self._name = account, settings["bucket"]
        if not re.fullmatch("[a-z0-9][a-z0-9-]{1,61}[a-z0-9]", self._name):
            raise ServiceError('"bucket" must be 3 to 63 small letters, digits and dashes')
        if "endpoint" not in settings and not re.fullmatch("[a-z0-9-]+", account.region):
            raise ServiceError('it needs "endpoint", or a "region" like cn-beijing')
        usual = [f"oss-{account.region}{kind}.aliyuncs.com" for kind in ("", "-internal")]
        self.endpoint = endpoint_url(settings.get("endpoint", usual[0]), "endpoint")
        url = httpx.URL(self.endpoint)
        is_address = re.fullmatch(r"[\d.]+|.*:.*", url.host)
        host = url.netloc.decode()
        place = f"{host}/{self._name}" if is_address else f"{self._name}.{host}"
        self._url = f"{url.scheme}://{place}/"
        # V4 signs the region, and beside another endpoint `region` need not be the bucket's.
        self._signer = signer.SignerV4() if url.host in usual else signer.SignerV1()

    def get(self, name: str) -> bytes:
        """Empty if there is no such object."""
        return self._call("GET", name)

    def put(self, name: str, data: bytes, headers: Mapping[str, str]) -> None:
        digest = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        self._call("PUT", name, data=data, headers={**headers, "Content-MD5": digest})

    def delete(self, name: str) -> None:
        self._call("DELETE", name)

    def names(self, prefix: str) -> Iterator[str]:
        marker = ""
        while True:
            query = {"prefix": prefix, "marker": marker, "max-keys": "1000", "encoding-type": "url"}
            text = urlencode({k: v for k, v in query.items() if v}, quote_via=quote)
            page = _xml(self._call("GET", "", f"?{text}"))
            yield from (unquote_plus(key.text or "") for key in page.iterfind("{*}Contents/{*}Key"))
            if page.findtext("{*}IsTruncated") == "false":
                return
            earlier, marker = marker, unquote_plus(page.findtext("{*}NextMarker", ""))
            if marker <= earlier:
                raise ServiceError("the answer is not what this service gives")

    def _call(
        self,
        method: str,
        name: str,
        query: str = "",
        data: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> bytes:
        key, url = self._account.key(), self._url + quote(name) + query
        request = types.HttpRequest(method, url, dict(headers or {}))
        if key.security_token:  # The library's V1 signer would send it under another name.
            request.headers["x-oss-security-token"] = key.security_token
        credentials = types.Credentials(key.access_key_id, key.access_key_secret)
        self._signer.sign(
            types.SigningContext(
                "oss", self._account.region, self._name, name, request, credentials
            )
        )
        answer = self._account.call(method, url, content=data, headers=dict(request.headers))
        if answer.status < 300:
            return answer.content
        found = _xml(answer.content)
        if (code := found.findtext("{*}Code", "")) == "NoSuchKey" and method != "PUT":
            return b""
        raise refusal(answer.status, code, found.findtext("{*}Message", ""))
