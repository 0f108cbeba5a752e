"""`mock_provider` blocks, the files that they name, and overrides."""

import posixpath
from collections.abc import Iterable, Mapping

from ordino.base.addresses import Mode, Target
from ordino.base.diagnostics import Range, error
from ordino.base.dialect import Dialect
from ordino.language.config.bodies import BlockTypes
from ordino.language.config.file_sources import Sources
from ordino.language.config.literals import required, text
from ordino.language.config.testing.model import MockBlock, MockData
from ordino.language.config.testing.syntax import distinct, keyword, read_target, require
from ordino.language.hcl import Attribute, Block, Content, evaluate, parse_file

_OVERRIDDEN = {"override_resource": Mode.MANAGED, "override_data": Mode.DATA}
_MOCKED = {"mock_resource": Mode.MANAGED, "mock_data": Mode.DATA}
OVERRIDE_BLOCKS: BlockTypes = dict.fromkeys((*_OVERRIDDEN, "override_module"), ())
MOCK_BLOCKS: BlockTypes = {**dict.fromkeys(_OVERRIDDEN, ()), **dict.fromkeys(_MOCKED, ("type",))}
_MOCK_FILES = (".tfmock.hcl", ".tfmock.json")


def read_overrides(
    blocks: Iterable[Block], dialect: Dialect, during_plan: bool = False
) -> dict[Target, MockBlock]:
    return distinct(
        (block, *_override(block, dialect, during_plan))
        for block in blocks
        if block.type in OVERRIDE_BLOCKS
    )


def read_mock_data(content: Content, sources: Sources, dialect: Dialect) -> MockData:
    """Of a `mock_provider`. Its own blocks prevail over those of its `source`."""
    during_plan = _during_plan(content.attributes, dialect, False)
    own = _mock_data(content.blocks, dialect, during_plan)
    if (source := content.attributes.get("source")) is None:
        return own
    require(dialect, dialect.tests.has_mock_files, "source for a mock provider", source.range)
    blocks = [
        block
        for name in _mock_files(sources, text(source.expression), source.range)
        for block in parse_file(sources.read(name)).content((), MOCK_BLOCKS).blocks
    ]
    shared = _mock_data(blocks, dialect, during_plan)
    return MockData(shared.defaults | own.defaults, shared.overrides | own.overrides)


def _mock_files(sources: Sources, directory: str, subject: Range) -> list[str]:
    if "\0" in directory or not sources.root.path(directory).is_dir():
        detail = "This must be a directory of .tfmock.hcl files, named from the root module."
        raise error("Invalid mock data source", detail, subject)
    names = (name for name in sources.names(directory, subject) if name.endswith(_MOCK_FILES))
    return sorted(posixpath.normpath(f"{directory}/{name}") for name in names)


def _mock_data(blocks: list[Block], dialect: Dialect, during_plan: bool) -> MockData:
    def default(block: Block) -> MockBlock:
        attributes = block.body.content(("defaults", "override_during"), {}).attributes
        return _mock(block, attributes, "defaults", dialect, during_plan)

    defaults = distinct(
        (block, (_MOCKED[block.type], block.labels[0]), default(block))
        for block in blocks
        if block.type in _MOCKED
    )
    return MockData(defaults, read_overrides(blocks, dialect, during_plan))


def _override(block: Block, dialect: Dialect, during_plan: bool) -> tuple[Target, MockBlock]:
    mode = _OVERRIDDEN.get(block.type)
    argument = "values" if mode else "outputs"
    attributes = block.body.content(("target", argument, "override_during"), {}).attributes
    written = required(attributes, "target", block.range)
    target = read_target(written)
    if (target.resource.mode if target.resource else None) is not mode:
        detail = (
            "A resource takes override_resource, a data source override_data, and a module "
            f"override_module. {target} cannot take {block.type}."
        )
        raise error("Invalid override target", detail, written.range)
    if target.key is not None or any(key is not None for _, key in target.module.steps):
        require(dialect, dialect.tests.overrides_instances, "key in a target", written.range)
    return target, _mock(block, attributes, argument, dialect, during_plan)


def _mock(
    block: Block,
    attributes: Mapping[str, Attribute],
    argument: str,
    dialect: Dialect,
    during_plan: bool,
) -> MockBlock:
    values = attributes[argument].expression if argument in attributes else None
    if values and not dialect.tests.mocks_call_functions:
        evaluate(values)  # Only a constant is allowed.
    return MockBlock(values, _during_plan(attributes, dialect, during_plan), block.range)


def _during_plan(attributes: Mapping[str, Attribute], dialect: Dialect, default: bool) -> bool:
    if (written := attributes.get("override_during")) is None:
        return default
    require(dialect, dialect.tests.mocks_wait_for_apply, "override_during", written.name_range)
    return keyword(written, ("apply", "plan")) == "plan"
