"""A stand-in for one bucket of Tencent Cloud's COS, and for its tag service and STS.

Clients build their addresses from fixed patterns. So they get a proxy that knows only those
names, and leads to a port of this machine. Every request's signature is checked.
"""

import base64
import hashlib
import hmac
import json
import re
import ssl
from contextlib import contextmanager
from functools import cache
from urllib.parse import quote, unquote
from xml.sax.saxutils import escape

from support import clouds

BUCKET, REGION = "states-1250000000", "ap-test"
SETTINGS = {"bucket": BUCKET, "region": REGION, "prefix": "a/b c"}
SETTINGS |= {"secret_id": "own", "secret_key": "hush"}
_HOSTS = (
    *(f"{name}.cos.{REGION}.myqcloud.com" for name in (BUCKET, "absent-1")),
    f"{BUCKET}.cos.accelerate.myqcloud.com",
    f"{BUCKET}.cos-internal.{REGION}.tencentcos.cn",
    *(f"{p}.{domain}" for p in ("tag", "sts") for domain in ("tencentcloudapi.com", "api.test")),
)
_KEYS = {"own": ("hush", None), "borrowed": ("hush-role", "hush-token")}


@cache
def _crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0xC96C5795D7870F42 if crc & 1 else 0)
    return crc


def _crc64(data):
    crc = ones = 2**64 - 1
    for byte in data:
        crc = _crc_of_byte((crc ^ byte) & 255) ^ crc >> 8
    return crc ^ ones


def _cos_error(status, code, more=""):
    text = f"<Error><Code>{code}</Code><Message>No.</Message>{more}</Error>"
    return status, text.encode(), {"Content-Type": "application/xml"}


def api_error(code):
    return 200, {"Response": {"Error": {"Code": code, "Message": "No."}, "RequestId": "1"}}


def _cos_signer(request):
    """Whose keys have signed it, if anybody's."""
    given = dict(part.split("=", 1) for part in request.headers["Authorization"].split("&"))
    secret, token = _KEYS.get(given["q-ak"], ("", None))
    lines = [request.method.lower(), unquote(request.path)]
    for values, field in ((request.query, "q-url-param-list"), (request.headers, "q-header-list")):
        names = filter(None, given[field].split(";"))
        lines.append("&".join(f"{n}={quote(values.get(n, ''), safe='')}" for n in names))
    digest = hashlib.sha1("\n".join([*lines, ""]).encode()).hexdigest()
    key = hmac.new(secret.encode(), given["q-key-time"].encode(), "sha1").hexdigest()
    wanted = hmac.new(key.encode(), f"sha1\n{given['q-sign-time']}\n{digest}\n".encode(), "sha1")
    found = given["q-signature"], request.headers["x-cos-security-token"]
    return given["q-ak"] if found == (wanted.hexdigest(), token) else None


def _api_signer(request):
    pattern = r"TC3-HMAC-SHA256 Credential=(.*?)/(.*), SignedHeaders=(.*), Signature=(.*)"
    id, scope, names, signature = re.fullmatch(pattern, request.headers["Authorization"]).groups()
    secret, token = _KEYS.get(id, ("", None))
    lines = ["POST", "/", "", *(f"{n}:{request.headers[n]}" for n in names.split(";")), "", names]
    lines.append(hashlib.sha256(request.body).hexdigest())
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    key = b"TC3" + secret.encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    text = "\n".join(["TC3-HMAC-SHA256", request.headers["X-TC-Timestamp"], scope, digest])
    wanted = hmac.new(key, text.encode(), "sha256").hexdigest()
    is_for_host = request.headers["Host"].startswith(f"{scope.split('/')[1]}.")
    return (
        id
        if is_for_host and (signature, request.headers["X-TC-Token"]) == (wanted, token)
        else None
    )


