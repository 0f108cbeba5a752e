"""Between an object's value and its form in the state."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Raw, json

from ordino.base.addresses import (
    BlockAddress,
    ProviderAddress,
    block_text,
    key_text,
    one_copy,
    parse_key,
)
from ordino.base.diagnostics import error
from ordino.engine.lifecycle.marks import restore
from ordino.external.providers import RemoteObject
from ordino.external.state import StoredObject, decode_sensitive, encode_sensitive
from ordino.language.schema import BlockSchema, ResourceSchema
from ordino.language.values import (
    ListType,
    MapType,
    ObjectType,
    SetType,
    Type,
    Value,
    from_json,
    to_json,
    unknown_as_null,
)

_decode_exactly = json.Decoder(float_hook=Raw).decode


def decode_stored(stored: StoredObject, schema: ResourceSchema) -> Value:
    """The marked value of an object that needs no upgrade."""
    cure = 'Run "ordino apply -refresh-only" to have the provider upgrade it.'
    if not isinstance(stored.attributes, bytes):
        raise error("Outdated object in the state", f"It is stored in the old flat form. {cure}")
    try:
        value = from_json(without_removed(schema.block, stored.attributes), schema.block.type)
    except ValueError:
        raise error(
            "Outdated object in the state",
            f"Its attributes do not fit the schema of the installed {stored.provider.source}."
            f" {cure}",
        ) from None
    return with_stored_marks(schema.block, value, stored)


def stored_provider_key(stored: StoredObject) -> str | None:
    """Under a provider's `for_each`, each object names its own instance of the provider."""
    address = json.decode(json.encode(stored.extra.get("provider", "")))
    # By the alias alone, since among many roots `stored.provider` also names its root.
    _, is_keyed, key = address.partition(f'"].{stored.provider.alias}[')
    return str(parse_key(key[:-1])) if is_keyed and key.startswith('"') else None


def with_provider_key(
    extra: Mapping[str, Any], provider: ProviderAddress, key: str | None
) -> dict[str, Any]:
    others = {name: value for name, value in extra.items() if name != "provider"}
    return others if key is None else {"provider": f"{provider}{key_text(key)}", **others}


def with_stored_marks(schema: BlockSchema, value: Value, stored: StoredObject) -> Value:
    return restore(schema, value, decode_sensitive(stored.sensitive_attributes))


def without_removed(schema: BlockSchema, attributes: bytes) -> bytes:
    """A provider may drop an attribute without a new schema version, and then refuses to see it."""
    try:
        data = _decode_exactly(attributes)
    except ValueError:
        return attributes  # Whoever decodes it next will say what is wrong.
    return json.encode(data) if _drop_removed(data, schema.type) else attributes


def _drop_removed(data: Any, kind: Type) -> bool:
    inner: Iterable[tuple[Any, Type]] = ()
    removed: Iterable[str] = ()
    if isinstance(data, dict) and isinstance(kind, ObjectType):
        for name in (removed := data.keys() - kind.attributes.keys()):
            del data[name]
        inner = ((part, kind.attributes[name]) for name, part in data.items() if part)
    elif isinstance(data, dict) and isinstance(kind, MapType):
        inner = ((part, kind.element) for part in data.values())
    elif isinstance(data, list) and isinstance(kind, ListType | SetType):
        inner = ((part, kind.element) for part in data)
    dropped = [_drop_removed(part, each) for part, each in inner if isinstance(part, dict | list)]
    return bool(removed) or any(dropped)


@lru_cache(maxsize=256)  # The instances of a block share theirs.
def _in_order(dependencies: tuple[BlockAddress, ...]) -> tuple[BlockAddress, ...]:
    return one_copy(tuple(sorted(dict.fromkeys(dependencies), key=block_text)))


def encode_object(
    remote: RemoteObject,
    schema: ResourceSchema,
    provider: ProviderAddress,
    dependencies: Iterable[BlockAddress],
    create_before_destroy: bool,
    tainted: bool,
    extra: Mapping[str, Any],
) -> StoredObject:
    """Raises ValueError for an infinity, which JSON cannot hold."""
    identity = version = None
    if schema.identity and remote.identity is not None and not remote.identity.is_null:
        identity = _encode(remote.identity, schema.identity.block)
        version = schema.identity.version
    return StoredObject(
        provider,
        _encode(remote.value, schema.block),
        schema.version,
        encode_sensitive(remote.value),
        remote.private,
        identity,
        version,
        _in_order(tuple(dependencies)),
        create_before_destroy,
        tainted,
        extra,
    )


def _encode(value: Value, schema: BlockSchema) -> bytes:
    try:
        return to_json(value, schema.type)
    except ValueError:  # Unknowns are rare enough here not to be looked for first.
        return to_json(unknown_as_null(value), schema.type)
