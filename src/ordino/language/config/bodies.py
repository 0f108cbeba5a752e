"""Bodies made of other bodies, and what can be learnt from a body without its schema."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct

from ordino.base.diagnostics import DiagnosticError, Range, error
from ordino.language.hcl import (
    Attribute,
    Block,
    Body,
    Content,
    Expression,
    as_keyword,
    as_list,
    as_mapping,
    evaluate,
)
from ordino.language.values import Path

BlockTypes = Mapping[str, Sequence[str]]
DYNAMIC_BLOCK: BlockTypes = {"dynamic": ("type",)}


def generated_type(block: Block) -> str:
    """A block's type, or the type of those that a `dynamic` block makes."""
    return block.labels[0] if block.type == "dynamic" and block.labels else block.type


def everything(body: Body) -> Content:
    """Like `Body.unchecked`, but in JSON whatever must be a block is one."""
    if isinstance(body, _Pair) or not _is_json(body.range):
        return body.unchecked()
    dynamic, rest = body.partial((), DYNAMIC_BLOCK)
    repeated, rest = rest.partial((), dict.fromkeys(_repeated_names(rest), ()))
    return Content(rest.unchecked().attributes, [*repeated.blocks, *dynamic.blocks])


def _repeated_names(body: Body) -> list[str]:
    """A JSON object may repeat the name of a block type, but not that of an argument."""

    def repeats(names: Collection[str]) -> bool:
        try:
            body.partial(names, {})
        except DiagnosticError:
            return True
        return False

    names = body.unchecked().attributes
    return [name for name in names if repeats([name])] if repeats(names) else []


def _is_json(subject: Range) -> bool:
    return subject.file.name.endswith(".json")


class _Pair:
    def __init__(self, first: Body, second: Body) -> None:
        self.first = first
        self.second = second

    @property
    def range(self) -> Range:
        return self.first.range

    def merge(self, first: Content, second: Content) -> Content:
        raise NotImplementedError

    def just_attributes(self) -> dict[str, Attribute]:
        first, second = (Content(body.just_attributes(), []) for body in (self.first, self.second))
        return self.merge(first, second).attributes

    def unchecked(self) -> Content:
        return self.merge(everything(self.first), everything(self.second))


class Joined(_Pair):
    """A body and its `_` block, in which the names of meta-arguments have no special meaning."""

    def merge(self, first: Content, second: Content) -> Content:
        for name, attribute in second.attributes.items():
            if name in first.attributes:
                detail = f'"{name}" is already set at {first.attributes[name].range}. Keep one.'
                raise error("Duplicate argument", detail, attribute.name_range)
        return Content(first.attributes | second.attributes, [*first.blocks, *second.blocks])

    def content(self, attributes: Collection[str], blocks: BlockTypes) -> Content:
        first = self.first.content(attributes, blocks)
        return self.merge(first, self.second.content(attributes, blocks))

    def partial(self, attributes: Collection[str], blocks: BlockTypes) -> tuple[Content, Body]:
        first, first_rest = self.first.partial(attributes, blocks)
        second, second_rest = self.second.partial(attributes, blocks)
        return self.merge(first, second), Joined(first_rest, second_rest)


class Overridden(_Pair):
    """An override replaces an argument, or all the blocks of a type, static and dynamic alike."""

    def merge(self, first: Content, second: Content) -> Content:
        replaced = {*second.attributes, *map(generated_type, second.blocks)}
        kept = {name: value for name, value in first.attributes.items() if name not in replaced}
        blocks = [block for block in first.blocks if generated_type(block) not in replaced]
        return Content(kept | second.attributes, [*blocks, *second.blocks])

    def content(self, attributes: Collection[str], blocks: BlockTypes) -> Content:
        # Terraform and OpenTofu pass over unknown names in a block that has an override.
        return self.partial(attributes, blocks)[0]

    def partial(self, attributes: Collection[str], blocks: BlockTypes) -> tuple[Content, Body]:
        first, first_rest = self.first.partial(attributes, blocks)
        second, second_rest = self.second.partial(attributes, blocks)
        return self.merge(first, second), Overridden(first_rest, second_rest)


class Use(Struct, frozen=True):
    """An expression somewhere in a body."""

    expression: Expression
    argument: str
    """The top-level argument or block type that it feeds."""
    iterators: frozenset[str]
    """The names that `dynamic` blocks around it define."""


def uses(body: Body) -> Iterator[Use]:
    return _in_body(body, None, frozenset())


def argument_expressions(body: Body, name: str) -> list[Expression]:
    """Everything that feeds one top-level argument or block type."""
    return [use.expression for use in uses(body) if use.argument == name]


