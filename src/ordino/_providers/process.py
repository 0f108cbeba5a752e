"""A plugin's process, from its start and handshake to its end."""

import asyncio
import os
import re
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import Struct

from ordino._addresses import ProviderSource
from ordino._diagnostics import DiagnosticError, error
from ordino._providers.output import Output, log_level

HANDSHAKE_SECONDS = 60.0
_COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"
_GREETING = re.compile(r"1\|(\d+)\|(unix|tcp)\|([^|]+)(?:\|(\w*))?(?:\|([^|]*))?(?:\|.*)?")
_LOOPBACK = re.compile(r"(127\.0\.0\.1|\[::1\]):\d{1,5}")
_SMALL_PLUGIN_BYTES = 40 << 20
_PR_SET_PDEATHSIG = 1
_LONGEST_SOCKET_PARENT = 60
"""A socket's whole path may have about 100 bytes."""


class Handshake(Struct, frozen=True):
    protocol: int
    family: socket.AddressFamily
    address: str | tuple[str, int]


def _environment(source: ProviderSource, executable: Path, socket_directory: str) -> dict[str, str]:
    level = log_level()
    # The SDKs take the level of a provider's own log from a variable that is named after it.
    own_level = "TF_LOG_PROVIDER_" + source.type.upper().replace("-", "_")
    environment = {"TF_LOG_SDK": level, own_level: level, **os.environ, "TF_LOG_PROVIDER": level}
    if executable.stat().st_size < _SMALL_PLUGIN_BYTES:
        # With its tiny heap it would spend a third of its time collecting. A large one is left
        # alone, since this lets a heap grow to five times what is in use.
        environment.setdefault("GOGC", "400")
    # The private directory protects the socket, so there is no TLS.
    for name in ("PLUGIN_CLIENT_CERT", "PLUGIN_UNIX_SOCKET_GROUP", "PLUGIN_MULTIPLEX_GRPC"):
        environment.pop(name, None)
    return environment | {
        "TF_PLUGIN_MAGIC_COOKIE": _COOKIE,
        "PLUGIN_PROTOCOL_VERSIONS": "5,6",
        "PLUGIN_UNIX_SOCKET_DIR": socket_directory,
    }


def _wake_without_preempting() -> None:
    """Otherwise each request costs the engine its core. The plugin's share of time is the same."""
    with suppress(OSError):  # A sandbox may forbid it.
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _child_setup() -> Callable[[], None]:
    """What the child does before it becomes the plugin. The settings survive every exec.

    It stays in our process group, where a credential helper can still prompt on the terminal.
    """
    import ctypes

    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
    parent, kill = os.getpid(), ctypes.c_ulong(signal.SIGKILL)

    def set_up() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if prctl:
            prctl(_PR_SET_PDEATHSIG, kill)
            _wake_without_preempting()
        if os.getppid() != parent:  # we died before it could ask to follow us
            os._exit(1)

    return set_up


class PluginProcess(asyncio.SubprocessProtocol):
    def __init__(self, source: ProviderSource, executable: Path) -> None:
        self.source = source
        self.output = Output(executable.name)
        self._executable = executable
        self._transport: asyncio.SubprocessTransport | None = None
        self._cleanup = ExitStack()
        self._first_line = b""
        self._greeted = asyncio.Event()
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()

    async def spawn(self) -> None:
        try:
            short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_SOCKET_PARENT
            sockets = tempfile.TemporaryDirectory(prefix="ordino-", dir=None if short else "/tmp")
            directory = self._cleanup.enter_context(sockets)
            self._transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                self._executable,
                stdin=asyncio.subprocess.DEVNULL,
                env=_environment(self.source, self._executable, directory),
                preexec_fn=_child_setup(),
            )
        except OSError as failure:
            raise await self.failed_start(
                f"cannot be run: {failure.strerror}. Check that it is executable and built "
                "for this machine"
            ) from None

    async def handshake(self) -> Handshake:
        if not await _happens(self._greeted, HANDSHAKE_SECONDS):
            raise await self.failed_start(f"did not answer within {HANDSHAKE_SECONDS:g} seconds")
        match = _GREETING.fullmatch(os.fsdecode(self._first_line.partition(b"\n")[0].strip()))
        if not match:
            self.output.feed(1, self._first_line)
            ending = await self.ending(0.5) or "did not greet us as a provider does"
            raise await self.failed_start(ending)
        version, network, address, encoding, certificate = match.groups()
        if version not in ("5", "6") or encoding != "grpc":
            raise await self.failed_start(
                f"speaks plugin protocol {version} over {encoding or 'netrpc'}, and Ordino "
                "speaks 5 and 6 over grpc. Select another version of the provider"
            )
        local = network == "unix" or _LOOPBACK.fullmatch(address)
        if certificate or not local:
            raise await self.failed_start("did not offer a plain socket on this machine")
        if network == "unix":
            return Handshake(int(version), socket.AF_UNIX, address)
        host, _, port = address.rpartition(":")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return Handshake(int(version), family, (host.strip("[]"), int(port)))

    def program(self) -> Path:
        """The binary that is running, which a wrapper script may have chosen."""
        with suppress(OSError):
            if self._transport:
                return Path(f"/proc/{self._transport.get_pid()}/exe").resolve(strict=True)
        return self._executable.resolve()

    def take_log(self) -> None:
        """Empties the plugin's stderr while the event loop cannot, lest the plugin block on it."""
        if self._transport and (pipe := self._transport.get_pipe_transport(2)):
            with suppress(OSError, ValueError):
                self.output.feed(2, os.read(pipe.get_extra_info("pipe").fileno(), 1 << 16))

    async def ending(self, patience: float) -> str | None:
        """How it ended, as the rest of a sentence, if it ends in that many seconds."""
        if not self._transport or not await _happens(self._exited, patience):
            return None
        status = self._transport.get_returncode() or 0
        if status < 0:
            return f"was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    async def last_words(self) -> str:
        """A paragraph to append to a detail, or nothing."""
        if self._exited.is_set():
            await _happens(self._drained, 0.5)
        words = self.output.last_words()
        return f"\n\nIts last output was:\n{words}" if words else ""

    async def kill(self) -> None:
        with self._cleanup:
            if self._transport and not self._exited.is_set():
                # Not the transport's kill, which can reap the child behind asyncio's back.
                with suppress(ProcessLookupError):
                    os.kill(self._transport.get_pid(), signal.SIGKILL)
                await self._exited.wait()
            if self._transport:
                self._transport.close()

    async def failed_start(self, what: str) -> DiagnosticError:
        words = await self.last_words()
        await self.kill()
        detail = f"The plugin for {self.source}, {self._executable}, {what}.{words}"
        return error("Failed to start provider", detail)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1 and not self._greeted.is_set():
            self._first_line += data
            if b"\n" in data or len(self._first_line) > 65536:
                self._greeted.set()
        else:
            self.output.feed(fd, data)

    def process_exited(self) -> None:
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()
        self._greeted.set()


async def _happens(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
