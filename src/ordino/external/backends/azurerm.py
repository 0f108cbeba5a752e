"""The state in a blob of Azure Storage, locked by an endless lease on that blob.

The lease's ID is the lock's. Azure does not tell it, so the holder puts it in the blob's metadata.
"""

import base64
import hashlib
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import json

from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.base.system.private_files import check_size
from ordino.external.backends.backend import StoredLockBackend
from ordino.external.backends.lazy_module import LazyModule, require
from ordino.external.backends.lock import (
    LockHeldError,
    LockInfo,
    LockLostError,
    lock_id,
    no_such_lock,
)
from ordino.external.backends.settings import Settings, invalid, of_type, required, with_variables
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE
from ordino.language.values import BOOL, NUMBER, STRING

if TYPE_CHECKING:
    from azure.storage import blob

    from ordino.external.backends import azure_account as azure
else:
    blob = LazyModule("azure.storage.blob")
    azure = LazyModule("ordino.external.backends.azure_account")

_NAMED_ALIKE = """
    environment access_key sas_token snapshot subscription_id tenant_id client_id timeout_seconds
    client_id_file_path client_secret client_secret_file_path client_certificate use_cli use_msi
    client_certificate_path client_certificate_password msi_endpoint use_oidc oidc_token
    use_aks_workload_identity customer_provided_key
"""
VARIABLES = {
    **{name: f"ARM_{name.upper()}" for name in _NAMED_ALIKE.split()},
    "metadata_host": "ARM_METADATA_HOSTNAME ARM_METADATA_HOST",
    "lookup_blob_endpoint": "ARM_USE_DNS_ZONE_ENDPOINT",
    "use_azuread_auth": "ARM_USE_AZUREAD",
    "encryption_scope": "ARM_ENCRYPTION_SCOPE ARM_ENCYRPTION_SCOPE",  # As OpenTofu spells it.
    "oidc_token_file_path": "ARM_OIDC_TOKEN_FILE_PATH AZURE_FEDERATED_TOKEN_FILE",
    "oidc_request_url": "ARM_OIDC_REQUEST_URL ACTIONS_ID_TOKEN_REQUEST_URL SYSTEM_OIDCREQUESTURI",
    "oidc_request_token": "ARM_OIDC_REQUEST_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN"
    " SYSTEM_ACCESSTOKEN",
    "ado_service_connection_id": "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID"
    " ARM_OIDC_AZURE_SERVICE_CONNECTION_ID AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
}
_SINCE_OPENTOFU_1_12 = {"ado_service_connection_id", "customer_provided_key", "encryption_scope"}
_WORKSPACE = "env:"
_LOCK_INFO = "terraformlockid"
_NOT_OUR_LEASE = (
    *("LeaseIdMismatchWithBlobOperation", "LeaseNotPresentWithBlobOperation", "LeaseLost"),
    *("LeaseIdMismatchWithLeaseOperation", "LeaseNotPresentWithLeaseOperation", "BlobNotFound"),
)
_LOCK_ATTEMPTS = 3
_UNKNOWN_HOLDER = LockInfo(
    info="A lease that names no holder. If it stays, end it with `az storage blob lease break`."
)


def _holder(metadata: dict[str, str]) -> bytes:
    found = next((text for name, text in metadata.items() if name.lower() == _LOCK_INFO), "")
    with suppress(ValueError):
        return base64.b64decode(found)
    return b""


def _without_holder(metadata: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in metadata.items() if name.lower() != _LOCK_INFO}


def _customer_key(given: str) -> "blob.CustomerProvidedEncryptionKey":
    with suppress(ValueError):
        if len(key := base64.b64decode(given, validate=True)) == 32:
            digest = base64.b64encode(hashlib.sha256(key).digest()).decode()
            return blob.CustomerProvidedEncryptionKey(given, digest)
    raise invalid('"customer_provided_key" must be 32 bytes, written in base64.')


