"""Signing requests to Oracle Cloud, with an API key or the token of a session.

Oracle's own SDK is not used: it unpacks to over 200 MB, and needs older releases of cryptography
and python-dateutil than those that Ordino is tested with.
"""

import base64
import hashlib
import re
from collections.abc import Generator
from contextlib import suppress
from email.utils import formatdate
from pathlib import Path

import httpx
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ordino.base.addresses import quote
from ordino.base.root import Root
from ordino.external.backends.service import ServiceError, text_of
from ordino.external.backends.settings import Settings

_Source = dict[str, str]
"""Credentials from one place, under the names that the backend's block has for them."""

_USER = ("tenancy_ocid", "user_ocid", "fingerprint")
_TOKEN = "security_token_file"
_FROM_PROFILE = {
    "tenancy": "tenancy_ocid",
    "user": "user_ocid",
    "key_file": "private_key_path",
    "pass_phrase": "private_key_password",
    "passphrase": "private_key_password",
    **{name: name for name in ("fingerprint", "region", _TOKEN)},
}
_UNSUPPORTED = "InstancePrincipal InstancePrincipalWithCerts ResourcePrincipal OKEWorkloadIdentity"
_INSTEAD = 'Use an API key, or auth = "SecurityToken" with a profile of `oci session authenticate`'


def variable(root: Root, name: str) -> str:
    """Terraform reads each of this backend's variables under two names."""
    return root.variable(f"OCI_{name}") or root.variable(name)


def is_on(text: str) -> bool:
    return text.lower() in ("1", "t", "true")


def _wants_session(settings: Settings, root: Root) -> bool:
    method: str = settings.get("auth", "ApiKey").lower()
    for name in _UNSUPPORTED.split():
        if method == name.lower():
            raise ServiceError(f'Ordino does not support auth = "{name}". {_INSTEAD}')
    if is_on(variable(root, "use_obo_token")):
        raise ServiceError(f"Ordino does not support $use_obo_token. {_INSTEAD}")
    if method not in ("apikey", "securitytoken"):
        raise ServiceError('"auth" must be "ApiKey" or "SecurityToken"')
    return method == "securitytoken"


def _home(root: Root) -> Path:
    return root.path_variable("OCI_HOME_OVERRIDE") or root.home


def _read(root: Root, name: str) -> str:
    return text_of(root, str(_home(root).absolute() / name[2:]) if name[:2] == "~/" else name)


def _profiles(root: Root, file: Path) -> dict[str, _Source]:
    """Not with configparser, which refuses files that Terraform takes, and quotes their lines."""
    profiles: dict[str, _Source] = {}
    profile: _Source = {}
    for line in text_of(root, str(file.absolute())).splitlines() if file.exists() else ():
        name, _, value = (part.strip() for part in line.partition("="))
        if heading := re.match(r"\[(.*)\]", line):
            profiles.setdefault(heading[1], profile := {})
        elif value and name.lower() in _FROM_PROFILE:
            profile[_FROM_PROFILE[name.lower()]] = value
    return profiles


def _chosen_profiles(root: Root, name: str) -> list[_Source]:
    """Best first."""
    file = _home(root) / ".oci/config"
    if not file.exists():
        file = root.path_variable("OCI_CONFIG_FILE") or file
    profiles = _profiles(root, file)
    default = profiles.get("DEFAULT", {})
    if not name:
        return [default, _profiles(root, root.home / ".oraclebmc/config").get("DEFAULT", {})]
    if name not in profiles:
        raise ServiceError(f"there is no profile {quote(name)} in {file}")
    own = profiles[name]  # A session's token must not give way to the default profile's user.
    return [own if _TOKEN in own else default | own, default]


def _private_key(text: str, password: str) -> RSAPrivateKey:
    pem = text.replace("\\n", "\n").encode(errors="replace")
    secret = password.encode(errors="replace") if password and b"ENCRYPTED" in pem else None
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        if isinstance(key := load_pem_private_key(pem, secret), RSAPrivateKey):
            return key
    raise ServiceError("the private key is not an RSA key in PEM, or its password is not right")


def _names_user(source: _Source) -> bool:
    return all(map(source.get, _USER))


class OracleSignIn(httpx.Auth):
    """The identity, the key and the region each come from the first place that has one."""

    def __init__(self, settings: Settings, root: Root) -> None:
        wants_session = _wants_session(settings, root)
        profile = settings.get("config_file_profile", "")
        profiles = _chosen_profiles(root, profile)
        inputs = {n: root.variable(f"TF_VAR_{n}") for n in (*_USER, "region", "private_key_path")}
        sources = [settings, *profiles, inputs]
        self.region = next(filter(None, (each.get("region") for each in sources)), "").lower()
        if not self.region:
            raise ServiceError('it needs "region", in the block or in the profile')
        if wants_session:
            if not profile or _TOKEN not in profiles[0]:
                raise ServiceError(
                    'auth = "SecurityToken" needs "config_file_profile" to name a profile with'
                    f" {_TOKEN}. `oci session authenticate` writes one"
                )
            sources = [{name: value for name, value in profiles[0].items() if name not in _USER}]
        elif settings.get("private_key") and settings.get("private_key_path"):
            raise ServiceError('set "private_key" or "private_key_path", not both')
        identities = [each for each in sources if _names_user(each) or _TOKEN in each]
        keys = [each for each in sources if each.get("private_key") or each.get("private_key_path")]
        if not (identities and keys):
            raise ServiceError(
                'it needs "tenancy_ocid", "user_ocid", "fingerprint" and "private_key" or'
                ' "private_key_path", or a profile in ~/.oci/config'
            )
        self._root, self._identity = root, identities[0]
        self._key = _private_key(
            keys[0].get("private_key") or _read(root, keys[0]["private_key_path"]),
            keys[0].get("private_key_password") or settings.get("private_key_password", ""),
        )

    def _key_id(self) -> str:
        if _names_user(self._identity):
            return "/".join(self._identity[name] for name in _USER)
        # Read each time, since `oci session refresh` may replace it during a long apply.
        return f"ST${_read(self._root, self._identity[_TOKEN])}"

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        headers, names = request.headers, ["date", "host"]
        headers["date"] = formatdate(usegmt=True)
        if request.method == "PUT":
            digest = hashlib.sha256(request.content).digest()
            headers["x-content-sha256"] = base64.b64encode(digest).decode()
            names += ["content-length", "content-type", "x-content-sha256"]
        signed = {"(request-target)": f"{request.method.lower()} {request.url.raw_path.decode()}"}
        signed |= {name: headers[name] for name in names}
        text = "\n".join(f"{name}: {value}" for name, value in signed.items())
        signature = base64.b64encode(self._key.sign(text.encode(), PKCS1v15(), SHA256())).decode()
        headers["authorization"] = (
            f'Signature version="1",keyId="{self._key_id()}",algorithm="rsa-sha256",'
            f'headers="{" ".join(signed)}",signature="{signature}"'
        )
        yield request
