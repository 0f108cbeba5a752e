"""A random key that Google's Cloud KMS wraps. It signs in as the gcs backend does."""

import os
from urllib.parse import quote

from msgspec import Struct, json

from ordino.external.backends import service
from ordino.external.backends.lazy_module import require
from ordino.external.backends.settings import STRING_LIST, of_type, with_variables
from ordino.external.network import http_client
from ordino.external.state.encryption.parts import NO_KEY, KeyProvider, invalid
from ordino.language.values import NUMBER, STRING

_SCOPE = "https://www.googleapis.com/auth/cloudkms"
_LONGEST_KEY = 1024
_VARIABLES = {
    "access_token": "GOOGLE_OAUTH_ACCESS_TOKEN",
    "credentials": "GOOGLE_CREDENTIALS",
    "impersonate_service_account": "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT"
    " GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
}


class _Wrapped(Struct):
    """Both the metadata, and what KMS takes and gives."""

    ciphertext: bytes


class _Plain(Struct):
    plaintext: bytes


class GcpKms(KeyProvider):
    schema = {
        **of_type(
            STRING, "kms_encryption_key credentials access_token impersonate_service_account"
        ),
        "impersonate_service_account_delegates": STRING_LIST,
        "key_length": NUMBER,
    }
    required = ("kms_encryption_key", "key_length")
    metadata_type = _Wrapped

    def new_key(self) -> tuple[bytes, _Wrapped]:
        if (length := self.settings["key_length"]) > _LONGEST_KEY:
            raise invalid(f'The "key_length" of gcp_kms is at most {_LONGEST_KEY}.')
        with service.calling(NO_KEY, f"encrypt with {self.settings['kms_encryption_key']}"):
            key = os.urandom(length)
            return key, self._call("encrypt", _Plain(key)).parsed(_Wrapped)

    def old_key(self, metadata: _Wrapped) -> bytes:
        with service.calling(NO_KEY, f"decrypt with {self.settings['kms_encryption_key']}"):
            return self._call("decrypt", metadata).parsed(_Plain).plaintext

    def _call(self, operation: str, request: Struct) -> service.Answer:
        require("google.auth.transport.requests", "gcs", "The gcp_kms key provider")
        from ordino.external.backends.google_credentials import GoogleSignIn

        root = self.root
        settings = with_variables(self.settings, self.schema, root.environment, _VARIABLES)
        universe = root.variable("GOOGLE_CLOUD_UNIVERSE_DOMAIN") or "googleapis.com"
        with http_client(root, timeout=service.TIMEOUT) as client:
            return service.Service(
                client, "Check the credentials, and their role on the key."
            ).call(
                "POST",
                f"https://cloudkms.{universe}/v1/{quote(settings['kms_encryption_key'])}:{operation}",
                auth=GoogleSignIn(settings | {"universe_domain": universe}, root, client, _SCOPE),
                headers={"Content-Type": "application/json"},
                content=json.encode(request),
            )
