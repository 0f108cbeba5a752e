"""Calling the user's own program, for the `external` method and key provider.

It reads one JSON document. It prints a line that names the protocol, and then its answer.
"""

from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct, json

from ordino.base.diagnostics import error
from ordino.base.root import Root

_Answer = TypeVar("_Answer")
_PATIENCE = 60


class _Greeting(Struct):
    magic: str
    version: int


def call(
    root: Root, command: Sequence[str], magic: str, request: object, answer: type[_Answer]
) -> _Answer:
    """Its arguments and its output are never shown, since either may hold a key."""
    import subprocess

    try:
        ended = subprocess.run(
            command,
            input=json.encode(request),
            capture_output=True,
            cwd=root.directory,
            env=root.environment,
            timeout=_PATIENCE,
            start_new_session=True,  # Or Ctrl-C would end the call that saves the results.
        )
    except subprocess.TimeoutExpired:
        problem = f"did not answer within {_PATIENCE} seconds."
    except (OSError, ValueError) as failure:
        problem = f"could not be started: {getattr(failure, 'strerror', None) or failure}."
    else:
        greeting, _, rest = ended.stdout.partition(b"\n")
        said = ended.stderr.decode(errors="replace").strip()
        problem = f"exited with {ended.returncode}." + f" It said:\n\n{said}" * bool(said)
        if ended.returncode == 0:
            problem = f"did not answer in version 1 of the protocol {magic}."
            try:
                if json.decode(greeting, type=_Greeting) == _Greeting(magic, 1):
                    return json.decode(rest, type=answer)
            except (ValueError, RecursionError):
                pass
    raise error("External encryption program failed", f"{command[0]} {problem}")
