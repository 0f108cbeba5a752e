"""What decoding needs to know of a schema, worked out once for each."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from ordino.language.config.bodies import DYNAMIC_BLOCK
from ordino.language.schema import AttributeSchema, BlockSchema, NestedSchema, Nesting
from ordino.language.values import (
    ListType,
    MapType,
    ObjectType,
    Primitive,
    SetType,
    TupleType,
    Type,
    Value,
    convert,
    has_dynamic,
    list_of,
    map_of,
    object_of,
    set_of,
    tuple_of,
    unify,
)


class Layout:
    def __init__(self, schema: BlockSchema, parent: "Layout | None" = None) -> None:
        self.schema = schema
        self._parent = parent
        self.type = schema.type
        self.is_dynamic = has_dynamic(self.type)
        """Whether the type of a value depends on what it holds."""
        self.required = [name for name, found in schema.attributes.items() if found.required]
        self.needed_blocks = [name for name, nested in schema.blocks.items() if nested.min_items]
        self.block_types: dict[str, Sequence[str]] = {
            name: ("key",) if nested.nesting is Nesting.MAP else ()
            for name, nested in schema.blocks.items()
        }
        self.block_types.update(DYNAMIC_BLOCK)
        self.absent = dict(schema.empty_value().entries)
        """The value of each attribute and block type that a body leaves out."""
        self._children: dict[str, Layout] = {}
        self._constraints: dict[str, Type] = {}

    @cached_property
    def is_legacy(self) -> bool:
        """Whether the old plugin SDK could have made it, which is when attributes may be blocks."""
        return (self._parent is None or self._parent.is_legacy) and _is_legacy(self.schema)

    @cached_property
    def attributes_as_blocks(self) -> Mapping[str, NestedSchema]:
        """Lists and sets of objects, each as the kind of block that it may be written as."""
        found = {}
        for name, attribute in self.schema.attributes.items():
            match attribute.type:
                case ListType(ObjectType(types)) | SetType(ObjectType(types)):
                    inside = {n: AttributeSchema(t, optional=True) for n, t in types.items()}
                    found[name] = NestedSchema(Nesting.LIST, BlockSchema(inside))
        return found if found and self.is_legacy else {}

    def nested(self, name: str) -> NestedSchema:
        return self.schema.blocks.get(name) or self.attributes_as_blocks[name]

    def child(self, name: str) -> "Layout":
        if name not in self._children:
            self._children[name] = Layout(self.nested(name).block, self)
        return self._children[name]

    def constraint(self, name: str) -> Type:
        """What an argument's value is converted to."""
        if name not in self._constraints:
            self._constraints[name] = _constraint(self.schema.attributes[name])
        return self._constraints[name]


def gather(nested: NestedSchema, values: list[Value], labels: Sequence[str] = ()) -> Value:
    """The value of all the blocks of one type."""
    if not values:
        return nested.empty_value()
    if nested.nesting in (Nesting.SINGLE, Nesting.GROUP):
        return values[0]
    element: Type = nested.block.type
    alike = values[0].type is element  # Not so if the schema leaves some type open.
    if nested.nesting is Nesting.SET:
        if not alike:
            element = unify([value.type for value in values]) or element
            values = [convert(value, element) for value in values]
        return set_of(element, values)
    if nested.nesting is Nesting.LIST:
        return list_of(element, values) if alike else tuple_of(values)
    entries = dict(zip(labels, values, strict=True))
    return map_of(element, entries) if alike else object_of(entries)


def _constraint(attribute: AttributeSchema) -> Type:
    """In the objects of a nested attribute, whatever is not required may be left out."""
    if attribute.nested is None:
        return attribute.type
    inside = attribute.nested.block.attributes
    element = ObjectType(
        {name: _constraint(found) for name, found in inside.items()},
        frozenset(name for name, found in inside.items() if not found.required),
    )
    match attribute.nested.nesting:
        case Nesting.LIST:
            return ListType(element)
        case Nesting.SET:
            return SetType(element)
        case Nesting.MAP:
            return MapType(element)
    return element


def _is_legacy(schema: BlockSchema) -> bool:
    for attribute in schema.attributes.values():
        match attribute.type:
            case _ if attribute.nested:
                return False
            case TupleType() | ObjectType() | MapType(ObjectType()):
                return False
            case ListType(inner) | SetType(inner) | MapType(inner) if _holds_more(inner):
                return False
    return all(_is_legacy(nested.block) for nested in schema.blocks.values())


def _holds_more(collection: Type) -> bool:
    """Whether it is a collection of anything but strings, numbers or bools."""
    if not isinstance(collection, ListType | SetType | MapType):
        return False
    return not isinstance(collection.element, Primitive) or has_dynamic(collection.element)
