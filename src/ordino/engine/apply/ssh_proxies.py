"""A way to an SSH server through an HTTP or SOCKS5 proxy."""

import asyncio
import base64
import socket
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from python_socks import ProxyError, ProxyType
from python_socks.async_.asyncio import Proxy

# Terraform and OpenTofu speak no TLS to a proxy, even for "https".
SCHEMES = "http", "https", "socks5"
_LONGEST_REPLY = 1 << 16


async def through_proxy(settings: Mapping[str, Any], host: str, port: int) -> socket.socket:
    """`settings` are those of a `connection` block. Raises ProxyError or OSError."""
    proxy = settings["proxy_host"].strip("[]"), int(settings["proxy_port"])
    user, password = settings.get("proxy_user_name"), settings.get("proxy_user_password")
    if settings.get("proxy_scheme") == "socks5":
        return await Proxy(ProxyType.SOCKS5, *proxy, user, password, rdns=True).connect(host, port)
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
    if user and password:
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        lines.append(f"Proxy-Authorization: Basic {token}")
    with ExitStack() as on_failure:
        tunnel = on_failure.enter_context(await _connected(*proxy))
        await _ask(tunnel, "\r\n".join([*lines, "", ""]).encode())
        on_failure.pop_all()
    return tunnel


async def _connected(host: str, port: int) -> socket.socket:
    transport, _ = await asyncio.get_running_loop().create_connection(asyncio.Protocol, host, port)
    connected: socket.socket = transport.get_extra_info("socket").dup()
    transport.close()
    connected.setblocking(False)
    return connected


async def _ask(tunnel: socket.socket, request: bytes) -> None:
    """A byte at a time: python_socks would swallow an SSH greeting that came with the reply."""
    loop, reply = asyncio.get_running_loop(), b""
    await loop.sock_sendall(tunnel, request)
    while not reply.endswith(b"\r\n\r\n"):
        if len(reply) > _LONGEST_REPLY or not (byte := await loop.sock_recv(tunnel, 1)):
            raise ProxyError("the reply has no end")
        reply += byte
    status = reply.partition(b" ")[2][:3]
    if status != b"200":
        raise ProxyError("refused", int(status) if status.isdigit() else None)
