"""The new value proposed to a provider: the configuration, with prior computed values kept."""

from ordino.engine.lifecycle.parts import (
    ONE_OBJECT,
    Selection,
    attribute,
    has_parts,
    nested_in,
    parts,
    per_schema,
    rebuilt,
    replacing,
)
from ordino.language.schema import BlockSchema, NestedSchema, Nesting
from ordino.language.values import SetType, Value, null, unknown

_MERGED = Selection(lambda each: each.computed or each.nested is not None)


@per_schema
def _merged_names(schema: BlockSchema) -> tuple[list[str], dict[str, NestedSchema]]:
    """The computed attributes, and what is nested. The rest is the configuration's, as it is."""
    computed = [name for name, each in schema.attributes.items() if each.computed]
    return computed, {
        name: nested
        for name, nested in nested_in(schema).items()
        if name in schema.attributes or _MERGED.occurs(nested.block)
    }


def propose(schema: BlockSchema, prior: Value, config: Value) -> Value:
    """Of unmarked values. With an unknown prior, whatever the provider may compute is unknown."""
    if config.is_null:
        return config
    if not config.is_known:
        config = rebuilt(
            unknown(schema.type),
            {name: attribute(config, name) for name in (*schema.attributes, *schema.blocks)},
        )
    computed, nested = _merged_names(schema)
    entries, new = config.entries, {}
    if not prior.is_null:
        for name in computed:
            if entries[name].is_null:
                described, old = schema.attributes[name], attribute(prior, name)
                # What only a configuration could have set has been taken out of it since.
                inner = described.nested if described.optional else None
                if not (inner and _was_configured(inner, old)):
                    new[name] = old
    for name, inner in nested.items():
        if has_parts(entries[name]):
            new[name] = _propose_nested(inner, attribute(prior, name), entries[name])
    return replacing(config, new)


def _propose_nested(nested: NestedSchema, prior: Value, config: Value) -> Value:
    schema = nested.block
    if nested.nesting in ONE_OBJECT:
        return propose(schema, prior, config)
    old, new = parts(prior), {}
    if nested.nesting is Nesting.SET:
        unused = list(old.values())
        for key, element in parts(config).items():
            found = (i for i, each in enumerate(unused) if _may_stem_from(schema, each, element))
            index = next(found, None)
            match = null(schema.type) if index is None else unused.pop(index)
            new[key] = propose(schema, match, element)
    elif nested.nesting is Nesting.LIST and not prior.is_known:
        new = {k: propose(schema, unknown(schema.type), v) for k, v in parts(config).items()}
    else:
        new = {k: propose(schema, old[k], v) for k, v in parts(config).items() if k in old}
    return replacing(config, new)


def _was_configured(nested: NestedSchema, value: Value) -> bool:
    """Whether a nested attribute holds anything that is not computed."""
    objects = [value] if nested.nesting in ONE_OBJECT else parts(value).values()
    for each in objects:
        for name, part in parts(each).items():
            described = nested.block.attributes[name]
            if not part.is_null and not described.computed:
                return True
            if described.nested and _was_configured(described.nested, part):
                return True
    return False


def _may_stem_from(schema: BlockSchema, prior: Value, config: Value) -> bool:
    """Whether an element of a set differs from a configured one only in what was computed."""
    if not has_parts(config):
        return not parts(prior)
    nested = nested_in(schema)
    for name, old in parts(prior).items():
        new = config.entries[name]
        if old == new:
            continue
        if isinstance(new.type, SetType):
            return False  # Its elements have nothing to be paired by.
        if inner := nested.get(name):
            if not _objects_may_stem_from(inner, old, new):
                return False
        elif not (schema.attributes[name].computed and new.is_null):
            return False
    return True


def _objects_may_stem_from(nested: NestedSchema, prior: Value, config: Value) -> bool:
    if nested.nesting in ONE_OBJECT:
        return _may_stem_from(nested.block, prior, config)
    new = parts(config)
    return all(
        key in new and _may_stem_from(nested.block, old, new[key])
        for key, old in parts(prior).items()
    )
