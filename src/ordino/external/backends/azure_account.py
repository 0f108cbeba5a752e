"""From the azurerm backend's settings to a client of its container: cloud, address and key."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import quote

import httpx
from azure.core.credentials import AccessToken, AzureNamedKeyCredential, TokenCredential
from azure.core.exceptions import AzureError, HttpResponseError
from azure.core.pipeline.transport import RequestsTransport
from azure.storage.blob import ContainerClient, ExponentialRetry
from msgspec import Struct

from ordino.base.root import Root
from ordino.base.system.private_files import largest_state
from ordino.external.backends import service
from ordino.external.backends.azure_credentials import Cloud, Entra
from ordino.external.backends.service import ServiceError
from ordino.external.backends.settings import Settings
from ordino.external.network import http_client
from ordino.external.network.sessions import requests_session

_PUBLIC = Cloud("login.microsoftonline.com", "https://management.azure.com", "core.windows.net")
_GOVERNMENT = Cloud(
    "login.microsoftonline.us",
    "https://management.usgovcloudapi.net",
    "core.usgovcloudapi.net",
    oidc_audience="api://AzureADTokenExchangeUSGov",
)
_CHINA = Cloud(
    "login.chinacloudapi.cn",
    "https://management.chinacloudapi.cn",
    "core.chinacloudapi.cn",
    oidc_audience="api://AzureADTokenExchangeChina",
)
_CLOUDS = {
    **dict.fromkeys(("public", "global", "canary"), _PUBLIC),
    **dict.fromkeys(("usgovernment", "usgovernmentl4", "usgovernmentl5", "dod"), _GOVERNMENT),
    "china": _CHINA,
}
_BLOB_API = "2023-11-03"
"""Terraform's. The library's own choice may be newer than a cloud knows."""
_RETRY = {"initial_backoff": 0, "increment_base": 1.4, "random_jitter_range": 1, "retry_total": 5}


class _Authentication(Struct, rename="camel"):
    login_endpoint: str
    audiences: list[str] = []


class _Suffixes(Struct):
    storage: str


class _Metadata(Struct, rename="camel"):
    authentication: _Authentication
    resource_manager: str
    suffixes: _Suffixes


class _Endpoints(Struct):
    blob: str


class _Properties(Struct, rename="camel"):
    primary_endpoints: _Endpoints


class _Described(Struct):
    properties: _Properties


class _Key(Struct):
    value: str
    permissions: str = "full"


class _Keys(Struct):
    keys: list[_Key]


def _first_line(failure: Exception) -> str:
    """The others can quote a signed URL."""
    return str(failure).strip().partition("\n")[0].rstrip(". \r")


def _error_code(failure: HttpResponseError) -> str:
    response: Any = failure.response
    return str(response.headers.get("x-ms-error-code", "")) if response else ""


@contextmanager
def calling(summary: str, attempt: str) -> Iterator[None]:
    with service.calling(summary, attempt):
        try:
            yield
        except (AzureError, ValueError, httpx.InvalidURL) as failure:
            cause = _first_line(failure)
            if isinstance(failure, HttpResponseError) and (code := _error_code(failure)):
                cause += f" ({code})"
                if code == "AuthorizationPermissionMismatch":
                    cause += ". The identity needs the role Storage Blob Data Contributor"
            raise ServiceError(cause) from None


@contextmanager
def tolerating(*codes: str) -> Iterator[None]:
    try:
        yield
    except HttpResponseError as failure:
        if _error_code(failure) not in codes:
            raise


def cloud_of(settings: Settings, web: service.Service) -> Cloud:
    if not (host := settings.get("metadata_host")):
        if (name := settings.get("environment", "public").lower()) not in _CLOUDS:
            raise ServiceError('"environment" must be public, usgovernment or china')
        return _CLOUDS[name]
    url = service.checked_url(f"https://{host.removeprefix('https://')}", '"metadata_host"')
    answer = web.call("GET", f"{url}/metadata/endpoints?api-version=2022-09-01")
    found = answer.parsed(_Metadata)
    return Cloud(
        found.authentication.login_endpoint,
        found.resource_manager.rstrip("/"),
        found.suffixes.storage,
        next(iter(found.authentication.audiences), ""),
    )


class _Final(Struct, frozen=True):
    """A credential whose refusal is final. The storage client retries any error of Azure's own."""

    credential: TokenCredential

    def get_token(self, *scopes: str, **options: Any) -> AccessToken:
        try:
            return self.credential.get_token(*scopes, **options)
        except AzureError as failure:
            raise ServiceError(_first_line(failure)) from None


