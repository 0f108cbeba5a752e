"""What a provider says of its configuration, resources and data sources."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from ordino._values import Type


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


class NestedSchema(Struct, frozen=True):
    """A kind of nested block, or the objects inside a nested attribute."""

    nesting: Nesting
    block: "BlockSchema"
    min_items: int = 0
    max_items: int = 0


class BlockSchema(Struct, frozen=True, dict=True):
    """Offers, each computed once: `type`, the object type of its values."""

    attributes: Mapping[str, AttributeSchema] = {}
    blocks: Mapping[str, NestedSchema] = {}
    deprecated: bool = False


class IdentitySchema(Struct, frozen=True):
    version: int
    block: BlockSchema


class ResourceSchema(Struct, frozen=True):
    """Of a resource type or a data source."""

    block: BlockSchema
    version: int = 0
    identity: IdentitySchema | None = None
