"""The state in Alibaba Cloud's OSS, locked by a row in TableStore that only one can create.

PREFIX/KEY, PREFIX/NAME/KEY  the objects: the default workspace, and another
BUCKET/OBJECT                the row whose column Info says who holds the lock
BUCKET/OBJECT-md5            the row whose column Digest says what was last written
"""

import hashlib
import posixpath
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import json
from msgspec.structs import replace

from ordino.base.diagnostics import error
from ordino.base.root import Root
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
from ordino.language.values import BOOL, NUMBER, STRING, ObjectType

if TYPE_CHECKING:
    from ordino.external.backends import alibaba, alibaba_bucket, alibaba_table, service
else:
    alibaba = LazyModule("ordino.external.backends.alibaba")
    alibaba_bucket = LazyModule("ordino.external.backends.alibaba_bucket")
    alibaba_table = LazyModule("ordino.external.backends.alibaba_table")
    service = LazyModule("ordino.external.backends.service")

_VARIABLES = {
    "access_key": "ALICLOUD_ACCESS_KEY ALIBABA_CLOUD_ACCESS_KEY_ID ALICLOUD_ACCESS_KEY_ID",
    "secret_key": "ALICLOUD_SECRET_KEY ALIBABA_CLOUD_ACCESS_KEY_SECRET ALICLOUD_ACCESS_KEY_SECRET",
    "region": "ALICLOUD_REGION ALIBABA_CLOUD_REGION ALICLOUD_DEFAULT_REGION",
    "endpoint": "ALICLOUD_OSS_ENDPOINT ALIBABA_CLOUD_OSS_ENDPOINT OSS_ENDPOINT",
    "ecs_role_name": "ALICLOUD_ECS_ROLE_NAME ALIBABA_CLOUD_ECS_METADATA",
    "shared_credentials_file": "ALICLOUD_SHARED_CREDENTIALS_FILE ALIBABA_CLOUD_CREDENTIALS_FILE",
    "assume_role_role_arn": "ALICLOUD_ASSUME_ROLE_ARN ALIBABA_CLOUD_ROLE_ARN",
    "assume_role_session_name": "ALICLOUD_ASSUME_ROLE_SESSION_NAME ALIBABA_CLOUD_ROLE_SESSION_NAME",
    **{
        name: f"ALICLOUD_{name.upper()} ALIBABA_CLOUD_{name.upper()}"
        for name in ("security_token", "profile", "sts_endpoint", "tablestore_endpoint")
    },
}
_ACLS = ("private", "public-read", "public-read-write")
_LOCK_ATTEMPTS = 3
_DIGEST_PATIENCE = 10.0


def _md5(data: bytes) -> bytes:
    return hashlib.md5(data, usedforsecurity=False).hexdigest().encode()


def _state_headers(settings: Settings) -> dict[str, str]:
    headers = {"Content-Type": "application/json"}
    if acl := settings.get("acl"):
        if acl not in _ACLS:
            raise invalid(f'The oss backend\'s "acl" must be one of {", ".join(_ACLS)}.')
        # As Terraform sends it, so that a change of tools never changes who can read the state.
        headers["x-oss-acl"] = acl
    if settings.get("encrypt"):
        headers["x-oss-server-side-encryption"] = "AES256"
    return headers


