"""An account of Tencent Cloud, through its API 3.0: its tags, and the keys of a role.

The vendor's library for COS is not used, since it needs a package that has no wheel, and logs the
keys that it signs with. So this file and `tencent_bucket` each make their own signature.
"""

import hashlib
import hmac
import re
import time
from functools import partial
from urllib.parse import quote_plus

import httpx
from msgspec import Struct, json

from ordino.base.root import Root
from ordino.external.backends import service
from ordino.external.backends.settings import Settings, invalid
from ordino.external.backends.tencent_credentials import Keys, Role, credentials
from ordino.external.network import http_client

_VERSION = "2018-08-13"
"""Of both the tag service and STS."""
_THROTTLED_PAUSES = (0.5, 1.0, 2.0, 4.0)
_RIGHTS = "Check the credentials, and their rights to the bucket, the lock's tag and any role"


class _Error(Struct, rename="pascal"):
    code: str
    message: str = ""


class _RoleKeys(Struct, rename="pascal"):
    tmp_secret_id: str
    tmp_secret_key: str
    token: str


class _Response(Struct, rename="pascal"):
    error: _Error | None = None
    credentials: _RoleKeys | None = None


class _Envelope(Struct, rename="pascal"):
    response: _Response


def refusal(code: str, message: str) -> service.ServiceError:
    words = service.Answer(0, httpx.Headers(), f"{code}: {message}".encode()).reason
    is_denied = re.search("Auth|Unauth|Access|Signature|Token", code)
    return service.ServiceError(f"the server answered {words}{f'. {_RIGHTS}' if is_denied else ''}")


def host_part(settings: Settings, name: str, example: str) -> str:
    """A setting that goes into a host's name. Without one, the example."""
    text: str = settings.get(name, example)
    if not re.fullmatch(r"[A-Za-z0-9-]{1,63}(\.[A-Za-z0-9-]{1,63})*", text):
        raise invalid(f'The cos backend\'s "{name}" must be like {example}.')
    return text


def _sign(keys: Keys, product: str, request: httpx.Request) -> httpx.Request:
    """By the method TC3-HMAC-SHA256."""
    now, names = int(time.time()), ("content-type", "host")
    scope = (time.strftime("%Y-%m-%d", time.gmtime(now)), product, "tc3_request")
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names)
    body = hashlib.sha256(request.content).hexdigest()
    digest = hashlib.sha256(f"POST\n/\n\n{headers}\n{';'.join(names)}\n{body}".encode()).hexdigest()
    signature = f"TC3{keys.secret}".encode()
    for text in (*scope, f"TC3-HMAC-SHA256\n{now}\n{'/'.join(scope)}\n{digest}"):
        signature = hmac.digest(signature, text.encode(), "sha256")
    request.headers["X-TC-Timestamp"] = str(now)
    request.headers["Authorization"] = (
        f"TC3-HMAC-SHA256 Credential={keys.id}/{'/'.join(scope)},"
        f" SignedHeaders={';'.join(names)}, Signature={signature.hex()}"
    )
    if keys.token:
        request.headers["X-TC-Token"] = keys.token
    return request


class Account:
    def __init__(self, settings: Settings, root: Root) -> None:
        """The settings are the cos backend's."""
        self.region = host_part(settings, "region", "ap-guangzhou")
        self._domain = host_part(settings, "domain", "tencentcloudapi.com")
        self._own_keys, self._role = credentials(settings, root)
        self._keys, self._renew_at = self._own_keys, 0.0
        self.service = service.Service(http_client(root, timeout=service.TIMEOUT), _RIGHTS)

    def close(self) -> None:
        self.service.client.close()

    def keys(self) -> Keys:
        """Those of a role are renewed when half of their time is over."""
        if self._role and (now := time.time()) >= self._renew_at:
            self._keys = self._assume(self._role)
            self._renew_at = now + self._role.session_duration / 2
        return self._keys

    def _assume(self, role: Role) -> Keys:
        asked = {
            "RoleArn": role.role_arn,
            "RoleSessionName": role.session_name,
            "DurationSeconds": role.session_duration,
            "Policy": quote_plus(role.policy),
            "ExternalId": role.external_id,
        }
        given = {name: value for name, value in asked.items() if value}
        if not (got := self._call(self._own_keys, "sts", "AssumeRole", given).credentials):
            raise service.ServiceError("the answer to AssumeRole has no keys")
        return Keys(got.tmp_secret_id, got.tmp_secret_key, got.token)

    def create_tag(self, key: str, value: str) -> bool:
        """False if it is there already."""
        return self._change_tag("CreateTag", key, value, "ResourceInUse.TagDuplicate")

    def delete_tag(self, key: str, value: str) -> bool:
        """False if it was not there."""
        return self._change_tag("DeleteTag", key, value, "ResourceNotFound.TagNonExist")

    def _change_tag(self, action: str, key: str, value: str, expected: str) -> bool:
        tag = {"TagKey": key, "TagValue": value}
        return not self._call(self.keys(), "tag", action, tag, expected).error

    def _call(
        self, keys: Keys, product: str, action: str, parameters: object, *expected: str
    ) -> _Response:
        """A failure comes with the status 200 too. It is raised unless its code is `expected`."""
        headers = {"X-TC-Action": action, "X-TC-Version": _VERSION, "X-TC-Region": self.region}
        headers |= {"X-TC-Language": "en-US", "Content-Type": "application/json"}
        pauses = iter(_THROTTLED_PAUSES)
        while True:
            answer = self.service.call(
                "POST",
                f"https://{product}.{self._domain}/",
                headers=headers,
                content=json.encode(parameters),
                auth=partial(_sign, keys, product),
            )
            response = answer.parsed(_Envelope).response
            if not (failure := response.error) or failure.code in expected:
                return response
            if not (failure.code.startswith("RequestLimitExceeded") and (pause := next(pauses, 0))):
                raise refusal(failure.code, f"{failure.message.rstrip('.')} (in {action})")
            time.sleep(pause)
