"""Whether a provider's plan respects the configuration. All values here are unmarked."""

from collections.abc import Iterator

from ordino.engine.lifecycle.messages import Flaw
from ordino.engine.lifecycle.parts import ONE_OBJECT, attribute, has_parts, parts
from ordino.language.schema import AttributeSchema, BlockSchema, NestedSchema, Nesting
from ordino.language.values import Path, Value, is_wholly_known, null, same

_AGAINST_CONFIG = "is planned as {}, but is configured as {}"
_UNKNOWN_BLOCK = "is planned as an unknown block, though only attributes can be unknown"


def plan_flaws(
    schema: BlockSchema, prior: Value, config: Value, planned: Value, path: Path = ()
) -> Iterator[Flaw]:
    if planned == config:
        return
    if planned.is_null or config.is_null:
        if planned.is_null != config.is_null:
            yield Flaw(path, _AGAINST_CONFIG, (planned, config))
        return
    for name, described in schema.attributes.items():
        new, wanted = attribute(planned, name), attribute(config, name)
        if new != wanted:
            old = attribute(prior, name)
            yield from _attribute_flaws(described, old, wanted, new, (*path, name))
    for name, nested in schema.blocks.items():
        new, wanted = attribute(planned, name), attribute(config, name)
        if new != wanted:
            yield from _block_flaws(nested, attribute(prior, name), wanted, new, (*path, name))


def _attribute_flaws(
    schema: AttributeSchema, prior: Value, config: Value, planned: Value, path: Path
) -> Iterator[Flaw]:
    if schema.computed and (config.is_null or not schema.optional):
        return
    if _alike(planned, config) or (schema.write_only and planned.is_null):
        return
    # Keeping the prior value is how a provider says that a difference means nothing.
    if not prior.is_null and not config.is_null and _alike(planned, prior):
        return
    if config.is_null:
        yield Flaw(path, "is planned as {}, but is neither configured nor computed", (planned,))
    elif schema.nested is None or not has_parts(planned):
        yield Flaw(path, _AGAINST_CONFIG, (planned, config))
    elif schema.nested.nesting is Nesting.SET:
        if config.is_known and not _lengths_may_agree(planned, config):
            yield _count_flaw(path, planned, config)
    else:
        yield from _object_flaws(schema.nested, prior, config, planned, path)


def _block_flaws(
    nested: NestedSchema, prior: Value, config: Value, planned: Value, path: Path
) -> Iterator[Flaw]:
    several = nested.nesting not in ONE_OBJECT
    if not config.is_known:
        if planned.is_known:
            yield Flaw(path, "is planned as known, but its dynamic blocks are not known yet")
    elif not planned.is_known or (several and not all(v.is_known for v in parts(planned).values())):
        yield Flaw(path, _UNKNOWN_BLOCK)
    elif several and planned.is_null:
        yield Flaw(path, "is planned as null, where no blocks would be an empty collection")
    elif nested.nesting is not Nesting.SET:  # A set's blocks have nothing to be paired by.
        yield from _object_flaws(nested, prior, config, planned, path)


def _object_flaws(
    nested: NestedSchema, prior: Value, config: Value, planned: Value, path: Path
) -> Iterator[Flaw]:
    if nested.nesting in ONE_OBJECT:
        yield from plan_flaws(nested.block, prior, config, planned, path)
        return
    old, wanted, new = parts(prior), parts(config), parts(planned)
    if not config.is_known:
        yield Flaw(path, _AGAINST_CONFIG, (planned, config))
    elif len(new) != len(wanted):
        yield _count_flaw(path, planned, config)
    else:
        for key, element in new.items():
            if key in wanted:
                before = old.get(key, null(nested.block.type))
                yield from plan_flaws(nested.block, before, wanted[key], element, (*path, key))
            else:
                yield Flaw((*path, key), "is planned, but is not configured")


def _count_flaw(path: Path, planned: Value, config: Value) -> Flaw:
    more = "more" if len(planned.data) > len(parts(config)) else "fewer"
    return Flaw(path, f"is planned with {more} elements than are configured")


def _lengths_may_agree(one: Value, other: Value) -> bool:
    """Unknown elements of a set may turn out to be equal, down to a single one."""
    shorter, longer = sorted((one, other), key=lambda each: len(each.data))
    return len(shorter.data) == len(longer.data) or (
        bool(shorter.data) and not is_wholly_known(longer)
    )


def _alike(one: Value, other: Value) -> bool:
    """Equal, counting any two unknowns of a type as equal: providers drop refinements."""
    if not (one.is_known and other.is_known):
        return one.is_known == other.is_known and one.type == other.type
    if not (has_parts(one) and has_parts(other)):
        return same(one, other)
    these, those = parts(one), parts(other)
    return (
        one.type == other.type
        and these.keys() == those.keys()
        and all(part == those[key] or _alike(part, those[key]) for key, part in these.items())
    )
