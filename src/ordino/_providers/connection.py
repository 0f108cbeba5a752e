"""Calls to a running plugin. This is the only module that knows gRPC."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from google.protobuf.message import DecodeError

from ordino._diagnostics import Diagnostic, DiagnosticError, Severity, error
from ordino._providers.interface import Problem
from ordino._providers.process import Handshake, PluginProcess
from ordino._providers.wire import CALLS, Message, message_class, route
from ordino._values import Path

GRACE_SECONDS = 2.0
"""How long a plugin has to answer a request to stop or to end."""


@contextmanager
def _quiet_grpc() -> Iterator[None]:
    """gRPC reads these once, as it starts. Our own children must not inherit them.

    Its fork handlers serve children that go on using gRPC. Ours only exec, and the handlers would
    stall running calls and write to stderr.
    """
    wanted = {"GRPC_ENABLE_FORK_SUPPORT": "0", "GRPC_VERBOSITY": "NONE"}
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


with _quiet_grpc():
    import grpc

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_send_message_length", -1),
    ("grpc.default_authority", "localhost"),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
)
_WARNING = 2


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


class Connection:
    def __init__(self, process: PluginProcess, handshake: Handshake) -> None:
        self.process = process
        self.protocol = protocol = handshake.protocol
        with _quiet_grpc():
            self._channel = grpc.aio.insecure_channel(handshake.target, _OPTIONS)
        self._calls: dict[str, grpc.aio.UnaryUnaryMultiCallable[bytes, bytes]] = {
            call: self._channel.unary_unary(route(protocol, call)) for call in CALLS
        }
        self._draining = asyncio.create_task(self._drain())
        self._closed = False
        self._target = handshake.target
        self._blocking: grpc.Channel | None = None

    async def call(self, call: str, *, optional: bool = False, **fields: object) -> Message:
        """The reply. That of an optional call which the plugin lacks is empty."""
        request = message_class(self.protocol, f"{call}Request")(**fields)
        try:
            data = await self._calls[call](request.SerializeToString())
        except grpc.aio.AioRpcError as failure:
            if not optional or failure.code() is not grpc.StatusCode.UNIMPLEMENTED:
                raise await self._explain(call, failure) from None
            data = b""
        return self._reply(call, data)

    def call_now(self, call: str, **fields: object) -> Message:
        """For a caller that cannot await. It holds up the event loop until the reply has come."""
        self._blocking = self._blocking or grpc.insecure_channel(self._target, _OPTIONS)
        request = message_class(self.protocol, f"{call}Request")(**fields)
        method: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        method = self._blocking.unary_unary(route(self.protocol, call))
        try:
            data = method(request.SerializeToString())
        except grpc.RpcError as failure:
            detail = f"The provider {self.process.source} failed in {call}: {failure.details()}"
            raise error("Plugin error", detail) from None
        self.process.take_log()
        return self._reply(call, data)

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

    def raise_errors(self, reply: Message) -> None:
        """For the calls that the engine never sees."""
        if errors := [p for p in read_problems(reply) if p.severity is Severity.ERROR]:
            opening = f"The provider {self.process.source} reports:"
            raise DiagnosticError(
                *[
                    Diagnostic(
                        "Failed to load plugin schemas", f"{opening} {p.summary}\n{p.detail}"
                    )
                    for p in errors
                ]
            )

    async def stop(self) -> None:
        """A plugin that has died, or does not listen, has nothing to add."""
        with suppress(grpc.aio.AioRpcError):
            if not self._closed:
                await self._calls["StopProvider"](b"", timeout=GRACE_SECONDS)

    async def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # The plugin may end before it replies, so it is the process that we wait for.
        shutdown: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes]
        shutdown = self._channel.unary_unary("/plugin.GRPCController/Shutdown")
        request = shutdown(b"")
        try:
            await self.process.ending(GRACE_SECONDS)
        finally:
            request.cancel()
            self._draining.cancel()
            await self.process.kill()
            await self._channel.close()
            if self._blocking:
                self._blocking.close()

    async def _drain(self) -> None:
        """After the handshake a plugin prints to this stream, and blocks if nobody reads it."""
        stream: grpc.aio.UnaryStreamMultiCallable[bytes, bytes]
        stream = self._channel.unary_stream("/plugin.GRPCStdio/StreamStdio")
        decode = message_class(self.protocol, "Output").FromString
        with suppress(grpc.aio.AioRpcError, DecodeError):
            async for data in stream(b""):
                self.process.output.feed("stream", decode(data).data)

    async def _explain(self, call: str, failure: grpc.aio.AioRpcError) -> DiagnosticError:
        source = self.process.source
        gone = failure.code() is grpc.StatusCode.UNAVAILABLE
        if ending := await self.process.ending(GRACE_SECONDS if gone else 0.05):
            return error(
                "Plugin did not respond",
                f"The provider {source} crashed: it {ending} and left {call} unanswered. Unless "
                "it was killed or ran out of memory, report this to the provider's authors."
                + await self.process.last_words(),
            )
        return error(
            "Plugin error",
            f"The provider {source} failed in {call} ({failure.code().name}): {failure.details()}",
        )
