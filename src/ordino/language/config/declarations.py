"""Sorts a module's top-level blocks by what they declare, each with the blocks that override it."""

from collections.abc import Collection, Sequence
from functools import reduce
from typing import TypeVar

from msgspec import Struct

from ordino.base.addresses import Mode, Resource
from ordino.base.diagnostics import DiagnosticError, Diagnostics, Range, error
from ordino.language.config.bodies import BlockTypes, Joined, Overridden
from ordino.language.config.file_sources import is_override
from ordino.language.config.literals import at_most_one, check_name, optional_text
from ordino.language.hcl import Attribute, Block, Body, Content, as_list

_TOP_LEVEL: BlockTypes = {
    "terraform": (),
    "provider": ("name",),
    "variable": ("name",),
    "locals": (),
    "output": ("name",),
    "module": ("name",),
    "resource": ("type", "name"),
    "data": ("type", "name"),
    "moved": (),
    "removed": (),
    "import": (),
    "check": ("name",),
    "ephemeral": ("type", "name"),
    "action": ("type", "name"),
    "required_providers": (),
}
_Name = TypeVar("_Name")


class ProviderName(Struct, frozen=True):
    """A provider configuration as one module calls it."""

    name: str
    alias: str | None = None

    def __str__(self) -> str:
        return f"{self.name}.{self.alias}" if self.alias else self.name


class Layers:
    """The content of a block, and then of each block that overrides it."""

    def __init__(self, contents: Sequence[Content]) -> None:
        self.contents = contents
        self.attributes = {
            name: attribute for layer in contents for name, attribute in layer.attributes.items()
        }

    def blocks(self, kind: str) -> list[Block]:
        """Those of the last layer that has any."""
        for layer in reversed(self.contents):
            if found := [block for block in layer.blocks if block.type == kind]:
                return found
        return []

    def base_blocks(self, kind: str) -> list[Block]:
        """Of a type that cannot be overridden."""
        for layer in self.contents[1:]:
            for block in layer.blocks:
                if block.type == kind:
                    raise _cannot_override(f"{kind} blocks", block.range)
        return [block for block in self.contents[0].blocks if block.type == kind]

    def depends_on(self) -> Attribute | None:
        for layer in self.contents[1:]:
            if (found := layer.attributes.get("depends_on")) and as_list(found.expression) != []:
                raise _cannot_override("depends_on", found.range)
        return self.contents[0].attributes.get("depends_on")

    def nested(self, kind: str, attributes: Collection[str], blocks: BlockTypes) -> "Layers":
        """Of a single nested block that is overridden argument by argument."""
        found = [at_most_one(layer.blocks, kind) for layer in self.contents]
        return Layers([b.body.content(attributes, blocks) if b else Content({}, []) for b in found])

    def reserve(self, *kinds: str) -> None:
        for kind in kinds:
            for block in self.blocks(kind):
                detail = f'A "{kind}" block has no meaning here. Remove it, or move it out.'
                raise error("Reserved block type name", detail, block.range)


class Declaration(Struct):
    blocks: list[Block]
    """The block itself, then its overrides."""

    @property
    def range(self) -> Range:
        return self.blocks[0].range

    def content(self, attributes: Collection[str], blocks: BlockTypes) -> Layers:
        return Layers([block.body.content(attributes, blocks) for block in self.blocks])

    def partial(self, attributes: Collection[str], blocks: BlockTypes) -> tuple[Layers, Body]:
        """The meta-arguments, and the body that is left for a schema or a module."""
        contents = []
        rests: list[Body] = []
        for block in self.blocks:
            content, rest = block.body.partial(attributes, {**blocks, "_": ()})
            escape = at_most_one(content.blocks, "_")
            contents.append(content)
            rests.append(Joined(rest, escape.body) if escape else rest)
        return Layers(contents), reduce(Overridden, rests)


