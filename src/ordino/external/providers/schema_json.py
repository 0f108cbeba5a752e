"""A provider's whole schema, with its descriptions, as `providers schema -json` prints it."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import msgspec

from ordino.base.addresses import Mode
from ordino.base.dialect import Dialect
from ordino.external.providers.connection import Connection
from ordino.external.providers.interface import ProviderSchema
from ordino.external.providers.protocol import documented_schema_pb2 as pb
from ordino.external.providers.protocol.calls_pb2 import MapEntry
from ordino.external.providers.protocol.schema_pb2 import Attribute5
from ordino.language.schema import AttributeSchema
from ordino.language.values import type_to_json

Json = dict[str, Any]

_NESTINGS = {1: "single", 2: "list", 3: "set", 4: "map", 5: "group"}
_NAME = attrgetter("name")


def _filled(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


def _description(found: pb.Attribute | pb.Block) -> Json:
    kind = "markdown" if found.description_kind else "plain"
    return _filled(description=found.description, description_kind=kind)


def _flags(found: pb.Attribute | AttributeSchema) -> Json:
    return _filled(
        deprecated=found.deprecated,
        required=found.required,
        optional=found.optional,
        computed=found.computed,
        sensitive=found.sensitive,
        write_only=found.write_only,
    )


def _attributes(holder: pb.Block | pb.NestedObject) -> Json:
    attributes = sorted(holder.attributes, key=_NAME)
    return _filled(attributes={each.name: _attribute(each) for each in attributes})


def _attribute(found: pb.Attribute) -> Json:
    if found.type:
        shape = {"type": msgspec.json.decode(found.type)}
    else:
        nesting = _NESTINGS.get(found.nested.nesting)
        shape = {"nested_type": _attributes(found.nested) | {"nesting_mode": nesting}}
    # Protocol 5 has this flag in another field, which the message keeps without knowing it.
    in_5 = _filled(write_only=Attribute5.FromString(found.SerializeToString()).write_only)
    return shape | _description(found) | _flags(found) | in_5


def _block(found: pb.Block) -> Json:
    blocks = {
        each.name: {"nesting_mode": _NESTINGS.get(each.nesting), "block": _block(each.block)}
        | _filled(min_items=each.min_items, max_items=each.max_items)
        for each in sorted(found.blocks, key=_NAME)
    }
    inner = _attributes(found) | _filled(block_types=blocks)
    return inner | _description(found) | _filled(deprecated=found.deprecated)


def _schema(data: bytes) -> Json:
    found = pb.Schema.FromString(data)
    return {"version": found.version, "block": _block(found.block)}


def _function(data: bytes, is_full: bool) -> Json:
    def texts(**fields: str) -> Json:
        """OpenTofu writes an empty text, where Terraform leaves it out."""
        return _filled(**fields) if is_full else fields

    def parameter(each: pb.Parameter) -> Json:
        described = texts(name=each.name, description=each.description)
        return described | _filled(is_nullable=each.takes_null, type=msgspec.json.decode(each.type))

    found = pb.Function.FromString(data)
    return texts(description=found.description, summary=found.summary) | _filled(
        deprecation_message=is_full and found.deprecation_message,
        return_type=msgspec.json.decode(found.result.type),
        parameters=[parameter(each) for each in found.parameters],
        variadic_parameter=found.HasField("variadic") and parameter(found.variadic),
    )


def _identity(data: bytes) -> Json:
    found = pb.IdentitySchema.FromString(data)
    attributes = {
        each.name: _filled(
            type=msgspec.json.decode(each.type),
            description=each.description,
            required_for_import=each.required_for_import,
            optional_for_import=each.optional_for_import,
        )
        for each in sorted(found.attributes, key=_NAME)
    }
    return {"version": found.version} | _filled(attributes=attributes)


def _by_name(entries: Iterable[MapEntry]) -> list[tuple[str, bytes]]:
    return sorted((entry.key, entry.value) for entry in entries)


def _schemas(entries: Iterable[MapEntry]) -> Json:
    return {name: _schema(data) for name, data in _by_name(entries)}


async def describe_plugin(connection: Connection, dialect: Dialect) -> Json:
    is_full = dialect.prints_full_schemas
    reply = await connection.get_schema()
    identities = await connection.get_identity_schemas() if is_full else ()
    return _filled(
        provider=_schema(reply.provider),
        resource_schemas=_schemas(reply.resources),
        data_source_schemas=_schemas(reply.data_sources),
        ephemeral_resource_schemas=_schemas(reply.ephemeral_resources),
        functions={name: _function(data, is_full) for name, data in _by_name(reply.functions)},
        resource_identity_schemas={name: _identity(data) for name, data in _by_name(identities)},
    )


def describe_built_in(schema: ProviderSchema) -> Json:
    """Its types have only attributes, and no descriptions."""
    plain = {"description_kind": "plain"}
    described: Json = {"provider": {"version": 0, "block": plain}}
    for kind, mode in (("resource_schemas", Mode.MANAGED), ("data_source_schemas", Mode.DATA)):
        for name in schema.type_names(mode):
            if resource := schema.resource(mode, name):
                attributes = {
                    key: {"type": type_to_json(each.type)} | plain | _flags(each)
                    for key, each in sorted(resource.block.attributes.items())
                }
                block = {"attributes": attributes} | plain
                described.setdefault(kind, {})[name] = {"version": resource.version, "block": block}
    return described
