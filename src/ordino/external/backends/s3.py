"""The state in an S3 bucket, locked by a file beside it, by an item in DynamoDB, or by both."""

import base64
import hashlib
import posixpath
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from msgspec import json
from msgspec.structs import replace

from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.root import Root
from ordino.base.system.private_files import read_chunks
from ordino.external.backends.backend import StoredLockBackend
from ordino.external.backends.lazy_module import LazyModule
from ordino.external.backends.lock import LockHeldError, LockInfo, LockLostError, lock_id
from ordino.external.backends.settings import (
    STRING_MAP,
    STRING_SET,
    Settings,
    invalid,
    of_type,
    required,
)
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE
from ordino.language.values import BOOL, NUMBER, STRING, ObjectType

if TYPE_CHECKING:
    from ordino.external.backends import aws
else:
    aws = LazyModule("ordino.external.backends.aws")  # It imports botocore.

_ROLE = of_type(STRING, "role_arn duration policy session_name") | {"policy_arns": STRING_SET}
_DIGEST_PATIENCE = 10.0
_LOCK_ATTEMPTS = 3
_DENIED = ("AccessDenied", "AccessDeniedException")
_UNLOCKING = "Failed to unlock the state"


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


class _Bucket:
    def __init__(self, client: Any, settings: Settings, environ: Mapping[str, str]) -> None:
        self.client, self.name = client, settings["bucket"]
        self._reading: dict[str, Any] = {"Bucket": self.name}
        self._writing: dict[str, Any] = {"ContentType": "application/json"}
        own_key = settings.get("sse_customer_key") or environ.get("AWS_SSE_CUSTOMER_KEY")
        if own_key and settings.get("kms_key_id"):
            raise invalid('Set "kms_key_id" or "sse_customer_key", not both.')
        if own_key and len(base64.b64decode(own_key, validate=True)) != 32:
            raise invalid('"sse_customer_key" must be 32 bytes, written in base64.')
        if settings.get("encrypt"):
            if kms_key := settings.get("kms_key_id"):
                self._writing |= {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": kms_key}
            elif own_key:
                key = base64.b64decode(own_key)
                self._reading |= {"SSECustomerAlgorithm": "AES256", "SSECustomerKey": key}
            else:
                self._writing["ServerSideEncryption"] = "AES256"
        if settings.get("acl"):
            self._writing["ACL"] = settings["acl"]
        self._has_checksums = not settings.get("skip_s3_checksum")

    def get(self, key: str) -> tuple[bytes, str]:
        """The content and its ETag, both empty if there is no such object."""
        with aws.tolerating("NoSuchKey"):
            found = self.client.get_object(Key=key, **self._reading)
            with closing(found["Body"]) as body:
                data = read_chunks(body.iter_chunks(1 << 20), found.get("ContentLength", 0))
            return data, found.get("ETag", "*")
        return b"", ""

    def put(self, key: str, data: bytes, tags: Mapping[str, str] | None, **more: str) -> None:
        if tags:
            more["Tagging"] = urlencode(tags)
        if self._has_checksums:
            more["ChecksumAlgorithm"] = "SHA256"  # A bucket with Object Lock wants it named.
            more["ChecksumSHA256"] = base64.b64encode(hashlib.sha256(data).digest()).decode()
        self.client.put_object(Key=key, Body=data, **self._reading, **self._writing, **more)

    def delete(self, key: str, **condition: str) -> None:
        self.client.delete_object(Bucket=self.name, Key=key, **condition)


class _LockFile:
    def __init__(self, bucket: _Bucket, key: str, tags: Mapping[str, str] | None) -> None:
        self._bucket, self._key, self._tags = bucket, f"{key}.tflock", tags

    def holder(self) -> bytes:
        return self._bucket.get(self._key)[0]

    def is_lost(self, id: str) -> bool:
        return lock_id(self.holder()) != id

    def take(self, info: bytes) -> bool:
        # The second code is for a conditional write that met another one at every attempt.
        with aws.tolerating("PreconditionFailed", "ConditionalRequestConflict"):
            self._bucket.put(self._key, info, self._tags, IfNoneMatch="*")
            return True
        return False

    def remove(self, info: bytes) -> None:
        holder, etag = self._bucket.get(self._key)
        if holder != info:
            return
        # Conditional, since a retry after a lost answer could remove the next holder's lock.
        with aws.tolerating("PreconditionFailed", "NoSuchKey"):
            with aws.tolerating(
                "NotImplemented"
            ):  # Not every store that speaks S3 has the condition.
                self._bucket.delete(self._key, IfMatch=etag)
                return
            self._bucket.delete(self._key)


class _Table:
    """The lock is one item, and the digest of the state is another."""

    def __init__(self, client: Any, name: str, path: str) -> None:
        self._client, self._name = client, name
        self._lock, self._digest = {"LockID": {"S": path}}, {"LockID": {"S": f"{path}-md5"}}

    def _get(self, key: object, field: str) -> str:
        found = self._client.get_item(TableName=self._name, Key=key, ConsistentRead=True)
        return str(found.get("Item", {}).get(field, {}).get("S", ""))

    def holder(self) -> bytes:
        return self._get(self._lock, "Info").encode()

    def is_lost(self, id: str) -> bool:
        with aws.tolerating(*_DENIED):  # That must not keep an apply's results from being saved.
            return lock_id(self.holder()) != id
        return False

    def take(self, info: bytes) -> bool:
        with aws.tolerating("ConditionalCheckFailedException"):
            self._client.put_item(
                TableName=self._name,
                Item=self._lock | {"Info": {"S": info.decode()}},
                ConditionExpression="attribute_not_exists(LockID)",
            )
            return True
        return False

    def remove(self, info: bytes) -> None:
        with aws.tolerating("ConditionalCheckFailedException"):
            self._client.delete_item(
                TableName=self._name,
                Key=self._lock,
                ConditionExpression="Info = :info",
                ExpressionAttributeValues={":info": {"S": info.decode()}},
            )

    def digest(self) -> str:
        """Empty if it cannot be read, as for a role that may only plan without the lock."""
        with aws.tolerating(*_DENIED, "ResourceNotFoundException"):
            return self._get(self._digest, "Digest")
        return ""

    def set_digest(self, digest: str) -> None:
        self._client.put_item(TableName=self._name, Item=self._digest | {"Digest": {"S": digest}})

    def drop_digest(self) -> None:
        with aws.tolerating(*_DENIED):  # Terraform writes a state without this right.
            self._client.delete_item(TableName=self._name, Key=self._digest)


def _take(lock: _LockFile | _Table, info: bytes, id: str) -> None:
    for _ in range(_LOCK_ATTEMPTS):
        # A retry finds our own lock if only the answer to the first attempt was lost.
        if lock.take(info) or lock_id(holder := lock.holder()) == id:
            return
        if holder:  # Otherwise it was released between our two requests.
            raise LockHeldError(holder)
    raise LockHeldError


class S3Backend(StoredLockBackend):
    schema = {
        **of_type(STRING, "bucket key region workspace_key_prefix dynamodb_table acl kms_key_id"),
        **of_type(STRING, "sse_customer_key access_key secret_key token profile sts_region"),
        **of_type(STRING, "endpoint dynamodb_endpoint iam_endpoint sts_endpoint retry_mode"),
        **of_type(
            STRING, "shared_credentials_file custom_ca_bundle http_proxy https_proxy no_proxy"
        ),
        **of_type(STRING, "ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode"),
        **of_type(STRING, "role_arn session_name external_id assume_role_policy"),
        **of_type(BOOL, "use_lockfile encrypt use_path_style force_path_style insecure"),
        **of_type(BOOL, "use_dualstack_endpoint use_fips_endpoint skip_s3_checksum"),
        **of_type(BOOL, "skip_credentials_validation skip_metadata_api_check"),
        **of_type(BOOL, "skip_region_validation skip_requesting_account_id"),
        **of_type(NUMBER, "max_retries assume_role_duration_seconds"),
        **of_type(STRING_SET, "shared_credentials_files shared_config_files allowed_account_ids"),
        **of_type(STRING_SET, "forbidden_account_ids assume_role_policy_arns"),
        "assume_role_transitive_tag_keys": STRING_SET,
        **of_type(STRING_MAP, "state_tags lock_tags assume_role_tags"),
        "endpoints": ObjectType(of_type(STRING, "s3 dynamodb iam sso sts")),
        "assume_role": ObjectType(
            _ROLE
            | of_type(STRING, "external_id source_identity")
            | {"tags": STRING_MAP, "transitive_tag_keys": STRING_SET}
        ),
        "assume_role_with_web_identity": ObjectType(
            _ROLE | of_type(STRING, "web_identity_token web_identity_token_file")
        ),
    }
    missing_settings = {
        "opentofu": {"endpoints.sso", "assume_role.source_identity"},
        "terraform": {
            *("state_tags", "lock_tags", "role_arn", "session_name", "external_id"),
            *("assume_role_duration_seconds", "assume_role_policy", "assume_role_policy_arns"),
            *("assume_role_tags", "assume_role_transitive_tag_keys"),
        },
    }

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        bucket, key = required("s3", settings, "bucket"), required("s3", settings, "key")
        self._prefix = settings.get("workspace_key_prefix", "env:")
        for name, text in (("key", key), ("workspace_key_prefix", self._prefix)):
            if text != text.strip("/"):
                raise invalid(f'The s3 backend\'s "{name}" cannot start or end with a slash.')
        self._settings, self._key = settings, key
        if workspace != DEFAULT_WORKSPACE:
            self._key = posixpath.normpath(posixpath.join(self._prefix, workspace, key))
        self._path, self._table = f"{bucket}/{self._key}", None
        with aws.calling("Invalid backend configuration", "set up the s3 backend"):
            clients = aws.Clients(settings, root)
            self._bucket = _Bucket(clients.client("s3"), settings, root.environment)
            if table := settings.get("dynamodb_table"):
                self._table = _Table(clients.client("dynamodb"), table, self._path)
        # Within AWS a bucket's name is unique, whichever endpoint leads to it.
        host = self._bucket.client.meta.endpoint_url
        host = "" if host.endswith((".amazonaws.com", ".api.aws")) else host
        self.name, self.location = f"s3://{self._path}", f"s3 {host} {self._path}"
        self._locks: list[_LockFile | _Table] = []
        if settings.get("use_lockfile"):
            self._locks.append(_LockFile(self._bucket, self._key, settings.get("lock_tags")))
        if self._table:
            self._locks.append(self._table)

    def fetch(self) -> bytes:
        deadline = time.monotonic() + _DIGEST_PATIENCE
        with aws.calling("Failed to read the state", f"read {self.name}"):
            while True:
                data, _ = self._bucket.get(self._key)
                if not self._table or self._table.digest() in ("", _md5(data)):
                    return data
                if time.monotonic() >= deadline:
                    break
                time.sleep(0.5)
        cure = f"set its Digest to {_md5(data)}" if data else "delete that item"
        raise error(
            "The state does not match its digest",
            f"{self.name} is not what the DynamoDB item {self._path}-md5 says was last written."
            f" If the bucket has the right state, {cure}. Otherwise restore the state.",
        )

    def put(self, data: bytes) -> None:
        with aws.calling("Failed to save the state", f"write {self.name}"):
            if self.lock and any(each.is_lost(self.lock.id) for each in self._locks):
                raise LockLostError(self.name, "somebody has removed the lock of this run")
            # Every tool accepts a state without a digest, so a kill in between does no harm.
            if self._table:
                self._table.drop_digest()
            self._bucket.put(self._key, data, self._settings.get("state_tags"))
            if self._table:
                self._table.set_digest(_md5(data))

    def acquire(self, lock: LockInfo) -> None:
        info = json.encode(replace(lock, path=self._path))
        try:
            with (
                aws.calling("Error acquiring the state lock", f"lock {self.name}"),
                ExitStack() as undo,
            ):
                for each in self._locks:
                    _take(each, info, lock.id)
                    undo.callback(each.remove, info)
                undo.pop_all()
        except DiagnosticError:
            with suppress(DiagnosticError):  # A request that failed may still have got through.
                self.release(lock)
            raise

    def release(self, lock: LockInfo) -> None:
        self._remove_locks(lock.id)

    def force_unlock(self, id: str) -> None:
        if id not in (found := self._remove_locks(id)):
            others = " and ".join(map(repr, sorted(found - {""})))
            now = f"is locked with the ID {others}, not that one" if others else "is not locked"
            raise error(_UNLOCKING, f"{self.name} {now}.")

    def _remove_locks(self, id: str) -> set[str]:
        """Returns the IDs that it came across."""
        found = set()
        with aws.calling(_UNLOCKING, f"unlock {self.name}"):
            for each in reversed(self._locks):
                found.add(holder_id := lock_id(holder := each.holder()))
                if holder_id == id:
                    each.remove(holder)
        return found

    def other_workspaces(self) -> list[str]:
        prefix, names = self._prefix and f"{self._prefix}/", []
        pages = self._bucket.client.get_paginator("list_objects_v2")
        with (
            aws.calling("Failed to list the workspaces", f"list s3://{self._bucket.name}/{prefix}"),
            aws.tolerating(*_DENIED),  # Many roles may list only their own key.
        ):
            for page in pages.paginate(Bucket=self._bucket.name, Prefix=prefix):
                for entry in page.get("Contents", ()):
                    name, _, key = entry["Key"].removeprefix(prefix).partition("/")
                    if key == self._settings["key"] and name != DEFAULT_WORKSPACE:
                        names.append(name)
        return sorted(names)

    def delete(self) -> None:
        with aws.calling("Failed to delete the workspace", f"delete {self.name}"):
            if self._table:
                self._table.drop_digest()
            self._bucket.delete(self._key)
