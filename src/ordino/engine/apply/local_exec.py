"""The `local-exec` provisioner."""

import asyncio
import json
import subprocess
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from ordino.base.diagnostics import DiagnosticError, Range, error
from ordino.base.root import Root
from ordino.language.values import SENSITIVE, Value, deep_marks, is_wholly_known

_SHELL = ("/bin/sh", "-c")
_LINES_IN_AN_ERROR = 40
_DRAIN_SECONDS = 1.0
_FAILED = "local-exec provisioner error"


async def run_local_exec(
    root: Root, config: Value, source: Range, say: Callable[[str], None]
) -> None:
    """Nothing of a command that holds a secret is shown: neither itself nor what it prints."""
    settings = {name: value.data for name, value in config.entries.items()}
    if not is_wholly_known(config) or not settings["command"]:
        raise error(_FAILED, "The command must be known, and must not be empty.", source)
    interpreter = [part.data for part in settings["interpreter"] or () if not part.is_null]
    arguments = [*(interpreter or _SHELL), settings["command"]]
    variables = {n: v.data for n, v in (settings["environment"] or {}).items() if not v.is_null}
    directory = root.path(settings["working_dir"] or ".")
    is_secret = bool(deep_marks(config))
    if is_secret:
        say(suppressed(config))
    elif settings["quiet"]:
        say("local-exec: Executing: Suppressed by quiet=true")
    else:
        say(f"Executing: [{' '.join(map(_quoted, arguments))}]")

    last_lines: deque[str] = deque(maxlen=_LINES_IN_AN_ERROR)

    def failure(what: str) -> DiagnosticError:
        if is_secret:
            return error(_FAILED, f"The command, which holds a sensitive value, {what}.", source)
        output = "\nOutput:\n" + "\n".join(last_lines) if last_lines else ""
        return error(_FAILED, f"The command '{settings['command']}' {what}.{output}", source)

    def hear(line: str) -> None:
        if not is_secret:
            last_lines.append(line)
            say(line)

    try:
        status = await _run(arguments, directory, {**root.environment, **variables}, hear)
    except (OSError, ValueError) as problem:
        raise failure("could not be started" + ("" if is_secret else f": {problem}")) from None
    if status:
        raise failure(f"ended with exit status {status}")


def suppressed(config: Value) -> str:
    kind = "sensitive" if deep_marks(config) & SENSITIVE else "ephemeral"
    return f"(output suppressed due to {kind} value in config)"


def _quoted(argument: str) -> str:
    return json.dumps(argument, ensure_ascii=False)


class _Output(asyncio.SubprocessProtocol):
    """Ends with the command, even if something that it left running keeps the pipe open."""

    def __init__(self, hear: Callable[[str], None]) -> None:
        self._hear = hear
        self._rest = b""
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        *lines, self._rest = (self._rest + data).split(b"\n")
        for line in lines:
            self._hear(line.decode(errors="replace"))

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if self._rest:
            self.pipe_data_received(fd, b"\n")
        self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()


async def _run(
    arguments: list[str],
    directory: Path,
    environment: dict[str, str],
    hear: Callable[[str], None],
) -> int | None:
    transport, output = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Output(hear),
        *arguments,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        cwd=directory,
        env=environment,
    )
    with closing(transport):
        try:
            await output.exited.wait()
        except asyncio.CancelledError:
            # As in Terraform and OpenTofu, only the command is killed. It has no process group of
            # its own,
            # which would keep the terminal and Ctrl-C from it.
            transport.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(output.exited.wait(), _DRAIN_SECONDS)
            raise
        with suppress(TimeoutError):
            await asyncio.wait_for(output.drained.wait(), _DRAIN_SECONDS)
        return transport.get_returncode()