class Account:
    """It signs in only when `container` is first used."""

    def __init__(self, settings: Settings, root: Root) -> None:
        self._settings, self._root, self._name = settings, root, settings["storage_account_name"]
        needs_key = not any(map(settings.get, ("access_key", "sas_token", "use_azuread_auth")))
        if needs_key and not settings.get("resource_group_name"):
            raise ServiceError(
                'it needs "access_key", "sas_token" or "use_azuread_auth", or else'
                ' "resource_group_name" to look up the key'
            )
        if settings.get("lookup_blob_endpoint") and not settings.get("resource_group_name"):
            raise ServiceError('"lookup_blob_endpoint" needs "resource_group_name"')
        try:
            base64.b64decode(settings.get("access_key", "").strip(), validate=True)
        except ValueError:
            raise ServiceError('"access_key" must be written in base64') from None
        self._needs_key = needs_key
        client = http_client(root, timeout=service.TIMEOUT)
        self._web = service.Service(client, "Check the credentials, and their roles.")
        if not settings.get("metadata_host"):
            cloud_of(settings, self._web)  # To refuse an unknown one at once.
        self._transport = RequestsTransport(
            session=requests_session(root, client),
            connection_timeout=30,
            read_timeout=settings.get("timeout_seconds") or 300,
        )

    def close(self) -> None:
        self._web.client.close()

    @cached_property
    def container(self) -> ContainerClient:
        settings = self._settings
        credential: AzureNamedKeyCredential | TokenCredential | str
        if key := self._listed_key() if self._needs_key else settings.get("access_key"):
            credential = AzureNamedKeyCredential(self._name, key.strip())
        else:
            credential = settings.get("sas_token", "").strip() or _Final(self._credential)
        return ContainerClient(
            self._listed_address() or f"https://{self._name}.blob.{self._cloud.storage_suffix}",
            settings["container_name"],
            credential,
            api_version=_BLOB_API,
            transport=self._transport,
            retry_policy=ExponentialRetry(**_RETRY),  # type: ignore[arg-type]
            # In one request each, so that no write can come between two of ours.
            max_single_get_size=largest_state(),
            max_single_put_size=largest_state(),
        )

    @cached_property
    def _cloud(self) -> Cloud:
        return cloud_of(self._settings, self._web)

    @cached_property
    def _entra(self) -> Entra:
        return Entra(self._settings, self._root, self._cloud, self._web)

    @cached_property
    def _credential(self) -> TokenCredential:
        return self._entra.credential(self._transport)

    @cached_property
    def _manager(self) -> tuple[str, dict[str, str]]:
        """The account's address at the Resource Manager, and the headers to ask there with."""
        cloud, group = self._cloud, self._settings["resource_group_name"]
        audience = (cloud.manager_audience or cloud.manager).rstrip("/")
        token = self._credential.get_token(f"{audience}/.default").token
        path = (
            f"subscriptions/{self._entra.subscription(self._credential)}/resourceGroups/{group}"
            f"/providers/Microsoft.Storage/storageAccounts/{self._name}"
        )
        return f"{cloud.manager}/{quote(path)}", {"Authorization": f"Bearer {token}"}

    def _ask_manager(self, method: str, action: str, *expected: int) -> service.Answer:
        url, headers = self._manager
        url += f"{action}?api-version=2023-01-01"
        return self._web.call(method, url, *expected, headers=headers)

    def _listed_key(self) -> str:
        keys = self._ask_manager("POST", "/listKeys").parsed(_Keys).keys
        if key := next((each for each in keys if each.permissions.lower() == "full"), None):
            return key.value
        raise ServiceError("the storage account has no key that may write")

    def _listed_address(self) -> str:
        """An account in a DNS zone is not at the address that follows from its name."""
        if self._settings.get("lookup_blob_endpoint"):
            answer = self._ask_manager("GET", "")
        elif not self._needs_key or (answer := self._ask_manager("GET", "", 403)).status == 403:
            return ""  # OpenTofu needs no right to do more than list the keys.
        return answer.parsed(_Described).properties.primary_endpoints.blob
