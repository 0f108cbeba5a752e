"""Turns a body into a value of a schema's type.

A body is decoded once for each instance, so it is first compiled: its content is matched to the
schema, its constants are evaluated, and what remains is a short list of expressions.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Generic, NoReturn, TypeVar

from msgspec import Struct

from ordino.base.diagnostics import Diagnostic, DiagnosticError, Range, did_you_mean, error
from ordino.language.config.bodies import generated_type
from ordino.language.config.literals import at_most_one, listed, missing_argument, required
from ordino.language.config.schema_layout import Layout, gather
from ordino.language.hcl import (
    Attribute,
    Block,
    Body,
    Context,
    Expression,
    Function,
    as_keyword,
    evaluate,
)
from ordino.language.schema import BlockSchema, Nesting
from ordino.language.values import (
    CONCEALED,
    DYNAMIC,
    STRING,
    ConversionError,
    Marks,
    Primitive,
    Value,
    convert,
    items,
    object_of,
    type_name,
    unknown,
)

_T = TypeVar("_T")


def decode(body: Body, schema: BlockSchema, context: Context) -> Value:
    return _compiled(_Identity(body), _Identity(schema)).decode(context)


class _Identity(Generic[_T]):
    """A cache key for something that is too large to hash."""

    __slots__ = ("target",)

    def __init__(self, target: _T) -> None:
        self.target = target

    def __hash__(self) -> int:
        return id(self.target)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.target is other.target


@lru_cache(maxsize=2048)
def _layout(schema: _Identity[BlockSchema]) -> Layout:
    return Layout(schema.target)


@lru_cache(maxsize=32768)
def _compiled(body: _Identity[Body], schema: _Identity[BlockSchema]) -> "_Body":
    return _Body(body.target, _layout(schema), body.target.range)


class _NeedsContextError(Exception):
    """Not a DiagnosticError, so that `try` and untaken branches do not swallow it."""


def _needs_context(*_: object) -> NoReturn:
    raise _NeedsContextError


class _NoFunctions(Mapping[str, Function]):
    __getitem__ = __iter__ = __len__ = _needs_context


_CONSTANTS_ONLY = Context(_needs_context, _NoFunctions())


class _Argument(Struct, frozen=True):
    name: str
    range: Range
    layout: Layout

    def fit(self, value: Value) -> Value:
        """Converts a value to the attribute's type, and checks that it may be set so."""
        wanted = self.layout.constraint(self.name)
        if value.type is not wanted:
            try:
                value = convert(value, wanted)
            except ConversionError as failure:
                detail = f'This value does not suit "{self.name}": {failure}.'
                raise error("Incorrect attribute value type", detail, self.range) from None
        schema = self.layout.schema.attributes[self.name]
        if value.data is None:
            if schema.required:
                detail = f'"{self.name}" is required, so it cannot be null.'
                raise error("Missing required argument", detail, self.range)
        elif schema.computed and not (schema.optional or schema.required):
            detail = f'The provider decides "{self.name}". Remove it from the configuration.'
            raise error("Value for unconfigurable attribute", detail, self.range)
        return value


