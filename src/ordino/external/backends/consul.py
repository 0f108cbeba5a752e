"""The state under a key of Consul, locked by a session that ends soon after its holder does.

PATH                     the state or, for a large one, a list of its chunks
PATH/tfstate.MD5/0, ...  the chunks
PATH/.lock               held by the session
PATH/.lockinfo           who that is
PATH-env:NAME            another workspace
"""

import gzip
import hashlib
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct, json
from msgspec.structs import replace

from ordino.base.diagnostics import DiagnosticError
from ordino.base.root import Root
from ordino.base.system.private_files import read_chunks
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
from ordino.external.backends.settings import Settings, invalid, of_type, required, with_variables
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE
from ordino.language.values import BOOL, STRING

if TYPE_CHECKING:
    from ordino.external.backends import consul_api, service
else:
    consul_api = LazyModule("ordino.external.backends.consul_api")
    service = LazyModule("ordino.external.backends.service")

_VARIABLES = {
    "address": "CONSUL_HTTP_ADDR",
    "http_auth": "CONSUL_HTTP_AUTH",
    "ca_file": "CONSUL_CACERT",
    "cert_file": "CONSUL_CLIENT_CERT",
    "key_file": "CONSUL_CLIENT_KEY",
    "ssl": "CONSUL_HTTP_SSL",
    "ssl_verify": "CONSUL_HTTP_SSL_VERIFY",
}
_WORKSPACE = "-env:"
_LARGEST_VALUE = 512 << 10
_LOCK_FLAGS = 0x2DDCCBC058A50C18
"""Consul's client refuses to lock a key that has any others."""
_RENEWAL_SECONDS = 5.0
_READ_ATTEMPTS = 3


class _Chunks(Struct, rename="kebab"):
    current_hash: str
    chunks: list[str]


def _chunks_in(value: bytes | None) -> _Chunks | None:
    with suppress(ValueError, RecursionError):
        return json.decode(value or b"", type=_Chunks)
    return None


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


class _Lock:
    def __init__(self, agent: "consul_api.Agent", folder: str) -> None:
        self._agent, self._key, self._info = agent, f"{folder}/.lock", f"{folder}/.lockinfo"
        self.session = ""
        """Ours, if we have one."""
        self._keeper: threading.Thread | None = None
        self._done = threading.Event()

    def holder(self) -> str:
        return self._agent.get(self._key).session

    def take(self, lock: LockInfo) -> None:
        # After a holder's session has expired, nobody is given its lock for a while.
        deadline = time.monotonic() + consul_api.LOCK_DELAY_SECONDS + 1
        while not (holder := self.holder()):
            if self._try(lock):
                self._done = threading.Event()
                self._keeper = threading.Thread(target=self._keep, args=(lock,), daemon=True)
                self._keeper.start()
                return
            if time.monotonic() > deadline:
                raise LockHeldError
            time.sleep(0.2)
        raise LockHeldError(with_id(self._agent.get(self._info).value or b"", holder))

    def _try(self, lock: LockInfo) -> bool:
        self.session = session = self._agent.create_session()
        is_taken = self._agent.transact(
            {"Verb": "lock", "Key": self._key, "Session": session, "Flags": _LOCK_FLAGS},
            {"Verb": "set", "Key": self._info, "Value": json.encode(replace(lock, id=session))},
        )
        if not is_taken:
            self._agent.destroy_session(session)
        return is_taken

    def _keep(self, lock: LockInfo) -> None:
        """A restart of the agent ends the session too, so a lock that is free is taken again."""
        while not self._done.wait(_RENEWAL_SECONDS):
            with suppress(service.ServiceError, DiagnosticError, OSError):
                self._agent.renew_session(self.session)
                if not self.holder():
                    self._try(lock)

    def give_up(self) -> None:
        self._done.set()
        if self._keeper:
            self._keeper.join()
        if self.session:
            self.remove(self.session)
        self.session = ""

    def remove(self, session: str) -> None:
        # The key goes first, since a session that ends with it would delay the next holder.
        self._agent.transact(
            {"Verb": "check-session", "Key": self._key, "Session": session},
            {"Verb": "delete", "Key": self._info},
            {"Verb": "delete", "Key": self._key},
        )
        self._agent.destroy_session(session)


