"""The operations on a configuration's modules and providers, short of using them."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ordino._addresses import BUILT_IN, ModulePath, ProviderSource
from ordino._config import Configuration
from ordino._diagnostics import did_you_mean, error
from ordino._download import Progress, Web
from ordino._folder import LOCK_FILE, stored_sources
from ordino._lockfile import check_locked
from ordino._modules import Manifest, ModuleInstaller
from ordino._providers import fill_mirror, lock_platforms
from ordino._state import State
from ordino._versions import canonical
from ordino._workflow.project import Project


def get_modules(
    project: Project,
    state: State | None = None,
    *,
    upgrade: bool,
    say: Callable[[str], None],
    progress: Progress,
) -> Configuration:
    with Web(project.dialect, progress) as web:
        manifest = Manifest(project.data_directory)
        installer = ModuleInstaller(manifest, web, project.dialect, say, upgrade=upgrade)
        configuration = project.configuration(state, as_module=True, locate=installer.locate)
    installer.record_local(configuration)
    return configuration


def required_providers(
    project: Project,
) -> tuple[dict[ModulePath, dict[ProviderSource, str]], list[ProviderSource]]:
    """Each module's providers with its constraints on them, and those that the state needs."""
    state = project.backend.read()
    configuration = project.configuration(state, as_module=True)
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
    return needs, stored_sources(state) if state else []


def provider_schemas(project: Project) -> dict[str, Any]:
    state = project.backend.read()
    configuration = project.configuration(state, as_module=True)
    requirements = project.requirements(configuration, state)
    check_locked(requirements, LOCK_FILE, project.overrides)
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
) -> bool:
    """Of the named providers, or of all. Returns whether the lock file gained any checksums."""
    requirements = project.requirements(project.configuration(as_module=True))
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
        {source: requirements[source] for source in chosen},
        lock_file=LOCK_FILE,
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
    platforms: Sequence[str],
    say: Callable[[str], None],
    progress: Progress,
) -> None:
    fill_mirror(
        project.requirements(project.configuration(as_module=True)),
        directory,
        lock_file=LOCK_FILE,
        platforms=platforms,
        dialect=project.dialect,
        say=say,
        progress=progress,
        warnings=project.diagnostics,
    )
