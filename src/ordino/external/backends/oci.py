"""The state in Oracle Cloud's Object Storage, locked by an object that only one can create.

KEY              the state
KEY.lock         who holds its lock
PREFIX/NAME/KEY  another workspace
"""

import posixpath
import re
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
)
from ordino.external.backends.settings import Settings, invalid, of_type, required, with_variables
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE
from ordino.language.values import STRING

if TYPE_CHECKING:
    from ordino.external.backends import oracle_bucket, service
else:
    oracle_bucket = LazyModule("ordino.external.backends.oracle_bucket")
    service = LazyModule("ordino.external.backends.service")

_DEFAULTS = {"key": "terraform.tfstate", "workspace_key_prefix": "tf-state-env"}
_LOCK_ATTEMPTS = 3


def _check_names(bucket: str, key: str, prefix: str) -> None:
    if not re.fullmatch(r"[\w-]+", bucket, re.ASCII):
        raise invalid('The oci backend\'s "bucket" may have only letters, digits, "-" and "_".')
    if {"", ".", ".."} & set(key.split("/")):
        raise invalid('The oci backend\'s "key" must be a plain name, like states/network.tfstate.')
    if prefix and {"", ".", ".."} & set(prefix.removesuffix("/").split("/")):
        raise invalid('The oci backend\'s "workspace_key_prefix" must be a plain name, like envs.')


def _encryption_headers(settings: Settings) -> tuple[dict[str, str], dict[str, str]]:
    """Those for reading the state, and those for writing it."""
    own_key, kms_key = settings.get("sse_customer_key"), settings.get("kms_key_id")
    if not own_key:
        return {}, {"opc-sse-kms-key-id": kms_key} if kms_key else {}
    if kms_key:
        raise invalid('Set "sse_customer_key" or "kms_key_id", not both.')
    headers = {
        "opc-sse-customer-algorithm": settings.get("sse_customer_algorithm", "AES256"),
        "opc-sse-customer-key": own_key,
        "opc-sse-customer-key-sha256": required("oci", settings, "sse_customer_key_sha256"),
    }
    return headers, headers


class OciBackend(StoredLockBackend):
    schema = {
        **of_type(STRING, "namespace bucket key workspace_key_prefix region"),
        **of_type(STRING, "auth config_file_profile tenancy_ocid user_ocid fingerprint"),
        **of_type(STRING, "private_key private_key_path private_key_password kms_key_id"),
        **of_type(STRING, "sse_customer_key sse_customer_key_sha256 sse_customer_algorithm"),
    }

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        namespace, bucket = (required("oci", settings, name) for name in ("namespace", "bucket"))
        # A setting that is written as "" stays so: an empty prefix is not the default one.
        variables = {name: f"OCI_{name} {name}" for name in self.schema if name not in settings}
        named = _DEFAULTS | settings
        settings = with_variables(settings, self.schema, root.environment, variables)
        self._key, prefix = ((named | settings)[name] for name in ("key", "workspace_key_prefix"))
        _check_names(bucket, self._key, prefix)
        self._reading, self._writing = _encryption_headers(settings)
        with service.calling("Invalid backend configuration", "set up the oci backend"):
            self._bucket = oracle_bucket.Bucket(namespace, bucket, settings, root)
        self._prefix = posixpath.join(prefix, "")
        is_default = workspace == DEFAULT_WORKSPACE
        self._state = self._key if is_default else f"{self._prefix}{workspace}/{self._key}"
        self._lock = f"{self._state}.lock"
        self.name = f"oci://{bucket}@{namespace}/{self._state}"
        # Each region has buckets of its own, whichever endpoint leads to them.
        self.location = f"oci {self._bucket.region} {namespace}/{bucket}/{self._state}"

    def close(self) -> None:
        self._bucket.close()

    def fetch(self) -> bytes:
        with service.calling("Failed to read the state", f"read {self.name}"):
            return self._bucket.get(self._state, self._reading)[0]

    def put(self, data: bytes) -> None:
        with service.calling("Failed to save the state", f"write {self.name}"):
            if self.lock and lock_id(self._bucket.get(self._lock)[0]) != self.lock.id:
                raise LockLostError(self.name, "somebody has removed the lock of this run")
            self._bucket.put(self._state, data, self._writing)

    def acquire(self, lock: LockInfo) -> None:
        info = json.encode(replace(lock, path=self._state))
        with (
            self.acquiring(lock),
            service.calling("Error acquiring the state lock", f"lock {self.name}"),
        ):
            for _ in range(_LOCK_ATTEMPTS):
                if self._bucket.create(self._lock, info):
                    return
                holder, etag = self._bucket.get(self._lock)
                if holder == info:  # Only the answer to the first attempt was lost.
                    return
                if etag:  # Otherwise it was released between our two requests.
                    raise LockHeldError(holder)
            raise LockHeldError

    def release(self, lock: LockInfo) -> None:
        self._remove_lock(lock.id)

    def force_unlock(self, id: str) -> None:
        if (found := self._remove_lock(id)) != id or not id:
            raise no_such_lock(self.name, found)

    def _remove_lock(self, id: str) -> str:
        """The ID that was found. The lock is removed only if that is the one given."""
        with service.calling("Failed to unlock the state", f"unlock {self.name}"):
            holder, etag = self._bucket.get(self._lock)
            found = lock_id(holder)
            if etag and not found:
                raise service.ServiceError(f"{self._lock} names no holder. Delete that object")
            if etag and found == id:
                self._bucket.delete(self._lock, etag)
        return found

    def other_workspaces(self) -> list[str]:
        pattern = re.compile(f"{re.escape(self._prefix)}([^/]+)/{re.escape(self._key)}")
        with service.calling("Failed to list the workspaces", f"list what is beside {self.name}"):
            matches = map(pattern.fullmatch, self._bucket.names(self._prefix))
            return sorted({match[1] for match in matches if match} - {DEFAULT_WORKSPACE})

    def delete(self) -> None:
        with service.calling("Failed to delete the workspace", f"delete {self.name}"):
            self._bucket.delete(self._state)