class ConsulBackend(StoredLockBackend):
    schema = {
        **of_type(STRING, "path access_token address scheme datacenter http_auth"),
        **of_type(STRING, "ca_file cert_file key_file"),
        **of_type(BOOL, "gzip lock"),
    }

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        self._path = path = required("consul", settings, "path")
        if path.startswith("/") or "//" in path or {".", ".."} & set(path.split("/")):
            raise invalid('The consul backend\'s "path" must be a plain key, like states/network.')
        schema = {**self.schema, **of_type(BOOL, "ssl ssl_verify")}
        settings = with_variables(settings, schema, root.environment, _VARIABLES)
        with service.calling("Invalid backend configuration", "set up the consul backend"):
            self._agent = consul_api.Agent(settings, root)
        self._key = path if workspace == DEFAULT_WORKSPACE else path + _WORKSPACE + workspace
        self._folder = self._key.rstrip("/")
        self.name = self.location = f"consul://{self._agent.address}/{self._key}"
        self._lock = _Lock(self._agent, self._folder)
        self._has_lock, self._zips = settings.get("lock", True), settings.get("gzip", False)
        self._last_read: consul_api.Entry | None = None

    def close(self) -> None:
        self._agent.close()

    def fetch(self) -> bytes:
        with service.calling("Failed to read the state", f"read {self.name}"):
            for _ in range(_READ_ATTEMPTS):  # A writer removes the chunks that it has replaced.
                self._last_read = entry = self._agent.get(self._key)
                listed = _chunks_in(entry.value)
                parts = map(self._agent.get, listed.chunks) if listed else [entry]
                stored = read_chunks((part.value or b"" for part in parts), 0)
                data = unzipped(stored) if stored.startswith(b"\x1f") else stored
                if data is not None and (not listed or listed.current_hash == _md5(data)):
                    return data
            raise service.ServiceError("it is damaged, or one of its chunks is missing")

    def put(self, data: bytes) -> None:
        value, digest = gzip.compress(data, 6, mtime=0) if self._zips else data, _md5(data)
        with service.calling("Failed to save the state", f"write {self.name}"):
            if self.lock and self._has_lock and self._lock.holder() not in ("", self._lock.session):
                raise LockLostError(self.name, "somebody else holds its lock now")
            before, self._last_read = self._last_read or self._agent.get(self._key), None
            if len(value) > _LARGEST_VALUE:
                value = self._put_chunks(value, digest)
            # A retry finds our own value if only the answer to the first attempt was lost.
            is_stored = self._agent.put(self._key, value, cas=before.modify_index)
            if not is_stored and self._agent.get(self._key).value != value:
                raise LockLostError(self.name, "somebody else has written it meanwhile")
        if (old := _chunks_in(before.value)) and old.current_hash != digest:
            with suppress(service.ServiceError):  # The state is safe, which is what counts.
                self._agent.delete_tree(self._chunk_folder(old.current_hash))

    def _chunk_folder(self, digest: str) -> str:
        return f"{self._folder}/tfstate.{digest}/"

    def _put_chunks(self, value: bytes, digest: str) -> bytes:
        listed = _Chunks(digest, [])
        for number, start in enumerate(range(0, len(value), _LARGEST_VALUE)):
            listed.chunks.append(key := f"{self._chunk_folder(digest)}{number}")
            self._agent.put(key, value[start : start + _LARGEST_VALUE])
        return json.encode(listed)

    def acquire(self, lock: LockInfo) -> None:
        if self._has_lock:
            with (
                self.acquiring(lock),
                service.calling("Error acquiring the state lock", f"lock {self.name}"),
            ):
                self._lock.take(replace(lock, path=self._key))

    def release(self, lock: LockInfo) -> None:
        with service.calling("Failed to unlock the state", f"unlock {self.name}"):
            self._lock.give_up()

    def force_unlock(self, id: str) -> None:
        with service.calling("Failed to unlock the state", f"unlock {self.name}"):
            if not id or (holder := self._lock.holder()) != id:
                raise no_such_lock(self.name, id and holder)
            self._lock.remove(id)

    def other_workspaces(self) -> list[str]:
        prefix = self._path + _WORKSPACE
        with service.calling("Failed to list the workspaces", f"list the keys beside {self.name}"):
            names = {key.removeprefix(prefix) for key in self._agent.keys(prefix)}
        return sorted(name for name in names - {"", DEFAULT_WORKSPACE} if "/" not in name)

    def delete(self) -> None:
        with service.calling("Failed to delete the workspace", f"delete {self.name}"):
            self._agent.delete(self._key)
            self._agent.delete_tree(f"{self._folder}/tfstate.")
