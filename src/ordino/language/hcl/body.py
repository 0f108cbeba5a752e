"""Arguments and blocks: what both syntaxes offer, and the native form of it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from ordino.base.diagnostics import Diagnostic, DiagnosticError, Range, did_you_mean
from ordino.language.hcl.nodes import Expression

BlockLabels = Mapping[str, Sequence[str]]
"""The block types that a body may have, each with the names of its labels."""


class Attribute(Struct, frozen=True):
    name: str
    expression: Expression
    range: Range
    name_range: Range


class Block(Struct, frozen=True):
    type: str
    labels: tuple[str, ...]
    body: "Body"
    range: Range
    """The header."""
    label_ranges: tuple[Range, ...]
    whole_range: Range


class Content(Struct, frozen=True):
    """In the order of the source. Each call on a body gives containers of the caller's own."""

    attributes: dict[str, Attribute]
    blocks: list[Block]


class Body(Protocol):
    """JSON does not tell arguments from blocks, so a body is read by saying what it may hold."""

    @property
    def range(self) -> Range: ...

    def content(self, attributes: Collection[str], blocks: BlockLabels) -> Content:
        """Anything that is not named is an error. Nothing is required."""

    def partial(self, attributes: Collection[str], blocks: BlockLabels) -> tuple[Content, "Body"]:
        """What is named, and a body with the rest."""

    def just_attributes(self) -> dict[str, Attribute]:
        """Arguments of any name. A block is an error."""

    def unchecked(self) -> Content:
        """Everything. In JSON, everything counts as an argument."""


class NativeBody(Struct, frozen=True, eq=False):
    range: Range
    attributes: dict[str, Attribute]
    blocks: list[Block]

    def content(self, attributes: Collection[str], blocks: BlockLabels) -> Content:
        problems = [
            _unsupported_argument(attribute, attributes, blocks)
            for name, attribute in self.attributes.items()
            if name not in attributes
        ]
        for block in self.blocks:
            if block.type not in blocks:
                problems.append(_unsupported_block(block, attributes, blocks))
            elif len(block.labels) != len(blocks[block.type]):
                problems.append(_wrong_labels(block, blocks[block.type]))
        if problems:
            raise DiagnosticError(*problems)
        return self.unchecked()

    def partial(self, attributes: Collection[str], blocks: BlockLabels) -> tuple[Content, Body]:
        named, rest = NativeBody(self.range, {}, []), NativeBody(self.range, {}, [])
        for name, attribute in self.attributes.items():
            (named if name in attributes else rest).attributes[name] = attribute
        for block in self.blocks:
            (named if block.type in blocks else rest).blocks.append(block)
        return named.content(attributes, blocks), rest

    def just_attributes(self) -> dict[str, Attribute]:
        if self.blocks:
            raise DiagnosticError(*map(_no_blocks_here, self.blocks))
        return dict(self.attributes)

    def unchecked(self) -> Content:
        return Content(dict(self.attributes), list(self.blocks))


def _unsupported_argument(
    attribute: Attribute, attributes: Collection[str], blocks: BlockLabels
) -> Diagnostic:
    name = attribute.name
    if name in blocks:
        hint = f' It is a block: write "{name} {{ ... }}", without the "=".'
    else:
        hint = did_you_mean(name, [*attributes, *blocks])
    detail = f'There is no argument named "{name}" here.{hint}'
    return Diagnostic("Unsupported argument", detail, attribute.name_range)


def _unsupported_block(
    block: Block, attributes: Collection[str], blocks: BlockLabels
) -> Diagnostic:
    if block.type in attributes:
        hint = f' It is an argument: write "{block.type} = ...".'
    else:
        hint = did_you_mean(block.type, [*blocks, *attributes])
    detail = f'There is no block type named "{block.type}" here.{hint}'
    return Diagnostic("Unsupported block type", detail, block.range)


def _wrong_labels(block: Block, names: Sequence[str]) -> Diagnostic:
    header = " ".join([block.type, *(f'"{name.upper()}"' for name in names)])
    detail = f"This kind of block starts like this: {header} {{"
    if len(block.labels) > len(names):
        extra = block.label_ranges[len(names)]
        return Diagnostic(f"Extraneous label for {block.type}", detail, extra)
    return Diagnostic(f"Missing {names[len(block.labels)]} for {block.type}", detail, block.range)


def _no_blocks_here(block: Block) -> Diagnostic:
    return Diagnostic(
        f'Unexpected "{block.type}" block',
        f'Only arguments are allowed here. For an object, write "{block.type} = {{ ... }}".',
        block.range,
    )
