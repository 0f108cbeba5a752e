"""JSON read as arguments and blocks."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct

from ordino.base.diagnostics import Diagnostic, DiagnosticError, Range, did_you_mean, error
from ordino.language.hcl.body import Attribute, Block, BlockLabels, Body, Content
from ordino.language.hcl.nodes import Expression, JsonObject, JsonString, Literal, TupleOf

_COMMENT = "//"
_Property = tuple[JsonString, Expression]


class JsonBody(Struct, frozen=True, eq=False):
    source: Expression
    taken: frozenset[str] = frozenset({_COMMENT})
    """The properties that are no longer part of this body."""

    @property
    def range(self) -> Range:
        return self.source.range

    def content(self, attributes: Collection[str], blocks: BlockLabels) -> Content:
        problems = [
            Diagnostic(
                "Extraneous JSON object property",
                f'There is no argument or block type named "{key.text}" here.'
                + did_you_mean(key.text, [*attributes, *blocks]),
                key.range,
            )
            for key, _ in self._remaining()
            if key.text not in attributes and key.text not in blocks
        ]
        if problems:
            raise DiagnosticError(*problems)
        return self.partial(attributes, blocks)[0]

    def partial(self, attributes: Collection[str], blocks: BlockLabels) -> tuple[Content, Body]:
        named = [pair for pair in self._remaining() if pair[0].text in attributes]
        found: list[Block] = []
        for key, value in self._remaining():
            if key.text in blocks and key.text not in attributes:
                found.extend(_blocks(key, value, blocks[key.text], ()))
        taken = self.taken.union((key.text for key, _ in named), blocks)
        return Content(_attributes(named), found), JsonBody(self.source, taken)

    def just_attributes(self) -> dict[str, Attribute]:
        if not isinstance(self.source, JsonObject):
            raise _wrong_type(self.source, "an object of arguments")
        return _attributes(self._remaining())

    def unchecked(self) -> Content:
        # A block type may repeat, and only a schema could tell it from a repeated argument.
        return Content({key.text: _attribute(key, value) for key, value in self._remaining()}, [])

    def _remaining(self) -> Iterator[_Property]:
        properties = _properties(self.source, "an object of arguments and blocks")
        return (pair for pair in properties if pair[0].text not in self.taken)


def _is_null(node: Expression) -> bool:
    return isinstance(node, Literal) and node.value.is_null


def _properties(node: Expression, wanted: str) -> Iterator[_Property]:
    """Of an object, or of an array of objects, which is JSON's way to keep an order."""
    if _is_null(node):
        return
    for part in node.elements if isinstance(node, TupleOf) else [node]:
        if not isinstance(part, JsonObject):
            raise _wrong_type(part, wanted)
        for key, value in part.items:
            assert isinstance(key, JsonString)
            yield key, value


def _attribute(key: JsonString, value: Expression) -> Attribute:
    return Attribute(key.text, value, key.range.through(value.range), key.range)


def _attributes(properties: Iterable[_Property]) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {}
    for key, value in properties:
        if earlier := attributes.get(key.text):
            raise error(
                "Duplicate argument",
                f'"{key.text}" is already set on line {earlier.range.line}. Keep only one.',
                key.range,
            )
        attributes[key.text] = _attribute(key, value)
    return attributes


def _blocks(
    block_type: JsonString,
    node: Expression,
    label_names: Sequence[str],
    labels: tuple[JsonString, ...],
) -> Iterator[Block]:
    """Each label is one more level of objects around the bodies."""
    if len(labels) < len(label_names):
        wanted = f"an object whose keys give each {block_type.text}'s {label_names[len(labels)]}"
        properties = list(_properties(node, wanted))
        if not properties:
            detail = f"This must be {wanted}, with one key at least. Otherwise leave it out."
            raise error("Missing block label", detail, node.range)
        for label, inner in properties:
            yield from _blocks(block_type, inner, label_names, (*labels, label))
    elif isinstance(node, JsonObject | TupleOf):
        header = (labels[-1] if labels else block_type).range
        for body in node.elements if isinstance(node, TupleOf) else [node]:
            # The blocks of an array share their labels, so only their own braces tell them apart.
            brace = Range(header.file, body.range.start, body.range.start + 1)
            start = header if body is node else brace
            yield Block(
                block_type.text,
                tuple(label.text for label in labels),
                JsonBody(body),
                start,
                tuple(label.range for label in labels),
                start.through(body.range),
            )
    elif not _is_null(node):
        raise _wrong_type(
            node, f'an object, or an array of objects, for "{block_type.text}" blocks'
        )


def _wrong_type(node: Expression, wanted: str) -> DiagnosticError:
    return error("Incorrect JSON value type", f"This must be {wanted}.", node.range)
