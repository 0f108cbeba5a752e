"""The state in a workspace of HCP Terraform or Terraform Enterprise. The work is done here.

The `cloud` block and the `remote` backend differ only in how they choose that workspace.

Its lock belongs to a user and has no ID, and a team's CI jobs often share one user. So a run knows
its own lock by the reason that it gave. `force-unlock` takes ORGANIZATION/WORKSPACE for an ID.

A version that is written under the lock may become the current one only at the unlock:

    lock        current is version 4
    write 5     current is still 4, so `fetch` gives the text that was written
    unlock      current is 5
"""

import base64
import hashlib
import re
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import quote

from msgspec import Raw, Struct, json

from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.root import Root
from ordino.external.backends.backend import StoredLockBackend
from ordino.external.backends.lock import LockHeldError, LockInfo, LockLostError, new_lock
from ordino.external.backends.settings import Settings, invalid
from ordino.external.backends.tfe_api import Api, Entity, calling
from ordino.external.hosts.credentials import DEFAULT_HOST, host_name
from ordino.external.hosts.failures import DownloadError

_UNLOCKING = "Failed to unlock the state"
_LONGEST_SNAPSHOT_INTERVAL = 3600


class Named(Struct):
    name: str


class _Workspace(Struct, rename="kebab"):
    execution_mode: str | None = None
    operations: bool | None = None
    """What old servers have in place of the mode."""
    locked: bool = False
    locked_reason: str | None = None


class _Entitlements(Struct):
    operations: bool = True


class _Version(Struct, rename="kebab"):
    hosted_state_download_url: str | None = None


class _Resource(Struct):
    mode: str = ""
    instances: list[Raw] = []


class _Summary(Struct):
    """What the server must be told about a state."""

    lineage: str = ""
    serial: int = 0
    outputs: Raw = Raw(b"{}")
    resources: list[_Resource] = []


def _summary(data: bytes) -> _Summary:
    with suppress(ValueError):
        return json.decode(data, type=_Summary)
    return _Summary()


