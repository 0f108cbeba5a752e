"""A gRPC client for one socket on this machine.

The obvious client is `grpcio`, but it costs more for each call than all of the engine's own work
for it (see docs/performance.md). A plugin needs little of gRPC: no name resolution,
compression or reconnection. What remains is HTTP/2's streams and flow control, here, on top of
its frames, in frames.py. Owning the socket also lets a provider function, which is called in the
middle of an expression and cannot await, block on the connection that the other calls use.
"""

import asyncio
import socket
import ssl
import struct
from collections.abc import Callable
from functools import cache
from typing import Self
from urllib.parse import unquote

import hpack
from msgspec import Struct

from ordino.external.providers import frames
from ordino.external.providers.frames import ACK, END_HEADERS, END_STREAM, Frames

OK, UNIMPLEMENTED, INTERNAL, UNAVAILABLE = "0", "12", "13", "14"

_TLS_SECONDS = 30
_PREFIX = struct.Struct(">BI")
"""Before each message: whether it is compressed, and its length."""
_SETTING = struct.Struct(">HI")
_ENABLE_PUSH, _MAX_CONCURRENT_STREAMS, _INITIAL_WINDOW_SIZE = 2, 3, 4
_DEFAULT_WINDOW, _OUR_WINDOW = 0xFFFF, 1 << 30
_REFUSED_STREAM, _MAX_REFUSALS = 7, 1000


class Reply(Struct, frozen=True):
    status: str
    detail: str = ""
    message: bytes = b""


class _Call(Struct, eq=False):
    route: str
    request: bytes
    reply: asyncio.Future[Reply]
    on_message: Callable[[bytes], None] | None
    received: bytearray = bytearray()
    refusals: int = 0
    stream: int = 0
    sent: int = 0
    allowance: int = 0
    """What it may send beyond a new stream's window, which the server can change at any time."""
    unconfirmed: int = 0


@cache
def _request_headers(route: str) -> bytes:
    """Headers that leave the server's table alone, and so serve for every call."""
    headers = {":method": "POST", ":scheme": "http", ":path": route, ":authority": "localhost"}
    headers |= {"content-type": "application/grpc", "te": "trailers"}
    fields = [hpack.NeverIndexedHeaderTuple(*header) for header in headers.items()]
    return hpack.Encoder().encode(fields, huffman=False)


