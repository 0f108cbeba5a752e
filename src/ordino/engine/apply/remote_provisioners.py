"""The `file` and `remote-exec` provisioners. They need only a POSIX shell on the other side."""

import asyncio
import os
import posixpath
import secrets
import shlex
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path

import asyncssh
from asyncssh import SSHClientConnection

from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.engine.apply.local_exec import suppressed
from ordino.engine.apply.ssh import RemoteError, Settings, connect
from ordino.language.config import Provisioner
from ordino.language.values import Value, deep_marks, is_wholly_known

Say = Callable[[str], None]
_PARTING_SECONDS = 2.0


async def run_remotely(
    root: Root, provisioner: Provisioner, config: Value, connection: Value, say: Say
) -> None:
    """As with `local-exec`, nothing is shown of a provisioner that holds a secret."""
    summary, is_secret = f"{provisioner.type} provisioner error", bool(deep_marks(config))
    if not is_wholly_known(config) or not is_wholly_known(connection):
        raise error(summary, "Its arguments and its connection must be known.", provisioner.range)
    if is_secret:
        say(suppressed(config))
    tell: Say = (lambda _: None) if is_secret else say
    arguments = {name: each.data for name, each in config.entries.items() if not each.is_null}
    settings = {
        n: each.data for n, each in connection.entries.items() if each.data not in (None, "")
    }
    agent = root.variable("SSH_AUTH_SOCK")
    try:
        async with AsyncExitStack() as cleanup:
            if provisioner.type == "file":
                await _copy(root, await connect(settings, agent, cleanup), arguments, tell)
                return
            scripts = _scripts(root, arguments)
            tell("Connecting to remote host via SSH...")
            remote = await connect(settings, agent, cleanup)
            tell("Connected!")
            for script in scripts:
                await _execute(remote, script, settings, tell)
    except RemoteError as problem:
        raise error(summary, f"The provisioner failed: {problem}.", provisioner.range) from None
    except asyncssh.Error as problem:
        raise error(summary, f"SSH failed: {problem.reason}.", provisioner.range) from None
    except OSError as problem:
        subject = "" if is_secret or not problem.filename else f"{problem.filename}: "
        raise error(summary, f"{subject}{problem.strerror}.", provisioner.range) from None


def _scripts(root: Root, arguments: Settings) -> list[bytes]:
    if "inline" in arguments:
        return ["".join(f"{line.data or ''}\n" for line in arguments["inline"]).encode()]
    names = [each.data or "" for each in arguments.get("scripts", ())]
    return [
        root.path(name).read_bytes()
        for name in ([arguments["script"]] if "script" in arguments else names)
    ]


async def _execute(
    remote: SSHClientConnection, script: bytes, settings: Settings, say: Say
) -> None:
    pattern = settings.get("script_path", "/tmp/terraform_%RAND%.sh")
    path = shlex.quote(posixpath.join(".", pattern.replace("%RAND%", secrets.token_hex(8))))
    script = script if script.startswith(b"#!") else b"#!/bin/sh\n" + script
    try:
        await _shell(remote, f"umask 077 && cat > {path} && chmod 700 {path}", say, script)
        status = await _run_script(remote, path, say)
    except asyncio.CancelledError:
        with suppress(TimeoutError):  # A host that has stopped answering must not hold up the end.
            await asyncio.wait_for(_remove(remote, path), _PARTING_SECONDS)
        raise
    if status is None:
        raise RemoteError("the connection ended before the script did")
    await _remove(remote, path)
    if status:
        raise RemoteError(f"the script ended with exit status {status}")


async def _run_script(remote: SSHClientConnection, path: str, say: Say) -> int | None:
    process = await remote.create_process(
        path, term_type="xterm", stderr=asyncssh.STDOUT, errors="replace"
    )
    # This hangs up the script's terminal. Unlike `async with`, it does not wait for the host.
    with closing(process):
        async for line in process.stdout:
            if line:
                say(line.rstrip("\r\n"))
        return (await process.wait()).returncode


async def _remove(remote: SSHClientConnection, path: str) -> None:
    """A script may hold secrets. It may also have begun a reboot, which is no failure."""
    with suppress(asyncssh.Error, OSError):
        await remote.run(f"rm -f {path}")


async def _copy(root: Root, remote: SSHClientConnection, arguments: Settings, say: Say) -> None:
    destination = arguments["destination"]

    async def put(name: str, data: bytes) -> None:
        await _shell(remote, f"cat > {shlex.quote(name)}", say, data)

    if "content" in arguments:
        await put(destination, arguments["content"].encode())
        return
    source = root.user_path(arguments["source"])
    if not source.is_dir():
        await put(destination, source.read_bytes())
        return
    # With a slash at its end, a directory stands for what is in it.
    if not arguments["source"].endswith("/"):
        destination = posixpath.join(destination, source.name)
    for directory, _, names in os.walk(source, followlinks=True):
        there = posixpath.join(destination, os.path.relpath(directory, source))
        await _shell(remote, f"mkdir -p -- {shlex.quote(there)}", say, b"")
        for name in names:
            await put(posixpath.join(there, name), Path(directory, name).read_bytes())


async def _shell(remote: SSHClientConnection, command: str, say: Say, data: bytes) -> None:
    stdin = {"input": data} if data else {"stdin": asyncssh.DEVNULL}
    result = await remote.run(command, encoding=None, **stdin)
    if result.returncode != 0:
        assert isinstance(result.stderr, bytes)
        for line in result.stderr.decode(errors="replace").splitlines():
            say(line)
        raise RemoteError("a file could not be written on the host")
