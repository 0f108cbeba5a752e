"""Calls to a running plugin, and what to say when one fails."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from google.protobuf.message import DecodeError

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import Diagnostic, DiagnosticError, Severity, error
from ordino.external.providers.channel import OK, UNAVAILABLE, UNIMPLEMENTED, Channel, Reply
from ordino.external.providers.interface import Problem
from ordino.external.providers.process import PluginProcess
from ordino.external.providers.protocol import calls_pb2 as pb
from ordino.external.providers.protocol import methods
from ordino.external.providers.protocol.methods import Method, ReplyT, RequestT
from ordino.language.values import Path

GRACE_SECONDS = 2.0
"""How long a plugin has to answer a request to stop or to end."""
_WARNING = 2

RecordCall = Callable[[str, float], None]
"""Is told of each finished call, and of when it started."""


def _text(field: str | bytes) -> str:
    """protobuf hands over a string that is not UTF-8 as bytes."""
    return field if isinstance(field, str) else field.decode(errors="replace")


def read_path(path: pb.AttributePath) -> Path:
    steps: list[str | int] = []
    for step in path.steps:
        if step.HasField("attribute"):
            steps.append(_text(step.attribute))
        elif step.HasField("key"):
            steps.append(_text(step.key))
        elif step.HasField("index"):
            steps.append(step.index)
        else:  # an element of a set
            break
    return tuple(steps)


def read_problems(diagnostics: Sequence[pb.Diagnostic]) -> tuple[Problem, ...]:
    if not diagnostics:
        return ()
    return tuple(
        [
            Problem(
                Severity.WARNING if found.severity == _WARNING else Severity.ERROR,
                _text(found.summary),
                _text(found.detail),
                read_path(found.path),
            )
            for found in diagnostics
        ]
    )


def invalid_answer(source: ProviderSource, what: str) -> DiagnosticError:
    return error(
        "Provider returned an invalid answer",
        f"Ordino cannot understand the provider {source}. {what}. "
        "This is a fault in the provider: report it to its authors.",
    )


class Caller(Protocol):
    """What a provider that is in use needs of a `Connection`."""

    source: ProviderSource

    async def call(self, method: Method[RequestT, ReplyT], request: RequestT) -> ReplyT: ...

    def call_blocking(self, method: Method[RequestT, ReplyT], request: RequestT) -> ReplyT: ...

    async def close(self) -> None: ...


async def connect(process: PluginProcess, record_call: RecordCall) -> "Connection":
    handshake = await process.handshake()
    try:
        channel = await Channel.open(handshake.family, handshake.address, handshake.tls)
    except (OSError, OverflowError) as failure:
        what = await process.wait_for_exit(0.5) or f"does not listen on its socket ({failure})"
        raise await process.start_error(what) from None
    return Connection(process, handshake.protocol, channel, record_call)


class Connection:
    def __init__(
        self, process: PluginProcess, protocol: int, channel: Channel, record_call: RecordCall
    ) -> None:
        self.process, self.source = process, process.source
        self.protocol = protocol
        self._channel = channel
        self._record_call = record_call
        self._closed = False
        # After the handshake a plugin prints to this stream, and blocks if nobody reads it.
        channel.call("/plugin.GRPCStdio/StreamStdio", on_message=self._take_output)

    async def call(
        self, method: Method[RequestT, ReplyT], request: RequestT, *, optional: bool = False
    ) -> ReplyT:
        """The reply. That of an optional method which the plugin lacks is empty."""
        started = time.monotonic()
        reply = await self._channel.call(method.routes[self.protocol], request.SerializeToString())
        self._record_call(method.name, started)
        if reply.status != OK and not (optional and reply.status == UNIMPLEMENTED):
            raise await self._crash_or_call_error(method.name, reply)
        return self._parse(method, reply.message)

    def call_blocking(self, method: Method[RequestT, ReplyT], request: RequestT) -> ReplyT:
        """For a caller that cannot await. It holds up the event loop until the reply has come."""
        started = time.monotonic()
        reply = self._channel.call_blocking(
            method.routes[self.protocol], request.SerializeToString()
        )
        self._record_call(method.name, started)
        if reply.status != OK:
            raise self._call_error(method.name, reply)
        self.process.drain_stderr()
        return self._parse(method, reply.message)

    async def get_schema(self) -> pb.GetProviderSchemaReply:
        reply = await self.call(methods.GET_SCHEMA, pb.Empty())
        self._raise_schema_errors(reply.diagnostics)
        return reply

    async def get_identity_schemas(self) -> Sequence[pb.MapEntry]:
        reply = await self.call(methods.GET_IDENTITY_SCHEMAS, pb.Empty(), optional=True)
        self._raise_schema_errors(reply.diagnostics)
        return reply.identities

    def _parse(self, method: Method[RequestT, ReplyT], data: bytes) -> ReplyT:
        try:
            return method.reply.FromString(data)
        except DecodeError:
            what = f"Its reply to {method.name} is not a message of the protocol"
            raise invalid_answer(self.source, what) from None

    def _raise_schema_errors(self, diagnostics: Sequence[pb.Diagnostic]) -> None:
        if errors := [p for p in read_problems(diagnostics) if p.severity is Severity.ERROR]:
            summary = "Failed to load plugin schemas"
            opening = f"The provider {self.source} reports:"
            raise DiagnosticError(
                *[Diagnostic(summary, f"{opening} {p.summary}\n{p.detail}") for p in errors]
            )

    async def stop(self) -> None:
        """A plugin that has died, or does not listen, has nothing to add."""
        request = self._channel.call(methods.STOP.routes[self.protocol])
        await asyncio.wait([request], timeout=GRACE_SECONDS)

    async def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # The plugin may end before it replies, so it is the process that we wait for.
        self._channel.call("/plugin.GRPCController/Shutdown")
        try:
            await self.process.wait_for_exit(GRACE_SECONDS)
        finally:
            self._channel.close()
            await self.process.kill()

    def _take_output(self, message: bytes) -> None:
        with suppress(DecodeError):
            printed = pb.StdioData.FromString(message)
            self.process.output.feed("stream", printed.data)

    async def _crash_or_call_error(self, method: str, reply: Reply) -> DiagnosticError:
        timeout = GRACE_SECONDS if reply.status == UNAVAILABLE else 0.05
        if not (how := await self.process.wait_for_exit(timeout)):
            return self._call_error(method, reply)
        return error(
            "Plugin did not respond",
            f"The provider {self.source} crashed: it {how} and left {method} unanswered. "
            "Unless it was killed or ran out of memory, report this to the provider's authors."
            + await self.process.last_output(),
        )

    def _call_error(self, method: str, reply: Reply) -> DiagnosticError:
        return error(
            "Plugin error",
            f"The provider {self.source} failed in {method} (gRPC status {reply.status}): "
            f"{reply.detail}",
        )
