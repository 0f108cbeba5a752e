"""A root module's test files, and the configuration that each of their runs works on."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from ordino.base.addresses import BUILT_IN, ModulePath, ProviderSource
from ordino.external.install.modules.manifest import Manifest
from ordino.external.state import State
from ordino.language.config import Configuration, Locate, ModuleCall
from ordino.language.config.testing import (
    RunBlock,
    TestFile,
    local_source,
    read_tests,
    under_test,
    with_every_alias,
)
from ordino.operations.project import Project


class Suite:
    def __init__(
        self,
        project: Project,
        directory: str,
        state: State | None = None,
        locate: Locate | None = None,
    ) -> None:
        self._project = project
        self._state = state
        self._locate = locate or Manifest(project.root).locate
        self.directory = posixpath.normpath(directory)
        self.files = read_tests(project.root, project.dialect, self.directory, project.diagnostics)

    @cached_property
    def configuration(self) -> Configuration:
        """Of the module under test, which may count on provider blocks that only tests have."""
        return self._project.configuration(
            self._state,
            as_module=True,
            locate=self._locate,
            under_test=with_every_alias(self.files) if self.files else None,
        )

    def configuration_of(self, file: TestFile, run: RunBlock, *, as_module: bool) -> Configuration:
        call, prefix, directory = run.module, file.module_path(run) if run.module else (), "."
        if call and call.is_local:
            directory = posixpath.normpath(call.source.replace("\\", "/"))
        elif call:
            directory = self._locate(prefix, call)
        return self._project.configuration(
            self._state,
            as_module=as_module,
            locate=lambda path, inner: self._locate(prefix + path, inner),
            under_test=under_test(file, run, self.configuration.root_module, directory),
        )

    @cached_property
    def helpers(self) -> list[tuple[ModulePath, ModuleCall, Configuration]]:
        """Each `module` block of a run, with the path that it is installed under."""
        return [
            (file.module_path(run), run.module, self.configuration_of(file, run, as_module=True))
            for file in self.files
            for run in file.runs
            if run.module
        ]

    def requirements(self) -> Mapping[ProviderSource, Sequence[str]]:
        """Of the configuration, the state and the tests."""
        project = self._project
        own = project.requirements(self.configuration, self._state)
        found = {source: list(constraints) for source, constraints in own.items()}
        for _, _, helper in self.helpers:
            for source, constraints in project.requirements(helper).items():
                found.setdefault(source, []).extend(constraints)
        for source in (
            self._named_by_files() if project.dialect.tests.installs_file_providers else ()
        ):
            found.setdefault(project.as_locked(source), [])
        found.pop(BUILT_IN, None)
        return found

    def _named_by_files(self) -> Iterator[ProviderSource]:
        for file in self.files:
            for name, provider in file.providers.items():
                if provider.mock is None:
                    yield local_source(self.configuration, name.name)
