"""A plugin's schema: asked for once per binary, and decoded one type at a time."""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from ordino._addresses import Mode, ProviderSource
from ordino._diagnostics import error
from ordino._providers import cache
from ordino._providers.packages import Package, Stamp
from ordino._schema import (
    AttributeSchema,
    BlockSchema,
    FunctionSchema,
    IdentitySchema,
    NestedSchema,
    Nesting,
    Parameter,
    ResourceSchema,
)
from ordino._values import ListType, MapType, SetType, Type, type_from_json

if TYPE_CHECKING:
    from ordino._providers.connection import Connection

_NESTINGS = {1: Nesting.SINGLE, 2: Nesting.LIST, 3: Nesting.SET, 4: Nesting.MAP, 5: Nesting.GROUP}
_COLLECTIONS: dict[Nesting, Callable[[Type], Type]] = {
    Nesting.LIST: ListType,
    Nesting.SET: SetType,
    Nesting.MAP: MapType,
}
_FEATURE_SWITCH = re.compile(r"TF_X_\w+|ARM_\w*BETA\w*")
"""Variables with which providers are known to change their schemas."""


class _Encoded(Struct, frozen=True):
    """The cached form. Each schema is still the plugin's message, less what we do not read."""

    protocol: int
    program: bytes
    """The binary that answered, if a wrapper script ran it: the package's hash misses that."""
    stamp: Stamp | None
    plans_destroys: bool
    schema_optional: bool
    moves: bool
    meta: bytes | None
    functions: dict[str, bytes]
    provider: bytes
    types: dict[Mode, dict[str, bytes]]
    identities: dict[str, bytes]


def _parse(protocol: int, name: str, data: bytes) -> Any:
    from google.protobuf.message import DecodeError

    from ordino._providers.wire import message_class

    try:
        return message_class(protocol, name).FromString(data)
    except DecodeError:
        raise ValueError("it is not a message of the protocol") from None


def _type(data: bytes) -> Type:
    return type_from_json(msgspec.json.decode(data))


def _nesting(number: int) -> Nesting:
    if number not in _NESTINGS:
        raise ValueError(f"there is no nesting mode {number}")
    return _NESTINGS[number]


def _attribute(found: Any) -> AttributeSchema:
    nested = None
    if hasattr(found, "nested") and found.HasField("nested"):
        inner = BlockSchema({each.name: _attribute(each) for each in found.nested.attributes})
        nested = NestedSchema(_nesting(found.nested.nesting), inner)
        collection = _COLLECTIONS.get(nested.nesting)
        value_type: Type = collection(inner.type) if collection else inner.type
    else:
        value_type = _type(found.type)
    return AttributeSchema(
        value_type,
        required=found.required,
        optional=found.optional,
        computed=found.computed,
        sensitive=found.sensitive,
        write_only=found.write_only,
        deprecated=found.deprecated,
        nested=nested,
    )


def _block(found: Any) -> BlockSchema:
    return BlockSchema(
        {each.name: _attribute(each) for each in found.attributes},
        {
            each.name: NestedSchema(
                _nesting(each.nesting), _block(each.block), each.least, each.most
            )
            for each in found.blocks
        },
        found.deprecated,
    )


def _identity(found: Any) -> IdentitySchema:
    attributes = {
        each.name: AttributeSchema(_type(each.type), each.required, optional=not each.required)
        for each in found.attributes
    }
    return IdentitySchema(found.version, BlockSchema(attributes))


def _parameter(found: Any) -> Parameter:
    return Parameter(found.name, _type(found.type), found.takes_null, found.takes_unknown)


@contextmanager
def _decoding(source: ProviderSource, what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, msgspec.DecodeError) as failure:
        raise error(
            "Failed to load plugin schemas",
            f"The provider {source} gave an invalid schema for {what}: {failure}. "
            "This is a fault in the provider: report it to its authors.",
        ) from None


