"""What a provider says of its configuration, resources and data sources."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from functools import cached_property
from typing import Any

from msgspec import Struct

from ordino.language.values import (
    DYNAMIC,
    SENSITIVE,
    ListType,
    MapType,
    Marks,
    ObjectType,
    Path,
    SetType,
    Type,
    Value,
    has_dynamic,
    null,
    object_of,
    tuple_of,
    type_from_json,
    type_to_json,
)


class Nesting(StrEnum):
    SINGLE = "single"
    GROUP = "group"
    LIST = "list"
    SET = "set"
    MAP = "map"


class AttributeSchema(Struct, frozen=True):
    type: Type
    """The type of its value, also where `nested` describes it further."""
    required: bool = False
    optional: bool = False
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False
    deprecated: bool = False
    nested: "NestedSchema | None" = None


class NestedSchema(Struct, frozen=True, dict=True):
    """A kind of nested block, or the objects inside a nested attribute."""

    nesting: Nesting
    block: "BlockSchema"
    min_items: int = 0
    max_items: int = 0

    @cached_property
    def attribute_type(self) -> Type:
        """The type of a nested attribute with this schema."""
        match self.nesting:
            case Nesting.LIST:
                return ListType(self.block.type)
            case Nesting.SET:
                return SetType(self.block.type)
            case Nesting.MAP:
                return MapType(self.block.type)
        return self.block.type

    @cached_property
    def type(self) -> Type:
        """The type of all the blocks of this kind together.

        Blocks that may differ in type are held in a tuple or an object, whose own type depends
        on how many there are.
        """
        if self.nesting in (Nesting.LIST, Nesting.MAP) and has_dynamic(self.block.type):
            return DYNAMIC
        return self.attribute_type

    def empty_value(self) -> Value:
        """The value where no block of this kind is written."""
        match self.nesting:
            case Nesting.SINGLE:
                return null(self.type)
            case Nesting.GROUP:
                return self.block.empty_value()
            case Nesting.MAP:
                return object_of({}) if self.type is DYNAMIC else Value(self.type, {})
        return tuple_of(()) if self.type is DYNAMIC else Value(self.type, ())

    def _sensitive_paths(self, value: Value, path: Path) -> Iterator[Path]:
        if value.is_null or not value.is_known:
            return
        if self.nesting in (Nesting.SINGLE, Nesting.GROUP):
            yield from self.block._sensitive_paths(value, path)
        elif self.nesting is Nesting.SET:
            if any(any(self.block._sensitive_paths(part, path)) for part in value.elements):
                yield path
        else:
            parts = value.entries.items() if self.nesting is Nesting.MAP else enumerate(value.data)
            for key, part in parts:
                yield from self.block._sensitive_paths(part, (*path, key))


class BlockSchema(Struct, frozen=True, dict=True):
    attributes: Mapping[str, AttributeSchema] = {}
    blocks: Mapping[str, NestedSchema] = {}
    deprecated: bool = False

    @cached_property
    def type(self) -> ObjectType:
        """The type of its values."""
        types = {name: attribute.type for name, attribute in self.attributes.items()}
        return ObjectType(types | {name: nested.type for name, nested in self.blocks.items()})

    def empty_value(self) -> Value:
        """The value of a block with nothing written in it."""
        return self._empty_value

    def sensitive_paths(self, value: Value) -> dict[Path, Marks]:
        """Where the provider calls a value of this block sensitive, null or not."""
        return dict.fromkeys(self._sensitive_paths(value, ()), SENSITIVE)

    @cached_property
    def has_sensitive(self) -> bool:
        """Whether an attribute at any depth is sensitive."""
        return bool(self._sensitive_names or self._sensitive_within)

    @cached_property
    def _empty_value(self) -> Value:
        entries = {name: null(attribute.type) for name, attribute in self.attributes.items()}
        entries |= {name: nested.empty_value() for name, nested in self.blocks.items()}
        return object_of(entries) if has_dynamic(self.type) else Value(self.type, entries)

    @cached_property
    def _sensitive_names(self) -> list[str]:
        return [name for name, attribute in self.attributes.items() if attribute.sensitive]

    @cached_property
    def _sensitive_within(self) -> dict[str, NestedSchema]:
        nested = {
            name: attribute.nested
            for name, attribute in self.attributes.items()
            if attribute.nested
        }
        nested.update(self.blocks)
        return {name: schema for name, schema in nested.items() if schema.block.has_sensitive}

    def _sensitive_paths(self, value: Value, path: Path) -> Iterator[Path]:
        for name in self._sensitive_names:
            yield (*path, name)
        if value.is_known and not value.is_null:
            for name, nested in self._sensitive_within.items():
                if name in value.entries:
                    yield from nested._sensitive_paths(value.entries[name], (*path, name))


class IdentitySchema(Struct, frozen=True):
    version: int
    block: BlockSchema


class ResourceSchema(Struct, frozen=True):
    """Of a resource type or a data source."""

    block: BlockSchema
    version: int = 0
    identity: IdentitySchema | None = None


class Parameter(Struct, frozen=True):
    name: str
    type: Type
    takes_null: bool = False
    takes_unknown: bool = False


class FunctionSchema(Struct, frozen=True):
    parameters: tuple[Parameter, ...]
    variadic: Parameter | None
    result: Type


_FLAGS = ("required", "optional", "computed", "sensitive", "write_only", "deprecated")


def schema_to_data(schema: ResourceSchema) -> dict[str, Any]:
    """As data that JSON can hold. The file that keeps it carries the format's version."""
    data = {"version": schema.version, "block": _block_to_data(schema.block)}
    if identity := schema.identity:
        data["identity"] = {"version": identity.version, "block": _block_to_data(identity.block)}
    return data


