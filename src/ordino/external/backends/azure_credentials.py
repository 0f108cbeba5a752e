"""Signing in to Microsoft Entra with azure-identity, in the order that Terraform tries."""

import base64
import logging
import shutil
import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import httpx
from azure import identity
from azure.core.credentials import AccessToken, TokenCredential
from msgspec import Struct

from ordino.base.root import Root
from ordino.external.backends.service import Service, ServiceError, checked_url, text_of
from ordino.external.backends.settings import Settings

logging.getLogger("azure").addHandler(logging.NullHandler())  # Its errors say the same.

_CLI_SECONDS = 120


class Cloud(Struct, frozen=True):
    login: str
    manager: str
    """The address of the Resource Manager."""
    storage_suffix: str
    manager_audience: str = ""
    oidc_audience: str = "api://AzureADTokenExchange"


class _Federated(Struct, rename="camel"):
    value: str = ""
    """From GitHub Actions."""
    oidc_token: str = ""
    """From Azure Pipelines."""


class _Granted(Struct):
    access_token: str
    expires_on: int | str = ""


class _IdentityEndpoint(Struct, frozen=True):
    """A managed identity at `msi_endpoint`, which azure-identity cannot be pointed at."""

    web: Service
    url: str
    client_id: str

    def get_token(self, *scopes: str, **_: Any) -> AccessToken:
        query = {"api-version": "2018-02-01", "resource": scopes[0].removesuffix("/.default")}
        query |= {"client_id": self.client_id} if self.client_id else {}
        answer = self.web.call("GET", self.url, params=query, headers={"Metadata": "true"})
        granted = answer.parsed(_Granted)
        expiry = str(granted.expires_on)
        return AccessToken(granted.access_token, int(expiry if expiry.isdecimal() else time.time()))


class Entra:
    def __init__(self, settings: Settings, root: Root, cloud: Cloud, web: Service) -> None:
        self._root, self._cloud, self._web = root, cloud, web
        self._settings = settings
        if settings.get("use_aks_workload_identity"):
            from_pod = {
                "client_id": root.variable("AZURE_CLIENT_ID"),
                "tenant_id": root.variable("AZURE_TENANT_ID"),
            }
            self._settings = from_pod | settings | {"use_oidc": True}

    def _value(self, name: str) -> str:
        """A setting that may also be given in a file."""
        given: str = self._settings.get(name, "").strip()
        stored = text_of(self._root, self._settings.get(f"{name}_file_path", ""))
        if given and stored and given != stored:
            raise ServiceError(f'"{name}" and "{name}_file_path" differ. Set only one')
        return given or stored

    def credential(self, transport: object) -> TokenCredential:
        settings, client, tenant = (
            self._settings,
            self._value("client_id"),
            self._value("tenant_id"),
        )
        application = self._application()
        if application and client and tenant:
            return application(
                tenant,
                client,
                authority=self._cloud.login,
                disable_instance_discovery=True,  # It would ask the public cloud about any other.
                transport=transport,
            )
        if settings.get("use_msi"):
            if url := settings.get("msi_endpoint"):
                return _IdentityEndpoint(self._web, checked_url(url, '"msi_endpoint"'), client)
            return identity.ManagedIdentityCredential(client_id=client or None, transport=transport)
        if not (settings.get("use_cli", True) and self._has_cli()):
            raise ServiceError(
                'signing in as an application needs "client_id" and "tenant_id"'
                if application
                else 'there are no Azure credentials. Sign in with `az login`, or set "access_key",'
                ' "sas_token", "client_secret", "use_msi", or "use_oidc" with a source of tokens'
            )
        subscription = settings.get("subscription_id")
        return identity.AzureCliCredential(
            subscription=subscription,
            tenant_id="" if subscription else tenant,  # az refuses the two together.
            process_timeout=_CLI_SECONDS,
        )

    def _has_cli(self) -> bool:
        return shutil.which("az", path=self._root.variable("PATH")) is not None

    def _application(self) -> Callable[..., TokenCredential] | None:
        settings = self._settings
        if certificate := self._certificate():
            password = settings.get("client_certificate_password")
            return partial(
                identity.CertificateCredential, certificate_data=certificate, password=password
            )
        if secret := self._value("client_secret"):
            return partial(identity.ClientSecretCredential, client_secret=secret)
        can_ask = settings.get("oidc_request_url") and settings.get("oidc_request_token")
        if settings.get("use_oidc") and (self._value("oidc_token") or can_ask):
            return partial(identity.ClientAssertionCredential, func=self._assertion)
        return None

    def _certificate(self) -> bytes:
        if given := self._settings.get("client_certificate"):
            try:
                return base64.b64decode(given)
            except ValueError:
                raise ServiceError('"client_certificate" must be a PFX file in base64') from None
        name = self._settings.get("client_certificate_path")
        try:
            return self._root.user_path(name).read_bytes() if name else b""
        except OSError as failure:
            raise ServiceError(
                f'"client_certificate_path" cannot be read: {failure.strerror}'
            ) from None

    def _assertion(self) -> str:
        """Asked for at each sign-in, since these tokens last only minutes."""
        settings = self._settings
        if token := self._value("oidc_token"):
            return token
        url = httpx.URL(settings["oidc_request_url"])
        headers = {"Authorization": f"Bearer {settings['oidc_request_token'].strip()}"}
        connection = settings.get("ado_pipeline_service_connection_id")
        if connection := connection or settings.get("ado_service_connection_id"):
            method, query = "POST", {"api-version": "7.1", "serviceConnectionId": connection}
            headers |= {"Content-Type": "application/json", "X-TFS-FedAuthRedirect": "Suppress"}
        else:
            method, query = "GET", {"audience": self._cloud.oidc_audience}
        url = url.copy_with(params=query | dict(url.params))
        found = self._web.call(method, str(url), headers=headers).parsed(_Federated)
        return found.value or found.oidc_token

    def subscription(self, credential: TokenCredential) -> str:
        if subscription := self._settings.get("subscription_id"):
            return str(subscription)
        if isinstance(credential, identity.AzureCliCredential):
            shown = subprocess.run(
                ["az", "account", "show", "--query", "id", "--output", "tsv"],
                env=self._root.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
            if shown.returncode == 0 and shown.stdout.strip():
                return shown.stdout.decode(errors="replace").strip()
        raise ServiceError('looking up the storage account needs "subscription_id"')
