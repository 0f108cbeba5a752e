"""A random key that Azure Key Vault wraps. It signs in as the azurerm backend does."""

import base64
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlsplit

from msgspec import Struct

from ordino.external.backends import azurerm, service
from ordino.external.backends.lazy_module import require
from ordino.external.backends.settings import of_type, with_variables
from ordino.external.network import http_client
from ordino.external.state.encryption.parts import NO_KEY, KeyProvider, invalid
from ordino.language.values import BOOL, NUMBER, STRING

_LONGEST_KEY = 1024
_AS_IN_AZURERM = """environment metadata_host subscription_id tenant_id use_cli client_id use_msi
    client_id_file_path client_secret client_secret_file_path client_certificate msi_endpoint
    client_certificate_password client_certificate_path use_oidc oidc_token oidc_token_file_path
    oidc_request_url oidc_request_token use_aks_workload_identity"""


class _Metadata(Struct, kw_only=True):
    ciphertext: bytes
    iv: bytes | None = None
    authentication_tag: bytes | None = None
    additional_authenticated_data: bytes | None = None
    key_version: str = ""
    algo: str = ""


class _Result(Struct):
    """Its bytes are in base64 for URLs, without padding."""

    value: str
    kid: str = ""
    iv: str = ""
    tag: str = ""
    aad: str = ""


def _text(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _bytes(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


class AzureVault(KeyProvider):
    schema = {
        **of_type(STRING, "vault_uri vault_key_name"),
        **of_type(NUMBER, "key_length symmetric_key_size"),
        "symmetric": BOOL,
        **{name: azurerm.AzurermBackend.schema[name] for name in _AS_IN_AZURERM.split()},
    }
    required = ("vault_uri", "vault_key_name", "key_length")
    metadata_type = _Metadata

    def new_key(self) -> tuple[bytes, _Metadata]:
        if (length := self.settings["key_length"]) > _LONGEST_KEY:
            raise invalid(f'The "key_length" of azure_vault is at most {_LONGEST_KEY}.')
        key, algorithm = os.urandom(length), self._algorithm()
        with self._calling("encrypt"):
            made = self._call("encrypt", algorithm, value=key)
            return key, _Metadata(
                ciphertext=_bytes(made.value),
                iv=_bytes(made.iv) or None,
                authentication_tag=_bytes(made.tag) or None,
                additional_authenticated_data=_bytes(made.aad) or None,
                key_version=made.kid.rpartition("/")[2],
                algo=algorithm,
            )

    def old_key(self, metadata: _Metadata) -> bytes:
        with self._calling("decrypt"):
            found = self._call(
                f"{quote(metadata.key_version, safe='')}/decrypt".lstrip("/"),
                metadata.algo or self._algorithm(),
                value=metadata.ciphertext,
                iv=metadata.iv,
                tag=metadata.authentication_tag,
                aad=metadata.additional_authenticated_data,
            )
            return _bytes(found.value)

    def _algorithm(self) -> str:
        if not self.settings.get("symmetric"):
            return "RSA-OAEP-256"
        if (bits := self.settings.get("symmetric_key_size")) not in (128, 192, 256):
            raise invalid('With "symmetric", "symmetric_key_size" must be 128, 192 or 256.')
        return f"A{bits}GCM"

    @contextmanager
    def _calling(self, verb: str) -> Iterator[None]:
        for module in ("azure.identity", "azure.storage.blob"):
            require(module, "azurerm", "The azure_vault key provider")
        from ordino.external.backends.azure_account import calling

        with calling(NO_KEY, f"{verb} with the key {self.settings['vault_key_name']}"):
            yield

    def _call(self, operation: str, algorithm: str, **fields: bytes | None) -> _Result:
        vault = service.checked_url(self.settings["vault_uri"], '"vault_uri"')
        if not vault.startswith("https://"):
            raise invalid('"vault_uri" must start with https://.')
        url = f"{vault}/keys/{quote(self.settings['vault_key_name'], safe='')}/{operation}"
        request = {"alg": algorithm} | {name: _text(data) for name, data in fields.items() if data}
        with http_client(self.root, timeout=service.TIMEOUT) as client:
            web = service.Service(client, "Check the credentials, and their role on the key.")
            # Each cloud has one audience for all its vaults: the host without the vault's name.
            audience = (urlsplit(vault).hostname or "").partition(".")[2]
            token = self._credential(web).get_token(f"https://{audience}/.default").token
            options = {"params": {"api-version": "7.5"}, "json": request}
            answer = web.call("POST", url, headers={"Authorization": f"Bearer {token}"}, **options)
        return answer.parsed(_Result)

    def _credential(self, web: service.Service) -> Any:
        from azure.core.pipeline.transport import RequestsTransport

        from ordino.external.backends.azure_account import cloud_of
        from ordino.external.backends.azure_credentials import Entra
        from ordino.external.network.sessions import requests_session

        root = self.root
        variables = {n: names for n, names in azurerm.VARIABLES.items() if n in self.schema}
        settings = with_variables(self.settings, self.schema, root.environment, variables)
        transport = RequestsTransport(session=requests_session(root, web.client))
        return Entra(settings, root, cloud_of(settings, web), web).credential(transport)
