"""The working directory: its settings, dialect, configuration, backend and providers."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ordino._addresses import ProviderSource
from ordino._config import Backend as BackendBlock
from ordino._config import Configuration, Locate, gather_variables, load, load_backend
from ordino._diagnostics import DiagnosticError, Diagnostics, error
from ordino._dialect import DIALECTS, TERRAFORM, Dialect
from ordino._hcl import evaluate
from ordino._modules import Manifest
from ordino._providers import Providers, dev_overrides, locked_providers
from ordino._state import (
    Backend,
    Settings,
    State,
    decode_settings,
    open_backend,
    parse_state,
    read_outputs,
    read_record,
    schema_of,
    selected_workspace,
)
from ordino._workflow.settings import read_settings

LOCK_FILE = Path(".terraform.lock.hcl")
_DEFAULT_STATE = Path("terraform.tfstate")
_BY_REGISTRY = {dialect.registry: dialect for dialect in DIALECTS.values()}


class StatePaths(Struct, frozen=True, kw_only=True):
    """The flags `-state`, `-state-out` and `-backup`."""

    state: str | None = None
    state_out: str | None = None
    backup: str | None = None
    dated_backup: bool = False


class Project:
    def __init__(self, start_directory: str, diagnostics: Diagnostics, paths: StatePaths) -> None:
        self.start_directory = start_directory
        self.data_directory = Path(os.environ.get("TF_DATA_DIR") or ".terraform")
        self.settings = read_settings()
        self.diagnostics = diagnostics
        self._paths = paths
        self.variable_arguments: Sequence[tuple[Literal["var", "var-file"], str]] = ()
        """`-var` and `-var-file`, which a module's source may need."""

    @cached_property
    def locked(self) -> Mapping[ProviderSource, str]:
        return locked_providers(LOCK_FILE)

    @cached_property
    def workspace(self) -> str:
        return selected_workspace(self.data_directory)

    @cached_property
    def _stated(self) -> Dialect | None:
        return DIALECTS.get(self.settings.dialect or "") or _dialect_of(self.locked)

    @property
    def stated_dialect(self) -> Dialect:
        """As far as it is known without a look at the state."""
        return self._versioned(self._stated)

    @cached_property
    def dialect(self) -> Dialect:
        # An unreadable state is for the command itself to report, if it needs the state. A remote
        # one is left alone: init has looked at it, and written the lock file accordingly.
        with suppress(DiagnosticError):
            if not self._stated and self._backend_settings[0] == "local":
                return self._versioned(_dialect_of(stored_sources(self.backend.read())))
        return self.stated_dialect

    def adopt_dialect_of(self, backend: Backend) -> None:
        stored = parse_state(backend.fetch(), backend.name)
        self.dialect = self._versioned(self._stated or _dialect_of(stored_sources(stored)))

    def _versioned(self, dialect: Dialect | None) -> Dialect:
        dialect = dialect or TERRAFORM
        return replace(dialect, version=self.settings.reference_version or dialect.version)

    @cached_property
    def backend(self) -> Backend:
        return self.backend_of(self.workspace)

    def backend_of(self, workspace: str) -> Backend:
        kind, settings = self._backend_settings
        flags = msgspec.structs.asdict(self._paths)
        with self.at_backend_block():
            return open_backend(kind, settings, self.data_directory, workspace=workspace, **flags)

    @cached_property
    def _block(self) -> BackendBlock | None:
        return load_backend(self.stated_dialect)

    @cached_property
    def backend_block(self) -> tuple[str, Settings] | None:
        """The type and the settings that the configuration has."""
        if (block := self._block) is None:
            return None
        with self.at_backend_block():
            schema_of(block.type)
            written = {n: evaluate(a.expression) for n, a in block.body.just_attributes().items()}
            return block.type, decode_settings(block.type, written)

    @contextmanager
    def at_backend_block(self) -> Iterator[None]:
        try:
            yield
        except DiagnosticError as failure:
            block = self._block.range if self._block else None
            located = (replace(d, subject=d.subject or block) for d in failure.diagnostics)
            raise DiagnosticError(*located) from None

    @cached_property
    def _backend_settings(self) -> tuple[str, Settings]:
        if self._paths.state and self._paths.dated_backup:
            return "local", {}  # The `state` commands work on any file, in any directory.
        block, record = self.backend_block, read_record(self.data_directory)
        if block and record and record.is_for(*block):
            return record.type, record.settings
        if record is None:
            if block is None:
                return "local", {}
            # Without a state that it might have to move, init has nothing to do for a local one.
            if block[0] == "local" and ("path" not in block[1] or not _DEFAULT_STATE.exists()):
                return block
        reason, command = "The backend has not been set up in this directory", "ordino init"
        if record:
            reason = "The backend block has changed since the last init"
            command += " -migrate-state` to take the state along, or `ordino init -reconfigure"
        subject = self._block.range if self._block else None
        raise error("Backend initialization required", f"{reason}. Run `{command}`.", subject)

    def configuration(
        self, state: State | None = None, *, as_module: bool = False, locate: Locate | None = None
    ) -> Configuration:
        """A provider whose source names no host keeps that of the state, or of the lock file."""
        known = (*self.locked, *(stored_sources(state) if state else ()))
        hosts = {(s.namespace, s.type): s.host for s in known if s.host in _BY_REGISTRY}
        locate = locate or Manifest(self.data_directory).locate
        return load(
            self.dialect,
            self.diagnostics,
            hosts=hosts,
            as_module=as_module,
            locate=locate,
            variables=lambda root: gather_variables(
                root, self.variable_arguments, os.environ, Diagnostics()
            ),
        )

    @cached_property
    def overrides(self) -> Mapping[ProviderSource, Path]:
        """The providers that are replaced by local builds. Asking warns the user of them."""
        return dev_overrides(self.dialect, self.diagnostics)

    def as_locked(self, source: ProviderSource) -> ProviderSource:
        """After a switch of engines, the state and the lock file name different registries."""
        if source in self.locked or source.host not in _BY_REGISTRY:
            return source
        twins = (replace(source, host=host) for host in _BY_REGISTRY)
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

    def providers(self, dialect: Dialect | None = None) -> Providers:
        dialect = dialect or self.dialect
        return Providers(self.data_directory, dialect, LOCK_FILE, read_outputs, self.as_locked)


def stored_sources(state: State) -> list[ProviderSource]:
    return sorted({stored.provider.source for stored in state.objects.values()})


def _dialect_of(sources: Iterable[ProviderSource]) -> Dialect | None:
    return next((_BY_REGISTRY[each.host] for each in sources if each.host in _BY_REGISTRY), None)
