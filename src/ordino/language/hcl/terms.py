"""Nodes whose building takes some thought: numbers, keys, and collections that may be constant."""

from ordino.base.diagnostics import Range, error
from ordino.language.hcl.nodes import (
    AttributeStep,
    Chain,
    ChainStep,
    DottedKey,
    Expression,
    IndexStep,
    Literal,
    ObjectOf,
    TupleOf,
    Variable,
)
from ordino.language.values import STRING, Value, number, numbers, object_of, string, tuple_of


def number_literal(written: str, where: Range) -> Literal:
    try:
        return Literal(where, number(numbers.parse(written)))
    except ValueError:
        raise error(
            "Invalid number literal",
            "This is not a number, or it is out of range. If it is text, such as a version or an "
            "address, put it in quotes.",
            where,
        ) from None


def is_literal_step(step: ChainStep) -> bool:
    return isinstance(step, AttributeStep) or (
        isinstance(step, IndexStep) and isinstance(step.key, Literal)
    )


def object_key(key: Expression) -> Expression:
    """In a key's place, a bare word is its own name and not a reference."""
    match key:
        case Variable(name=word) | Literal(word=str(word)):
            return Literal(key.range, string(word), word)
        case Chain(source=Variable()) if all(map(is_literal_step, key.steps)):
            return DottedKey(key.range, key)
    return key


def tuple_node(where: Range, elements: list[Expression]) -> TupleOf:
    values = [value for element in elements if (value := _constant(element)) is not None]
    folded = tuple_of(values) if len(values) == len(elements) else None
    return TupleOf(where, tuple(elements), folded)


def object_node(where: Range, items: list[tuple[Expression, Expression]]) -> ObjectOf:
    entries = {}
    for key, item in items:
        name, value = _constant(key), _constant(item)
        if name is None or value is None or name.type is not STRING:
            return ObjectOf(where, tuple(items))
        entries[name.data] = value
    return ObjectOf(where, tuple(items), object_of(entries))


def _constant(node: Expression) -> Value | None:
    return node.value if isinstance(node, Literal | TupleOf | ObjectOf) else None
