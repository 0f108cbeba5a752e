"""Who holds a state's lock, in the form that Terraform and OpenTofu use on every backend."""

import os
import pwd
import shlex
import time
from contextlib import suppress

from msgspec import Struct, json
from msgspec.structs import replace

from ordino.base.addresses import quote
from ordino.base.diagnostics import Diagnostic, DiagnosticError, error


class LockInfo(Struct, frozen=True, rename=lambda name: "ID" if name == "id" else name.title()):
    id: str = ""
    operation: str = ""
    info: str = ""
    who: str = ""
    version: str = ""
    created: str = "0001-01-01T00:00:00Z"
    """Servers written in Go need a time here."""
    path: str = ""

    @property
    def unlock_command(self) -> str:
        return f"ordino force-unlock {shlex.quote(quote(self.id)[1:-1])}"

    def not_released(self, cause: DiagnosticError) -> Diagnostic:
        return Diagnostic(
            "Error releasing the state lock",
            f"{cause.diagnostics[0].detail} If the state is still locked once the backend works"
            f" again, run:\n\n  {self.unlock_command}",
        )


def _decode(holder: bytes) -> LockInfo | None:
    try:
        return json.decode(holder, type=LockInfo)
    except (ValueError, RecursionError):
        return None


def with_id(holder: bytes, id: str) -> bytes:
    """For a lock that goes by a name of the server's choosing, whatever its holder wrote."""
    return json.encode(replace(_decode(holder) or LockInfo(), id=id))


def no_such_lock(name: str, found: str) -> DiagnosticError:
    """The answer to `force-unlock` with another ID than the one `found`, if any."""
    now = f"is locked with the ID {found!r}, not that one" if found else "is not locked"
    return error("Failed to unlock the state", f"{name} {now}.")


def lock_id(holder: bytes) -> str:
    return info.id if (info := _decode(holder)) else ""


class LockLostError(DiagnosticError):
    """The state is no longer ours alone, so no retry will help."""

    def __init__(self, name: str, cause: str) -> None:
        detail = f"Ordino did not write {name}, since {cause}."
        super().__init__(Diagnostic("The state lock was lost", detail))


class LockHeldError(Exception):
    """Raised by a backend for one failed attempt. `holder` is the JSON that it found, if any."""

    def __init__(self, holder: bytes = b"") -> None:
        self.holder = holder

    def explain(self, name: str, waited: float, can_be_stale: bool = False) -> DiagnosticError:
        if (holder := _decode(self.holder)) is None:
            held = "another process, which left no word of who it is."
        else:
            facts = {
                "ID": holder.id,
                "Operation": holder.operation,
                "Who": holder.who,
                "Version": holder.version,
                "Created": holder.created.removeprefix(LockInfo().created),
                "Info": holder.info,
            }
            lines = [f"  {k + ':':<11}{quote(v)[1:-1]}" for k, v in facts.items() if v]
            held = "another process:\n\n" + "\n".join(lines)
        cure = (
            f"It was still held after {waited:g}s. Try again once that process has finished."
            if waited
            else "Try again once that process has finished, or wait for it with -lock-timeout=5m."
        )
        if can_be_stale and holder and holder.id:
            cure += f" If it was killed, remove its lock with:\n\n  {holder.unlock_command}"
        return error("Error acquiring the state lock", f"{name} is locked by {held}\n\n{cure}")


def new_id() -> str:
    import uuid  # Slow to import.

    return str(uuid.uuid4())


def new_lock(operation: str, version: str, path: str) -> LockInfo:
    user = str(os.getuid())
    with suppress(KeyError):  # A container's user often has no name.
        user = pwd.getpwuid(os.getuid()).pw_name
    return LockInfo(
        id=new_id(),
        operation=operation,
        info=f"Ordino, process {os.getpid()}",
        who=f"{user}@{os.uname().nodename}",
        version=version,
        created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        path=path,
    )