class Tencent:
    def __init__(self):
        self.objects, self.tags, self.requests, self.signers = {}, set(), [], []
        self.has_versions = True
        """Then it overwrites even when told not to, and only the tag guards the lock."""
        self.before = self.after = lambda request: None
        """Each may give an answer: in place of carrying a request out, or after it."""

    def asked(self, action):
        return [each for each in self.requests if action_of(each) == action]

    def __call__(self, request):
        self.requests.append(request)
        serve = self._api if "X-TC-Action" in request.headers else self._cos
        answer = self.before(request) or serve(request)
        return self.after(request) or answer

    def _api(self, request):
        self.signers.append(signer := _api_signer(request))
        if not signer:
            return api_error("AuthFailure.SignatureFailure")
        asked, response = json.loads(request.body), {"RequestId": "1"}
        tag = asked.get("TagKey"), asked.get("TagValue")
        match action_of(request):
            case "CreateTag" if tag in self.tags:
                return api_error("ResourceInUse.TagDuplicate")
            case "DeleteTag" if tag not in self.tags:
                return api_error("ResourceNotFound.TagNonExist")
            case "CreateTag" | "DeleteTag":
                self.tags ^= {tag}
            case "DescribeTags":
                response["Tags"] = [{"TagKey": k, "TagValue": v} for k, v in self.tags & {tag}]
            case "AssumeRole":
                secret, token = _KEYS["borrowed"]
                keys = {"TmpSecretId": "borrowed", "TmpSecretKey": secret, "Token": token}
                response["Credentials"] = keys
            case _:
                return api_error("InvalidAction")
        return 200, {"Response": response}

    def _cos(self, request):
        self.signers.append(signer := _cos_signer(request))
        if not signer:
            quoted = f"<FormatString>{request.headers['x-cos-security-token']}</FormatString>"
            return _cos_error(403, "SignatureDoesNotMatch", quoted)
        if not request.headers["Host"].startswith(f"{BUCKET}."):
            return _cos_error(404, "NoSuchBucket")
        if not (name := unquote(request.path)[1:]):
            return self._list(request.query)
        if request.method == "PUT":
            return self._put(name, request)
        if request.method == "DELETE":
            self.objects.pop(name, None)
            return 204, b""
        return (200, *self.objects[name]) if name in self.objects else _cos_error(404, "NoSuchKey")

    def _put(self, name, request):
        md5 = base64.b64encode(hashlib.md5(request.body).digest()).decode()
        if request.headers.get("Content-MD5", md5) != md5:
            return _cos_error(400, "BadDigest")
        is_forbidden = request.headers["x-cos-forbid-overwrite"] and not self.has_versions
        if is_forbidden and name in self.objects:
            return _cos_error(409, "FileAlreadyExists")
        kept = ("x-cos-meta-md5", "x-cos-acl", "x-cos-server-side-encryption")
        self.objects[name] = request.body, {n: v for n in kept if (v := request.headers[n])}
        return 200, b"", {"x-cos-hash-crc64ecma": _crc64(request.body)}

    def _list(self, query):
        """Terraform and OpenTofu read only the first page."""
        prefix, marker = query.get("prefix", ""), query.get("marker", "")
        names = sorted(name for name in self.objects if name.startswith(prefix) and name > marker)
        text = "".join(f"<Contents><Key>{escape(name)}</Key></Contents>" for name in names[:1000])
        text += f"<IsTruncated>{json.dumps(len(names) > 1000)}</IsTruncated>"
        return 200, f"<ListBucketResult>{text}</ListBucketResult>".encode()


def action_of(request):
    return request.headers.get("X-TC-Action", request.method)


@contextmanager
def running(monkeypatch, directory):
    context, trusted = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), directory / "authority.pem"
    clouds.authority().issue_cert(*_HOSTS).configure_cert(context)
    clouds.authority().cert_pem.write_to_path(trusted)
    with (
        clouds.serving(tencent := Tencent(), context) as server,
        clouds.serving(dict.fromkeys(_HOSTS, server.server_port).get) as proxy,
    ):
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
        yield tencent
