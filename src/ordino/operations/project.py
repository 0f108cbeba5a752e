"""What a command finds in a root module: its settings, dialect, state, configuration and providers.

Each is worked out on first use. `ordino version` needs only the dialect and must start quickly, so
the methods that need providers, modules or hazards import them.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ordino.base.addresses import Instance, ProviderSource
from ordino.base.diagnostics import DiagnosticError, Diagnostics, error
from ordino.base.dialect import BY_REGISTRY, DIALECTS, OPENTOFU, TERRAFORM, Dialect
from ordino.base.root import Root
from ordino.base.timings import Timings
from ordino.external.backends import Settings as BackendSettings
from ordino.external.backends import (
    StatePaths,
    decode_settings,
    read_record,
    selected_workspace,
    written_values,
)
from ordino.external.install.lockfile import Requirements, check_locked, locked_providers
from ordino.external.state import (
    CLEAR,
    Encryption,
    State,
    Store,
    is_encrypted,
    open_store,
    read_outputs,
)
from ordino.language.config import Backend as BackendBlock
from ordino.language.config import (
    Configuration,
    Locate,
    Module,
    RootValues,
    Sources,
    UnderTest,
    Variable,
    VariableArguments,
    gather_variables,
    has_encryption_block,
    has_tofu_files,
    is_tofu_file,
    load,
    load_backend,
    load_encryption,
    parse_variable,
    skipped_files,
)
from ordino.language.hcl import Expression, evaluate, traversals
from ordino.language.values import Value, deep_marks
from ordino.operations.project_settings import Settings, read_settings

if TYPE_CHECKING:
    from ordino.external.providers import Providers, Reserve, SchemaShelf
    from ordino.external.providers.sharing import SharedProcesses
    from ordino.hazards import Allowance
    from ordino.operations.terragrunt import Terragrunt


class Project:
    def __init__(
        self, root: Root, start_directory: str, diagnostics: Diagnostics, paths: StatePaths
    ) -> None:
        self.root = root
        self.settings = read_settings(root)
        self._paths = paths
        self.start_directory = start_directory
        self.diagnostics = diagnostics
        self.timings = Timings()
        self.variable_arguments: VariableArguments = ()
        """`-var` and `-var-file`, which the backend, a key or a module's source may need."""
        self.variable_values: dict[str, Value] = {}
        """Those that a program has set, or that were asked for. They win over all others."""
        self.ask_variable: Callable[[Variable], str] | None = None
        self.module_directory = "."
        """`import -config` reads the configuration elsewhere, and keeps the state here."""
        self.members: Mapping[str, Project] = {}
        """With `-recursive`, the root modules below this directory, by their paths from it."""
        self.reserve: Reserve | None = None

    @property
    def facts_files(self) -> list[str]:
        """In an estate, those of all its roots."""
        every = (each.settings.facts for each in (self, *self.members.values()))
        return list({os.path.normpath(name): name for facts in every for name in facts}.values())

    @cached_property
    def terragrunt(self) -> "Terragrunt":
        from ordino.operations.terragrunt import Terragrunt

        return Terragrunt(self.root)

    @property
    def _module_root(self) -> Root:
        return replace(self.root, directory=self.root.path(self.module_directory))

    @cached_property
    def locked(self) -> Mapping[ProviderSource, str]:
        return locked_providers(self.root.lock_file)

    @cached_property
    def workspace(self) -> str:
        return selected_workspace(self.root)

    @cached_property
    def _named_dialect(self) -> Dialect | None:
        """The one that the settings or the lock file name, or that encryption calls for."""
        return (
            DIALECTS.get(self.settings.dialect or "")
            or (OPENTOFU if has_encryption_block(self._module_root) else _dialect_of(self.locked))
            or (OPENTOFU if self.root.variable("TF_ENCRYPTION").strip() else None)
        )

    @cached_property
    def stated_dialect(self) -> Dialect:
        """As far as it is known without a look at the state."""
        return self._with_version(self._named_dialect)

    @cached_property
    def dialect(self) -> Dialect:
        # An unreadable state is for the command itself to report, if it needs the state. A remote
        # one is left alone: init has looked at it, and written the lock file accordingly.
        with suppress(DiagnosticError):
            if not self._named_dialect and self.backend_settings[0] == "local":
                return self._dialect_for(self.store.read())
        return self.stated_dialect

    def adopt_dialect_of(self, store: Store) -> None:
        self.dialect = self._dialect_for(store.read_saved() or State())

    def _dialect_for(self, state: State) -> Dialect:
        # A state that only a .tofu file leads to would be lost to the other dialect.
        if self._named_dialect or (self._block and is_tofu_file(self._block.range.file.name)):
            return self.stated_dialect
        stored = _dialect_of(stored_sources(state))
        return self._with_version(stored) if stored else self.stated_dialect

    def _with_version(self, dialect: Dialect | None) -> Dialect:
        dialect = dialect or (OPENTOFU if has_tofu_files(self._module_root) else TERRAFORM)
        return replace(dialect, version=self.settings.reference_version or dialect.version)

    @cached_property
    def store(self) -> Store:
        return self.store_of(self.workspace)

    def use_backend(self, settings: tuple[str, BackendSettings]) -> None:
        """That of a saved plan, wherever `init` has pointed the directory since."""
        self.backend_settings = settings
        self.store = self.store_of(self.workspace)

    def on_state_file(self, path: Path) -> "Project":
        """The same, with problems of its own and another state, whatever its backend is."""
        twin = copy(self)
        twin.diagnostics, twin.dialect = Diagnostics(), self.dialect
        twin.backend_settings = "local", {"path": str(path.absolute())}
        twin.store = open_store(
            self.root, *twin.backend_settings, workspace="default", paths=StatePaths(backup="-")
        )
        return twin

    def store_of(self, workspace: str) -> Store:
        # A skipped file may name another backend, which matters even if no module is loaded.
        self.diagnostics.add(*skipped_files(Sources(self.root), ".", self.stated_dialect))
        backend_type, settings = self.backend_settings
        cipher = CLEAR if self._edits_clear_file() else self.encryption.state
        with self.at_backend_block():
            return open_store(
                self.root,
                backend_type,
                settings,
                workspace=workspace,
                paths=self._paths,
                cipher=cipher,
            )

    def _edits_clear_file(self) -> bool:
        """A `state` command may be given a copy that was pulled, which stays in the clear."""
        if self._paths.state and self._paths.dated_backup:
            with suppress(OSError):
                data = self.root.path(self._paths.state).read_bytes()
                return not (is_encrypted(data) or data.startswith(b"\0"))  # That is a torn write.
        return False

    def with_paths(self, paths: StatePaths) -> "Project":
        """The same root module, with its state in another file."""
        other = Project(self.root, self.start_directory, self.diagnostics, paths)
        other.take_variables(self)
        return other

    def take_variables(self, source: "Project") -> None:
        self.variable_arguments, self.ask_variable = source.variable_arguments, source.ask_variable
        self.variable_values = source.variable_values

    @cached_property
    def encryption(self) -> Encryption:
        block = load_encryption(self._module_root, self.stated_dialect)
        evaluate = self._root_values("encryption configuration").evaluate
        return Encryption(block, self.root, evaluate, self.diagnostics)

    def _root_values(self, purpose: str) -> RootValues:
        def ask(variable: Variable) -> Value | None:
            name, values = variable.name, self.variable_values
            if name not in values and self.ask_variable:
                values[name] = parse_variable(variable, self.ask_variable(variable))
            return values.get(name)

        dialect = self.stated_dialect
        return RootValues(
            self._module_root, dialect, purpose, self.workspace, self._given_variables, ask
        )

    def _given_variables(self, module: Module) -> Mapping[str, Value]:
        given = gather_variables(self.root, module, self.variable_arguments, Diagnostics())
        return given | self.variable_values

    @cached_property
    def _block(self) -> BackendBlock | None:
        return load_backend(self._module_root, self.stated_dialect)

    @cached_property
    def backend_block(self) -> tuple[str, BackendSettings] | None:
        """The type and the settings that the configuration has."""
        if (block := self._block) is None:
            return None
        with self.at_backend_block():
            written = written_values(block.type, block.body, self._backend_value)
            return block.type, decode_settings(block.type, written)

    @cached_property
    def _backend_values(self) -> RootValues:
        return self._root_values("backend configuration")

    def _backend_value(self, expression: Expression) -> Value:
        if not self.stated_dialect.computes_backends:
            for reference in traversals(expression):
                detail = (
                    f"In {self.stated_dialect.title}, a backend block takes only constants. Use"
                    ' -backend-config, or set dialect = "opentofu" in .ordino.toml.'
                )
                raise error("Variables not allowed", detail, reference.range)
            return evaluate(expression)
        value = self._backend_values.evaluate(expression)
        if deep_marks(value):
            detail = (
                f"A backend's settings are kept in the clear in {self.root.data_directory_name}."
                " Give a sensitive or ephemeral value through the backend's environment variable."
            )
            raise error("Backend config contains sensitive values", detail, expression.range)
        return value

    @contextmanager
    def at_backend_block(self) -> Iterator[None]:
        try:
            yield
        except DiagnosticError as failure:
            block = self._block.range if self._block else None
            located = (replace(d, subject=d.subject or block) for d in failure.diagnostics)
            raise DiagnosticError(*located) from None

    @cached_property
    def backend_settings(self) -> tuple[str, BackendSettings]:
        if self._paths.state and self._paths.dated_backup:
            return "local", {}  # The `state` commands work on any file, in any directory.
        block, record = self.backend_block, read_record(self.root.data_directory)
        if block and record and record.is_for(*block):
            return record.type, record.settings
        if record is None:
            if block is None:
                return "local", {}
            # Without a state that it might have to move, init has nothing to do for a local one.
            may_move = "path" in block[1] and self.root.path("terraform.tfstate").exists()
            if block[0] == "local" and not may_move:
                return block
        reason, command = "The backend has not been set up in this directory", "ordino init"
        if record:
            reason = "The backend block has changed since the last init"
            command += " -migrate-state` to take the state along, or `ordino init -reconfigure"
        subject = self._block.range if self._block else None
        raise error("Backend initialization required", f"{reason}. Run `{command}`.", subject)

    @property
    def backend_host(self) -> str:
        """That of a `cloud` or `remote` backend, which a source may call localterraform.com."""
        if self._block and self._block.type in ("cloud", "remote"):
            with suppress(DiagnosticError):  # After init -backend=false, there is none.
                return getattr(self.store.backend, "host", "")
        return ""

    def configuration(
        self,
        state: State | None = None,
        *,
        as_module: bool = False,
        locate: Locate | None = None,
        under_test: UnderTest | None = None,
    ) -> Configuration:
        """A provider whose source names no host keeps that of the state, or of the lock file."""
        from ordino.external.install.modules.manifest import Manifest

        known = (*self.locked, *(stored_sources(state) if state else ()))
        hosts = {(s.namespace, s.type): s.host for s in known if s.host in BY_REGISTRY}
        locate = locate or Manifest(self.root).locate
        return load(
            self.root,
            self.dialect,
            self.diagnostics,
            hosts=hosts,
            as_module=as_module,
            locate=locate,
            variables=self._given_variables,
            directory=self.module_directory,
            under_test=under_test,
        )

    @cached_property
    def overrides(self) -> Mapping[ProviderSource, Path]:
        """The providers that are replaced by local builds. Asking warns the user of them."""
        from ordino.external.install.providers import dev_overrides

        return dev_overrides(self.root, self.dialect, self.diagnostics)

    def as_locked(self, source: ProviderSource) -> ProviderSource:
        """After a switch of engines, the state and the lock file name different registries."""
        if source in self.locked or source.host not in BY_REGISTRY:
            return source
        twins = (replace(source, host=host) for host in BY_REGISTRY)
        return next((twin for twin in twins if twin in self.locked), source)

    def requirements(
        self, configuration: Configuration, state: State | None = None
    ) -> Mapping[ProviderSource, Sequence[str]]:
        found: dict[ProviderSource, list[str]] = {
            self.as_locked(source): [] for source in (stored_sources(state) if state else ())
        }
        for source, stated in configuration.requirements.items():
            found.setdefault(self.as_locked(source), []).extend(each.constraint for each in stated)
        return found

    def check_locked(self, requirements: Requirements) -> None:
        from ordino.external.install.providers import attached_providers

        at_hand = {*self.overrides, *attached_providers(self.root, self.dialect)}
        check_locked(requirements, self.root.lock_file, at_hand)

    def providers(
        self,
        dialect: Dialect | None = None,
        shelf: "SchemaShelf | None" = None,
        shared: "SharedProcesses | None" = None,
    ) -> "Providers":
        from ordino.external.providers import Providers

        dialect = dialect or self.dialect
        return Providers(
            self.root,
            dialect,
            self._read_outputs,
            self.as_locked,
            self.timings,
            shelf,
            shared,
            self.reserve,
        )

    def _read_outputs(
        self, backend_type: str, config: Value, workspace: str, reader: Instance | None
    ) -> Mapping[str, Value] | None:
        cipher = self.encryption.remote_state(reader)
        return read_outputs(self.root, backend_type, config, workspace, cipher)

    def allowances(
        self, flags: Iterable[str], settings: Settings | None = None
    ) -> list["Allowance"]:
        """Those of the settings, by default our own, and of `-allow-hazard=CODE[:ADDRESS]`."""
        from ordino.hazards import Allowance

        flags = list(flags)
        agreed = (settings or self.settings).allow
        given = (flag.partition(":") for flag in flags)
        found = [
            *(Allowance.parse(e.hazard, e.address, e.reason) for e in agreed),
            *(Allowance.parse(code, address, "by -allow-hazard") for code, _, address in given),
        ]
        members = self.members.items()
        return found + [a.in_root(root) for root, each in members for a in each.allowances(flags)]


def stored_sources(state: State) -> list[ProviderSource]:
    return sorted({stored.provider.source for stored in state.objects.values()})


def _dialect_of(sources: Iterable[ProviderSource]) -> Dialect | None:
    return next((BY_REGISTRY[each.host] for each in sources if each.host in BY_REGISTRY), None)
