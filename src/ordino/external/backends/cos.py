"""The state in Tencent Cloud Object Storage, locked by an object beside it.

A bucket with versions cannot refuse to overwrite an object. But a tag of the account can be
created only once, so whoever wants the lock holds a tag while it looks for that object and writes
it. The lock's ID is the MD5 of the object.
"""

import hashlib
import posixpath
import time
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
from ordino.external.backends.settings import Settings, invalid, of_type, required, with_variables
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE
from ordino.language.values import BOOL, NUMBER, STRING, ObjectType

if TYPE_CHECKING:
    from ordino.external.backends import service, tencent_account, tencent_bucket
else:
    service = LazyModule("ordino.external.backends.service")
    tencent_account = LazyModule("ordino.external.backends.tencent_account")
    tencent_bucket = LazyModule("ordino.external.backends.tencent_bucket")

_ONLY_IN_TERRAFORM = "endpoint domain profile shared_credentials_dir cam_role_name"
_VARIABLES = {
    name: f"TENCENTCLOUD_{name.upper()}"
    for name in f"secret_id secret_key security_token region {_ONLY_IN_TERRAFORM}".split()
}
_ROLE = {**of_type(STRING, "role_arn session_name policy external_id"), "session_duration": NUMBER}
_TAG_KEY = "tencentcloud-terraform-lock"
_TAG_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.6)
"""A run that is alive holds the tag for only two requests."""
_UNLOCK_ATTEMPTS = 3


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _prefix_and_key(settings: Settings) -> tuple[str, str]:
    prefix, key = settings.get("prefix", ""), settings.get("key", "terraform.tfstate")
    if prefix.startswith(("/", "./")) or ".." in prefix.split("/"):
        raise invalid('The cos backend\'s "prefix" must be a plain folder, like states/network.')
    if key.startswith("/") or posixpath.basename(key) in ("", ".") or ".." in key.split("/"):
        raise invalid('The cos backend\'s "key" must be a plain name, like network.tfstate.')
    folder = posixpath.normpath(prefix)
    return "" if folder == "." else f"{folder}/", posixpath.normpath(key)


class CosBackend(StoredLockBackend):
    schema = {
        **of_type(STRING, "bucket prefix key acl region secret_id secret_key security_token"),
        **of_type(STRING, _ONLY_IN_TERRAFORM),
        **of_type(BOOL, "encrypt accelerate"),
        "assume_role": ObjectType(_ROLE),
    }
    missing_settings = {"opentofu": {*_ONLY_IN_TERRAFORM.split(), "assume_role.external_id"}}
    blocks = ("assume_role",)
    listed_blocks = {"opentofu": {"assume_role"}, "terraform": {"assume_role"}}

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        self._prefix, self._key = _prefix_and_key(settings)
        settings = with_variables(settings, self.schema, root.environment, _VARIABLES)
        bucket = required("cos", settings, "bucket")
        required("cos", settings, "region")
        with service.calling("Invalid backend configuration", "set up the cos backend"):
            self._account = tencent_account.Account(settings, root)
            self._bucket = tencent_bucket.Bucket(settings, self._account)
        folder = "" if workspace == DEFAULT_WORKSPACE else f"{workspace}/"
        self._state = self._prefix + folder + self._key
        self._lock = f"{self._state}.tflock"
        self._tag = _md5(f"{bucket}:{self._lock}".encode())
        # A bucket's name ends in its account's number, so it is unique across regions.
        self.name = self.location = f"cos://{bucket}/{self._state}"

    def close(self) -> None:
        self._account.close()

    def fetch(self) -> bytes:
        with service.calling("Failed to read the state", f"read {self.name}"):
            return self._bucket.get(self._state) or b""

    def put(self, data: bytes) -> None:
        with service.calling("Failed to save the state", f"write {self.name}"):
            if self.lock and not self._is_held_with(self.lock):
                raise LockLostError(self.name, "somebody has removed the lock of this run")
            self._bucket.put(self._state, data)

    def _lock_text(self, lock: LockInfo) -> bytes:
        return json.encode(replace(lock, path=self._lock))

    def _is_held_with(self, lock: LockInfo) -> bool:
        return self._bucket.get(self._lock) == self._lock_text(lock)

    def unlock_id(self, lock: LockInfo) -> str:
        return _md5(self._lock_text(lock))

    def acquire(self, lock: LockInfo) -> None:
        with (
            self.acquiring(lock),
            service.calling("Error acquiring the state lock", f"lock {self.name}"),
        ):
            self._take_tag()
            try:
                self._check_free()
                is_new = self._bucket.put(self._lock, self._lock_text(lock), overwrite=False)
                # It is ours even so, if only the answer to the first attempt was lost.
                if not (is_new or self._is_held_with(lock)):
                    self._check_free()
                    raise LockHeldError
            finally:
                self._account.delete_tag(_TAG_KEY, self._tag)

    def _check_free(self) -> None:
        if (holder := self._bucket.get(self._lock)) is not None:
            raise LockHeldError(with_id(holder, _md5(holder)))

    def _take_tag(self) -> None:
        for pause in (0, *_TAG_PAUSES):
            time.sleep(pause)
            self._check_free()
            if self._account.create_tag(_TAG_KEY, self._tag):
                return
        info = f"It has made the tag {_TAG_KEY}, and not yet the lock object"
        raise LockHeldError(json.encode(LockInfo(self._tag, info=info)))

    def release(self, lock: LockInfo) -> None:
        with service.calling("Failed to unlock the state", f"unlock {self.name}"):
            self._remove_lock(self._lock_text(lock))

    def _remove_lock(self, holder: bytes) -> None:
        """It looks before each attempt, since a blind retry could remove the next holder's."""
        for attempts_left in reversed(range(_UNLOCK_ATTEMPTS)):
            if self._bucket.get(self._lock) != holder:
                return
            if not attempts_left:
                self._bucket.delete(self._lock)
            elif self._bucket.try_delete(self._lock):
                return

    def force_unlock(self, id: str) -> None:
        with service.calling("Failed to unlock the state", f"unlock {self.name}"):
            holder = self._bucket.get(self._lock)
            if holder is None:
                if id != self._tag or not self._account.delete_tag(_TAG_KEY, self._tag):
                    raise no_such_lock(self.name, "")
            elif id and id in (_md5(holder), lock_id(holder)):
                self._account.delete_tag(_TAG_KEY, self._tag)  # A killed run may have left both.
                self._remove_lock(holder)
            else:
                raise no_such_lock(self.name, _md5(holder))

    def other_workspaces(self) -> list[str]:
        with service.calling("Failed to list the workspaces", f"list what is beside {self.name}"):
            found = [name.removeprefix(self._prefix) for name in self._bucket.names(self._prefix)]
        names = {name for name, _, key in (n.partition("/") for n in found) if key == self._key}
        return sorted(names - {"", DEFAULT_WORKSPACE})

    def delete(self) -> None:
        with service.calling("Failed to delete the workspace", f"delete {self.name}"):
            self._bucket.delete(self._state)
