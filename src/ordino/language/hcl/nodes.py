"""Expressions as data, for both syntaxes.

Whatever is flat in the source (`a + b + c`, `a.b[c].d`, `a ? b : c ? d : e`) is flat here too, so
that a tree is only as deep as its brackets and code that recurses over it is safe.
"""

from msgspec import Struct

from ordino.base.diagnostics import Diagnostic, Range
from ordino.language.values import Value


class Expression(Struct, frozen=True, eq=False):
    range: Range


class Literal(Expression, frozen=True):
    value: Value
    word: str | None = None
    """Set if it was written as a bare word: `true`, `false`, `null` or an object's key."""


class Variable(Expression, frozen=True):
    name: str


class Group(Expression, frozen=True):
    """Parentheses, or a template that is one interpolation and nothing else."""

    inner: Expression


class AttributeStep(Struct, frozen=True):
    range: Range
    """From the start of the chain through this step, as for the other steps."""
    name: str


class IndexStep(Struct, frozen=True):
    range: Range
    key: Expression


class SplatStep(Struct, frozen=True):
    range: Range
    each: tuple["ChainStep", ...]


ChainStep = AttributeStep | IndexStep | SplatStep


class Chain(Expression, frozen=True):
    source: Expression
    steps: tuple[ChainStep, ...]


class Unary(Expression, frozen=True):
    operator: str
    operand: Expression


class Binary(Expression, frozen=True):
    """Operators of one precedence, applied from left to right."""

    first: Expression
    rest: tuple[tuple[str, Expression], ...]


class Conditional(Expression, frozen=True):
    arms: tuple[tuple[Expression, Expression], ...]
    """Each condition with its result."""
    otherwise: Expression


class Call(Expression, frozen=True):
    name: str
    name_range: Range
    arguments: tuple[Expression, ...]
    expands_last: bool


class TupleOf(Expression, frozen=True):
    elements: tuple[Expression, ...]
    value: Value | None = None
    """The result, if it is constant."""


class ObjectOf(Expression, frozen=True):
    items: tuple[tuple[Expression, Expression], ...]
    value: Value | None = None
    """The result, if it is constant."""


class DottedKey(Expression, frozen=True):
    """The key of `{ a.b = 1 }`, which names something in `providers` but has no value."""

    chain: Chain


class Loop(Struct, frozen=True):
    """`for key_name, value_name in collection`."""

    key_name: str | None
    value_name: str
    collection: Expression


class For(Expression, frozen=True):
    loop: Loop
    result: Expression
    key: Expression | None = None
    """Set if it builds an object."""
    condition: Expression | None = None
    groups: bool = False


class Template(Expression, frozen=True):
    parts: tuple[Expression, ...]


class Join(Expression, frozen=True):
    """A template's `for` directive."""

    repetitions: For


class JsonString(Expression, frozen=True):
    """Plain text or a template, depending on where it is used."""

    text: str
    template: Expression


class JsonObject(ObjectOf, frozen=True):
    """Unlike a native object, it may not repeat a key."""


class Invalid(Expression, frozen=True):
    """The template of a JSON string that has a syntax error, which counts only if it is used."""

    problems: tuple[Diagnostic, ...]
