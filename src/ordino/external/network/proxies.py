"""Which proxy a request goes through, by the rules of Go programs such as Terraform.

Each Python library has rules of its own, and none knows all of these in $NO_PROXY:

    example.com       that host and all below it      10.0.0.0/8, fd00::/8    a range
    .example.com      only those below it             10.1.2.3, fd00::1       an address
    example.com:8443  only at that port               *                       everything

The machine itself is never reached through a proxy.
"""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Self
from urllib.parse import urlsplit

from msgspec import Struct

from ordino.base.diagnostics import error
from ordino.base.root import Root

_SOCKS = ("socks5", "socks5h")


class Proxies(Struct, frozen=True):
    http: str = ""
    https: str = ""
    no_proxy: str = ""
    otherwise: str = ""
    """$ALL_PROXY, which Terraform does not read."""

    def __repr__(self) -> str:
        return "Proxies(...)"  # Their addresses may hold passwords.

    @classmethod
    def of(cls, root: Root) -> Self:
        names = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY")
        return cls(*(root.variable(name) or root.variable(name.lower()) for name in names))

    def for_url(self, url: str, *, without_socks: str = "") -> str | None:
        """None for a direct connection. `without_socks` names a client that cannot speak SOCKS."""
        target = urlsplit(url)
        is_secure = target.scheme == "https"
        own = self.https if is_secure else self.http
        proxy = (own or self.otherwise).strip()
        if not proxy or self._is_exempt(target.hostname or "", target.port or (80, 443)[is_secure]):
            return None
        variable = f"{target.scheme.upper()}_PROXY" if own else "ALL_PROXY"
        proxy = _checked(proxy if "://" in proxy else f"http://{proxy}", variable)
        if without_socks and urlsplit(proxy).scheme in _SOCKS:
            if not own:
                return None  # What works in Terraform must not be refused.
            raise error(
                "Unsupported proxy",
                f"${variable} names a SOCKS proxy, which {without_socks} cannot use."
                f" Name an HTTP proxy, or add {target.hostname} to $NO_PROXY.",
            )
        return proxy

    def _is_exempt(self, host: str, port: int) -> bool:
        address = _address(host)
        if host == "localhost" or (address and address.is_loopback):
            return True
        entries = (entry.strip() for entry in self.no_proxy.lower().split(","))
        return any(_covers(entry, address or _ascii(host), port) for entry in entries if entry)


def _checked(proxy: str, variable: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(proxy)
        is_known = parts.scheme in ("http", "https", *_SOCKS)
        if is_known and parts.hostname and parts.port != 0 and proxy.isprintable():
            return proxy
    raise error(
        "Invalid proxy",
        f"${variable} must be like http://host:3128. It may also start with https or socks5.",
    )


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _ascii(name: str) -> str:
    try:
        return name.encode("idna").decode()
    except UnicodeError:
        return name


def _covers(entry: str, host: str | IPv4Address | IPv6Address, port: int) -> bool:
    if entry == "*":
        return True
    if "/" in entry:
        with suppress(ValueError):
            return not isinstance(host, str) and host in ip_network(entry, strict=False)
        return False
    name, colon, its_port = entry.rpartition(":")
    if not colon or _address(entry.strip("[]")):
        name, its_port = entry, ""
    if its_port not in ("", str(port)):
        return False
    if not isinstance(host, str):
        return host == _address(name.strip("[]"))
    if name.startswith((".", "*.")):
        return host.endswith("." + _ascii(name.partition(".")[2]))
    return f".{host}".endswith("." + _ascii(name))