def schema_from_data(data: Mapping[str, Any]) -> ResourceSchema:
    """The reverse of `schema_to_data`."""
    identity = None
    if stored := data.get("identity"):
        identity = IdentitySchema(stored["version"], _block_from_data(stored["block"]))
    return ResourceSchema(_block_from_data(data["block"]), data["version"], identity)


def _block_to_data(block: BlockSchema) -> dict[str, Any]:
    return {
        "attributes": {name: _attribute_to_data(part) for name, part in block.attributes.items()},
        "blocks": {name: _nested_to_data(part) for name, part in block.blocks.items()},
        "deprecated": block.deprecated,
    }


def _block_from_data(data: Mapping[str, Any]) -> BlockSchema:
    return BlockSchema(
        {name: _attribute_from_data(part) for name, part in data["attributes"].items()},
        {name: _nested_from_data(part) for name, part in data["blocks"].items()},
        data["deprecated"],
    )


def _attribute_to_data(attribute: AttributeSchema) -> dict[str, Any]:
    data: dict[str, Any] = {flag: True for flag in _FLAGS if getattr(attribute, flag)}
    data["type"] = type_to_json(attribute.type)
    if attribute.nested:
        data["nested"] = _nested_to_data(attribute.nested)
    return data


def _attribute_from_data(data: Mapping[str, Any]) -> AttributeSchema:
    fields = {**data, "type": type_from_json(data["type"])}
    if "nested" in data:
        fields["nested"] = _nested_from_data(data["nested"])
    return AttributeSchema(**fields)


def _nested_to_data(nested: NestedSchema) -> dict[str, Any]:
    return {
        "nesting": nested.nesting.value,
        "block": _block_to_data(nested.block),
        "min_items": nested.min_items,
        "max_items": nested.max_items,
    }


def _nested_from_data(data: Mapping[str, Any]) -> NestedSchema:
    block = _block_from_data(data["block"])
    return NestedSchema(Nesting(data["nesting"]), block, data["min_items"], data["max_items"])
