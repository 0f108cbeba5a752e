"""One process for all the roots of an estate that give a provider the same settings.

A large provider takes longer to start than a small root takes to plan. But a provider resolves a
relative path from where it runs, and a process has only one such place. So the shared one runs in
an empty directory, and a root gets a process of its own as soon as anything that it would send may
name one of its files:

    a/ holds main.tf and code.zip       role = "worker"        goes to the shared process
                                        source = "code.zip"    goes to one that runs in a/

That is exact only for a provider that reads no file unless it is given its name, and writes none.
`external` runs programs and `archive` writes files, so only the providers listed here are shared.
An apply shares none: an earlier root's steps may change what the same settings lead to.
"""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import DiagnosticError, Severity, error
from ordino.base.dialect import BY_REGISTRY
from ordino.base.root import Root
from ordino.external.providers.connection import Connection, read_problems
from ordino.external.providers.credential_helpers import OTHER_AWS_FILES, may_run_helper
from ordino.external.providers.protocol import methods
from ordino.external.providers.protocol.methods import Method, ReplyT, RequestT
from ordino.external.providers.spawner import Spawner

_SHAREABLE = {"aws", "awscc", "azuread", "azurerm", "google", "google-beta"}
_SHAREABLE |= {"null", "random", "time", "tls"}
_MOST_IDLE = 4
_SETTING_UP = methods.VALIDATE_PROVIDER, methods.CONFIGURE
_WORD_START = rb"(?:(?<![\w-])|(?<=\xd9.)|(?<=\xda..))"
"""In MessagePack, the length before a longer string may look like a letter."""


def may_share(root: Root, source: ProviderSource) -> bool:
    is_official = source.host in BY_REGISTRY and source.namespace in ("hashicorp", "opentofu")
    if not (is_official and source.type in _SHAREABLE) or may_run_helper(root, source):
        return False
    given = (value for name, value in root.environment.items() if name != "_")  # That is ourselves.
    parts = (os.fsencode(part) for value in given for part in value.split(os.pathsep))
    return not any(map(_local_paths(root).match, parts))


def _local_paths(root: Root) -> re.Pattern[bytes]:
    """To be asked for each call, since a data source may write a file during the plan."""
    with os.scandir(root.directory) as entries:
        return _paths_among(frozenset(entry.name + "/" * entry.is_dir() for entry in entries))


@lru_cache(maxsize=64)
def _paths_among(names: frozenset[str]) -> re.Pattern[bytes]:
    if not all(map(str.isascii, names)):  # File systems differ on which spellings are the same.
        return re.compile(b"")
    choices = "|".join(map(re.escape, ("./", "../", *names))).encode()
    return re.compile(_WORD_START + b"(?:%s)" % choices, re.IGNORECASE | re.DOTALL)


class _Process:
    def __init__(
        self,
        spawner: Spawner,
        connection: Awaitable[Connection],
        on_idle: Callable[[], Awaitable[None]],
    ) -> None:
        self.spawner, self.users, self._on_idle = spawner, 0, on_idle
        self._connection = asyncio.ensure_future(connection)
        self._set_up: dict[str, asyncio.Task[Any]] = {}

    async def call(self, method: Method[RequestT, ReplyT], request: RequestT) -> ReplyT:
        # Shielded, since the roots share these tasks and any one of them may be cancelled.
        connection = await asyncio.shield(self._connection)
        if method not in _SETTING_UP:
            return await connection.call(method, request)
        if method.name not in self._set_up:
            self._set_up[method.name] = asyncio.create_task(connection.call(method, request))
        reply: ReplyT = await asyncio.shield(self._set_up[method.name])
        return reply

    async def leave(self) -> None:
        self.users -= 1
        if not self.users:
            await self._on_idle()

    async def close(self) -> None:
        await _cancel(self._connection, *self._set_up.values())
        await self.spawner.close()


class SharedProcesses:
    def __init__(self) -> None:
        self._running: dict[Hashable, _Process] = {}
        """The one that was last asked for comes last."""

    def join(
        self,
        spawner: Spawner,
        connect: Callable[[Spawner], Awaitable[Connection]],
        program: Hashable,
        settings: bytes,
    ) -> _Process:
        """`spawner` and `connect` serve only if no such process runs yet."""
        key = program, settings
        found = self._running.pop(key, None) or _Process(spawner, connect(spawner), self._thin_out)
        self._running[key] = found
        found.users += 1
        return found

    async def _thin_out(self) -> None:
        idle = [key for key, each in self._running.items() if not each.users]
        await asyncio.gather(*[self._running.pop(key).close() for key in idle[:-_MOST_IDLE]])

    async def stop(self) -> None:
        await asyncio.gather(*(each.spawner.stop() for each in self._running.values()))

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in self._running.values()))


class SharedConnection:
    """One root's way to its provider. The first call must be the one that validates its settings.

    If the shared process refuses the settings or crashes, the root tries its own. So no root fails
    for another's sake, or for the empty directory.
    """

    def __init__(
        self,
        root: Root,
        source: ProviderSource,
        join: Callable[[bytes], _Process],
        connect_own: Callable[[], Awaitable[Connection]],
    ) -> None:
        self.source = source
        self._root, self._join, self._connect_own = root, join, connect_own
        self._shared: _Process | None = None
        self._own: asyncio.Task[Connection] | None = None
        self._set_up: list[tuple[Method[Any, Any], Any]] = []

    async def call(self, method: Method[RequestT, ReplyT], request: RequestT) -> ReplyT:
        # An ephemeral resource may be a tunnel, which must end with the root that opened it.
        if not (self._own or method is methods.OPEN):
            with suppress(DiagnosticError):
                if (reply := await self._call_shared(method, request)) is not None:
                    return reply
        self._own = self._own or asyncio.create_task(self._start_own())
        return await (await asyncio.shield(self._own)).call(method, request)

    async def _call_shared(
        self, method: Method[RequestT, ReplyT], request: RequestT
    ) -> ReplyT | None:
        if _local_paths(self._root).search(sent := request.SerializeToString()):
            return None
        if method in _SETTING_UP and OTHER_AWS_FILES.search(sent):
            return None
        self._shared = self._shared or self._join(sent)
        reply = await self._shared.call(method, request)
        if method in _SETTING_UP:
            if _has_errors(reply):
                return None
            self._set_up.append((method, request))
        return reply

    async def _start_own(self) -> Connection:
        connection = await self._connect_own()
        for method, request in self._set_up:
            if _has_errors(await connection.call(method, request)):
                raise error(
                    "Invalid provider configuration",
                    f"The provider {self.source} took its settings once, and then refused them. "
                    "To see why, plan this root module without -recursive.",
                )
        return connection

    def call_blocking(self, method: Method[RequestT, ReplyT], request: RequestT) -> ReplyT:
        raise AssertionError("functions have a provider of their own, which is not configured")

    async def close(self) -> None:
        shared, self._shared = self._shared, None
        if shared:
            await shared.leave()
        if self._own:
            with suppress(DiagnosticError):
                await (await self._own).close()


def _has_errors(reply: Any) -> bool:
    return any(each.severity is Severity.ERROR for each in read_problems(reply.diagnostics))


async def _cancel(*tasks: asyncio.Future[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
