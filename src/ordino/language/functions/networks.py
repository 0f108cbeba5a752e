"""Arithmetic on IP address ranges."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Annotated

from msgspec import Struct

from ordino.language.functions.calling import RefusalError, function, quote
from ordino.language.values import NUMBER, Value, numbers

# Leading zeros are allowed and mean nothing, though most parsers now refuse them.
_LEADING_ZEROS = re.compile(r"(?<![0-9A-Fa-f])0+(?=[0-9A-Fa-f])")
_CIDR = re.compile(r"([0-9A-Fa-f.:]+)(?:/([0-9]{1,3}))?")


class _Network(Struct, frozen=True):
    start: int
    length: int
    bits: int

    @property
    def size(self) -> int:
        return 1 << (self.bits - self.length)

    def __str__(self) -> str:
        shown = self.unmapped()
        return f"{self.address(0)}/{shown.length}"

    def unmapped(self) -> "_Network":
        """As IPv4, if it lies within ::ffff:0:0/96."""
        if self.bits == 128 and self.length >= 96 and self.start >> 32 == 0xFFFF:
            return _Network(self.start & 0xFFFFFFFF, self.length - 96, 32)
        return self

    def address(self, offset: int) -> str:
        host = _Network(self.start + offset, self.bits, self.bits).unmapped()
        return str((IPv4Address if host.bits == 32 else IPv6Address)(host.start))


def _parse(text: str, argument: int = 0, *, or_address: bool = False) -> _Network:
    match = _CIDR.fullmatch(_LEADING_ZEROS.sub("", text))
    try:
        address = ip_address(match[1]) if match else None
    except ValueError:
        address = None
    if match and address and (match[2] or or_address):
        bits = address.max_prefixlen
        if (length := int(match[2] or bits)) <= bits:
            return _Network(int(address) >> (bits - length) << (bits - length), length, bits)
    wanted = "an IP address or a range" if or_address else "an address range"
    raise RefusalError(f"{{}} is not {wanted} such as 10.0.0.0/16", quote(text), argument=argument)


def _whole(value: Value, argument: int) -> int:
    whole = numbers.as_int(value.data)
    if whole is None:
        raise RefusalError("a whole number is required", argument=argument)
    return whole


def _subnet_length(network: _Network, new_bits: int) -> int:
    if not 0 <= network.length + new_bits <= network.bits:
        message = "a prefix of {} bits cannot be extended by {}, as an address has {}"
        raise RefusalError(message, network.length, new_bits, network.bits)
    return network.length + new_bits


@function()
def cidrhost(prefix: str, host_number: Annotated[Value, NUMBER]) -> str:
    network, host = _parse(prefix), _whole(host_number, 1)
    if not -network.size <= host < network.size:
        message = "{} has {} addresses, too few for this host number"
        raise RefusalError(message, network, network.size)
    return network.address(host % network.size)


@function()
def cidrnetmask(prefix: str) -> str:
    network = _parse(prefix)
    if network.unmapped().bits != 32:
        raise RefusalError("only an IPv4 range has a netmask", argument=0)
    return _Network(0, 0, network.bits).address((1 << network.bits) - network.size)


@function()
def cidrsubnet(prefix: str, new_bits: int, subnet_number: Annotated[Value, NUMBER]) -> str:
    network, index = _parse(prefix), _whole(subnet_number, 2)
    length = _subnet_length(network, new_bits)
    if index.bit_length() > (new_bits if new_bits >= 0 else length):
        raise RefusalError("{} new bits are too few for this subnet number", new_bits)
    # A negative number makes no sense, but Terraform and OpenTofu give this for it.
    start = abs(network.start | index << (network.bits - length))
    return str(_Network(start, length, network.bits))


@function()
def cidrsubnets(prefix: str, *new_bits: int) -> list[str]:
    network = _parse(prefix)
    if new_bits and not network.start:
        raise RefusalError("a range that starts at address zero can only be split with cidrsubnet")
    subnets: list[str] = []
    free = network.start
    for position, extension in enumerate(new_bits, 1):
        if not 1 <= extension <= 32:
            raise RefusalError("a prefix can be extended by 1 to 32 bits", argument=position)
        length = _subnet_length(network, extension)
        size = 1 << (network.bits - length)
        start = free + -free % size
        if start >= network.start + network.size:
            raise RefusalError("{} has no room for a /{} after {}", network, length, subnets[-1])
        subnets.append(str(_Network(start, length, network.bits)))
        free = start + size
    return subnets


@function(nullable=True)
def cidrcontains(prefix: str, contained: str) -> bool:
    outer, inner = _parse(prefix).unmapped(), _parse(contained, 1, or_address=True).unmapped()
    if outer.bits != inner.bits:
        raise RefusalError("one argument is IPv4 and the other IPv6")
    return outer.start <= inner.start and inner.start + inner.size <= outer.start + outer.size
