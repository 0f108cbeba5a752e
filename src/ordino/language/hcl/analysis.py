"""What can be read from an expression without evaluating it."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from ordino.base.diagnostics import DiagnosticError, Range
from ordino.language.hcl import nodes
from ordino.language.hcl.json_parser import span_inside
from ordino.language.hcl.nodes import (
    AttributeStep,
    ChainStep,
    Expression,
    IndexStep,
    Literal,
    Variable,
)
from ordino.language.hcl.parser import expression_in
from ordino.language.hcl.terms import is_literal_step
from ordino.language.values import STRING, Value


class Attr(Struct, frozen=True):
    name: str


class Index(Struct, frozen=True):
    key: Value


Step = Attr | Index


class Traversal(Struct, frozen=True):
    """A name and the literal steps after it, such as `aws_instance.web[0].id`."""

    root: str
    steps: tuple[Step, ...]
    range: Range


def traversals(expression: Expression) -> Iterator[Traversal]:
    """Each use of a free name, with its steps up to the first computed key or splat."""
    pending: list[tuple[Expression, frozenset[str]]] = [(expression, frozenset())]
    while pending:
        node, bound = pending.pop()
        source, steps = _split(node)
        if isinstance(source, Variable):
            if source.name not in bound:
                yield _traversal(source.name, source.range, steps)
            children = list(_keys(steps))
        elif isinstance(node, nodes.For):
            inner = bound.union(filter(None, (node.loop.key_name, node.loop.value_name)))
            pending += [(part, inner) for part in (node.condition, node.result, node.key) if part]
            children = [node.loop.collection]
        else:
            children = _children(node)
        pending += [(child, bound) for child in reversed(children) if type(child) is not Literal]


def called_names(expression: Expression) -> set[str]:
    names, pending = set(), [expression]
    while pending:
        node = pending.pop()
        if isinstance(node, nodes.Call):
            names.add(node.name)
        if isinstance(node, nodes.For):
            pending += filter(None, (node.loop.collection, node.condition, node.result, node.key))
        pending += _children(node)
    return names


def _split(node: Expression) -> tuple[Expression, Sequence[ChainStep]]:
    if isinstance(node, nodes.DottedKey):
        node = node.chain
    return (node.source, node.steps) if isinstance(node, nodes.Chain) else (node, ())


def _traversal(root: str, where: Range, steps: Sequence[ChainStep]) -> Traversal:
    literal: list[Step] = []
    for step in takewhile(is_literal_step, steps):
        where = step.range
        match step:
            case AttributeStep(name=name):
                literal.append(Attr(name))
            case IndexStep(key=Literal(value=key)):
                literal.append(Index(key))
    return Traversal(root, tuple(literal), where)


def _keys(steps: Sequence[ChainStep]) -> Iterator[Expression]:
    for step in steps:
        if isinstance(step, IndexStep):
            yield step.key
        elif isinstance(step, nodes.SplatStep):
            yield from _keys(step.each)


def _children(node: Expression) -> list[Expression]:
    match node:
        case nodes.Call(name="convert" | "core::convert", arguments=parts):
            return list(parts[:1])  # The rest is a type.
        case nodes.Template(parts=parts) | nodes.Call(arguments=parts):
            return list(parts)
        case nodes.TupleOf(value=None):
            return list(node.elements)
        case nodes.ObjectOf(value=None):
            return [part for item in node.items for part in item]
        case nodes.Chain():
            return [node.source, *_keys(node.steps)]
        case nodes.Binary():
            return [node.first, *(operand for _, operand in node.rest)]
        case nodes.Conditional():
            return [*(part for arm in node.arms for part in arm), node.otherwise]
        case nodes.Group(inner=only) | nodes.Unary(operand=only) | nodes.JsonString(template=only):
            return [only]
        case nodes.Join():
            return [node.repetitions]
    return []


def as_native(expression: Expression) -> Expression:
    """A JSON string's text parsed as a native expression, which may fail. Others as they are."""
    if isinstance(expression, nodes.JsonString):
        return expression_in(expression.text, span_inside(expression.range))
    return expression


def _reference(expression: Expression) -> tuple[str, Range, Sequence[ChainStep]] | None:
    try:
        source, steps = _split(as_native(expression))
    except DiagnosticError:
        return None
    match source:
        case Variable(name=root) | Literal(word=str(root)):
            return root, source.range, steps
    return None


def as_traversal(expression: Expression) -> Traversal | None:
    """If the expression is a name with only literal steps, or a JSON string that holds one."""
    reference = _reference(expression)
    return _traversal(*reference) if reference and all(map(is_literal_step, reference[2])) else None


def as_keyword(expression: Expression) -> str | None:
    traversal = as_traversal(expression)
    return traversal.root if traversal and not traversal.steps else None


def as_steps(expression: Expression) -> tuple[str, list[str | Expression]] | None:
    """A name, then attribute names and the expressions of keys, which may be computed."""
    if (reference := _reference(expression)) is None:
        return None
    steps: list[str | Expression] = []
    for step in reference[2]:
        if isinstance(step, nodes.SplatStep):
            return None
        steps.append(step.name if isinstance(step, AttributeStep) else step.key)
    return reference[0], steps


def as_list(expression: Expression) -> list[Expression] | None:
    return list(expression.elements) if isinstance(expression, nodes.TupleOf) else None


def as_mapping(expression: Expression) -> list[tuple[Expression, Expression]] | None:
    """A bare key evaluates to its own name, and is also a keyword or a traversal."""
    return list(expression.items) if isinstance(expression, nodes.ObjectOf) else None


def is_literal_string(expression: Expression) -> bool:
    """Whether it is plain text in native quotes. JSON quotes names too, so it never counts."""
    return (
        isinstance(expression, Literal) and expression.value.type is STRING and not expression.word
    )
