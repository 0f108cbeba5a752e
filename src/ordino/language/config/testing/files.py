"""The top level of a test file."""

from collections.abc import Sequence

from ordino.base.diagnostics import Diagnostics, error
from ordino.base.dialect import Dialect
from ordino.language.config.bodies import BlockTypes
from ordino.language.config.configuration import ProviderBlock, Variable
from ordino.language.config.declarations import Declaration, Declarations, ProviderName
from ordino.language.config.file_sources import Sources
from ordino.language.config.literals import at_most_one, check_name, flag, optional_text
from ordino.language.config.meta_arguments import check_provider_name
from ordino.language.config.named_values import read_variable
from ordino.language.config.references import Scanner
from ordino.language.config.testing.mocks import (
    MOCK_BLOCKS,
    OVERRIDE_BLOCKS,
    read_mock_data,
    read_overrides,
)
from ordino.language.config.testing.model import FileProvider, TestFile
from ordino.language.config.testing.runs import read_run
from ordino.language.config.testing.syntax import distinct, read_variables, require
from ordino.language.hcl import Block, parse_file

_PROVIDERS = ("provider", "mock_provider")
_BLOCKS: BlockTypes = {
    **dict.fromkeys(("run", "variable", *_PROVIDERS), ("name",)),
    **dict.fromkeys(("test", "variables", *OVERRIDE_BLOCKS), ()),
}


def read_file(sources: Sources, name: str, dialect: Dialect, diagnostics: Diagnostics) -> TestFile:
    blocks = parse_file(sources.read(name)).content((), _BLOCKS).blocks
    providers = distinct(
        (block, *_provider(block, sources, dialect)) for block in blocks if block.type in _PROVIDERS
    )
    is_parallel, runs = _is_parallel(blocks, dialect), []
    for block in (each for each in blocks if each.type == "run"):
        with diagnostics.catching():
            run = read_run(block, providers, is_parallel, dialect, diagnostics)
            runs.append((block, run.name, run))
    declared, variables = _declared(blocks, dialect, diagnostics), read_variables(blocks)
    for both in declared.keys() & variables.keys():
        detail = f'"{both}" is also set in the variables block. Keep one.'
        raise error("Duplicate variable block", detail, declared[both].range)
    return TestFile(
        name=name,
        declared=declared,
        variables=variables,
        providers=providers,
        overrides=read_overrides(blocks, dialect),
        runs=tuple(distinct(runs).values()),
    )


def _is_parallel(blocks: Sequence[Block], dialect: Dialect) -> bool:
    if (block := at_most_one(blocks, "test")) is None:
        return False
    require(dialect, dialect.tests.has_state_keys, "test block", block.range)
    return flag(block.body.content(("parallel",), {}).attributes.get("parallel"))


def _declared(
    blocks: Sequence[Block], dialect: Dialect, diagnostics: Diagnostics
) -> dict[str, Variable]:
    declarations = Declarations((), diagnostics)
    for block in (own := [each for each in blocks if each.type == "variable"]):
        require(dialect, dialect.tests.declares_variables, "variable block", block.range)
    declarations.variables = distinct((b, b.labels[0], Declaration([b])) for b in own)
    scanner = Scanner(declarations, dialect, diagnostics, foreign=False)
    return {n: read_variable(n, each, scanner) for n, each in declarations.variables.items()}


def _provider(
    block: Block, sources: Sources, dialect: Dialect
) -> tuple[ProviderName, FileProvider]:
    check_provider_name(block.labels[0], block.range)
    meta, body = block.body.partial(("alias", "for_each", "version"), {})
    name = ProviderName(block.labels[0], optional_text(meta.attributes.get("alias")))
    if name.alias is not None:
        check_name(name.alias, "provider configuration alias", meta.attributes["alias"].range)
    if version := meta.attributes.get("version"):
        detail = "Move this constraint to the module's required_providers block."
        raise error("Version constraints are not allowed in test files", detail, version.range)
    if for_each := meta.attributes.get("for_each"):
        require(dialect, dialect.repeats_providers, "for_each for a provider", for_each.name_range)
        if name.alias is None:
            detail = "A provider's default configuration has one instance. Give this one an alias."
            raise error('Alias required when using "for_each"', detail, for_each.name_range)
    mock = None
    if block.type == "mock_provider":
        content = body.content(("source", "override_during"), MOCK_BLOCKS)
        mock = read_mock_data(content, sources, dialect)
    provider = ProviderBlock(
        name=name.name,
        alias=name.alias,
        range=block.range,
        body=body,
        references=(),
        for_each=for_each.expression if for_each else None,
    )
    return name, FileProvider(provider, mock)
