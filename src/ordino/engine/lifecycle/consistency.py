"""Whether a later value keeps the promises of a planned one. All values here are unmarked."""

from collections.abc import Iterator

from ordino.engine.lifecycle.messages import Flaw
from ordino.engine.lifecycle.parts import ONE_OBJECT, has_parts, parts
from ordino.language.schema import BlockSchema, NestedSchema, Nesting
from ordino.language.values import (
    DYNAMIC,
    NUMBER,
    STRING,
    Path,
    Refinements,
    SetType,
    Value,
    conforms,
    is_wholly_known,
    same,
)

_CHANGED = "was planned as {}, but is now {}"


def broken_promises(
    schema: BlockSchema | None, planned: Value, actual: Value, path: Path = ()
) -> Iterator[Flaw]:
    """`schema` is that of the block that the values are, if they are one."""
    if planned == actual:
        return
    if schema is None or not (has_parts(planned) and has_parts(actual)):
        yield from _value_flaws(planned, actual, path)
        return
    for name, part in planned.entries.items():
        now = actual.entries[name]
        if part == now:
            continue
        if nested := schema.blocks.get(name):
            yield from _block_flaws(nested, part, now, (*path, name))
        else:
            yield from _value_flaws(part, now, (*path, name))


def _block_flaws(nested: NestedSchema, planned: Value, actual: Value, path: Path) -> Iterator[Flaw]:
    if nested.nesting in ONE_OBJECT:
        yield from broken_promises(nested.block, planned, actual, path)
    elif has_parts(planned) and has_parts(actual):
        compare = _set_flaws if nested.nesting is Nesting.SET else _element_flaws
        yield from compare(nested.block, planned, actual, path)


def _value_flaws(planned: Value, actual: Value, path: Path) -> Iterator[Flaw]:
    if planned.type is DYNAMIC:
        return
    if not conforms(actual.type, planned.type):
        yield Flaw(path, "has another type than was planned")
    elif not planned.is_known:
        if actual.is_known and not _within(planned.data.refinements, actual):
            yield Flaw(path, "is now {}, which the plan had ruled out", (actual,))
    elif not (has_parts(planned) and has_parts(actual)):
        if not same(planned, actual):
            yield Flaw(path, _CHANGED, (planned, actual))
    elif isinstance(planned.type, SetType):
        yield from _set_flaws(None, planned, actual, path)
    else:
        yield from _element_flaws(None, planned, actual, path)


def _element_flaws(
    schema: BlockSchema | None, planned: Value, actual: Value, path: Path
) -> Iterator[Flaw]:
    old, new = parts(planned), parts(actual)
    for key, part in old.items():
        if key in new:
            yield from broken_promises(schema, part, new[key], (*path, key))
        else:
            yield Flaw((*path, key), "was planned, but is now gone")
    yield from (Flaw((*path, key), "was not planned") for key in new if key not in old)


def _set_flaws(
    schema: BlockSchema | None, planned: Value, actual: Value, path: Path
) -> Iterator[Flaw]:
    """Several planned elements may have become one, so the pairing need not be one to one."""

    def fits(old: Value, new: Value) -> bool:
        return next(broken_promises(schema, old, new), None) is None

    olds, news = planned.elements, actual.elements
    if not all(old in news or any(fits(old, new) for new in news) for old in olds):
        yield Flaw(path, "has lost an element that was planned")
    elif len(news) > len(olds) or not all(
        new in olds or any(fits(old, new) for old in olds) for new in news
    ):
        yield Flaw(path, "has an element that was not planned")


def _within(bounds: Refinements, value: Value) -> bool:
    data = value.data
    if value.is_null:
        return not bounds.not_null
    if value.type is STRING:
        return bool(data.startswith(bounds.prefix))
    if value.type is NUMBER:
        low, high = bounds.lower or (data, True), bounds.upper or (data, True)
        above = low[0] < data or (low[1] and low[0] == data)
        return bool(above and (data < high[0] or (high[1] and high[0] == data)))
    if not has_parts(value):
        return True
    may_shrink = isinstance(value.type, SetType) and not is_wholly_known(value)
    return len(data) >= bounds.min_length and (
        bounds.max_length is None or len(data) <= bounds.max_length or may_shrink
    )


def leftover_unknowns(value: Value, path: Path = ()) -> Iterator[Flaw]:
    if is_wholly_known(value):
        return
    if not value.is_known or isinstance(value.type, SetType):
        yield Flaw(path, "is still not known")
        return
    for key, part in parts(value).items():
        yield from leftover_unknowns(part, (*path, key))