def _in_body(body: Body, argument: str | None, iterators: frozenset[str]) -> Iterator[Use]:
    content = everything(body)
    for name, attribute in content.attributes.items():
        yield from _in_value(attribute.expression, argument or name, iterators)
    for block in content.blocks:
        feeds = argument or generated_type(block)
        if block.type != "dynamic":
            yield from _in_body(block.body, feeds, iterators)
            continue
        inside, _ = block.body.partial(("for_each", "iterator", "labels"), {"content": ()})
        settings = {name: found.expression for name, found in inside.attributes.items()}
        inner = iterators | {_iterator(settings, generated_type(block))}
        yield from _in_settings(settings, feeds, iterators, inner)
        for template in inside.blocks:
            yield from _in_body(template.body, feeds, inner)


def _iterator(settings: Mapping[str, Expression], block_type: str) -> str:
    return ("iterator" in settings and as_keyword(settings["iterator"])) or block_type


def _in_settings(
    settings: Mapping[str, Expression], argument: str, outer: frozenset[str], inner: frozenset[str]
) -> Iterator[Use]:
    for name, iterators in (("for_each", outer), ("labels", inner)):
        if name in settings:
            yield Use(settings[name], argument, iterators)


def _in_value(expression: Expression, argument: str, iterators: frozenset[str]) -> Iterator[Use]:
    """In JSON a nested block looks like a value, so a `dynamic` in one is known by its shape."""
    if not _is_json(expression.range) or '"dynamic"' not in expression.range.text:
        yield Use(expression, argument, iterators)
    elif (elements := as_list(expression)) is not None:
        for element in elements:
            yield from _in_value(element, argument, iterators)
    elif (pairs := as_mapping(expression)) is not None:
        for key, value in pairs:
            blocks = _json_dynamic_blocks(value) if _literal_key(key) == "dynamic" else []
            if not blocks:
                yield Use(key, argument, iterators)
                yield from _in_value(value, argument, iterators)
            for block_type, settings in blocks:
                inner = iterators | {_iterator(settings, block_type)}
                yield from _in_settings(settings, argument, iterators, inner)
                yield from _in_value(settings["content"], argument, inner)
    else:
        yield Use(expression, argument, iterators)


def _json_dynamic_blocks(expression: Expression) -> list[tuple[str, dict[str, Expression]]]:
    blocks = [
        (block_type, settings)
        for by_type in _objects(expression)
        for block_type, bodies in by_type.items()
        for settings in _objects(bodies)
    ]
    return blocks if all({"for_each", "content"} <= found.keys() for _, found in blocks) else []


def _objects(expression: Expression) -> list[dict[str, Expression]]:
    """JSON writes one block as an object, and several as an array of objects."""
    return [_entries(element) for element in as_list(expression) or [expression]]


def _entries(expression: Expression) -> dict[str, Expression]:
    return {_literal_key(key): value for key, value in as_mapping(expression) or ()}


def _literal_key(key: Expression) -> str:
    try:
        return str(evaluate(key).data)
    except DiagnosticError:
        return ""


def locate(body: Body, path: Path) -> Range | None:
    """Where a part of the decoded value was written, or the nearest thing around it that was."""
    found = None
    while path:
        content = everything(body)
        name, path = path[0], path[1:]
        if isinstance(name, str) and name in content.attributes:
            return _locate_in_value(content.attributes[name].expression, path)
        blocks = [block for block in content.blocks if generated_type(block) == name]
        if not blocks:
            break
        block, path = _pick(blocks, path)
        found, body = block.range, block.body
        if block.type == "dynamic":
            templates = body.partial((), {"content": ()})[0].blocks
            body = templates[0].body if templates else body
    return found


def _pick(blocks: list[Block], path: Path) -> tuple[Block, Path]:
    """The block that a path's next step selects, and the rest of the path."""
    step = path[0] if path else None
    if isinstance(step, int):
        # How many blocks a dynamic one makes is not known here, so counting stops at it.
        reached = blocks[: step + 1]
        return next((b for b in reached if b.type == "dynamic"), reached[-1]), path[1:]
    for block in blocks:
        if block.type != "dynamic" and block.labels == (step,):
            return block, path[1:]
    return blocks[0], path


def _locate_in_value(expression: Expression, path: Path) -> Range:
    for step in path:
        if isinstance(step, str):
            inner = _entries(expression).get(step)
        elif (elements := as_list(expression)) is not None:
            inner = elements[step] if step < len(elements) else None
        else:
            inner = expression if _is_json(expression.range) else None  # A list of one block.
        if inner is None:
            break
        expression = inner
    return expression.range
