"""The state in Google Cloud Storage, locked by an object beside it that only one can create.

The lock's ID is that object's generation, which the server picks.
"""

import base64
import os
import posixpath
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import json
from msgspec.structs import replace

from ordino.base.root import Root
from ordino.external.backends.backend import StoredLockBackend
from ordino.external.backends.lazy_module import LazyModule
from ordino.external.backends.lock import (
    LockHeldError,
    LockInfo,
    LockLostError,
    lock_id,
    no_such_lock,
    with_id,
)
from ordino.external.backends.settings import (
    STRING_LIST,
    Settings,
    invalid,
    of_type,
    required,
    with_variables,
)
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE
from ordino.language.values import STRING

if TYPE_CHECKING:
    from ordino.external.backends import google_bucket, service
else:
    google_bucket = LazyModule("ordino.external.backends.google_bucket")
    service = LazyModule("ordino.external.backends.service")

_VARIABLES = {
    "access_token": "GOOGLE_OAUTH_ACCESS_TOKEN",
    "encryption_key": "GOOGLE_ENCRYPTION_KEY",
    "kms_encryption_key": "GOOGLE_KMS_ENCRYPTION_KEY",
    "universe_domain": "GOOGLE_BACKEND_UNIVERSE_DOMAIN GOOGLE_CLOUD_UNIVERSE_DOMAIN",
    **{
        name: f"GOOGLE_BACKEND_{name.upper()} GOOGLE_{name.upper()}"
        for name in ("credentials", "impersonate_service_account", "storage_custom_endpoint")
    },
}
_STATE, _LOCK = ".tfstate", ".tflock"
_LOCK_ATTEMPTS = 3


def _customer_key(given: str, root: Root) -> bytes:
    is_file = os.path.isfile(root.user_path(given))  # noqa: PTH113  It may be too long a name.
    with suppress(ValueError):
        if len(key := base64.b64decode(service.text_of(root, given) if is_file else given)) == 32:
            return key
    raise invalid('"encryption_key" must be 32 bytes written in base64, or a file with that.')


class GcsBackend(StoredLockBackend):
    schema = {
        **of_type(STRING, "bucket prefix credentials access_token impersonate_service_account"),
        **of_type(STRING, "encryption_key kms_encryption_key"),
        **of_type(STRING, "storage_custom_endpoint universe_domain"),
        "impersonate_service_account_delegates": STRING_LIST,
    }
    missing_settings = {"terraform": {"universe_domain"}}

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        bucket = required("gcs", settings, "bucket")
        settings = with_variables(settings, self.schema, root.environment, _VARIABLES)
        own_key, kms_key = settings.get("encryption_key"), settings.get("kms_encryption_key")
        if own_key and kms_key:
            raise invalid('Set "encryption_key" or "kms_encryption_key", not both.')
        self._kms_query = {"kmsKeyName": kms_key} if kms_key else {}
        with service.calling("Invalid backend configuration", "set up the gcs backend"):
            self._key_headers = (
                google_bucket.customer_key_headers(_customer_key(own_key, root)) if own_key else {}
            )
            self._bucket = google_bucket.Bucket(bucket, settings, root)
        prefix = settings.get("prefix", "").lstrip("/")
        self._state, self._lock = (
            posixpath.normpath(posixpath.join(prefix, workspace + ending))
            for ending in (_STATE, _LOCK)
        )
        self._prefix = self._state.removesuffix(workspace + _STATE)
        self.name, self._lock_url = f"gs://{bucket}/{self._state}", f"gs://{bucket}/{self._lock}"
        # Within Google a bucket's name is unique, whichever endpoint leads to it.
        host = "" if self._bucket.host.endswith(".googleapis.com") else self._bucket.host
        self.location = f"gcs {host} {bucket}/{self._state}"

    def close(self) -> None:
        self._bucket.close()

    def fetch(self) -> bytes:
        with service.calling("Failed to read the state", f"read {self.name}"):
            data, generation = self._bucket.get(self._state, self._key_headers)
            if not generation:
                self._bucket.check_exists()
            return data

    def put(self, data: bytes) -> None:
        with service.calling("Failed to save the state", f"write {self.name}"):
            if self.lock and lock_id(self._bucket.get(self._lock)[0]) != self.lock.id:
                raise LockLostError(self.name, "somebody has removed the lock of this run")
            self._bucket.put(self._state, data, self._key_headers, **self._kms_query)

    def acquire(self, lock: LockInfo) -> None:
        info = json.encode(replace(lock, path=self._lock_url))
        with (
            self.acquiring(lock),
            service.calling("Error acquiring the state lock", f"lock {self.name}"),
        ):
            for _ in range(_LOCK_ATTEMPTS):
                if self._bucket.put(self._lock, info, ifGenerationMatch="0"):
                    return
                holder, generation = self._bucket.get(self._lock)
                if holder == info:  # Only the answer to the first attempt was lost.
                    return
                if generation:  # Otherwise it was released between our two requests.
                    raise LockHeldError(with_id(holder, generation))
            raise LockHeldError

    def release(self, lock: LockInfo) -> None:
        self._remove_lock(lock.id)

    def force_unlock(self, id: str) -> None:
        is_removed, generation = self._remove_lock(id)
        if not is_removed:
            raise no_such_lock(self.name, generation)

    def _remove_lock(self, id: str) -> tuple[bool, str]:
        """Whether it was there, and the generation found. The ID within the lock names it too."""
        with service.calling("Failed to unlock the state", f"unlock {self.name}"):
            holder, generation = self._bucket.get(self._lock)
            if is_it := bool(id) and id in (generation, lock_id(holder)):
                self._bucket.delete(self._lock, ifGenerationMatch=generation)
        return is_it, generation

    def other_workspaces(self) -> list[str]:
        with service.calling("Failed to list the workspaces", f"list what is beside {self.name}"):
            found = list(self._bucket.names(self._prefix, delimiter="/"))
        names = {posixpath.basename(n).removesuffix(_STATE) for n in found if n.endswith(_STATE)}
        return sorted(names - {"", DEFAULT_WORKSPACE})

    def delete(self) -> None:
        with service.calling("Failed to delete the workspace", f"delete {self.name}"):
            self._bucket.delete(self._state)