class TfeBackend(StoredLockBackend):
    blocks = ("workspaces",)

    def __init__(self, settings: Settings, remote_name: str, root: Root) -> None:
        """Without a `remote_name`, it can only list the workspaces."""
        if not (host := host_name(settings.get("hostname") or DEFAULT_HOST)):
            raise invalid('"hostname" must be like tfe.example.com, without https:// or a path.')
        if remote_name and not re.fullmatch(r"[\w-]+", remote_name, re.ASCII):
            detail = f"On {host}, a workspace's name has only letters, digits, - and _."
            raise error("Invalid workspace name", detail)
        self.host, self.organization = host, settings["organization"]
        self.remote_name, self._root = remote_name, root
        self._lock_id = f"{self.organization}/{remote_name}"
        self.name = f"{host}/{self._lock_id}".removesuffix("/")
        self.location = f"tfe {self.name.lower()}"
        self._api = Api(root, host, settings.get("token", ""))
        self._organization_path = f"organizations/{quote(self.organization, safe='')}"
        self._has_lock = False
        self._text, self._versions = b"", set[str]()
        """The newest text that we know, and the IDs of its version and of those that it follows."""

    def close(self) -> None:
        self._api.close()

    def _find(self) -> Entity[_Workspace] | None:
        if not self.remote_name:
            raise error(
                "No workspace is selected",
                f"{self.name} has no default workspace. Choose one with `ordino workspace select`"
                " or $TF_WORKSPACE, or make one with `ordino workspace new`.",
            )
        path = f"{self._organization_path}/workspaces/{self.remote_name}"
        if (answer := self._api.call("GET", path, also=[404])).status != 404:
            return answer.entity(_Workspace)
        self._entitlements()
        return None

    def _workspace(self) -> Entity[_Workspace]:
        if found := self._find():
            return found
        raise DownloadError(
            "There is no such workspace, or the token may not see it. `ordino init` creates one"
            " that the block names, and `ordino workspace new` any other."
        )

    def _entitlements(self) -> _Entitlements:
        answer = self._api.call("GET", f"{self._organization_path}/entitlement-set", also=[404])
        if answer.status == 404:
            raise DownloadError(
                f'{self.host} has no organization "{self.organization}" that the token may see.'
            )
        return answer.entity(_Entitlements).attributes

    def _act(self, workspace: Entity[_Workspace], action: str, *also: int) -> int:
        path = f"workspaces/{workspace.id}/actions/{action}"
        return self._api.call("POST", path, also=also).status

    def _names(self, query: Mapping[str, str]) -> list[str]:
        with calling("Failed to list the workspaces", f"list the workspaces beside {self.name}"):
            self._entitlements()
            found = self._api.listing(f"{self._organization_path}/workspaces", query, Named)
            return sorted(each.attributes.name for each in found)

    def create(self, version: str) -> bool:
        with calling("Failed to create the workspace", f"create {self.name}"):
            if found := self._find():
                self._adopt(found.id)
                return False
            attributes = {"name": self.remote_name, "execution-mode": "local"}
            data = {"type": "workspaces", "attributes": attributes}
            body = {"data": data | {"relationships": self._relationships()}}
            answer = self._api.call(
                "POST", f"{self._organization_path}/workspaces", body, also=[422]
            )
            if answer.status == 422:
                if self._find():  # Somebody was quicker, or our first answer was lost.
                    return False
                raise DownloadError(f"{self.host} answered {answer.complaint}.")
            # Apart, since the server may not have this version, and then keeps its default.
            body = {"data": {"type": "workspaces", "attributes": {"terraform-version": version}}}
            path = f"workspaces/{answer.entity(_Workspace).id}"
            self._api.call("PATCH", path, body, also=[400, 403, 404, 422])
        return True

    def _relationships(self) -> dict[str, Any]:
        """Those of a new workspace."""
        return {}

    def _adopt(self, workspace_id: str) -> None:
        """Make a workspace that exists one of the block's."""

    def check_local_work(self) -> None:
        if self._root.variable("TF_FORCE_LOCAL_BACKEND"):
            return
        with calling("Failed to read the workspace", f"read {self.name}"):
            found = self._workspace().attributes
            mode = found.execution_mode or ("remote" if found.operations else "local")
            if mode == "local" or not self._entitlements().operations:
                return
        raise error(
            "The workspace is set to run remotely",
            f'{self.name} has the execution mode "{mode}", and Ordino works on this machine. The'
            " workspace's variables and credentials would be missing here, so the plan could be"
            " wrong, and its policies would not be checked.\n\nSet its execution mode to Local. Or"
            " give the same variables here, and set TF_FORCE_LOCAL_BACKEND=1.",
        )

    def fetch(self) -> bytes:
        with calling("Failed to read the state", f"read {self.name}"):
            workspace = self._find()
            return self._current_text(workspace) if workspace else b""

    def _current_text(self, workspace: Entity[_Workspace]) -> bytes:
        path = f"workspaces/{workspace.id}/current-state-version"
        # A 404 also hides what the token may not read, which must not pass for an empty state.
        is_expected = bool(workspace.related("current-state-version"))
        answer = self._api.call("GET", path, also=[] if is_expected else [404])
        interval = answer.headers.get("X-Terraform-Snapshot-Interval", "")
        if interval.isdecimal():
            self.snapshot_interval = min(int(interval), _LONGEST_SNAPSHOT_INTERVAL)
        version = None if answer.status == 404 else answer.entity(_Version)
        if (id := version.id if version else "") not in self._versions:
            url = version and version.attributes.hosted_state_download_url
            if version and not url:
                raise DownloadError("The token may read the outputs, but not the whole state.")
            self._text, self._versions = self._api.call("GET", url).body if url else b"", {id}
        return self._text

    def put(self, data: bytes) -> None:
        with calling("Failed to save the state", f"write {self.name}"), ExitStack() as stack:
            workspace = self._workspace()
            if self.lock is None:  # -lock=false, but the server takes no state without a lock.
                with suppress(LockHeldError):
                    stack.enter_context(self.hold(new_lock("write", "", self.name)))
            else:
                self._check_lock(workspace)
            path = f"workspaces/{workspace.id}/state-versions"
            answer = self._api.call("POST", path, self._new_version(data), also=[409])
            # If only an answer was lost, the serial that is in the way is our own.
            if answer.status == 409 and answer.is_retried and self._has_lock:
                self._check_lock(self._workspace())
                answer = self._api.call("POST", path, self._new_version(data, force=True))
            if answer.status == 409:
                raise DownloadError(f"{self.host} answered {answer.complaint}.")
            self._text = data
            self._versions.add(answer.entity(_Version).id)

    def _check_lock(self, workspace: Entity[_Workspace]) -> None:
        if self.lock and not self._is_ours(workspace, self.lock):
            raise LockLostError(self.name, "somebody has removed the lock of this run")

    def _new_version(self, data: bytes, *, force: bool = False) -> object:
        """With the text in it. Uploaded apart, a kill could leave a version that blocks unlocks."""
        new, old = _summary(data), _summary(self._text)
        # The session has compared the two, so this is `state push -force` or a migration.
        force |= bool(old.lineage) and (new.lineage != old.lineage or new.serial <= old.serial)
        attributes = {
            "lineage": new.lineage,
            "serial": new.serial,
            "md5": hashlib.md5(data, usedforsecurity=False).hexdigest(),
            "force": force,
            "state": base64.b64encode(data).decode(),
            "json-state-outputs": base64.b64encode(new.outputs).decode(),
        }
        run = self._root.variable("TFE_RUN_ID")
        related = {"relationships": {"run": {"data": {"type": "runs", "id": run}}}} if run else {}
        return {"data": {"type": "state-versions", "attributes": attributes, **related}}

    def _is_ours(self, workspace: Entity[_Workspace], lock: LockInfo) -> bool:
        reason = workspace.attributes.locked_reason or ""
        # Not every server gives the reason back.
        return workspace.attributes.locked and (lock.id in reason if reason else self._has_lock)

    def acquire(self, lock: LockInfo) -> None:
        reason = f"Locked by Ordino for {lock.operation}, {lock.who}, {lock.created}, {lock.id}"
        try:
            with calling("Error acquiring the state lock", f"lock {self.name}"):
                path = f"workspaces/{self._workspace().id}/actions/lock"
                answer = self._api.call("POST", path, {"reason": reason}, also=[409])
                # A retry finds our own lock if only the answer to the first attempt was lost.
                if answer.status == 409 and not self._is_ours(found := self._workspace(), lock):
                    who, why = found.related("locked-by"), found.attributes.locked_reason or ""
                    holder = LockInfo(self._lock_id, who=who, info=why)
                    raise LockHeldError(json.encode(holder))
                self._has_lock = True
        except DiagnosticError:
            with suppress(DiagnosticError):  # A request that failed may still have got through.
                self.release(lock)
            raise

    def unlock_id(self, lock: LockInfo) -> str:
        return self._lock_id

    def release(self, lock: LockInfo) -> None:
        try:
            with calling(_UNLOCKING, f"unlock {self.name}"):
                if (workspace := self._find()) and self._is_ours(workspace, lock):
                    self._act(workspace, "unlock", 409)
        finally:
            self._has_lock, self._versions = False, set()

    def force_unlock(self, id: str) -> None:
        with calling(_UNLOCKING, f"unlock {self.name}"):
            workspace = self._workspace()
            if id != self._lock_id:
                raise error(_UNLOCKING, f"The ID of this workspace's lock is {self._lock_id}.")
            if not workspace.attributes.locked:
                raise error(_UNLOCKING, f"{self.name} is not locked.")
            # Only an administrator may force it, but anybody may remove a lock of their own user.
            if self._act(workspace, "unlock", 403, 404, 409) // 100 != 2:
                self._act(workspace, "force-unlock")

    def delete(self) -> None:
        with calling("Failed to delete the workspace", f"delete {self.name}"):
            workspace = self._workspace()
            resources = _summary(self._current_text(workspace)).resources
            if not any(each.mode == "managed" and each.instances for each in resources):
                # The safe way needs fewer rights. The server itself then checks that the workspace
                # is empty and that nobody has it locked.
                if self.lock:
                    self.release(self.lock)
                if self._act(workspace, "safe-delete", 404) != 404:
                    return
            self._api.call("DELETE", f"workspaces/{workspace.id}")
