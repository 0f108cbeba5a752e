"""The state in a Secret of Kubernetes, locked by a Lease.

A Secret holds 1 MiB, so Terraform spreads a larger state over NAME, NAME-part-1 and so on. A kill
between those writes would leave a mix of two states. So the later parts are first stored as spares,
and the write of NAME, which names the spares, is the one step at which the state changes:

    1. NAME-spare-DIGEST-1, ...    2. NAME    3. NAME-part-1, ...    4. remove the spares
"""

import base64
import gzip
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Any

from msgspec import json

from ordino.base.root import Root
from ordino.external.backends.backend import StoredLockBackend
from ordino.external.backends.compression import unzipped
from ordino.external.backends.lazy_module import LazyModule
from ordino.external.backends.lock import (
    LockHeldError,
    LockInfo,
    LockLostError,
    no_such_lock,
    with_id,
)
from ordino.external.backends.settings import (
    STRING_LIST,
    STRING_MAP,
    Settings,
    invalid,
    of_type,
    required,
    with_variables,
)
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE
from ordino.language.values import BOOL, STRING, ObjectType

if TYPE_CHECKING:
    from ordino.external.backends import kubeconfig, service
else:
    kubeconfig = LazyModule("ordino.external.backends.kubeconfig")
    service = LazyModule("ordino.external.backends.service")

_Object = dict[str, Any]

_VARIABLES = {
    **{name: f"KUBE_{name.upper()}" for name in ("namespace", "host", "password", "token")},
    **{name: f"KUBE_{name.upper()}" for name in ("insecure", "config_path", "proxy_url")},
    "in_cluster_config": "KUBE_IN_CLUSTER_CONFIG",
    "username": "KUBE_USER",
    "client_certificate": "KUBE_CLIENT_CERT_DATA",
    "client_key": "KUBE_CLIENT_KEY_DATA",
    "cluster_ca_certificate": "KUBE_CLUSTER_CA_CERT_DATA",
    "config_context": "KUBE_CTX",
    "config_context_auth_info": "KUBE_CTX_AUTH_INFO",
    "config_context_cluster": "KUBE_CTX_CLUSTER",
}
_DNS_NAME = re.compile(r"(?!-)[a-z0-9-]+(?<!-)(?:\.(?!-)[a-z0-9-]+(?<!-))*")
_IS_STATE, _SUFFIX, _WORKSPACE = "tfstate", "tfstateSecretSuffix", "tfstateWorkspace"
_LOCK_INFO, _SPARES = "app.terraform.io/lock-info", "ordino/spares"
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_LARGEST_SECRET = 1 << 20
_ATTEMPTS = 5


class _Objects:
    """Those of one kind in a namespace."""

    def __init__(self, cluster: "service.Service", url: str) -> None:
        self._cluster, self._url = cluster, url

    def get(self, name: str) -> _Object:
        """Empty if there is none."""
        answer = self._cluster.call("GET", f"{self._url}/{name}", 404)
        return {} if answer.status == 404 else answer.parsed(_Object)

    def change(self, name: str, edit: Callable[[_Object], bool]) -> None:
        """Store what `edit` makes of the object, or of a new one, if it returns True."""
        for _ in range(_ATTEMPTS):
            found = self.get(name)
            method, url = ("PUT", f"{self._url}/{name}") if found else ("POST", self._url)
            found["metadata"] = {"name": name, "labels": {}, "annotations": {}} | found.get(
                "metadata", {}
            )
            # It is refused if somebody has changed the object since we read it.
            if not edit(found) or self._cluster.call(method, url, 409, json=found).status != 409:
                return
        raise service.ServiceError(f"somebody else keeps changing {name}")

    def delete(self, name: str) -> None:
        self._cluster.call("DELETE", f"{self._url}/{name}", 404)

    def metadata(self, labels: dict[str, str]) -> list[_Object]:
        query = {"labelSelector": ",".join(f"{name}={value}" for name, value in labels.items())}
        answer = self._cluster.call(
            "GET", self._url, params=query, headers={"Accept": _ONLY_METADATA}
        )
        return [each["metadata"] for each in answer.parsed(_Object).get("items") or ()]


