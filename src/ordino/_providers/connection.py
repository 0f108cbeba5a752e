"""Calls to a running plugin, and what to say when one fails."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from google.protobuf.message import DecodeError

from ordino._diagnostics import Diagnostic, DiagnosticError, Severity, error
from ordino._providers.channel import OK, UNAVAILABLE, UNIMPLEMENTED, Channel, Reply
from ordino._providers.interface import Problem
from ordino._providers.process import PluginProcess
from ordino._providers.wire import Message, message_class, route
from ordino._values import Path

GRACE_SECONDS = 2.0
"""How long a plugin has to answer a request to stop or to end."""
_WARNING = 2

Count = Callable[[str, float], None]
"""Is told of each finished call, and of when it started."""


def _text(field: str | bytes) -> str:
    """protobuf hands over a string that is not UTF-8 as bytes."""
    return field if isinstance(field, str) else field.decode(errors="replace")


def read_path(path: Message) -> Path:
    steps: list[str | int] = []
    for step in path.steps:
        if not (chosen := step.ListFields()):  # an element of a set
            break
        key = chosen[0][1]
        steps.append(key if isinstance(key, int) else _text(key))
    return tuple(steps)


def read_problems(reply: Message) -> tuple[Problem, ...]:
    if not reply.problems:
        return ()
    return tuple(
        [
            Problem(
                Severity.WARNING if found.severity == _WARNING else Severity.ERROR,
                _text(found.summary),
                _text(found.detail),
                read_path(found.path),
            )
            for found in reply.problems
        ]
    )


async def connect(process: PluginProcess, count: Count) -> "Connection":
    handshake = await process.handshake()
    try:
        channel = await Channel.open(handshake.family, handshake.address)
    except (OSError, OverflowError) as failure:
        what = await process.ending(0.5) or f"does not listen on its socket ({failure})"
        raise await process.failed_start(what) from None
    return Connection(process, handshake.protocol, channel, count)


class Connection:
    def __init__(
        self, process: PluginProcess, protocol: int, channel: Channel, count: Count
    ) -> None:
        self.process = process
        self.protocol = protocol
        self._channel = channel
        self._count = count
        self._closed = False
        # After the handshake a plugin prints to this stream, and blocks if nobody reads it.
        channel.call("/plugin.GRPCStdio/StreamStdio", on_message=self._take_output)

    async def call(self, call: str, *, optional: bool = False, **fields: object) -> Message:
        """The reply. That of an optional call which the plugin lacks is empty."""
        started = time.monotonic()
        reply = await self._channel.call(route(self.protocol, call), self._request(call, fields))
        self._count(call, started)
        if reply.status != OK and not (optional and reply.status == UNIMPLEMENTED):
            raise await self._explain(call, reply)
        return self._reply(call, reply.message)

    def call_now(self, call: str, **fields: object) -> Message:
        """For a caller that cannot await. It holds up the event loop until the reply has come."""
        started = time.monotonic()
        reply = self._channel.call_now(route(self.protocol, call), self._request(call, fields))
        self._count(call, started)
        if reply.status != OK:
            raise self._failed(call, reply)
        self.process.take_log()
        return self._reply(call, reply.message)

    def _request(self, call: str, fields: dict[str, object]) -> bytes:
        data: bytes = message_class(self.protocol, f"{call}Request")(**fields).SerializeToString()
        return data

    def _reply(self, call: str, data: bytes) -> Message:
        try:
            return message_class(self.protocol, f"{call}Reply").FromString(data)
        except DecodeError:
            raise self.nonsense(f"Its reply to {call} is not a message of the protocol") from None

    def nonsense(self, what: str) -> DiagnosticError:
        return error(
            "Provider returned an invalid answer",
            f"Ordino cannot understand the provider {self.process.source}. {what}. "
            "This is a fault in the provider: report it to its authors.",
        )

    def raise_errors(self, reply: Message, summary: str = "Failed to load plugin schemas") -> None:
        """For the calls that the engine never sees."""
        if errors := [p for p in read_problems(reply) if p.severity is Severity.ERROR]:
            opening = f"The provider {self.process.source} reports:"
            raise DiagnosticError(
                *[Diagnostic(summary, f"{opening} {p.summary}\n{p.detail}") for p in errors]
            )

    async def stop(self) -> None:
        """A plugin that has died, or does not listen, has nothing to add."""
        request = self._channel.call(route(self.protocol, "StopProvider"))
        await asyncio.wait([request], timeout=GRACE_SECONDS)

    async def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # The plugin may end before it replies, so it is the process that we wait for.
        self._channel.call("/plugin.GRPCController/Shutdown")
        try:
            await self.process.ending(GRACE_SECONDS)
        finally:
            self._channel.close()
            await self.process.kill()

    def _take_output(self, message: bytes) -> None:
        with suppress(DecodeError):
            printed = message_class(self.protocol, "Output").FromString(message)
            self.process.output.feed("stream", printed.data)

    async def _explain(self, call: str, reply: Reply) -> DiagnosticError:
        patience = GRACE_SECONDS if reply.status == UNAVAILABLE else 0.05
        if not (ending := await self.process.ending(patience)):
            return self._failed(call, reply)
        return error(
            "Plugin did not respond",
            f"The provider {self.process.source} crashed: it {ending} and left {call} unanswered. "
            "Unless it was killed or ran out of memory, report this to the provider's authors."
            + await self.process.last_words(),
        )

    def _failed(self, call: str, reply: Reply) -> DiagnosticError:
        return error(
            "Plugin error",
            f"The provider {self.process.source} failed in {call} (gRPC status {reply.status}): "
            f"{reply.detail}",
        )
