"""Follows module calls from the root module, and checks the modules against each other."""

import posixpath
from collections import deque
from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import ModulePath, path_text
from ordino.base.diagnostics import (
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    Range,
    Severity,
    SourceFile,
    error,
)
from ordino.base.dialect import TERRAFORM, Dialect
from ordino.base.root import Root
from ordino.language.config.configuration import Backend, CallName, Configuration, ModuleCall
from ordino.language.config.declarations import ProviderName
from ordino.language.config.directory import DeclaredProvider, Directory, read_directory
from ordino.language.config.early_evaluation import EarlyValues, RootVariables
from ordino.language.config.estate import estate_of
from ordino.language.config.file_sources import (
    SavedSources,
    Sources,
    configuration_files,
    parse_once,
    root_files_with,
)
from ordino.language.config.import_blocks import check_imports
from ordino.language.config.module_calls import Call, check_arguments, check_output, located
from ordino.language.config.provider_resolution import Wiring, requirements_of
from ordino.language.config.refactoring import check_removed
from ordino.language.config.terraform_block import read_backend
from ordino.language.config.tofu_files import skipped_files
from ordino.language.config.variable_inputs import gather_variables

_DEEPEST = 128
_MOST_CALLS = 50_000

Locate = Callable[[ModulePath, ModuleCall], str]
"""The directory, as `path.module` has it, of the module that a call with this path brings in."""


class UnderTest(Struct, frozen=True):
    """A module that a test runs as if it were the root, and the provider blocks that it gets."""

    directory: str
    providers: Callable[[Directory], Mapping[ProviderName, DeclaredProvider]]
    caller: Range | None = None


def load(
    root: Root,
    dialect: Dialect,
    diagnostics: Diagnostics,
    files: Mapping[str, SourceFile] | None = None,
    hosts: Mapping[tuple[str, str], str] = {},
    *,
    as_module: bool = False,
    locate: Locate | None = None,
    foreign: bool = False,
    variables: RootVariables | None = None,
    directory: str = ".",
    under_test: UnderTest | None = None,
) -> Configuration:
    """Reads the root's directory, or only `files`. Warnings go to `diagnostics`.

    `hosts` has the host for a namespace and type whose source names none. With `as_module`, for
    commands that plan nothing, the root's `configuration_aliases` need no provider blocks.
    `locate` is asked, parents first, for each module whose source is not a local path. A `foreign`
    configuration is only ordered and explained, so it may hold what Ordino cannot run.
    `variables` is asked only if a module's source is computed. `directory` is the root module's.
    """
    sources = Sources(root) if files is None else SavedSources(root, files)
    variables = variables or (lambda module: gather_variables(root, module, (), Diagnostics()))
    loader = _Loader(sources, dialect, hosts, locate or _not_installed, foreign, variables)
    try:
        return loader.load(directory, as_module, under_test)
    finally:
        diagnostics.add(*(d for d in loader.problems if d.severity is Severity.WARNING))


def reloaded(
    configuration: Configuration,
    edited: Mapping[str, str] = {},
    *,
    root: Root | None = None,
    foreign: bool = False,
) -> Configuration:
    """From its own files. `edited` has new texts, by the names that messages show."""
    root = root or configuration.root
    if configuration.roots:
        roots = {r: reloaded(c, edited, foreign=foreign) for r, c in configuration.roots.items()}
        return estate_of(root, roots, configuration.remote_states, configuration.fed_variables)
    files = dict(configuration.files)
    keys = {file.name: key for key, file in files.items()}
    folders = {posixpath.dirname(file.name): posixpath.dirname(key) for key, file in files.items()}
    for name, text in edited.items():
        if (folder := folders.get(posixpath.dirname(name))) is not None:
            files[keys.get(name) or posixpath.join(folder, posixpath.basename(name))] = SourceFile(
                name, text
            )
    return load(
        root,
        configuration.dialect,
        Diagnostics(),
        files,
        {(source.namespace, source.type): source.host for source in configuration.requirements},
        locate=lambda path, _: configuration.modules[path].directory,
        foreign=foreign,
        variables=lambda _: configuration.source_variables,
    )


def load_backend(root: Root, dialect: Dialect = TERRAFORM) -> Backend | None:
    """The root module's backend, whatever is wrong with the rest of the configuration."""
    # A syntax error in any of these must stop us, or we might use the wrong state.
    return read_backend(root_files_with("backend|cloud|state_store", root, dialect))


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
        self.early = EarlyValues(
            sources.root, lambda path: self.tree[path].module, dialect, variables
        )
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

    def load(
        self, root_directory: str, as_module: bool, under_test: UnderTest | None
    ) -> Configuration:
        self._walk(
            *(under_test.directory, under_test.caller) if under_test else (root_directory, None)
        )
        self._check_calls()
        self.problems.raise_errors()
        modules = {path: directory.module for path, directory in self.tree.items()}
        requirements = requirements_of(self.tree)
        if under_test:
            top = self.tree[()]
            self.tree[()] = replace(top, providers={**top.providers, **under_test.providers(top)})
        for output in () if under_test else modules[()].outputs.values():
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
            root=self.sources.root,
            dialect=self.dialect,
            modules=modules,
            providers=wiring.providers,
            provider_of=wiring.provider_of,
            requirements=requirements,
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

    def _walk(self, top: str, caller: Range | None) -> None:
        pending: deque[tuple[ModulePath, str, Range | None]] = deque([((), top, caller)])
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
                    is_own = not any(path[:depth] in self.located for depth in range(len(path) + 1))
                    self.problems.add(
                        *skipped_files(self.sources, name, self.dialect, is_own=is_own)
                    )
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
                    files.append(parse_once(self.sources.read(file)))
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
