"""The operations on a configuration's modules and providers, short of using them."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ordino.base.addresses import BUILT_IN, ModulePath, ProviderSource
from ordino.base.diagnostics import did_you_mean, error
from ordino.base.dialect import OPENTOFU
from ordino.base.versions import canonical
from ordino.external.install.download import Progress, Web
from ordino.external.install.modules.copying import copy_module
from ordino.external.install.modules.manifest import Manifest
from ordino.external.install.modules.module_installer import ModuleInstaller
from ordino.external.install.providers.mirroring import fill_mirror
from ordino.external.install.providers.provider_installer import lock_platforms
from ordino.external.state import State
from ordino.language.config import Configuration, Sources, configuration_files
from ordino.language.config.testing import DEFAULT_DIRECTORY
from ordino.operations.project import Project, stored_sources
from ordino.operations.suite import Suite


def get_modules(
    project: Project,
    state: State | None = None,
    *,
    upgrade: bool,
    say: Callable[[str], None],
    progress: Progress,
    test_directory: str = DEFAULT_DIRECTORY,
) -> Suite:
    """Those of the configuration, and of its tests."""
    with Web(project.root, project.dialect, progress) as web:
        web.backend_host = project.backend_host
        manifest = Manifest(project.root)
        installer = ModuleInstaller(manifest, web, project.dialect, say, upgrade=upgrade)
        suite = Suite(project, test_directory, state, installer.locate)
        installer.record_local(suite.configuration)
        for path, call, helper in suite.helpers:
            installer.record_helper(path, call, helper)
    return suite


def start_from_module(project: Project, source: str, progress: Progress) -> None:
    if configuration_files(Sources(project.root), ".", OPENTOFU):
        detail = "-from-module needs a directory without configuration files. Work in a new one."
        raise error("Can't populate non-empty directory", detail)
    with Web(project.root, project.dialect, progress) as web:
        copy_module(source, web, project.dialect)


class CalledModule(NamedTuple):
    source: str
    version: str = ""
    constraint: str = ""


def called_modules(project: Project) -> dict[ModulePath, CalledModule]:
    """Each one before those that it calls."""
    configuration, manifest = project.configuration(as_module=True), Manifest(project.root)
    called = {}
    for path in sorted(filter(None, configuration.modules)):
        call = configuration.call(path)
        if call.is_local:
            called[path] = CalledModule(call.source)
        else:
            record, constraint = manifest.record(path), call.version and call.version.constraint
            called[path] = CalledModule(record.source, record.version, constraint or "")
    return called


def required_providers(
    project: Project, test_directory: str = DEFAULT_DIRECTORY
) -> tuple[dict[ModulePath, dict[ProviderSource, str]], list[ProviderSource]]:
    """Each module's providers with its constraints on them, and those that the state needs."""
    state = project.store.read()
    suite = Suite(project, test_directory, state)
    needs = _needs(suite.configuration)
    for key, _, helper in suite.helpers:
        needs |= {(".".join(key), *path): each for path, each in _needs(helper).items()}
    return needs, stored_sources(state) if state else []


def _needs(configuration: Configuration) -> dict[ModulePath, dict[ProviderSource, str]]:
    needs = {
        path: {
            source: canonical(each.constraint for each in stated)
            for source, stated in configuration.module_requirements[module.directory].items()
        }
        for path, module in configuration.modules.items()
    }
    for block, provider in configuration.provider_of.items():
        if provider.source == BUILT_IN:
            needs[block.module][BUILT_IN] = ""
    return needs


def provider_schemas(project: Project) -> dict[str, Any]:
    state = project.store.read()
    configuration = project.configuration(state, as_module=True)
    requirements = project.requirements(configuration, state)
    project.check_locked(requirements)
    used = {provider.source for provider in configuration.providers}
    sources = sorted({*requirements, *(used & {BUILT_IN})}, key=str)

    async def describe() -> dict[str, Any]:
        async with project.providers() as providers:
            return {str(source): await providers.describe(source) for source in sources}

    return asyncio.run(describe())


def lock_providers(
    project: Project,
    names: Sequence[str],
    *,
    platforms: Sequence[str],
    fs_mirror: str | None,
    net_mirror: str | None,
    say: Callable[[str], None],
    progress: Progress,
    test_directory: str = DEFAULT_DIRECTORY,
) -> bool:
    """Of the named providers, or of all. Returns whether the lock file gained any checksums."""
    requirements = Suite(project, test_directory).requirements()
    known = {
        name: source
        for source in requirements
        for name in (str(source), f"{source.namespace}/{source.type}", source.type)
    }
    for name in names:
        if name.lower() not in known:
            detail = f"The configuration needs no provider {name}.{did_you_mean(name, known)}"
            raise error("Invalid provider argument", detail)
    chosen = [known[name.lower()] for name in names] or requirements
    return lock_platforms(
        project.root,
        {source: requirements[source] for source in chosen},
        platforms=platforms,
        fs_mirror=fs_mirror,
        net_mirror=net_mirror,
        dialect=project.dialect,
        say=say,
        progress=progress,
        warnings=project.diagnostics,
    )


def mirror_providers(
    project: Project,
    directory: Path,
    *,
    uses_lock_file: bool,
    platforms: Sequence[str],
    say: Callable[[str], None],
    progress: Progress,
) -> None:
    fill_mirror(
        project.root,
        Suite(project, DEFAULT_DIRECTORY).requirements(),
        directory,
        uses_lock_file=uses_lock_file,
        platforms=platforms,
        dialect=project.dialect,
        say=say,
        progress=progress,
        warnings=project.diagnostics,
    )