class _Body:
    """A body, compiled against a schema."""

    def __init__(self, body: Body, layout: Layout, header: Range) -> None:
        self.layout = layout
        attributes, blocks = _content(body, layout)
        problems = [
            found
            for name in layout.required
            if name not in attributes and name not in blocks
            for found in missing_argument(name, header).diagnostics
        ]
        if problems:
            raise DiagnosticError(*problems)

        self.arguments = {
            name: _Argument(name, attribute.expression.range, layout)
            for name, attribute in attributes.items()
        }
        self.constants: dict[str, Value] = {}
        self.computed: list[tuple[_Argument, Expression]] = []
        for name, attribute in attributes.items():
            argument, expression = self.arguments[name], attribute.expression
            try:
                self.constants[name] = argument.fit(evaluate(expression, _CONSTANTS_ONLY))
            except (_NeedsContextError, DiagnosticError):
                self.computed.append((argument, expression))

        for name in layout.needed_blocks:
            blocks.setdefault(name, [])
        self.groups = [_Group(name, found, layout, header) for name, found in blocks.items()]

    def decode(self, context: Context, marks: Marks = 0) -> Value:
        """`marks`, those of a dynamic block's `for_each`, go on each argument."""
        entries = self.layout.absent | self.constants
        problems: list[Diagnostic] = []
        for argument, expression in self.computed:
            try:
                entries[argument.name] = argument.fit(evaluate(expression, context))
            except DiagnosticError as failure:
                problems += failure.diagnostics
        for group in self.groups:
            try:
                entries[group.name] = group.decode(context)
            except DiagnosticError as failure:
                problems += failure.diagnostics
        if problems:
            raise DiagnosticError(*problems)
        for name in self.arguments if marks else ():
            entries[name] = entries[name].marked(marks)
        return self._object(entries)

    def placeholder(self, cause: Value) -> Value:
        """What a dynamic block may make, while its `for_each` is unknown."""
        entries = dict(self.layout.absent)
        for name in self.arguments:
            entries[name] = unknown(entries[name].type, cause).marked(cause.marks)
        for group in self.groups:
            if group.blocks:
                entries[group.name] = group.placeholder(cause)
        return self._object(entries)

    def _object(self, entries: dict[str, Value]) -> Value:
        return object_of(entries) if self.layout.is_dynamic else Value(self.layout.type, entries)


def _content(body: Body, layout: Layout) -> tuple[dict[str, Attribute], dict[str, list[Block]]]:
    """The arguments, and the blocks by the type that they have or generate."""
    names: Collection[str] = layout.schema.attributes
    block_types = layout.block_types
    if either := layout.attributes_as_blocks:
        as_blocks = either.keys() - body.partial(either, {})[0].attributes.keys()
        names = [name for name in names if name not in as_blocks]
        block_types = block_types | dict.fromkeys(as_blocks, ())
    content = body.content(names, block_types)
    blocks: dict[str, list[Block]] = {}
    for block in content.blocks:
        name = generated_type(block)
        if name not in block_types or name == "dynamic":
            detail = f'There are no "{name}" blocks here.{did_you_mean(name, block_types)}'
            raise error("Unsupported block type", detail, block.label_ranges[0])
        blocks.setdefault(name, []).append(block)
    return content.attributes, blocks


class _Block:
    """A nested block as it is written: itself, or a `dynamic` one that makes any number."""

    def __init__(self, block: Block, layout: Layout, is_labelled: bool) -> None:
        self.range = block.range
        self.layout = layout
        self.source = block.body
        self.for_each: Expression | None = None
        self.label: Expression | str = block.labels[0] if is_labelled else ""
        if block.type != "dynamic":
            return
        names = ("for_each", "iterator", "labels") if is_labelled else ("for_each", "iterator")
        content = block.body.content(names, {"content": ()})
        self.for_each = required(content.attributes, "for_each", block.range)
        self.iterator = _iterator_name(content.attributes.get("iterator")) or block.labels[0]
        if is_labelled:
            labels = required(content.attributes, "labels", block.range)
            if len(listed(labels)) != 1:
                detail = "A block of this type has exactly one label."
                raise error("Invalid dynamic block labels", detail, labels.range)
            self.label = listed(labels)[0]
        template = at_most_one(content.blocks, "content")
        if template is None:
            detail = "Add a content block with the body of the blocks to generate."
            raise error("Missing dynamic content block", detail, block.range)
        self.source = template.body

    @cached_property
    def body(self) -> _Body:
        """Compiled late, since Terraform accepts any content that generates no block."""
        return _Body(self.source, self.layout, self.range)

    def collection(self, context: Context) -> Value | None:
        if self.for_each is None:
            return None
        value = evaluate(self.for_each, context)
        if value.is_null or (isinstance(value.type, Primitive) and value.type is not DYNAMIC):
            found = "null" if value.is_null else f"a {type_name(value.type)}"
            detail = f"for_each needs a collection, and this is {found}. For no blocks, use []."
            raise error("Invalid dynamic for_each value", detail, self.for_each.range)
        return value

    def generate(self, collection: Value, context: Context) -> Iterator[tuple[str, Value]]:
        """The label and the value of each block."""
        for key, value in items(collection):
            iterator = object_of({"key": key, "value": value})
            label = self.label_in(context.child({self.iterator: iterator}))
            # Terraform and OpenTofu leave the iterator unmarked, and so print a secret that a block
            # further inside takes from it. We would rather differ than do that.
            inner = context.child({self.iterator: iterator.marked(collection.marks)})
            yield label, self.body.decode(inner, collection.marks)

    def label_in(self, context: Context) -> str:
        if isinstance(self.label, str):
            return self.label
        try:
            value = convert(evaluate(self.label, context), STRING)
        except ConversionError:
            value = None
        if value is None or value.is_null or not value.is_known or value.marks & ~CONCEALED:
            detail = "A label is a string that is known while planning and is not sensitive."
            raise error("Invalid dynamic block label", detail, self.label.range)
        return str(value.data)


