"""The legacy SDK answers with null or unknown blocks, which the language has no place for."""

from ordino.engine.lifecycle.parts import ONE_OBJECT, each_object, has_parts, per_schema, replacing
from ordino.language.schema import BlockSchema, NestedSchema, Nesting
from ordino.language.values import Value, has_dynamic, list_of, map_of, object_of, set_of, unknown


@per_schema
def _legacy_blocks(schema: BlockSchema) -> dict[str, NestedSchema]:
    """Those that the legacy SDK can have."""
    return {
        name: nested
        for name, nested in schema.blocks.items()
        if nested.nesting is not Nesting.MAP and not has_dynamic(nested.block.type)
    }


def normalise(schema: BlockSchema, value: Value) -> Value:
    """With no blocks for a null, and one block of unknown attributes for an unknown."""
    blocks = _legacy_blocks(schema)
    if not blocks or not has_parts(value):
        return value
    entries = value.entries
    # Most blocks are absent, and an empty collection needs no look.
    return replacing(
        value,
        {k: _normalise_nested(v, entries[k]) for k, v in blocks.items() if entries[k].data != ()},
    )


def _normalise_nested(nested: NestedSchema, value: Value) -> Value:
    if not value.is_known:
        return _stub(nested)
    if value.is_null and nested.nesting is Nesting.GROUP:
        return nested.block.empty_value()
    if value.is_null and nested.nesting is not Nesting.SINGLE:
        return Value(nested.type, ())
    return each_object(nested, value, lambda each: normalise(nested.block, each))


def _stub(nested: NestedSchema) -> Value:
    schema = nested.block
    if nested.nesting is Nesting.MAP:
        return map_of(schema.type, {})
    block = object_of(
        {name: unknown(each.type) for name, each in schema.attributes.items()}
        | {name: _stub(each) for name, each in schema.blocks.items()}
    )
    if nested.nesting in ONE_OBJECT:
        return block
    return (set_of if nested.nesting is Nesting.SET else list_of)(schema.type, [block])
