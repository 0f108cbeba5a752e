"""Which of a test file's provider blocks a run's module gets, and under which names."""

from collections.abc import Mapping, Sequence

from ordino.base.addresses import ProviderSource
from ordino.language.config.configuration import Configuration, Module
from ordino.language.config.declarations import ProviderName
from ordino.language.config.directory import DeclaredProvider, Directory
from ordino.language.config.loader import UnderTest
from ordino.language.config.terraform_block import implied_source
from ordino.language.config.testing.model import FileProvider, RunBlock, TestFile


def given_providers(
    file: TestFile, run: RunBlock, root: Module, module: Module
) -> dict[ProviderName, FileProvider]:
    """By the names of the run's `module`. The file uses those of the `root`, which may differ."""
    if run.providers:
        return {inner: file.providers[outer] for inner, outer in run.providers.items()}
    local_names = {source: name for name, source in module.required_providers.items()}

    def local(name: str) -> str:
        source = root.required_providers.get(name)
        if source is None or module.required_providers.get(name) == source:
            return name
        return local_names.get(source, name)

    return {ProviderName(local(at.name), at.alias): each for at, each in file.providers.items()}


def under_test(file: TestFile, run: RunBlock, root: Module, directory: str) -> UnderTest:
    return UnderTest(
        directory,
        lambda top: _declared(given_providers(file, run, root, top.module)),
        run.module.source_range if run.module else None,
    )


def with_every_alias(files: Sequence[TestFile]) -> UnderTest:
    """The root module, with each provider configuration that some run would give it."""

    def providers(top: Directory) -> dict[ProviderName, DeclaredProvider]:
        given = (given_providers(f, run, top.module, top.module) for f in files for run in f.runs)
        return _declared({name: each for some in given for name, each in some.items()})

    return UnderTest(".", providers)


def _declared(given: Mapping[ProviderName, FileProvider]) -> dict[ProviderName, DeclaredProvider]:
    return {
        name: DeclaredProvider(each.block, is_empty=False, version=None, problems=[])
        for name, each in given.items()
    }


def local_source(configuration: Configuration, name: str) -> ProviderSource:
    """The provider that a name stands for in the top module."""
    hosts = {(each.namespace, each.type): each.host for each in configuration.requirements}
    return configuration.root_module.required_providers.get(name) or implied_source(
        name, lambda *key: hosts.get(key, configuration.dialect.registry)
    )