def _iterator_name(attribute: Attribute | None) -> str | None:
    name = as_keyword(attribute.expression) if attribute else None
    if attribute and not name:
        detail = "An iterator is one plain name, without quotes."
        raise error("Invalid dynamic iterator name", detail, attribute.expression.range)
    return name


class _Group:
    """All the blocks of one type in a body."""

    def __init__(self, name: str, blocks: list[Block], parent: Layout, header: Range) -> None:
        self.name = name
        self.header = header
        self.parent = parent
        self.nested = parent.nested(name)
        is_labelled = self.nested.nesting is Nesting.MAP
        self.blocks = [_Block(block, parent.child(name), is_labelled) for block in blocks]
        self.attribute = None
        """Set where the blocks are a way to write an attribute."""
        if name in parent.schema.attributes:
            self.attribute = _Argument(name, blocks[0].range, parent)
        # Terraform keeps an unknown number of blocks as one block where it cannot say more.
        self.is_single = self.nested.nesting in (Nesting.SINGLE, Nesting.GROUP)
        self.may_be_unknown = not self.is_single and self.attribute is None

    def decode(self, context: Context) -> Value:
        made: list[tuple[_Block, str, Value]] = []
        undecided: list[Value] = []
        for block in self.blocks:
            collection = block.collection(context)
            if collection is None:
                made.append((block, block.label_in(context), block.body.decode(context)))
            elif collection.is_known:
                whole = collection.marks if self._marks_whole_blocks() else 0
                for label, value in block.generate(collection, context):
                    made.append((block, label, value.marked(whole)))
            else:
                undecided.append(collection)
                made.append((block, "", block.body.placeholder(collection)))
        if undecided and self.may_be_unknown:
            return unknown(self.nested.type, *undecided)
        self._check(made)
        return self._gather([value for _, _, value in made], [label for _, label, _ in made])

    def placeholder(self, cause: Value) -> Value:
        if self.may_be_unknown:
            return unknown(self.nested.type, cause)
        return self._gather([block.body.placeholder(cause) for block in self.blocks], [])

    def _marks_whole_blocks(self) -> bool:
        """Whether a sensitive `for_each` hides each block, and not only its arguments."""
        return not self.is_single and not self.parent.is_legacy

    def _gather(self, values: list[Value], labels: list[str]) -> Value:
        if self.attribute and not values:
            return self.parent.absent[self.name]
        try:
            value = gather(self.nested, values, labels)
        except ConversionError:
            detail = f'Each argument needs the same type in all the "{self.name}" blocks.'
            raise error("Inconsistent argument types", detail, self.blocks[0].range) from None
        return self.attribute.fit(value) if self.attribute else value

    def _check(self, made: list[tuple[_Block, str, Value]]) -> None:
        name, nested = self.name, self.nested
        if nested.nesting is Nesting.MAP:
            seen = set()
            for block, label, _ in made:
                if label in seen:
                    detail = f"Another {name} block has the same label. Give each its own."
                    raise error(f"Duplicate {name} block", detail, block.range)
                seen.add(label)
            return
        most = 1 if self.is_single else nested.max_items
        if len(made) < nested.min_items:
            detail = f'The number of "{name}" blocks here must be at least {nested.min_items}.'
            raise error(f"Insufficient {name} blocks", detail, self.header)
        if most and len(made) > most:
            detail = f'The number of "{name}" blocks here must be at most {most}.'
            raise error(f"Too many {name} blocks", detail, made[most][0].range)