class PluginSchema:
    def __init__(self, source: ProviderSource, encoded: _Encoded) -> None:
        self._source = source
        self._encoded = encoded
        self._decoded: dict[tuple[Mode, str], ResourceSchema] = {}
        self.plans_destroys = encoded.plans_destroys
        self.moves = encoded.moves
        self.function_names: Collection[str] = encoded.functions.keys()
        self.must_be_asked = not encoded.schema_optional
        """Whether each process needs the request for its schema, to set itself up."""

    @cached_property
    def configuration(self) -> BlockSchema:
        with _decoding(self._source, "its configuration"):
            return _block(_parse(self._encoded.protocol, "Schema", self._encoded.provider).block)

    @cached_property
    def meta(self) -> BlockSchema | None:
        if self._encoded.meta is None:
            return None
        with _decoding(self._source, "provider_meta"):
            return _block(_parse(self._encoded.protocol, "Schema", self._encoded.meta).block)

    def function(self, name: str) -> FunctionSchema:
        with _decoding(self._source, name):
            found = _parse(self._encoded.protocol, "Function", self._encoded.functions[name])
            return FunctionSchema(
                tuple(map(_parameter, found.parameters)),
                _parameter(found.variadic) if found.HasField("variadic") else None,
                _type(found.result.type),
            )

    def type_names(self, mode: Mode) -> Collection[str]:
        return self._encoded.types[mode].keys()

    def resource(self, mode: Mode, type_name: str) -> ResourceSchema | None:
        key = mode, type_name
        if key not in self._decoded and type_name in self._encoded.types[mode]:
            with _decoding(self._source, type_name):
                self._decoded[key] = self._decode(mode, type_name)
        return self._decoded.get(key)

    def _decode(self, mode: Mode, type_name: str) -> ResourceSchema:
        encoded, identity = self._encoded, None
        found = _parse(encoded.protocol, "Schema", encoded.types[mode][type_name])
        if mode is Mode.MANAGED and (data := encoded.identities.get(type_name)):
            identity = _identity(_parse(encoded.protocol, "IdentitySchema", data))
        return ResourceSchema(_block(found.block), found.version, identity)


def _cache_name(package: Package) -> str:
    switches = sorted(item for item in os.environ.items() if _FEATURE_SWITCH.fullmatch(item[0]))
    key = ascii((package.hash, package.executable.name, switches))
    return f"schemas/2-{hashlib.sha256(key.encode()).hexdigest()}"


def cached_schema(source: ProviderSource, package: Package) -> PluginSchema | None:
    encoded = cache.load(_cache_name(package), _Encoded)
    with suppress(OSError):
        if encoded and (
            not encoded.program or Stamp.of(Path(os.fsdecode(encoded.program))) == encoded.stamp
        ):
            return PluginSchema(source, encoded)
    return None


async def read_schema(
    source: ProviderSource, package: Package, connection: "Connection"
) -> PluginSchema:
    """Ask the plugin, and remember its answer."""
    reply = await connection.call("GetProviderSchema")
    connection.raise_errors(reply)
    identities = await connection.call("GetResourceIdentitySchemas", optional=True)
    connection.raise_errors(identities)

    def trimmed(name: str, data: bytes, kind: str = "Schema") -> bytes:
        with _decoding(source, name):
            message = _parse(connection.protocol, kind, data)
        message.DiscardUnknownFields()
        return bytes(message.SerializeToString())

    program = connection.process.program()
    wrapped = program != package.executable.resolve()
    encoded = _Encoded(
        protocol=connection.protocol,
        program=os.fsencode(program) if wrapped else b"",
        stamp=Stamp.of(program) if wrapped else None,
        plans_destroys=reply.server.plans_destroys,
        schema_optional=reply.server.schema_optional,
        moves=reply.server.moves,
        meta=reply.meta.SerializeToString() if reply.meta.HasField("block") else None,
        functions={one.key: trimmed(one.key, one.value, "Function") for one in reply.functions},
        provider=trimmed("its configuration", reply.provider),
        types={
            Mode.MANAGED: {one.key: trimmed(one.key, one.value) for one in reply.resources},
            Mode.DATA: {one.key: trimmed(one.key, one.value) for one in reply.data_sources},
            Mode.EPHEMERAL: {one.key: trimmed(one.key, one.value) for one in reply.ephemerals},
        },
        identities={
            one.key: trimmed(one.key, one.value, "IdentitySchema") for one in identities.identities
        },
    )
    cache.store(_cache_name(package), encoded)
    return PluginSchema(source, encoded)