class OssBackend(StoredLockBackend):
    schema = {
        **of_type(STRING, "bucket prefix key acl region endpoint sts_endpoint"),
        **of_type(STRING, "tablestore_endpoint tablestore_instance_name tablestore_table"),
        **of_type(STRING, "access_key secret_key security_token ecs_role_name"),
        **of_type(STRING, "profile shared_credentials_file"),
        **of_type(STRING, "assume_role_role_arn assume_role_session_name assume_role_policy"),
        "assume_role_session_expiration": NUMBER,
        "assume_role": ObjectType(
            of_type(STRING, "role_arn session_name policy") | {"session_expiration": NUMBER}
        ),
        "encrypt": BOOL,
    }
    missing_settings = {"opentofu": {"tablestore_instance_name"}}
    blocks = ("assume_role",)
    listed_blocks = {"opentofu": {"assume_role"}, "terraform": {"assume_role"}}

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        bucket = required("oss", settings, "bucket")
        self._prefix = settings.get("prefix", "env:")
        self._key = settings.get("key", "terraform.tfstate")
        if self._prefix.startswith(("/", "./")):
            raise invalid('The oss backend\'s "prefix" cannot start with "/" or "./".')
        if not self._key or self._key != self._key.strip("/"):
            raise invalid('The oss backend\'s "key" cannot be empty, or start or end with a slash.')
        self._object, self._headers = self._object_of(workspace), _state_headers(settings)
        self._row = f"{bucket}/{self._object}"
        self._digest_row = f"{self._row}-md5"
        settings = with_variables(settings, self.schema, root.environment, _VARIABLES)
        if has_table := "tablestore_table" in settings:
            required("oss", settings, "tablestore_endpoint")
        require("alibabacloud_oss_v2", "oss", "The oss backend")
        with service.calling("Invalid backend configuration", "set up the oss backend"):
            self._account = alibaba.Account(settings, root)
            self._bucket = alibaba_bucket.Bucket(self._account, settings)
            self._table = alibaba_table.Table(self._account, settings) if has_table else None
        # Within Alibaba Cloud a bucket's name is unique, whichever endpoint leads to it.
        host = "" if self._bucket.endpoint.endswith(".aliyuncs.com") else self._bucket.endpoint
        self.name, self.location = f"oss://{self._row}", f"oss {host} {self._row}"

    def _object_of(self, workspace: str) -> str:
        folder = "" if workspace == DEFAULT_WORKSPACE else workspace
        return posixpath.normpath(posixpath.join(self._prefix, folder, self._key))

    def close(self) -> None:
        self._account.close()

    def fetch(self) -> bytes:
        deadline = time.monotonic() + _DIGEST_PATIENCE
        with service.calling("Failed to read the state", f"read {self.name}"):
            while True:
                data = self._bucket.get(self._object)
                if self._digest() in (b"", _md5(data)):
                    return data
                if time.monotonic() >= deadline:
                    break
                time.sleep(0.5)
        cure = f"set its Digest to {_md5(data).decode()}" if data else "delete that row"
        raise error(
            "The state does not match its digest",
            f"{self.name} is not what the TableStore row {self._digest_row} says was last written."
            f" If the bucket has the right state, {cure}. Otherwise restore the state.",
        )

    def _digest(self) -> bytes:
        with suppress(alibaba.DeniedError):  # As for a role that may only plan without the lock.
            return self._table.get(self._digest_row, "Digest") if self._table else b""
        return b""

    def put(self, data: bytes) -> None:
        with service.calling("Failed to save the state", f"write {self.name}"):
            if self._table:
                if self.lock and lock_id(self._table.get(self._row, "Info")) != self.lock.id:
                    raise LockLostError(self.name, "somebody has removed the lock of this run")
                # Every tool accepts a state without a digest, so a kill in between does no harm.
                self._table.delete(self._digest_row)
            self._bucket.put(self._object, data, self._headers)
            if self._table:
                with suppress(service.ServiceError):  # The state is safe, which is what counts.
                    self._table.put(self._digest_row, "Digest", _md5(data))

    def acquire(self, lock: LockInfo) -> None:
        if not self._table:
            return
        info = json.encode(replace(lock, path=self._row))
        with (
            self.acquiring(lock),
            service.calling("Error acquiring the state lock", f"lock {self.name}"),
        ):
            for _ in range(_LOCK_ATTEMPTS):
                if self._table.put(self._row, "Info", info, only_new=True):
                    return
                if (holder := self._table.get(self._row, "Info")) == info:
                    return  # Only the answer to the first attempt was lost.
                if holder:  # Otherwise it was released between our two requests.
                    raise LockHeldError(holder)
            raise LockHeldError

    def release(self, lock: LockInfo) -> None:
        self._remove_lock(lock.id)

    def force_unlock(self, id: str) -> None:
        if (found := self._remove_lock(id)) != id or not id:
            raise no_such_lock(self.name, found)

    def _remove_lock(self, id: str) -> str:
        """Returns the ID that it found."""
        if not self._table:
            return ""
        with service.calling("Failed to unlock the state", f"unlock {self.name}"):
            found = lock_id(holder := self._table.get(self._row, "Info"))
            if id and found == id:
                # Conditional, since a retry after a lost answer could remove the next holder's.
                self._table.delete(self._row, only_with=("Info", holder))
        return found

    def other_workspaces(self) -> list[str]:
        start = self._object_of(DEFAULT_WORKSPACE).removesuffix(posixpath.normpath(self._key))
        with service.calling("Failed to list the workspaces", f"list what is beside {self.name}"):
            found = set(self._bucket.names(start))
        names = {each.removeprefix(start).partition("/")[0] for each in found}
        return sorted(n for n in names - {"", DEFAULT_WORKSPACE} if self._object_of(n) in found)

    def delete(self) -> None:
        with service.calling("Failed to delete the workspace", f"delete {self.name}"):
            if self._table:
                self._table.delete(self._digest_row)
            self._bucket.delete(self._object)