class Channel:
    def __init__(self, connected: socket.socket) -> None:
        self._frames = Frames(connected, self._receive, self._end)
        self._calls: dict[int, _Call] = {}
        self._sending: list[_Call] = []
        self._next_stream = 1
        self._max_streams, self._has_settings = 1, False
        self._window = self._stream_window = _DEFAULT_WINDOW
        self._unconfirmed = 0
        self._header_block, self._header_flags = b"", 0
        self._decoder = hpack.Decoder(max_header_list_size=1 << 24)
        self._decoded: dict[bytes, dict[bytes, bytes]] = {}
        self._final_reply: Reply | None = None
        settings = _SETTING.pack(_ENABLE_PUSH, 0) + _SETTING.pack(_INITIAL_WINDOW_SIZE, _OUR_WINDOW)
        self._frames.send(frames.SETTINGS, 0, 0, settings)
        self._frames.send(frames.WINDOW_UPDATE, 0, 0, _OUR_WINDOW.to_bytes(4))
        self._frames.flush()

    @classmethod
    async def open(
        cls,
        family: socket.AddressFamily,
        address: str | tuple[str, int],
        tls: ssl.SSLContext | None = None,
    ) -> Self:
        plain = socket.socket(family)
        try:
            plain.setblocking(False)
            if family != socket.AF_UNIX:
                plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await asyncio.get_running_loop().sock_connect(plain, address)
            if tls:
                plain.settimeout(_TLS_SECONDS)
                secure = await asyncio.to_thread(
                    tls.wrap_socket, plain, server_hostname="localhost"
                )
                secure.setblocking(False)
                return cls(secure)
        except BaseException:
            plain.close()
            raise
        return cls(plain)

    def call(
        self, route: str, message: bytes = b"", on_message: Callable[[bytes], None] | None = None
    ) -> asyncio.Future[Reply]:
        """A failure is a reply too. `on_message` takes the messages of a call that streams."""
        reply: asyncio.Future[Reply] = asyncio.Future(loop=self._frames.loop)
        if self._final_reply:
            reply.set_result(self._final_reply)
        else:
            request = _PREFIX.pack(0, len(message)) + message
            call = _Call(route, request, reply, on_message)
            if self._sending or not self._is_sent(call):
                self._sending.append(call)
                self._send_what_fits()
            # At once, and not with the rest of this turn of the loop: the plugin would be idle.
            self._frames.flush()
        return reply

    def call_blocking(self, route: str, message: bytes) -> Reply:
        reply = self.call(route, message)
        self._frames.exchange_until(reply.done)
        return reply.result()

    def close(self) -> None:
        self._frames.close("the connection was closed")

    def _send_what_fits(self) -> None:
        self._sending = [call for call in self._sending if not self._is_sent(call)]

    def _is_sent(self, call: _Call) -> bool:
        if not call.stream:
            if len(self._calls) >= self._max_streams:
                return False
            call.stream, self._next_stream = self._next_stream, self._next_stream + 2
            self._calls[call.stream] = call
            self._frames.send(
                frames.HEADERS, END_HEADERS, call.stream, _request_headers(call.route)
            )
        size = len(call.request)
        while call.sent < size:
            room = min(self._window, self._stream_window + call.allowance, frames.MAX_FRAME_SIZE)
            if room <= 0:
                return False
            part = call.request[call.sent : call.sent + room]
            call.sent += len(part)
            self._window -= len(part)
            call.allowance -= len(part)
            flags = END_STREAM if call.sent == size else 0
            self._frames.send(frames.DATA, flags, call.stream, part)
        return True

    def _receive(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        call = self._calls.get(stream)
        if kind == frames.HEADERS and flags & END_HEADERS:
            self._take_headers(call, payload, flags)
        elif kind in (frames.HEADERS, frames.CONTINUATION):
            self._take_part_of_headers(call, kind, flags, payload)
        elif kind == frames.DATA:
            self._take_data(call, flags, payload)
        elif kind == frames.WINDOW_UPDATE:
            if call:
                call.allowance += int.from_bytes(payload)
            elif not stream:
                self._window += int.from_bytes(payload)
        elif kind == frames.PING and not flags & ACK:
            self._frames.send(frames.PING, ACK, 0, payload)
        elif kind == frames.SETTINGS and not flags & ACK:
            self._take_settings(dict(_SETTING.iter_unpack(payload)))
        elif kind == frames.RST_STREAM and call:
            self._take_reset(call, int.from_bytes(payload))
        elif kind == frames.GOAWAY:
            self._end("it is shutting down", last_served=int.from_bytes(payload[:4]))
        if self._sending:
            self._send_what_fits()

    def _take_settings(self, settings: dict[int, int]) -> None:
        if not self._has_settings:  # until now we could not know how many calls it takes
            self._max_streams, self._has_settings = 1 << 31, True
        self._max_streams = settings.get(_MAX_CONCURRENT_STREAMS, self._max_streams)
        self._stream_window = settings.get(_INITIAL_WINDOW_SIZE, self._stream_window)
        self._frames.send(frames.SETTINGS, ACK, 0)

    def _take_reset(self, call: _Call, cause: int) -> None:
        if cause != _REFUSED_STREAM or call.refusals == _MAX_REFUSALS:
            self._finish(call, Reply(UNAVAILABLE, "it gave up the call"))
            return
        # A busy server promises by this that it has not begun, so no work is done twice.
        self._drop(call)
        again = _Call(call.route, call.request, call.reply, call.on_message)
        again.refusals = call.refusals + 1
        self._sending.append(again)

    def _take_part_of_headers(self, call: _Call | None, kind: int, flags: int, part: bytes) -> None:
        if kind == frames.HEADERS:
            self._header_block, self._header_flags = part, flags
        else:
            self._header_block += part
        if flags & END_HEADERS:
            self._take_headers(call, self._header_block, self._header_flags)

    def _take_headers(self, call: _Call | None, block: bytes, flags: int) -> None:
        headers = self._decoded.get(block) or self._decode(block)
        if call and flags & END_STREAM:
            self._finish(call, _reply(headers, call))

    def _decode(self, block: bytes) -> dict[bytes, bytes]:
        """Nearly every block only points into the table, and means the same until that changes."""
        try:
            fields = self._decoder.decode(block, raw=True)
        except hpack.HPACKError as failure:
            raise ValueError(failure) from None
        headers = {bytes(name): bytes(value) for name, value in fields}
        if all(byte & 0x80 for byte in block):
            self._decoded[block] = headers
        else:
            self._decoded.clear()
        return headers

    def _take_data(self, call: _Call | None, flags: int, payload: bytes) -> None:
        self._unconfirmed += len(payload)
        if self._unconfirmed > _OUR_WINDOW // 2:
            self._confirm(0, self._unconfirmed)
            self._unconfirmed = 0
        if call is None:
            return
        call.unconfirmed += len(payload)
        if call.unconfirmed > _OUR_WINDOW // 2:
            self._confirm(call.stream, call.unconfirmed)
            call.unconfirmed = 0
        call.received += payload
        while call.on_message and (message := _take_message(call.received)) is not None:
            call.on_message(message)
        if flags & END_STREAM:
            self._finish(call, _reply({}, call))

    def _confirm(self, stream: int, received: int) -> None:
        """Widens a window again."""
        self._frames.send(frames.WINDOW_UPDATE, 0, stream, received.to_bytes(4))

    def _drop(self, call: _Call) -> None:
        self._calls.pop(call.stream, None)
        if call in self._sending:
            self._sending.remove(call)

    def _finish(self, call: _Call, reply: Reply) -> None:
        self._drop(call)
        if not call.reply.done():
            call.reply.set_result(reply)

    def _end(self, reason: str, last_served: int = 0) -> None:
        self._final_reply = Reply(UNAVAILABLE, reason)
        for call in [*self._calls.values(), *self._sending]:
            if not 0 < call.stream <= last_served:
                self._finish(call, self._final_reply)


def _take_message(received: bytearray) -> bytes | None:
    if len(received) < _PREFIX.size:
        return None
    end = _PREFIX.size + _PREFIX.unpack_from(received)[1]
    if len(received) < end:
        return None
    message = bytes(received[_PREFIX.size : end])
    del received[:end]
    return message


def _reply(trailers: dict[bytes, bytes], call: _Call) -> Reply:
    if b"grpc-status" not in trailers:
        return Reply(INTERNAL, "its reply has no status")
    if (status := trailers[b"grpc-status"].decode(errors="replace")) != OK:
        return Reply(status, unquote(trailers.get(b"grpc-message", b"")))
    message = _take_message(call.received)
    if message is None and not call.on_message:
        return Reply(INTERNAL, "its reply holds no whole message")
    return Reply(OK, message=message or b"")
