"""A plugin's schema: asked for once per binary, and decoded one type at a time.

The obvious way is to ask on every run. But a large provider describes thousands of types in one
reply, and a configuration uses a few. So the reply is cached under the package's hash, which the
lock file check has computed anyway and which, unlike a version, changes with every build. Each
type stays encoded until it is used, since decoding them all would give back much of the gain.
"""

import asyncio
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from ordino.base.addresses import Mode, ProviderSource
from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.base.system.cache import Cache
from ordino.external.install.providers import Package, Stamp
from ordino.language.schema import BlockSchema, FunctionSchema, ResourceSchema

if TYPE_CHECKING:
    from ordino.external.providers.connection import Connection
    from ordino.external.providers.protocol.calls_pb2 import MapEntry
    from ordino.external.providers.schema_decoder import SchemaDecoder

_FEATURE_SWITCH = re.compile(r"TF_X_\w+|ARM_\w*BETA\w*")
"""Variables with which providers are known to change their schemas."""


class _CachedSchema(Struct, frozen=True):
    """Each schema is still the plugin's message, less what we do not read."""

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


def _decoder(protocol: int) -> "SchemaDecoder":
    # Imported here, since protobuf is slow to load and a cached schema may never be decoded.
    from ordino.external.providers.schema_decoder import SchemaDecoder

    return SchemaDecoder(protocol)


@contextmanager
def _blaming_provider(source: ProviderSource, what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, msgspec.DecodeError) as failure:
        raise error(
            "Failed to load plugin schemas",
            f"The provider {source} gave an invalid schema for {what}: {failure}. "
            "This is a fault in the provider: report it to its authors.",
        ) from None


class PluginSchema:
    def __init__(self, source: ProviderSource, cached: _CachedSchema) -> None:
        self._source = source
        self._cached = cached
        self._decoded: dict[tuple[Mode, str], ResourceSchema] = {}
        self.plans_destroys = cached.plans_destroys
        self.moves = cached.moves
        self.function_names: Collection[str] = cached.functions.keys()
        self.required_per_process = not cached.schema_optional
        """Whether each process needs the request for its schema, to set itself up."""

    @cached_property
    def configuration(self) -> BlockSchema:
        with _blaming_provider(self._source, "its configuration"):
            return _decoder(self._cached.protocol).block(self._cached.provider)

    @cached_property
    def meta(self) -> BlockSchema | None:
        if self._cached.meta is None:
            return None
        with _blaming_provider(self._source, "provider_meta"):
            return _decoder(self._cached.protocol).block(self._cached.meta)

    def function(self, name: str) -> FunctionSchema:
        with _blaming_provider(self._source, name):
            return _decoder(self._cached.protocol).function(self._cached.functions[name])

    def type_names(self, mode: Mode) -> Collection[str]:
        return self._cached.types[mode].keys()

    def resource(self, mode: Mode, type_name: str) -> ResourceSchema | None:
        key = mode, type_name
        if key not in self._decoded and type_name in self._cached.types[mode]:
            with _blaming_provider(self._source, type_name):
                self._decoded[key] = self._decode(mode, type_name)
        return self._decoded.get(key)

    def _decode(self, mode: Mode, type_name: str) -> ResourceSchema:
        cached = self._cached
        identity = cached.identities.get(type_name) if mode is Mode.MANAGED else None
        return _decoder(cached.protocol).resource(cached.types[mode][type_name], identity)


class SchemaShelf:
    """The schemas in memory, for the roots of an estate to share."""

    def __init__(self) -> None:
        self._schemas: dict[str, PluginSchema] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(
        self, package: Package, read: Callable[[], Awaitable[PluginSchema]]
    ) -> PluginSchema:
        async with self._turns[package.hash]:
            if package.hash not in self._schemas:
                self._schemas[package.hash] = await read()
        return self._schemas[package.hash]


def _cache_name(root: Root, package: Package) -> str:
    switches = sorted(
        item for item in root.environment.items() if _FEATURE_SWITCH.fullmatch(item[0])
    )
    key = ascii((package.hash, package.executable.name, switches))
    return f"schemas/2-{hashlib.sha256(key.encode()).hexdigest()}"


def cached_schema(root: Root, source: ProviderSource, package: Package) -> PluginSchema | None:
    cached = Cache(root).load(_cache_name(root, package), _CachedSchema)
    with suppress(OSError):
        if cached and (
            not cached.program or Stamp.of(Path(os.fsdecode(cached.program))) == cached.stamp
        ):
            return PluginSchema(source, cached)
    return None


async def read_schema(
    root: Root, source: ProviderSource, package: Package | None, connection: "Connection"
) -> PluginSchema:
    """Ask the plugin, and remember its answer if it has a package."""
    reply = await connection.get_schema()
    identities = await connection.get_identity_schemas()
    decoder = _decoder(connection.protocol)

    def trimmed(entries: Iterable["MapEntry"], trim: Callable[[bytes], bytes]) -> dict[str, bytes]:
        schemas = {}
        for entry in entries:
            with _blaming_provider(source, entry.key):
                schemas[entry.key] = trim(entry.value)
        return schemas

    with _blaming_provider(source, "its configuration"):
        provider = decoder.trim_schema(reply.provider)
    with _blaming_provider(source, "provider_meta"):
        meta = reply.provider_meta if decoder.has_block(reply.provider_meta) else None
    program = connection.process.program()
    wrapped = package is not None and program != package.executable.resolve()
    cached = _CachedSchema(
        protocol=connection.protocol,
        program=os.fsencode(program) if wrapped else b"",
        stamp=Stamp.of(program) if wrapped else None,
        plans_destroys=reply.server_capabilities.plans_destroys,
        schema_optional=reply.server_capabilities.schema_optional,
        moves=reply.server_capabilities.moves,
        meta=meta,
        functions=trimmed(reply.functions, decoder.trim_function),
        provider=provider,
        types={
            Mode.MANAGED: trimmed(reply.resources, decoder.trim_schema),
            Mode.DATA: trimmed(reply.data_sources, decoder.trim_schema),
            Mode.EPHEMERAL: trimmed(reply.ephemeral_resources, decoder.trim_schema),
        },
        identities=trimmed(identities, decoder.trim_identity),
    )
    if package:
        Cache(root).store(_cache_name(root, package), cached)
    return PluginSchema(source, cached)