def _content(secret: _Object) -> bytes:
    return base64.b64decode(secret.get("data", {}).get("tfstate", ""))


def _holder(lease: _Object) -> str:
    return str(lease.get("spec", {}).get("holderIdentity") or "")


def _annotation(found: _Object, name: str) -> str:
    return str(found["metadata"].get("annotations", {}).get(name, ""))


class KubernetesBackend(StoredLockBackend):
    schema = {
        **of_type(STRING, "secret_suffix namespace host username password token proxy_url"),
        **of_type(STRING, "client_certificate client_key cluster_ca_certificate config_path"),
        **of_type(STRING, "config_context config_context_auth_info config_context_cluster"),
        **of_type(BOOL, "in_cluster_config load_config_file insecure"),
        "labels": STRING_MAP,
        "config_paths": STRING_LIST,
        "exec": ObjectType(
            of_type(STRING, "api_version command") | {"args": STRING_LIST, "env": STRING_MAP}
        ),
    }
    missing_settings = {"opentofu": {"proxy_url"}}
    blocks = ("exec",)
    listed_blocks = {"opentofu": {"exec"}}

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        suffix = required("kubernetes", settings, "secret_suffix")
        settings = with_variables(settings, self.schema, root.environment, _VARIABLES)
        namespace = settings.get("namespace", "default")
        self._secret = f"tfstate-{workspace}-{suffix}"
        self._lease = f"lock-{self._secret}"
        for name in (namespace, self._secret):
            if not _DNS_NAME.fullmatch(name):
                raise invalid(
                    f'Kubernetes does not allow the name {name!r}. In "namespace", "secret_suffix"'
                    " and the workspace's name, use only small letters, digits and dashes."
                )
        self._own_labels = {_SUFFIX: suffix, _WORKSPACE: workspace}
        self._labels = {
            _IS_STATE: "true",
            **self._own_labels,
            "app.kubernetes.io/managed-by": "terraform",
            **settings.get("labels", {}),
        }
        with service.calling("Invalid backend configuration", "set up the kubernetes backend"):
            self._cluster = cluster = kubeconfig.connect(settings, root)
        self._secrets = _Objects(cluster, f"api/v1/namespaces/{namespace}/secrets")
        self._leases = _Objects(
            cluster, f"apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
        )
        self.name = f"secret {namespace}/{self._secret}"
        self.location = f"kubernetes {cluster.client.base_url} {namespace}/{self._secret}"

    def close(self) -> None:
        self._cluster.client.close()

    def fetch(self) -> bytes:
        with service.calling("Failed to read the state", f"read {self.name}"):
            for _ in range(_ATTEMPTS):  # Somebody may be writing the parts.
                first = self._secrets.get(self._secret)
                if not (start := _content(first)):
                    return b""
                if (data := unzipped(b"".join(self._parts(start, "part")))) is not None:
                    return data
                parts = self._parts(start, _annotation(first, _SPARES) or "part")
                if (data := unzipped(b"".join(parts))) is not None:
                    if self.lock:  # A kill left the parts so, and Terraform cannot read them.
                        self._finish(parts)
                    return data
            raise service.ServiceError("it is damaged, or one of its parts is missing")

    def _parts(self, start: bytes, kind: str) -> list[bytes]:
        parts, numbers = [start], count(1)
        while len(parts[-1]) == _LARGEST_SECRET:
            parts.append(_content(self._secrets.get(f"{self._secret}-{kind}-{next(numbers)}")))
        return list(filter(None, parts))

    def put(self, data: bytes) -> None:
        stored = gzip.compress(data, 6, mtime=0)
        parts = [stored[i : i + _LARGEST_SECRET] for i in range(0, len(stored), _LARGEST_SECRET)]
        spares = f"spare-{hashlib.sha256(stored).hexdigest()[:12]}" if parts[1:] else ""
        with service.calling("Failed to save the state", f"write {self.name}"):
            if self.lock and _holder(self._leases.get(self._lease)) != self.lock.id:
                raise LockLostError(self.name, "somebody has removed the lock of this run")
            for number, part in enumerate(parts[1:], 1):
                # Terraform would take one that is labelled as a state for a part.
                labels = self._labels | {_IS_STATE: "spare"}
                self._write(f"{self._secret}-{spares}-{number}", part, labels)
            self._write(self._secret, parts[0], self._labels, spares)
            self._finish(parts)

    def _finish(self, parts: list[bytes]) -> None:
        names = [f"{self._secret}-part-{number}" for number in range(1, len(parts))]
        for name, part in zip(names, parts[1:], strict=True):
            self._write(name, part, self._labels)
        with suppress(service.ServiceError):  # No reader looks beyond the state's end.
            self._remove_parts(keep=names)

    def _write(self, name: str, content: bytes, labels: dict[str, str], spares: str = "") -> None:
        def fill(secret: _Object) -> bool:
            secret["metadata"]["labels"] |= labels
            annotations = secret["metadata"]["annotations"]
            annotations.pop(_SPARES, None)
            annotations |= {"encoding": "gzip"} | ({_SPARES: spares} if spares else {})
            secret.setdefault("data", {})["tfstate"] = base64.b64encode(content).decode()
            return True

        self._secrets.change(name, fill)

    def _remove_parts(self, keep: list[str]) -> None:
        pattern = re.compile(rf"{re.escape(self._secret)}-(?:part|spare-\w+)-\d+")
        names = {each["name"] for each in self._secrets.metadata(self._own_labels)} - set(keep)
        # The last goes first, since Terraform crashes on a gap.
        for name in sorted(filter(pattern.fullmatch, names), key=lambda n: (len(n), n))[::-1]:
            self._secrets.delete(name)

    def acquire(self, lock: LockInfo) -> None:
        def take(lease: _Object) -> bool:
            # A retry finds our own lock if only the answer to the first attempt was lost.
            if (holder := _holder(lease)) not in ("", lock.id):
                raise LockHeldError(with_id(_annotation(lease, _LOCK_INFO).encode(), holder))
            lease["metadata"]["labels"] |= self._labels
            lease["metadata"]["annotations"][_LOCK_INFO] = json.encode(lock).decode()
            lease.setdefault("spec", {})["holderIdentity"] = lock.id
            return not holder

        with (
            self.acquiring(lock),
            service.calling("Error acquiring the state lock", f"lock {self.name}"),
        ):
            self._leases.change(self._lease, take)

    def release(self, lock: LockInfo) -> None:
        def free(lease: _Object) -> bool:
            if _holder(lease) != lock.id:
                return False
            lease["metadata"]["annotations"].pop(_LOCK_INFO, None)
            del lease["spec"]["holderIdentity"]
            return True

        with service.calling("Failed to unlock the state", f"unlock {self.name}"):
            self._leases.change(self._lease, free)

    def force_unlock(self, id: str) -> None:
        with service.calling("Failed to unlock the state", f"unlock {self.name}"):
            holder = _holder(self._leases.get(self._lease))
        if not holder or holder != id:
            raise no_such_lock(self.name, holder)
        self.release(LockInfo(id))

    def other_workspaces(self) -> list[str]:
        with service.calling("Failed to list the workspaces", f"list what is beside {self.name}"):
            found = self._secrets.metadata({_IS_STATE: "true", _SUFFIX: self._own_labels[_SUFFIX]})
        names = {each["labels"].get(_WORKSPACE, DEFAULT_WORKSPACE) for each in found}
        return sorted(names - {DEFAULT_WORKSPACE})

    def delete(self) -> None:
        with service.calling("Failed to delete the workspace", f"delete {self.name}"):
            self._secrets.delete(self._secret)
            self._remove_parts(keep=[])
            self._leases.delete(self._lease)
