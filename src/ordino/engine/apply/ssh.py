"""Reaching the host of a `connection` block."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any

import asyncssh
from asyncssh import SSHClientConnection
from python_socks import ProxyError

from ordino.base.durations import parse_seconds
from ordino.engine.apply.ssh_proxies import SCHEMES, through_proxy

Settings = Mapping[str, Any]
"""The block's arguments that are set, as plain data."""

_LONGEST_PAUSE = 10.0
_INHERITED = ("user", "password", "private_key", "certificate", "port")


class RemoteError(Exception):
    """The rest of a sentence, with nothing secret in it."""


async def connect(
    settings: Settings, agent_socket: str, cleanup: AsyncExitStack
) -> SSHClientConnection:
    """Tries until the timeout, since a machine that was just made may not be up yet."""
    if "host" not in settings:
        raise RemoteError("it needs a connection block with a host")
    timeout = settings.get("timeout", "5m")
    seconds = parse_seconds(timeout or "0")
    if seconds is None:
        raise RemoteError('the timeout must be a duration, such as "30s" or "5m"')
    hops = [await _options(each, agent_socket, cleanup) for each in _hops(settings)]
    _check_proxy(settings)
    pause, reason = 0.25, "no answer"
    try:
        async with asyncio.timeout(seconds):
            while True:
                try:
                    return await _connect_through(settings, hops, cleanup)
                except asyncssh.HostKeyNotVerifiable:
                    raise RemoteError("the host's key is not the one in host_key") from None
                except asyncssh.Error as problem:
                    is_denied = isinstance(problem, asyncssh.PermissionDenied)
                    reason = "the login was refused" if is_denied else problem.reason
                except ProxyError as problem:
                    reason = f"the proxy refused it (code {problem.error_code or 'unknown'})"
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


def _check_proxy(settings: Settings) -> None:
    is_known = settings.get("proxy_scheme", "http") in SCHEMES
    if "proxy_host" in settings and not (is_known and 0 < settings.get("proxy_port", 0) < 65536):
        raise RemoteError(f"a proxy needs a proxy_port, and one of {', '.join(SCHEMES)} as scheme")


async def _connect_through(
    settings: Settings, hops: list[dict[str, Any]], cleanup: AsyncExitStack
) -> SSHClientConnection:
    async with AsyncExitStack() as attempt:
        connection = None
        for options in hops:
            if "proxy_host" in settings and connection is None:
                socket = await through_proxy(settings, options["host"], options["port"])
                options = options | {"sock": attempt.enter_context(socket)}
            connecting = asyncssh.connect(tunnel=connection, **options)
            connection = await attempt.enter_async_context(connecting)
        cleanup.push_async_exit(attempt.pop_all())
    assert connection is not None
    return connection


async def _options(
    settings: Settings, agent_socket: str, cleanup: AsyncExitStack
) -> dict[str, Any]:
    """Only what the block says counts: the user's own SSH configuration and keys are not read."""
    keys: list[Any] = []
    trusted = None  # As in Terraform and OpenTofu, any host is trusted unless host_key is set.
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
    socket = agent_socket if agent_socket and settings.get("agent", True) else None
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
