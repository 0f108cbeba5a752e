"""Reaching the host of a `connection` block."""

import asyncio
import os
import re
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any

import asyncssh
from asyncssh import SSHClientConnection

Settings = Mapping[str, Any]
"""The block's arguments that are set, as plain data."""

_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_SPAN = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)")
_LONGEST_PAUSE = 10.0
_INHERITED = ("user", "password", "private_key", "certificate", "port")


class RemoteError(Exception):
    """The rest of a sentence, with nothing secret in it."""


async def connect(settings: Settings, cleanup: AsyncExitStack) -> SSHClientConnection:
    """Tries until the timeout, since a machine that was just made may not be up yet."""
    if "host" not in settings:
        raise RemoteError("it needs a connection block with a host")
    timeout = settings.get("timeout", "5m")
    if _SPAN.sub("", timeout):
        raise RemoteError('the timeout must be a duration, such as "30s" or "5m"')
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in _SPAN.findall(timeout))
    hops = [await _options(each, cleanup) for each in _hops(settings)]
    pause, reason = 0.25, "no answer"
    try:
        async with asyncio.timeout(seconds):
            while True:
                try:
                    return await _connect_through(hops, cleanup)
                except asyncssh.HostKeyNotVerifiable:
                    raise RemoteError("the host's key is not the one in host_key") from None
                except asyncssh.Error as problem:
                    is_denied = isinstance(problem, asyncssh.PermissionDenied)
                    reason = "the login was refused" if is_denied else problem.reason
                except OSError as problem:
                    code = problem.errno or 0  # Its text would name the host, which may be secret.
                    reason = os.strerror(code) if code > 0 else "the host cannot be found"
                await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))
    except TimeoutError:
        raise RemoteError(f"there was no SSH connection within {timeout}: {reason}") from None


def _hops(settings: Settings) -> list[Settings]:
    if "bastion_host" not in settings:
        return [settings]
    inherited = {name: settings[name] for name in (*_INHERITED, "agent") if name in settings}
    own = {n.removeprefix("bastion_"): v for n, v in settings.items() if n.startswith("bastion_")}
    return [inherited | own, settings]


async def _connect_through(
    hops: list[dict[str, Any]], cleanup: AsyncExitStack
) -> SSHClientConnection:
    async with AsyncExitStack() as attempt:
        connection = None
        for options in hops:
            connecting = asyncssh.connect(tunnel=connection, **options)
            connection = await attempt.enter_async_context(connecting)
        cleanup.push_async_exit(attempt.pop_all())
    assert connection is not None
    return connection


async def _options(settings: Settings, cleanup: AsyncExitStack) -> dict[str, Any]:
    """Only what the block says counts: the user's own SSH configuration and keys are not read."""
    keys: list[Any] = []
    trusted = None  # As in the references, any host is trusted unless host_key is set.
    try:
        if "private_key" in settings:
            key = asyncssh.import_private_key(settings["private_key"])
            certificate = settings.get("certificate")
            keys = [(key, asyncssh.import_certificate(certificate)) if certificate else key]
        if "host_key" in settings:
            expected = [asyncssh.import_public_key(settings["host_key"])]
            trusted = expected, expected, list[asyncssh.SSHKey]()
    except ValueError:
        raise RemoteError("a key cannot be read. Give its text, without a passphrase") from None
    socket = os.environ.get("SSH_AUTH_SOCK") if settings.get("agent", True) else None
    if socket and not keys:
        keys = await _keys_of_agent(socket, settings.get("agent_identity", ""), cleanup)
    return {
        "host": settings["host"].strip("[]"),
        "port": int(settings.get("port", 22)),
        "username": settings.get("user", "root"),
        "password": settings.get("password"),
        "client_keys": keys or None,
        "known_hosts": trusted,
        "agent_path": socket,
        "agent_forwarding": bool(socket),
        "config": None,
        "keepalive_interval": 15,
    }


async def _keys_of_agent(socket: str, preferred: str, cleanup: AsyncExitStack) -> list[Any]:
    try:
        agent = await cleanup.enter_async_context(asyncssh.connect_agent(socket))
        keys = await agent.get_keys()
    except (OSError, ValueError):
        raise RemoteError("the SSH agent does not answer. Start it, or set agent = false") from None
    return sorted(keys, key=lambda key: not (key.get_comment() or "").endswith(preferred))
