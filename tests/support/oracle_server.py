"""As much of Oracle Cloud's Object Storage as a state needs. It checks every signature."""

import base64
import hashlib
import re
import uuid
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple
from urllib.parse import quote, unquote, urlencode

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from support import clouds

USER = {"tenancy_ocid": "ocid1.tenancy.t", "user_ocid": "ocid1.user.u", "fingerprint": "aa:bb"}
PLACE = {"namespace": "space", "bucket": "states", "region": "us-ashburn-1"}
OVERRIDE = "oci_object_storage.ObjectStorageClient="


@cache
def known_key():
    return rsa.generate_private_key(65537, 2048)


def pem(password=""):
    cipher = serialization.NoEncryption()
    if password:
        cipher = serialization.BestAvailableEncryption(password.encode())
    form = serialization.PrivateFormat.PKCS8
    return known_key().private_bytes(serialization.Encoding.PEM, form, cipher).decode()


class Stored(NamedTuple):
    content: bytes
    etag: str
    customer_key: str | None = None
    kms_key: str | None = None


def refusal(status, code):
    return status, {"code": code, "message": f"The code is {code}."}


def _digest(name, data):
    return base64.b64encode(hashlib.new(name, data).digest()).decode()


def _signer(request):
    """The ID of the key, if the signature holds."""
    fields = dict(re.findall(r'(\w+)="([^"]*)"', request.headers.get("Authorization", "")))
    names = fields.get("headers", "").split()
    if not {"(request-target)", "host", "date"} <= set(names):
        return None
    # The query arrives decoded, without the empty parameters that Terraform writes for a list.
    queries = [request.query, sorted(({"prefix": "", "start": ""} | request.query).items())]
    for query in (urlencode(each, quote_via=quote) for each in queries):
        target = f"{request.method.lower()} {request.path}?{query}".removesuffix("?")
        text = "\n".join(f"{name}: {request.headers.get(name, target)}" for name in names)
        signature = base64.b64decode(fields["signature"])
        try:
            known_key().public_key().verify(
                signature, text.encode(), padding.PKCS1v15(), hashes.SHA256()
            )
        except InvalidSignature:
            continue
        return fields["keyId"]
    return None


class Storage:
    """One bucket, for `clouds.serving`. `lose(request)` may give another answer once it is done."""

    def __init__(self):
        self.objects, self.signers, self.page_size = {}, [], 1000
        self.lose = lambda request: None

    def add(self, name, content, *keys):
        self.objects[name] = Stored(content, str(uuid.uuid4()), *keys)

    def __call__(self, request):
        if not (signer := _signer(request)):
            return refusal(401, "NotAuthenticated")
        self.signers.append(signer)
        answer = self._answer(request)
        answer = self.lose(request) or answer
        if request.method == "HEAD":
            return answer[0], b"", (*answer, {})[2]
        return answer

    def _answer(self, request):
        found = re.fullmatch(r"/n/space/b/states/(o|objectversions)(?:/(.+))?", request.path)
        if not found:
            return refusal(404, "BucketNotFound")
        if found[2]:
            return self._object(request, unquote(found[2]))
        prefix, start = (request.query.get(name, "") for name in ("prefix", "start"))
        names = sorted(name for name in self.objects if name.startswith(prefix) and name >= start)
        if found[1] == "objectversions":
            return 200, {"items": [{"name": name, "versionId": "1"} for name in names]}
        page = {"objects": [{"name": name} for name in names[: self.page_size]]}
        if rest := names[self.page_size :]:
            page["nextStartWith"] = rest[0]
        return 200, page

    def _object(self, request, name):
        headers, stored = request.headers, self.objects.get(name)
        customer_key = headers["opc-sse-customer-key-sha256"]
        if request.method == "PUT":
            if stored and headers["If-None-Match"] == "*":
                return refusal(412, "IfNoneMatchFailed")
            for header, kind in (("Content-MD5", "md5"), ("x-content-sha256", "sha256")):
                if headers[header] not in (None, _digest(kind, request.body)):
                    return refusal(400, "InvalidDigest")
            self.add(name, request.body, customer_key, headers["opc-sse-kms-key-id"])
            return 200, b"", {"ETag": self.objects[name].etag}
        if not stored:
            return refusal(404, "ObjectNotFound")
        if headers["If-Match"] not in (None, stored.etag):
            return refusal(412, "IfMatchFailed")
        if request.method == "DELETE":
            del self.objects[name]
            return 204, b""
        if customer_key != stored.customer_key:
            return refusal(400, "WrongCustomerKey")
        about = {"ETag": stored.etag, "Content-MD5": _digest("md5", stored.content)}
        return 200, stored.content, about


@contextmanager
def running(monkeypatch, directory):
    """With Ordino and Terraform pointed at it. Its `settings` are those of a backend block."""
    with clouds.serving(storage := Storage()) as server:
        monkeypatch.setenv("OCI_CLIENT_HOST_OVERRIDES", OVERRIDE + server.url)
        (key_file := directory / "oracle.pem").write_text(pem())
        storage.settings = PLACE | USER | {"private_key_path": str(key_file)}
        yield storage
