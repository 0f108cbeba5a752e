"""Puts a test's mocks, overrides and provider blocks into the configuration of one run."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from ordino.base.addresses import BlockAddress, ProviderAddress, Target
from ordino.base.diagnostics import (
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    Severity,
    did_you_mean,
    error,
)
from ordino.engine.scope.namespaces import Names
from ordino.language.config import (
    Configuration,
    Harness,
    Mock,
    MockProvider,
    Module,
    ProviderBlock,
    uses,
)
from ordino.language.config.testing import MockBlock, RunBlock, TestFile, given_providers
from ordino.language.hcl import Attr, traversals
from ordino.language.values import Value
from ordino.operations.test.names import FileNames

_Key = TypeVar("_Key")


def harnessed(
    configuration: Configuration,
    root: Module,
    file: TestFile,
    run: RunBlock,
    names: FileNames,
    variables: Mapping[str, Value],
) -> Configuration:
    """`root` is the module under test, and `variables` are the run's."""
    module = configuration.root_module

    def evaluated(blocks: Mapping[_Key, MockBlock]) -> dict[_Key, Mock]:
        return {key: _mock(block, names, module) for key, block in blocks.items()}

    given = given_providers(file, run, root, module).values()
    providers = {
        address: provider
        for address, block in configuration.providers.items()
        for provider in given
        if block is provider.block
    }
    # In Terraform a provider block belongs to the file, and so sees nothing of one run.
    own = {} if configuration.dialect.tests.shares_file_variables else variables
    visible = {"var": names.variables(module, own), "run": names.runs()}
    for address in providers.keys() & configuration.provider_of.values():
        _require_available(providers[address].block, visible)
    mock_providers: dict[ProviderAddress, MockProvider] = {
        address: MockProvider(evaluated(mock.defaults), evaluated(mock.overrides))
        for address, provider in providers.items()
        if (mock := provider.mock)
    }
    harness = Harness(
        mock_providers=mock_providers,
        overrides=evaluated({**file.overrides, **run.overrides}),
        ignores_keys=not configuration.dialect.tests.overrides_instances,
        provider_names=dict.fromkeys(providers, visible),
        seed=f"{file.name} {run.name}",
    )
    return replace(configuration, harness=harness)


def _require_available(block: ProviderBlock, names: Mapping[str, Names]) -> None:
    """If the block needs something that has failed, the run is skipped before it starts."""
    for each in (each for use in uses(block.body) for each in traversals(use.expression)):
        match each.steps:
            case [Attr(name), *_] if each.root in names:
                with suppress(DiagnosticError):  # The plan reports it.
                    names[each.root].attribute(name, each.range)


def _mock(block: MockBlock, names: FileNames, module: Module) -> Mock:
    if block.values is None:
        return Mock({}, block.during_plan, block.range)
    value = names.evaluate(block.values, module)
    if not isinstance(value.data, dict):
        detail = 'This must be an object, such as { id = "a" }.'
        raise error("Invalid mocked value", detail, block.values.range)
    return Mock(value.entries, block.during_plan, block.range)


def check_targets(
    configuration: Configuration, file: TestFile, run: RunBlock, diagnostics: Diagnostics
) -> None:
    is_strict = configuration.dialect.tests.refuses_idle_mocks
    # Where it is no error, an override of the file may be meant for another run's module.
    is_checked = is_strict or not any(each.module for each in file.runs)
    for target, block in {**(file.overrides if is_checked else {}), **run.overrides}.items():
        if not _exists(configuration, target):
            detail = f"The configuration has no {target}, so this overrides nothing."
            detail += did_you_mean(str(target), _addresses(configuration))
            severity = Severity.ERROR if is_strict else Severity.WARNING
            diagnostics.add(Diagnostic("Invalid override target", detail, block.range, severity))


def _exists(configuration: Configuration, target: Target) -> bool:
    if target.resource is None:
        return target.module.path in configuration.modules
    return configuration.block(BlockAddress(target.module.path, target.resource)) is not None


def _addresses(configuration: Configuration) -> Iterator[str]:
    yield from map(str, configuration.provider_of)
    yield from (f"module.{name}" for name in configuration.root_module.calls)
