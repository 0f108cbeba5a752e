"""The schemas that a plugin sends, as the engine's own types."""

from collections.abc import Callable
from typing import TypeVar

import msgspec
from google.protobuf.message import DecodeError, Message

from ordino.external.providers.protocol import schema_pb2 as pb
from ordino.language.schema import (
    AttributeSchema,
    BlockSchema,
    FunctionSchema,
    IdentitySchema,
    NestedSchema,
    Nesting,
    Parameter,
    ResourceSchema,
)
from ordino.language.values import ListType, MapType, SetType, Type, type_from_json

_Message = TypeVar("_Message", bound=Message)

_NESTINGS = {1: Nesting.SINGLE, 2: Nesting.LIST, 3: Nesting.SET, 4: Nesting.MAP, 5: Nesting.GROUP}
_COLLECTIONS: dict[Nesting, Callable[[Type], Type]] = {
    Nesting.LIST: ListType,
    Nesting.SET: SetType,
    Nesting.MAP: MapType,
}


class SchemaDecoder:
    """Raises ValueError or msgspec.DecodeError. To trim is to drop what Ordino does not read."""

    def __init__(self, protocol: int) -> None:
        self._protocol = protocol

    def block(self, schema: bytes) -> BlockSchema:
        return _block(self._schema(schema).block)

    def resource(self, schema: bytes, identity: bytes | None) -> ResourceSchema:
        found = self._schema(schema)
        its_identity = _identity(_parse(pb.IdentitySchema, identity)) if identity else None
        return ResourceSchema(_block(found.block), found.version, its_identity)

    def function(self, function: bytes) -> FunctionSchema:
        found = _parse(pb.Function, function)
        return FunctionSchema(
            tuple(map(_parameter, found.parameters)),
            _parameter(found.variadic) if found.HasField("variadic") else None,
            _type(found.result.type),
        )

    def has_block(self, schema: bytes) -> bool:
        return self._schema(schema).HasField("block")

    def trim_schema(self, schema: bytes) -> bytes:
        return _trimmed(self._schema(schema))

    def trim_identity(self, identity: bytes) -> bytes:
        return _trimmed(_parse(pb.IdentitySchema, identity))

    def trim_function(self, function: bytes) -> bytes:
        return _trimmed(_parse(pb.Function, function))

    def _schema(self, data: bytes) -> pb.Schema | pb.Schema5:
        return _parse(pb.Schema5, data) if self._protocol == 5 else _parse(pb.Schema, data)


def _parse(kind: type[_Message], data: bytes) -> _Message:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise ValueError("it is not a message of the protocol") from None


def _trimmed(message: Message) -> bytes:
    message.DiscardUnknownFields()
    return message.SerializeToString()


def _type(data: bytes) -> Type:
    return type_from_json(msgspec.json.decode(data))


def _nesting(number: int) -> Nesting:
    if number not in _NESTINGS:
        raise ValueError(f"there is no nesting mode {number}")
    return _NESTINGS[number]


def _attribute(found: pb.Attribute | pb.Attribute5) -> AttributeSchema:
    nested = None
    if isinstance(found, pb.Attribute) and found.HasField("nested"):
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


def _block(found: pb.Block | pb.Block5) -> BlockSchema:
    return BlockSchema(
        {each.name: _attribute(each) for each in found.attributes},
        {
            each.name: NestedSchema(
                _nesting(each.nesting), _block(each.block), each.min_items, each.max_items
            )
            for each in found.blocks
        },
        found.deprecated,
    )


def _identity(found: pb.IdentitySchema) -> IdentitySchema:
    attributes = {
        each.name: AttributeSchema(
            _type(each.type), each.required_for_import, optional=not each.required_for_import
        )
        for each in found.attributes
    }
    return IdentitySchema(found.version, BlockSchema(attributes))


def _parameter(found: pb.Parameter) -> Parameter:
    return Parameter(found.name, _type(found.type), found.takes_null, found.takes_unknown)
