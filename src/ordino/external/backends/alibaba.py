"""Signing in to Alibaba Cloud: a key from the settings or a profile, and a role assumed with it."""

import base64
import hmac
import re
import secrets
import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from msgspec import Struct, json

from ordino.base.root import Root
from ordino.external.backends import service
from ordino.external.backends.service import ServiceError
from ordino.external.backends.settings import Settings
from ordino.external.network import http_client

_REFUSALS = (400, 401, 403, 404, 409)
_RIGHTS = "Check the credentials, and their RAM policy."
_RENEWAL_MARGIN = 300
_CURE = (
    'Set "access_key" and "secret_key", with "security_token" for a temporary key,'
    ' or name a "profile" that has them'
)


class DeniedError(ServiceError):
    """The server answered 403."""


class Key(Struct, frozen=True, rename="pascal"):
    access_key_id: str
    access_key_secret: str
    security_token: str = ""

    def __repr__(self) -> str:
        return "Key(...)"


class _Profile(Struct):
    name: str = ""
    mode: str = ""
    region_id: str = ""
    access_key_id: str = ""
    access_key_secret: str = ""
    sts_token: str = ""
    ram_role_arn: str = ""
    ram_session_name: str = ""
    expired_seconds: int = 0


class _Profiles(Struct):
    profiles: list[_Profile] = []


class _StsAnswer(Struct, rename="pascal"):
    credentials: Key | None = None
    code: str = ""
    message: str = ""


def signature(secret: str, text: str) -> str:
    return base64.b64encode(hmac.digest(secret.encode(), text.encode(), "sha1")).decode()


def endpoint_url(text: str, setting: str) -> str:
    return service.checked_url(text if "://" in text else f"https://{text}", f'"{setting}"')


def refusal(status: int, code: str, message: str) -> ServiceError:
    # After a wrong signature, a server quotes what was signed, and the security token is in that.
    words = re.split("(?i)(?:server )?string ?to ?sign", f"{code}: {message}")[0][:400]
    shown = "".join(filter(str.isprintable, words)).strip(":. ")
    text = f"the server answered {status}" + (f" ({shown})" if shown else "")
    return DeniedError(f"{text}. {_RIGHTS}") if status == 403 else ServiceError(text)


def _profile(settings: Settings, root: Root) -> _Profile:
    """A key in the settings needs no profile, so then one that is missing does no harm."""
    if not (name := settings.get("profile")):
        return _Profile()
    file = settings.get("shared_credentials_file", "~/.aliyun/config.json")
    try:
        found = json.decode(service.text_of(root, file), type=_Profiles).profiles
        return {each.name: each for each in found}[name]
    except (ValueError, RecursionError):
        problem = ServiceError(f"{file} is not a file of profiles as `aliyun configure` writes it")
    except KeyError:
        problem = ServiceError(f"{file} has no profile {name!r}")
    except ServiceError as failure:
        problem = failure
    if "access_key" in settings:
        return _Profile()
    raise problem


def _own_key(settings: Settings, profile: _Profile) -> Key:
    if "access_key" not in settings:
        if profile.mode not in ("", "AK", "StsToken", "RamRoleArn"):
            raise ServiceError(f"Ordino cannot use a profile of the mode {profile.mode!r}. {_CURE}")
        if "ecs_role_name" in settings and not profile.access_key_id:
            raise ServiceError(f'Ordino cannot sign in with "ecs_role_name". {_CURE}')
    token = profile.sts_token if profile.mode == "StsToken" else ""
    key = Key(
        settings.get("access_key", profile.access_key_id).strip(),
        settings.get("secret_key", profile.access_key_secret).strip(),
        settings.get("security_token", token).strip(),
    )
    if not (key.access_key_id and key.access_key_secret):
        raise ServiceError(f"it has no whole key. {_CURE}")
    if not re.fullmatch("[!-~]+", key.access_key_id + key.access_key_secret + key.security_token):
        raise ServiceError("a credential has a character that no key has")
    return key


def _role(settings: Settings, profile: _Profile, root: Root) -> dict[str, str]:
    """What to ask of STS. Empty without a role."""
    role: Settings = {}
    if profile.mode == "RamRoleArn":
        role = {"role_arn": profile.ram_role_arn, "session_name": profile.ram_session_name}
        role["session_expiration"] = profile.expired_seconds
    flat = {
        name.removeprefix("assume_role_"): value
        for name, value in settings.items()
        if name.startswith("assume_role_")
    }
    given = flat if "role_arn" in flat else settings.get("assume_role", {})
    if not 900 <= given.get("session_expiration", 900) <= 3600:
        raise ServiceError("a role's session must expire after 900 to 3600 seconds")
    role |= {name: value for name, value in given.items() if value}
    if not role.get("role_arn"):
        if "assume_role" in settings:
            raise ServiceError('the assume_role block needs "role_arn"')
        return {}
    seconds = 3600
    with suppress(ValueError):
        seconds = int(root.variable("ALICLOUD_ASSUME_ROLE_SESSION_EXPIRATION")) or seconds
    return {
        "RoleArn": role["role_arn"],
        "RoleSessionName": role.get("session_name") or flat.get("session_name", "ordino"),
        "DurationSeconds": str(role.get("session_expiration") or seconds),
        **({"Policy": role["policy"]} if "policy" in role else {}),
    }


class Account:
    def __init__(self, settings: Settings, root: Root) -> None:
        """The settings are the oss backend's."""
        profile = _profile(settings, root)
        self.region: str = settings.get("region", profile.region_id)
        self._key = self._own_key = _own_key(settings, profile)
        self._role, self._renew_at = _role(settings, profile, root), 0.0
        self._sts = endpoint_url(settings.get("sts_endpoint", "sts.aliyuncs.com"), "sts_endpoint")
        self._service = service.Service(http_client(root, timeout=service.TIMEOUT), _RIGHTS)

    def close(self) -> None:
        self._service.client.close()

    def call(self, method: str, url: str, **options: Any) -> service.Answer:
        """A refusal is returned, since each service has its own way to write one."""
        return self._service.call(method, url, *_REFUSALS, **options)

    def key(self) -> Key:
        if self._role and (now := time.time()) >= self._renew_at:
            self._key = self._assume_role()
            self._renew_at = now + int(self._role["DurationSeconds"]) - _RENEWAL_MARGIN
        return self._key

    def _assume_role(self) -> Key:
        for _ in range(3):  # A request that was sent again is refused for its used nonce.
            form = {"Content-Type": "application/x-www-form-urlencoded"}
            answer = self.call("POST", f"{self._sts}/", content=self._role_request(), headers=form)
            found = answer.parsed(_StsAnswer)
            if found.credentials:
                return found.credentials
            if found.code != "SignatureNonceUsed":
                break
        cause = refusal(answer.status, found.code, found.message)
        raise ServiceError(f"the role {self._role['RoleArn']!r} was not given: {cause}")

    def _role_request(self) -> str:
        key = self._own_key
        fields = self._role | {
            "Action": "AssumeRole",
            "Version": "2015-04-01",
            "Format": "JSON",
            "AccessKeyId": key.access_key_id,
            "Timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "SignatureMethod": "HMAC-SHA1",
            "SignatureVersion": "1.0",
            "SignatureNonce": secrets.token_hex(16),
            **({"SecurityToken": key.security_token} if key.security_token else {}),
        }
        form = urlencode(sorted(fields.items()), quote_via=quote)
        signed = signature(f"{key.access_key_secret}&", f"POST&%2F&{quote(form, safe='')}")
        return f"{form}&Signature={quote(signed, safe='')}"
