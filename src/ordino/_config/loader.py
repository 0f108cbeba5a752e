"""Follows module calls from the working directory, and checks the modules against each other."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from ordino._addresses import ModulePath, path_text
from ordino._config.calls import Call, check_arguments, check_output, located
from ordino._config.directory import Directory, read_directory
from ordino._config.early import EarlyValues, RootVariables
from ordino._config.imports import check_imports
from ordino._config.inputs import gather_variables
from ordino._config.model import Backend, CallName, Configuration, ModuleCall
from ordino._config.providers import Wiring, requirements_of
from ordino._config.refactoring import check_removed
from ordino._config.settings import read_backend
from ordino._config.sources import SavedSources, Sources, configuration_files
from ordino._diagnostics import (
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    Range,
    Severity,
    SourceFile,
    error,
)
from ordino._dialect import TERRAFORM, Dialect
from ordino._hcl import parse_file

_DEEPEST = 128
_MOST_CALLS = 50_000

Locate = Callable[[ModulePath, ModuleCall], str]
"""The directory, as `path.module` has it, of the module that a call with this path brings in."""


def load(
    dialect: Dialect,
    diagnostics: Diagnostics,
    files: Mapping[str, SourceFile] | None = None,
    hosts: Mapping[tuple[str, str], str] = {},
    *,
    as_module: bool = False,
    locate: Locate | None = None,
    foreign: bool = False,
    variables: RootVariables = lambda root: gather_variables(root, (), os.environ, Diagnostics()),
) -> Configuration:
    """Reads the working directory, or only `files`. Warnings go to `diagnostics`.

    `hosts` has the host for a namespace and type whose source names none. With `as_module`, for
    commands that plan nothing, the root's `configuration_aliases` need no provider blocks.
    `locate` is asked, parents first, for each module whose source is not a local path. A `foreign`
    configuration is only ordered and explained, so it may hold what Ordino cannot run.
    `variables` is asked only if a module's source is computed.
    """
    sources = Sources() if files is None else SavedSources(files)
    loader = _Loader(sources, dialect, hosts, locate or _not_installed, foreign, variables)
    try:
        return loader.load(as_module)
    finally:
        diagnostics.add(*(d for d in loader.problems if d.severity is Severity.WARNING))


def load_backend(dialect: Dialect = TERRAFORM) -> Backend | None:
    """The root module's backend, whatever is wrong with the rest of the configuration."""
    sources = Sources()
    files = [sources.read(name) for name in configuration_files(sources, ".", dialect)]
    # A syntax error in any of these must stop us, or we might use the wrong state.
    storage = re.compile(r"\b(?:backend|cloud|encryption|state_store)\b")
    return read_backend([parse_file(file) for file in files if storage.search(file.text)])


def _not_installed(path: ModulePath, call: ModuleCall) -> str:
    raise error("Module not installed", 'Run "ordino init" to install it.', call.range)


