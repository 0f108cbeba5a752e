"""The working directory's settings, dialect and backend."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ordino._addresses import ProviderSource
from ordino._config import Backend as BackendBlock
from ordino._config import load_backend
from ordino._diagnostics import DiagnosticError, error
from ordino._dialect import BY_REGISTRY, DIALECTS, TERRAFORM, Dialect
from ordino._folder.settings import read_settings
from ordino._hcl import evaluate
from ordino._lockfile import locked_providers
from ordino._state import (
    Backend,
    Settings,
    State,
    decode_settings,
    open_backend,
    parse_state,
    read_record,
    schema_of,
    selected_workspace,
)

LOCK_FILE = Path(".terraform.lock.hcl")
_DEFAULT_STATE = Path("terraform.tfstate")


class StatePaths(Struct, frozen=True, kw_only=True):
    """The flags `-state`, `-state-out` and `-backup`."""

    state: str | None = None
    state_out: str | None = None
    backup: str | None = None
    dated_backup: bool = False


class Folder:
    def __init__(self, paths: StatePaths) -> None:
        self.data_directory = Path(os.environ.get("TF_DATA_DIR") or ".terraform")
        self.settings = read_settings()
        self._paths = paths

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


def stored_sources(state: State) -> list[ProviderSource]:
    return sorted({stored.provider.source for stored in state.objects.values()})


def _dialect_of(sources: Iterable[ProviderSource]) -> Dialect | None:
    return next((BY_REGISTRY[each.host] for each in sources if each.host in BY_REGISTRY), None)