class Declarations:
    def __init__(self, files: Sequence[Body], diagnostics: Diagnostics) -> None:
        """`files` has the override files last."""
        self.variables: dict[str, Declaration] = {}
        self.locals: dict[str, Attribute] = {}
        self.outputs: dict[str, Declaration] = {}
        self.calls: dict[str, Declaration] = {}
        self.resources: dict[Resource, Declaration] = {}
        self.providers: dict[ProviderName, Declaration] = {}
        self.moved: list[Block] = []
        self.removed: list[Block] = []
        self.imports: list[Block] = []
        self.checks: dict[str, Declaration] = {}
        self.check_of: dict[Resource, str] = {}
        """The check that a data source is nested in."""
        self.actions: dict[tuple[str, ...], Declaration] = {}
        for body in files:
            override = is_override(body.range.file.name)
            for block in body.content((), _TOP_LEVEL).blocks:
                with diagnostics.catching():
                    self._add(block, override)

    def _add(self, block: Block, override: bool) -> None:
        match block.type:
            case "variable" | "output" | "module":
                tables = {"variable": self.variables, "output": self.outputs, "module": self.calls}
                _declare(tables[block.type], block.labels[0], block, override)
                check_name(block.labels[0], f"{block.type} name", block.label_ranges[0])
            case "resource" | "data" | "ephemeral":
                mode = Mode.MANAGED if block.type == "resource" else Mode(block.type)
                _declare(self.resources, Resource(mode, *block.labels), block, override)
                check_name(block.labels[0], "resource type name", block.label_ranges[0])
                check_name(block.labels[1], "resource name", block.label_ranges[1])
            case "provider":
                self._add_provider(block, override)
            case "locals":
                for attribute in block.body.just_attributes().values():
                    self._add_local(attribute, override)
            case "moved" | "removed" | "import" | "check" if override:
                raise _cannot_override(f"{block.type} blocks", block.range)
            case "moved":
                self.moved.append(block)
            case "removed":
                self.removed.append(block)
            case "required_providers":
                detail = "Move this block into a terraform block."
                raise error("Invalid required_providers block", detail, block.range)
            case "import":
                self.imports.append(block)
            case "check":
                self._add_check(block)
            case "action":
                _declare(self.actions, block.labels, block, override)

    def _add_check(self, block: Block) -> None:
        _declare(self.checks, block.labels[0], block, False)
        check_name(block.labels[0], "check block name", block.label_ranges[0])
        nested = block.body.partial((), {"data": ("type", "name")})[0].blocks
        for data in nested:
            self._add(data, False)
            self.check_of[Resource(Mode.DATA, *data.labels)] = block.labels[0]
        at_most_one(nested, "data")

    def _add_provider(self, block: Block, override: bool) -> None:
        attribute = block.body.partial(("alias",), {})[0].attributes.get("alias")
        name = ProviderName(block.labels[0], optional_text(attribute))
        # A default configuration is implied, so an override needs no block to stand on.
        _declare(
            self.providers, name, block, override and (name in self.providers or bool(attribute))
        )
        if attribute:
            check_name(name.alias or "", "provider configuration alias", attribute.expression.range)

    def _add_local(self, attribute: Attribute, override: bool) -> None:
        earlier = self.locals.get(attribute.name)
        _check_place("local value", attribute.name, attribute.name_range, earlier, override)
        self.locals[attribute.name] = attribute
        check_name(attribute.name, "local value name", attribute.name_range)


def _declare(table: dict[_Name, Declaration], name: _Name, block: Block, override: bool) -> None:
    _check_place(block.type, name, block.range, table.get(name), override)
    table.setdefault(name, Declaration([])).blocks.append(block)


def _check_place(
    kind: str, name: object, subject: Range, earlier: Declaration | Attribute | None, override: bool
) -> None:
    if earlier and not override:
        detail = f'"{name}" is already declared at {earlier.range}. Rename or remove one of them.'
        raise error(f"Duplicate {kind} declaration", detail, subject)
    if override and not earlier:
        detail = f'No ordinary file declares "{name}", and an override file cannot add it.'
        raise error(f"Missing {kind} to override", detail, subject)


def _cannot_override(what: str, subject: Range) -> DiagnosticError:
    detail = f"An override file cannot hold {what}. Move this to an ordinary file."
    return error("Unsupported override", detail, subject)