class _Loader:
    def __init__(
        self,
        sources: Sources,
        dialect: Dialect,
        hosts: Mapping[tuple[str, str], str],
        locate: Locate,
        foreign: bool,
        variables: RootVariables,
    ) -> None:
        self.early = EarlyValues(lambda path: self.tree[path].module, dialect, variables)
        self.locate = locate
        self.located: dict[ModulePath, str] = {}
        self.foreign = foreign
        self.sources = sources
        self.dialect = dialect
        self.hosts = hosts
        self.problems = Diagnostics()
        self.tree: dict[ModulePath, Directory] = {}
        self.directories: dict[str, Directory | None] = {}
        """None where nothing could be read."""
        self.flawed: set[str] = set()
        """Directories that lack some declarations, and so cannot be held against their callers."""

    def load(self, as_module: bool) -> Configuration:
        self._walk()
        self._check_calls()
        self.problems.raise_errors()
        modules = {path: directory.module for path, directory in self.tree.items()}
        for output in modules[()].outputs.values():
            if output.deprecated and not (self.dialect.deprecated_root_outputs or self.foreign):
                detail = "No module calls the root module, so nobody can be warned. Remove this."
                self.problems.add(Diagnostic("Root module output deprecated", detail, output.range))
            if output.ephemeral:
                detail = "The root module's outputs are kept in the state. Remove `ephemeral`."
                self.problems.add(Diagnostic("Ephemeral output not allowed", detail, output.range))
        check_removed(modules, self.problems)
        if not self.foreign:
            check_imports(modules, self.problems)
        wiring = Wiring(self.tree, self.problems, as_module=as_module)
        self.problems.raise_errors()
        return Configuration(
            dialect=self.dialect,
            modules=modules,
            providers=wiring.providers,
            provider_of=wiring.provider_of,
            requirements=requirements_of(self.tree),
            module_requirements={
                name: requirements_of({(): directory})
                for name, directory in self.directories.items()
                if directory
            },
            files=self.sources.files,
            provider_keys=wiring.provider_keys,
            source_variables=self.early.used,
            located=self.located,
        )

    def _walk(self) -> None:
        pending: deque[tuple[ModulePath, str, Range | None]] = deque([((), ".", None)])
        while pending:
            path, name, caller = pending.popleft()
            if len(path) > _DEEPEST:
                detail = f"Modules can call each other at most {_DEEPEST} deep. Flatten them."
                raise error("Modules nested too deeply", detail, caller)
            if len(self.tree) + len(pending) > _MOST_CALLS:
                detail = f"With those within modules, there are over {_MOST_CALLS:,}. Use for_each."
                raise error("Too many module calls", detail, caller)
            if name not in self.directories:
                self.directories[name] = None
                with self.problems.catching():
                    self.directories[name] = self._read(name, caller)
            if directory := self.directories[name]:
                self.tree[path] = directory
                for written in directory.calls.values():
                    with self.problems.catching():
                        call = self._with_source(path, written)
                        pending.append(((*path, call.name), self._follow(path, call), call.range))

    def _with_source(self, path: ModulePath, written: Call) -> ModuleCall:
        """A computed source may differ between the calls of one directory, so each gets a copy."""
        if not written.computed or self.foreign:
            return written.model
        context = self.early.context(path, *written.computed.values())
        call, directory = located(written.model, written.computed, context), self.tree[path]
        module = replace(directory.module, calls={**directory.module.calls, call.name: call})
        self.tree[path] = replace(directory, module=module)
        return call

    def _follow(self, path: ModulePath, call: ModuleCall) -> str:
        if not call.is_local:
            for depth, name in enumerate(path):
                outer = self.tree[path[:depth]].module.calls[name]
                if _release(outer) == _release(call):
                    raise _calls_itself(path[: depth + 1], call)
            self.located[*path, call.name] = self.locate((*path, call.name), call)
            return self.located[*path, call.name]
        joined = posixpath.join(self.tree[path].module.directory, call.source.replace("\\", "/"))
        name = self.sources.resolve(posixpath.normpath(joined))
        for depth in range(len(path) + 1):
            if self.tree[path[:depth]].module.directory == name:
                raise _calls_itself(path[:depth], call)
        return name

    def _read(self, name: str, caller: Range | None) -> Directory:
        problems = Diagnostics()
        try:
            files = []
            for file in configuration_files(self.sources, name, self.dialect, caller):
                with problems.catching():
                    files.append(parse_file(self.sources.read(file)))
            problems.raise_errors()
            return read_directory(name, files, self.dialect, self._host_of, problems, self.foreign)
        finally:
            self.problems.add(*problems)
            if problems.errors:
                self.flawed.add(name)

    def _host_of(self, namespace: str, kind: str) -> str:
        return self.hosts.get((namespace, kind), self.dialect.registry)

    def _check_calls(self) -> None:
        for path in {id(d): path for path, d in self.tree.items()}.values():
            directory = self.tree[path]
            calls, scanner = directory.module.calls, directory.scanner
            children = {
                name: child.module
                for name in calls
                if (child := self.tree.get((*path, name)))
                and child.module.directory not in self.flawed
            }
            for name, module in children.items():
                check_arguments(calls[name], module, self.problems)
            for reference in scanner.found:
                if isinstance(target := reference.target, CallName) and target.name in children:
                    call, module = calls[target.name], children[target.name]
                    certain = reference in scanner.certain
                    check_output(reference, call, module, certain, self.problems)


def _release(call: ModuleCall) -> tuple[str, str | None]:
    return call.source, call.version.constraint if call.version else None


def _calls_itself(outer: ModulePath, call: ModuleCall) -> DiagnosticError:
    return error(
        "Module calls itself",
        f"The source of this call is that of {path_text(outer) or 'the root module'}, which leads "
        "to this call again without end. Move the shared part to a module of its own.",
        call.range,
    )
