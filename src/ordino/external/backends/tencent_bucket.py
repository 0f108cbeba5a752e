"""The objects in a bucket of Tencent Cloud Object Storage, through its XML API."""

import base64
import hashlib
import hmac
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from urllib.parse import quote
from xml.etree import ElementTree

import httpx

from ordino.external.backends import service
from ordino.external.backends.settings import Settings, invalid
from ordino.external.backends.tencent_account import Account, host_part, refusal
from ordino.external.backends.tencent_credentials import Keys

_DIGEST = "x-cos-meta-md5"
"""Terraform and OpenTofu refuse to read an object without it."""
_REFUSALS = (400, 403, 404, 409)
"""Their bodies are not shown whole, since one may quote the request with its token."""


def _sign(keys: Keys, request: httpx.Request) -> httpx.Request:
    def listed(pairs: Mapping[str, str]) -> tuple[str, str]:
        names = sorted(pairs)
        return ";".join(names), "&".join(f"{n}={quote(pairs[n], safe='')}" for n in names)

    def mac(key: str, text: str) -> str:
        return hmac.digest(key.encode(), text.encode(), "sha1").hex()

    if keys.token:
        request.headers["x-cos-security-token"] = keys.token
    signed = ("host", "content-md5", "x-cos-")
    header_names, headers = listed(
        {n: v for n, v in request.headers.items() if n.startswith(signed)}
    )
    query_names, query = listed(request.url.params)
    period = f"{int(time.time()) - 60};{int(time.time()) + 3600}"
    summary = f"{request.method.lower()}\n{request.url.path}\n{query}\n{headers}\n"
    digest = hashlib.sha1(summary.encode()).hexdigest()
    signature = mac(mac(keys.secret, period), f"sha1\n{period}\n{digest}\n")
    request.headers["Authorization"] = (
        f"q-sign-algorithm=sha1&q-ak={keys.id}&q-sign-time={period}&q-key-time={period}"
        f"&q-header-list={header_names}&q-url-param-list={query_names}&q-signature={signature}"
    )
    return request


def _bucket_url(settings: Settings, region: str) -> str:
    bucket = host_part(settings, "bucket", "states-1250000000")
    if "endpoint" not in settings:
        place = "accelerate" if settings.get("accelerate") else region
        return f"https://{bucket}.cos.{place}.myqcloud.com"
    if found := re.fullmatch(
        r"(https?://)(cos-internal\.[\w-]+\.tencentcos\.cn)", settings["endpoint"]
    ):
        return f"{found[1]}{bucket}.{found[2]}"
    raise invalid(
        'The cos backend\'s "endpoint" must be like https://cos-internal.REGION.tencentcos.cn.'
    )


def _parsed(answer: service.Answer, tag: str) -> ElementTree.Element:
    with suppress(ElementTree.ParseError, ValueError, LookupError):
        if (document := ElementTree.fromstring(answer.content)).tag.endswith(tag):
            return document
    raise service.ServiceError(f"the answer, with the status {answer.status}, is not one of COS")


class Bucket:
    def __init__(self, settings: Settings, account: Account) -> None:
        """The settings are the cos backend's."""
        self._account, self._host = account, _bucket_url(settings, account.region)
        self._headers = {"x-cos-acl": settings.get("acl", "private")}
        if self._headers["x-cos-acl"] not in ("private", "public-read"):
            raise invalid('The cos backend\'s "acl" must be "private" or "public-read".')
        if settings.get("encrypt", True):
            self._headers["x-cos-server-side-encryption"] = "AES256"

    def _url(self, name: str) -> str:
        return f"{self._host}/{quote(name)}"

    def _call(self, method: str, url: str, *expected: str, **options: object) -> service.Answer:
        """The answer is a success, or an error with an `expected` code."""
        sign = partial(_sign, self._account.keys())
        answer = self._account.service.call(method, url, *_REFUSALS, auth=sign, **options)
        if answer.status in _REFUSALS:
            failure = _parsed(answer, "Error")
            if (code := failure.findtext("{*}Code", "")) not in expected:
                raise refusal(code, failure.findtext("{*}Message", ""))
        return answer

    def get(self, name: str) -> bytes | None:
        answer = self._call("GET", self._url(name), "NoSuchKey")
        if answer.status == 404:
            return None
        digest = hashlib.md5(answer.content, usedforsecurity=False).hexdigest()
        if answer.headers.get(_DIGEST, digest) != digest:
            raise service.ServiceError(f"{name} does not match the MD5 in its {_DIGEST}")
        return answer.content

    def put(self, name: str, data: bytes, *, overwrite: bool = True) -> bool:
        """False if it may not overwrite the object. A bucket with versions always does."""
        md5 = hashlib.md5(data, usedforsecurity=False).digest()
        headers = {
            **self._headers,
            _DIGEST: md5.hex(),
            "Content-MD5": base64.b64encode(md5).decode(),
        }
        if not overwrite:
            headers["x-cos-forbid-overwrite"] = "true"
        expected = [] if overwrite else ["FileAlreadyExists"]
        answer = self._call("PUT", self._url(name), *expected, headers=headers, content=data)
        return answer.status not in _REFUSALS

    def delete(self, name: str) -> None:
        self._call("DELETE", self._url(name), "NoSuchKey")

    def try_delete(self, name: str) -> bool:
        """With one request. After False, the object may be gone or not."""
        sign = partial(_sign, self._account.keys())
        with suppress(httpx.HTTPError):
            return self._account.service.client.delete(self._url(name), auth=sign).is_success
        return False

    def names(self, prefix: str) -> Iterator[str]:
        query = {"prefix": prefix} if prefix else {}
        while True:
            # httpx would write a space as a plus sign.
            text = "&".join(f"{name}={quote(value, safe='')}" for name, value in query.items())
            page = _parsed(
                self._call("GET", f"{self._host}/?{text}".rstrip("?")), "ListBucketResult"
            )
            names = [key.text or "" for key in page.iterfind("{*}Contents/{*}Key")]
            yield from names
            if page.findtext("{*}IsTruncated") != "true" or not names:
                return
            query["marker"] = page.findtext("{*}NextMarker") or names[-1]
