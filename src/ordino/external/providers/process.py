"""A plugin's process, from its start and handshake to its end.

A plain child process would end at the wrong times. Ctrl-C would reach it in the middle of a
change whose result we must record, and it would outlive an Ordino that was killed. So it ignores
SIGINT and is asked to stop by a call, and on Linux the kernel kills it when we die. A session of
its own would also keep Ctrl-C away, but then a credential helper could not prompt.

Its pipes are read for as long as it lives, since it blocks when one is full.
"""

import asyncio
import os
import re
import signal
import socket
import ssl
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import Struct

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.root import Root
from ordino.base.system.children import tie_to_us
from ordino.external.providers.plugin_output import PluginOutput, log_level

HANDSHAKE_SECONDS = 60.0
_MAGIC_COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"
_HANDSHAKE = re.compile(r"1\|(\d+)\|(unix|tcp)\|([^|]+)(?:\|(\w*))?(?:\|([^|]*))?(?:\|.*)?")
_LOOPBACK = re.compile(r"(127\.0\.0\.1|\[::1\]):\d{1,5}")
_LONGEST_SOCKET_PARENT = 60
"""A socket's whole path may have about 100 bytes."""


class Handshake(Struct, frozen=True):
    protocol: int
    family: socket.AddressFamily
    address: str | tuple[str, int]
    tls: ssl.SSLContext | None = None


class WantsTlsError(Exception):
    """The plugin offered TLS or ended at once, and may do better with a client's certificate."""


def _environment(root: Root, source: ProviderSource, socket_directory: str) -> dict[str, str]:
    level = log_level(root)
    # The SDKs take the level of a provider's own log from a variable that is named after it.
    own_level = "TF_LOG_PROVIDER_" + source.type.upper().replace("-", "_")
    environment = {"TF_LOG_SDK": level, own_level: level, **root.environment}
    # The private directory protects the socket, so there is no TLS unless a plugin insists.
    for name in ("PLUGIN_CLIENT_CERT", "PLUGIN_UNIX_SOCKET_GROUP", "PLUGIN_MULTIPLEX_GRPC"):
        environment.pop(name, None)
    return environment | {
        "TF_LOG_PROVIDER": level,
        "TF_PLUGIN_MAGIC_COOKIE": _MAGIC_COOKIE,
        "PLUGIN_PROTOCOL_VERSIONS": "5,6",
        "PLUGIN_UNIX_SOCKET_DIR": socket_directory,
    }


