"""HTTP/2 frames on a socket that an event loop watches (RFC 9113)."""

import asyncio
import selectors
import socket
import ssl
import struct
from collections.abc import Callable

DATA, HEADERS, RST_STREAM, SETTINGS = 0, 1, 3, 4
PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = 6, 7, 8, 9
END_STREAM = ACK = 0x1
END_HEADERS, _PADDED, _PRIORITY = 0x4, 0x8, 0x20
MAX_FRAME_SIZE = 1 << 14

_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_FRAME_HEADER = struct.Struct(">IBI")
"""The length and the type in one word, the flags, and the stream."""

Receiver = Callable[[int, int, int, bytes], None]
"""Takes a frame's type, flags, stream and payload. Raises ValueError for nonsense."""


class Frames:
    """`on_end` is told once why no more frames will come."""

    def __init__(
        self, connected: socket.socket, receive: Receiver, on_end: Callable[[str], None]
    ) -> None:
        self.loop = asyncio.get_running_loop()
        self._socket = connected
        self._receive = receive
        self._on_end = on_end
        self._unread = b""
        self._unsent = bytearray(_PREFACE)
        self._is_open = True
        self._is_congested = False
        self.loop.add_reader(connected, self._read)

    def send(self, kind: int, flags: int, stream: int, payload: bytes = b"") -> None:
        """It leaves with the next `flush`, at the latest when what was read has been received."""
        self._unsent += _FRAME_HEADER.pack(len(payload) << 8 | kind, flags, stream)
        self._unsent += payload

    def exchange_until(self, is_done: Callable[[], bool]) -> None:
        """Works without the event loop, for a caller that cannot await."""
        while self._is_open and not is_done():
            with selectors.PollSelector() as selector:
                writing = selectors.EVENT_WRITE if self._unsent else 0
                selector.register(self._socket, selectors.EVENT_READ | writing)
                selector.select()
            self.flush()
            self._read()

    def close(self, reason: str) -> None:
        if self._is_open:
            self._is_open = False
            self.loop.remove_reader(self._socket)
            self.loop.remove_writer(self._socket)
            self._socket.close()
            self._on_end(reason)

    def flush(self) -> None:
        if not (self._is_open and self._unsent):
            return
        try:
            del self._unsent[: self._socket.send(self._unsent)]
        except _NOT_YET:
            pass
        except OSError:  # Its last replies may still be there to read, and the end after them.
            self._unsent.clear()
        if self._is_congested != bool(self._unsent):
            self._is_congested = not self._is_congested
            if self._is_congested:
                self.loop.add_writer(self._socket, self.flush)
            else:
                self.loop.remove_writer(self._socket)

    def _read(self) -> None:
        try:
            if data := self._socket.recv(1 << 16):
                self._split(self._unread + data)
                self.flush()
            else:
                self.close("it closed the connection")
        except _NOT_YET:
            pass
        except OSError as failure:
            self.close(f"the connection broke: {failure.strerror}")
        except (ValueError, struct.error) as failure:
            self.close(f"what it sent is not HTTP/2: {failure}")

    def _split(self, data: bytes) -> None:
        start, size, header_size = 0, len(data), _FRAME_HEADER.size
        while size - start >= header_size:
            word, flags, stream = _FRAME_HEADER.unpack_from(data, start)
            length, kind = word >> 8, word & 0xFF
            if length > MAX_FRAME_SIZE:
                raise ValueError("a frame is longer than we allow")
            if (end := start + header_size + length) > size:
                break
            payload, start = data[end - length : end], end
            if flags & _PADDED and kind in (DATA, HEADERS):
                payload = payload[1 : length - int.from_bytes(payload[:1])]
            if kind == HEADERS and flags & _PRIORITY:
                payload = payload[5:]
            self._receive(kind, flags, stream & 0x7FFFFFFF, payload)
        self._unread = data[start:]
