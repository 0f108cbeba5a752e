"""Installs the modules and the providers that a configuration and its state need."""

from collections.abc import Callable, Sequence

from ordino.external.install.download import Progress
from ordino.external.install.providers.provider_installer import install
from ordino.language.config.testing import DEFAULT_DIRECTORY
from ordino.operations.init.installation import get_modules
from ordino.operations.project import Project
from ordino.operations.suite import Suite


def init(
    project: Project,
    *,
    plugin_dirs: Sequence[str],
    upgrade: bool,
    with_backend: bool,
    with_modules: bool,
    readonly: bool,
    say: Callable[[str], None],
    progress: Progress,
    test_directory: str = DEFAULT_DIRECTORY,
) -> bool:
    """Returns whether there is any configuration."""
    state = project.store.read() if with_backend else None
    if with_modules:
        suite = get_modules(
            project,
            state,
            upgrade=upgrade,
            say=say,
            progress=progress,
            test_directory=test_directory,
        )
    else:
        suite = Suite(project, test_directory, state)
    for source in project.overrides:
        say(f"- Not installing {source}, which has a development override")
    install(
        project.root,
        suite.requirements(),
        plugin_dirs=plugin_dirs,
        dialect=project.dialect,
        upgrade=upgrade,
        readonly=readonly,
        say=say,
        progress=progress,
        warnings=project.diagnostics,
    )
    return bool(suite.configuration.files or suite.files)
