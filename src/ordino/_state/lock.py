"""Who holds a state's lock, in the form that the references share on every backend."""

import os
import pwd
import time
from contextlib import suppress

from msgspec import Struct, json

from ordino._addresses import quote
from ordino._diagnostics import DiagnosticError, error


class LockInfo(Struct, frozen=True, rename=lambda name: "ID" if name == "id" else name.title()):
    id: str = ""
    operation: str = ""
    info: str = ""
    who: str = ""
    version: str = ""
    created: str = ""
    path: str = ""


class LockHeldError(Exception):
    """Raised by a backend for one failed attempt. `holder` is the JSON that it found, if any."""

    def __init__(self, holder: bytes = b"") -> None:
        self.holder = holder

    def explain(self, name: str, waited: float) -> DiagnosticError:
        try:
            holder = json.decode(self.holder, type=LockInfo)
        except ValueError:
            held = "another process, which left no word of who it is."
        else:
            facts = {
                "ID": holder.id,
                "Operation": holder.operation,
                "Who": holder.who,
                "Version": holder.version,
                "Created": holder.created,
                "Info": holder.info,
            }
            lines = [f"  {k + ':':<11}{quote(v)[1:-1]}" for k, v in facts.items() if v]
            held = "another process:\n\n" + "\n".join(lines)
        cure = (
            f"It was still held after {waited:g}s. Try again once that process has finished."
            if waited
            else "Try again once that process has finished, or wait for it with -lock-timeout=5m."
        )
        return error("Error acquiring the state lock", f"{name} is locked by {held}\n\n{cure}")


def new_id() -> str:
    import uuid  # Slow to import.

    return str(uuid.uuid4())


def our_lock(operation: str, version: str, path: str) -> LockInfo:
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
