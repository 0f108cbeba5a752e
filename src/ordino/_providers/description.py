"""A provider's whole schema, with its descriptions, as `providers schema -json` prints it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from ordino._addresses import Mode
from ordino._dialect import TERRAFORM, Dialect
from ordino._providers.interface import ProviderSchema
from ordino._values import type_to_json

if TYPE_CHECKING:
    from ordino._providers.connection import Connection

Json = dict[str, Any]

# The engine's own layouts leave out the texts, which are most of a schema's size.
_LAYOUTS = {
    "Schemas": "1:provider:Schema 2:resource_schemas:*Named 3:data_source_schemas:*Named "
    "7:functions:*NamedFunction 8:ephemeral_resource_schemas:*Named",
    "Named": "1:name:string 2:value:Schema",
    "Schema": "1:version:int64 2:block:Block",
    "Block": "2:attributes:*Attribute 3:blocks:*NestedBlock 4:description:string 5:kind:int32 "
    "6:deprecated:bool",
    "NestedBlock": "1:name:string 2:block:Block 3:nesting:int32 "
    "4:min_items:int64 5:max_items:int64",
    "NestedObject": "1:attributes:*Attribute 3:nesting:int32",
    "NamedFunction": "1:name:string 2:value:Function",
    "Function": "1:parameters:*Parameter 2:variadic:Parameter 3:result:Result 4:summary:string "
    "5:description:string 7:deprecation_message:string",
    "Parameter": "1:name:string 2:type:bytes 3:is_nullable:bool 5:description:string",
    "Result": "1:type:bytes",
    "Identities": "1:identities:*NamedIdentity",
    "NamedIdentity": "1:name:string 2:value:Identity",
    "Identity": "1:version:int64 2:attributes:*IdentityAttribute",
    "IdentityAttribute": "1:name:string 2:type:bytes 3:required_for_import:bool "
    "4:optional_for_import:bool 5:description:string",
}
_ATTRIBUTE = (
    "1:name:string 2:type:bytes 3:description:string 4:required:bool 5:optional:bool "
    "6:computed:bool 7:sensitive:bool 8:kind:int32 9:deprecated:bool "
)
_ATTRIBUTE_TAILS = {5: "10:write_only:bool", 6: "10:nested:NestedObject 11:write_only:bool"}
_FLAGS = ("deprecated", "required", "optional", "computed", "sensitive", "write_only")
_NESTINGS = {1: "single", 2: "list", 3: "set", 4: "map", 5: "group"}
_SCHEMA_KINDS = ("resource_schemas", "data_source_schemas", "ephemeral_resource_schemas")


def _filled(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def _fields(message: Any, *names: str) -> Json:
    return _filled(**{name: getattr(message, name) for name in names})


def _by_name(messages: Iterable[Any]) -> list[Any]:
    return sorted(messages, key=lambda message: message.name)


def _text(message: Any) -> Json:
    kind = "markdown" if message.kind else "plain"
    return _fields(message, "description") | {"description_kind": kind}


def _attributes(holder: Any) -> Json:
    return _filled(attributes={each.name: _attribute(each) for each in _by_name(holder.attributes)})


def _attribute(found: Any) -> Json:
    if found.type:
        shape = {"type": msgspec.json.decode(found.type)}
    else:
        nesting = _NESTINGS.get(found.nested.nesting)
        shape = {"nested_type": _attributes(found.nested) | {"nesting_mode": nesting}}
    return shape | _text(found) | _fields(found, *_FLAGS)


def _block(found: Any) -> Json:
    blocks = {
        each.name: {"nesting_mode": _NESTINGS.get(each.nesting), "block": _block(each.block)}
        | _fields(each, "min_items", "max_items")
        for each in _by_name(found.blocks)
    }
    inner = _attributes(found) | _filled(block_types=blocks)
    return inner | _text(found) | _fields(found, "deprecated")


def _schema(found: Any) -> Json:
    return {"version": found.version, "block": _block(found.block)}


def _function(found: Any, is_terraform: bool) -> Json:
    def texts(message: Any, *names: str) -> Json:
        """OpenTofu writes an empty text, where Terraform leaves it out."""
        return _fields(message, *names) if is_terraform else {n: getattr(message, n) for n in names}

    def parameter(each: Any) -> Json:
        described = texts(each, "name", "description") | _fields(each, "is_nullable")
        return described | {"type": msgspec.json.decode(each.type)}

    return (
        texts(found, "description", "summary")
        | (_fields(found, "deprecation_message") if is_terraform else {})
        | _filled(
            return_type=msgspec.json.decode(found.result.type),
            parameters=[parameter(each) for each in found.parameters],
            variadic_parameter=found.HasField("variadic") and parameter(found.variadic),
        )
    )


def _identity(found: Any) -> Json:
    attributes = {
        each.name: {"type": msgspec.json.decode(each.type)}
        | _fields(each, "description", "required_for_import", "optional_for_import")
        for each in _by_name(found.attributes)
    }
    return {"version": found.version} | _filled(attributes=attributes)


async def describe_plugin(connection: "Connection", dialect: Dialect) -> Json:
    from google.protobuf.message_factory import GetMessageClass

    from ordino._providers.wire import pool_of

    pool = pool_of(_LAYOUTS | {"Attribute": _ATTRIBUTE + _ATTRIBUTE_TAILS[connection.protocol]})

    async def ask(call: str, layout: str, *, optional: bool = False) -> Any:
        reply = await connection.call(call, optional=optional)
        connection.raise_errors(reply)
        # A message keeps the fields that its layout lacks.
        kind = GetMessageClass(pool.FindMessageTypeByName(layout))
        return kind.FromString(reply.SerializeToString())

    is_terraform = dialect.name == TERRAFORM.name
    found = await ask("GetProviderSchema", "Schemas")
    parts = {
        kind: {each.name: _schema(each.value) for each in _by_name(getattr(found, kind))}
        for kind in _SCHEMA_KINDS
    }
    parts["functions"] = {
        f.name: _function(f.value, is_terraform) for f in _by_name(found.functions)
    }
    if is_terraform:
        reply = await ask("GetResourceIdentitySchemas", "Identities", optional=True)
        identities = {each.name: _identity(each.value) for each in _by_name(reply.identities)}
        parts["resource_identity_schemas"] = identities
    return {"provider": _schema(found.provider)} | _filled(**parts)


def describe_built_in(schema: ProviderSchema) -> Json:
    """Its types have only attributes, and no descriptions."""
    plain = {"description_kind": "plain"}
    described: Json = {"provider": {"version": 0, "block": plain}}
    for kind, mode in (("resource_schemas", Mode.MANAGED), ("data_source_schemas", Mode.DATA)):
        for name in schema.type_names(mode):
            if resource := schema.resource(mode, name):
                attributes = {
                    key: {"type": type_to_json(each.type)} | plain | _fields(each, *_FLAGS)
                    for key, each in sorted(resource.block.attributes.items())
                }
                block = {"attributes": attributes} | plain
                described.setdefault(kind, {})[name] = {"version": resource.version, "block": block}
    return described