class PluginProcess(asyncio.SubprocessProtocol):
    def __init__(
        self, root: Root, source: ProviderSource, executable: Path, *, sees_root: bool = True
    ) -> None:
        """Unless it `sees_root`, it runs in the empty directory that is made for its socket."""
        self._root, self._sees_root = root, sees_root
        self.source = source
        self.output = PluginOutput(root, executable.name)
        self._executable = executable
        self._transport: asyncio.SubprocessTransport | None = None
        self._cleanup = ExitStack()
        self._identity: Path | None = None
        self._first_line = b""
        self._has_handshake = asyncio.Event()
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()

    async def spawn(self, *, with_tls: bool = False) -> None:
        try:
            short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_SOCKET_PARENT
            sockets = tempfile.TemporaryDirectory(prefix="ordino-", dir=None if short else "/tmp")
            directory = self._cleanup.enter_context(sockets)
            environment = _environment(self._root, self.source, directory)
            if with_tls:
                from ordino.external.providers.mutual_tls import new_identity

                self._identity = Path(directory, "client.pem")
                environment["PLUGIN_CLIENT_CERT"] = new_identity(self._identity)
            self._transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                self._executable,
                stdin=asyncio.subprocess.DEVNULL,
                cwd=self._root.directory if self._sees_root else directory,
                env=environment,
                preexec_fn=tie_to_us(),
            )
        except OSError as failure:
            raise await self.start_error(
                f"cannot be run: {failure.strerror}. Check that it is executable and built "
                "for this machine"
            ) from None

    @property
    def is_running(self) -> bool:
        return self._transport is not None and not self._exited.is_set()

    async def handshake(self) -> Handshake:
        if not await _is_set_within(self._has_handshake, HANDSHAKE_SECONDS):
            raise await self.start_error(f"did not answer within {HANDSHAKE_SECONDS:g} seconds")
        match = _HANDSHAKE.fullmatch(os.fsdecode(self._first_line.partition(b"\n")[0].strip()))
        if not match:
            self.output.feed(1, self._first_line)
            ending = await self.wait_for_exit(0.5)
            if ending and not self._identity:
                raise WantsTlsError
            raise await self.start_error(ending or "did not greet us as a provider does")
        version, network, address, encoding, certificate = match.groups()
        if version not in ("5", "6") or encoding != "grpc":
            raise await self.start_error(
                f"speaks plugin protocol {version} over {encoding or 'netrpc'}, and Ordino "
                "speaks 5 and 6 over grpc. Select another version of the provider"
            )
        local = network == "unix" or _LOOPBACK.fullmatch(address)
        if not local:
            raise await self.start_error("did not offer a socket on this machine")
        tls = await self._tls(certificate) if certificate else None
        if network == "unix":
            return Handshake(int(version), socket.AF_UNIX, address, tls)
        host, _, port = address.rpartition(":")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return Handshake(int(version), family, (host.strip("[]"), int(port)), tls)

    async def _tls(self, certificate: str) -> ssl.SSLContext:
        if not self._identity:
            raise WantsTlsError
        from ordino.external.providers.mutual_tls import client_context

        try:
            return client_context(self._identity, certificate)
        except (ssl.SSLError, ValueError):
            raise await self.start_error("sent a certificate that cannot be read") from None

    def program(self) -> Path:
        """The binary that is running, which a wrapper script may have chosen."""
        with suppress(OSError):
            if self._transport:
                return Path(f"/proc/{self._transport.get_pid()}/exe").resolve(strict=True)
        return self._executable.resolve()

    def drain_stderr(self) -> None:
        """Empties the plugin's stderr while the event loop cannot, lest the plugin block on it."""
        if self._transport and (pipe := self._transport.get_pipe_transport(2)):
            with suppress(OSError, ValueError):
                self.output.feed(2, os.read(pipe.get_extra_info("pipe").fileno(), 1 << 16))

    async def wait_for_exit(self, timeout: float) -> str | None:
        """How it ended, as the rest of a sentence, if it ends in that many seconds."""
        if not self._transport or not await _is_set_within(self._exited, timeout):
            return None
        status = self._transport.get_returncode() or 0
        if status < 0:
            return f"was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    async def last_output(self) -> str:
        """A paragraph to append to a detail, or nothing."""
        if self._exited.is_set():
            await _is_set_within(self._drained, 0.5)
        output = self.output.last_output()
        return f"\n\nIts last output was:\n{output}" if output else ""

    async def kill(self) -> None:
        with self._cleanup:
            if self._transport and not self._exited.is_set():
                # Not the transport's kill, which can reap the child behind asyncio's back.
                with suppress(ProcessLookupError):
                    os.kill(self._transport.get_pid(), signal.SIGKILL)
                await self._exited.wait()
            if self._transport:
                self._transport.close()

    async def start_error(self, what: str) -> DiagnosticError:
        output = await self.last_output()
        await self.kill()
        detail = f"The plugin for {self.source}, {self._executable}, {what}.{output}"
        return error("Failed to start provider", detail)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1 and not self._has_handshake.is_set():
            self._first_line += data
            if b"\n" in data or len(self._first_line) > 65536:
                self._has_handshake.set()
        else:
            self.output.feed(fd, data)

    def process_exited(self) -> None:
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()
        self._has_handshake.set()


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