class AzurermBackend(StoredLockBackend):
    schema = {
        **of_type(STRING, "storage_account_name container_name key resource_group_name"),
        **of_type(STRING, "environment metadata_host endpoint subscription_id tenant_id"),
        **of_type(STRING, "access_key sas_token client_id client_id_file_path msi_endpoint"),
        **of_type(STRING, "client_secret client_secret_file_path client_certificate"),
        **of_type(STRING, "client_certificate_path client_certificate_password"),
        **of_type(STRING, "oidc_token oidc_token_file_path oidc_request_url oidc_request_token"),
        **of_type(STRING, "ado_pipeline_service_connection_id ado_service_connection_id"),
        **of_type(STRING, "customer_provided_key encryption_scope"),
        **of_type(BOOL, "use_azuread_auth use_cli use_msi use_oidc use_aks_workload_identity"),
        **of_type(BOOL, "snapshot lookup_blob_endpoint"),
        "timeout_seconds": NUMBER,
    }
    missing_settings = {
        "opentofu": {"ado_pipeline_service_connection_id", "lookup_blob_endpoint"}
        | _SINCE_OPENTOFU_1_12,
        "terraform": {"timeout_seconds"} | _SINCE_OPENTOFU_1_12,
    }

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        account, container, self._key = (
            required("azurerm", settings, name)
            for name in ("storage_account_name", "container_name", "key")
        )
        if not re.fullmatch(r"[a-z0-9]{3,24}", account):  # It becomes a part of a host's name.
            raise invalid('"storage_account_name" must be 3 to 24 small letters and digits.')
        for module in ("azure.storage.blob", "azure.identity"):
            require(module, "azurerm", "The azurerm backend")
        settings = with_variables(settings, self.schema, root.environment, VARIABLES)
        own_key, scope = settings.get("customer_provided_key"), settings.get("encryption_scope")
        if own_key and scope:
            raise invalid('Set "customer_provided_key" or "encryption_scope", not both.')
        self._reading: dict[str, Any] = {"cpk": _customer_key(own_key)} if own_key else {}
        self._writing = self._reading | ({"encryption_scope": scope} if scope else {})
        with azure.calling("Invalid backend configuration", "set up the azurerm backend"):
            self._account = azure.Account(settings, root)
        self._blob_name = self._key + (
            "" if workspace == DEFAULT_WORKSPACE else _WORKSPACE + workspace
        )
        self.name = self.location = f"azurerm://{account}/{container}/{self._blob_name}"
        self._takes_snapshots = self._owes_snapshot = settings.get("snapshot", False)

    def close(self) -> None:
        self._account.close()

    @property
    def _blob(self) -> "blob.BlobClient":
        return self._account.container.get_blob_client(self._blob_name)

    @property
    def _lease(self) -> str | None:
        return self.lock.id if self.lock else None

    def _properties(self) -> "blob.BlobProperties | None":
        with azure.tolerating("BlobNotFound"):
            return self._blob.get_blob_properties(**self._reading)
        return None

    def _upload(self, data: bytes, **options: Any) -> None:
        as_json = blob.ContentSettings(content_type="application/json")
        self._blob.upload_blob(data, content_settings=as_json, **self._writing, **options)

    def fetch(self) -> bytes:
        with (
            azure.calling("Failed to read the state", f"read {self.name}"),
            azure.tolerating("BlobNotFound"),
        ):
            download = self._blob.download_blob(**self._reading)
            check_size(download.size)
            return bytes(download.readall())
        return b""

    def put(self, data: bytes) -> None:
        with (
            azure.calling("Failed to save the state", f"write {self.name}"),
            azure.tolerating(*_NOT_OUR_LEASE),
        ):
            found = self._properties()
            # Not before each write, of which an apply makes one a second.
            if self._owes_snapshot and found and found.size:
                self._blob.create_snapshot(lease=self._lease, **self._writing)
            self._owes_snapshot = False
            metadata = found.metadata if found else None  # An upload would drop it.
            self._upload(data, overwrite=True, metadata=metadata, lease=self._lease)
            return
        raise LockLostError(self.name, "somebody has removed the lock of this run")

    def acquire(self, lock: LockInfo) -> None:
        self._owes_snapshot = self._takes_snapshots
        with (
            self.acquiring(lock),
            azure.calling("Error acquiring the state lock", f"lock {self.name}"),
        ):
            for _ in range(_LOCK_ATTEMPTS):
                # Only a blob that exists can be leased.
                if not (found := self._properties()):
                    with azure.tolerating("BlobAlreadyExists", "ConditionNotMet", "LeaseIdMissing"):
                        self._upload(b"", overwrite=False)
                elif found.lease.status == "locked" and (holder := _holder(found.metadata)):
                    raise LockHeldError(holder)
                with azure.tolerating("LeaseAlreadyPresent", "BlobNotFound"):
                    self._blob.acquire_lease(lease_duration=-1, lease_id=lock.id)
                    self._name_holder(lock.id, json.encode(lock))
                    return
            raise LockHeldError(json.encode(_UNKNOWN_HOLDER))

    def _name_holder(self, lease: str, holder: bytes) -> None:
        found = self._blob.get_blob_properties(lease=lease, **self._reading)
        metadata = _without_holder(found.metadata)
        if holder:
            metadata[_LOCK_INFO] = base64.b64encode(holder).decode()
        self._blob.set_blob_metadata(metadata, lease=lease, **self._writing)

    def release(self, lock: LockInfo) -> None:
        with (
            azure.calling("Failed to unlock the state", f"unlock {self.name}"),
            azure.tolerating(*_NOT_OUR_LEASE),
        ):
            try:
                self._name_holder(lock.id, b"")
            finally:
                blob.BlobLeaseClient(self._blob, lock.id).release()

    def force_unlock(self, id: str) -> None:
        with azure.calling("Failed to unlock the state", f"unlock {self.name}"):
            found = self._properties()
        if not found or found.lease.status != "locked":
            raise no_such_lock(self.name, "")
        if not (holder := lock_id(_holder(found.metadata))):
            raise error("Failed to unlock the state", f"{self.name}: {_UNKNOWN_HOLDER.info}")
        if holder != id:
            raise no_such_lock(self.name, holder)
        self.release(LockInfo(id))

    def other_workspaces(self) -> list[str]:
        prefix = self._key + _WORKSPACE
        with azure.calling("Failed to list the workspaces", f"list what is beside {self.name}"):
            found = self._account.container.list_blob_names(name_starts_with=prefix)
            names = {name.removeprefix(prefix) for name in found} - {"", DEFAULT_WORKSPACE}
        return sorted(name for name in names if "/" not in name)

    def delete(self) -> None:
        with (
            azure.calling("Failed to delete the workspace", f"delete {self.name}"),
            azure.tolerating("BlobNotFound"),
        ):
            self._blob.delete_blob(delete_snapshots="include", lease=self._lease)
