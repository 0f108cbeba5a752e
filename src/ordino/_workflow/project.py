"""The working directory: its settings, dialect, configuration, backend and providers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ordino._addresses import ProviderSource
from ordino._config import Configuration, load, load_backend
from ordino._diagnostics import DiagnosticError, Diagnostics, error
from ordino._dialect import DIALECTS, TERRAFORM, Dialect
from ordino._hcl import evaluate
from ordino._providers import Providers, locked_providers
from ordino._state import Backend, State, open_backend, read_outputs
from ordino._values import Value, from_json
from ordino._workflow.settings import read_settings

LOCK_FILE = Path(".terraform.lock.hcl")
_BY_REGISTRY = {dialect.registry: dialect for dialect in DIALECTS.values()}


class StatePaths(Struct, frozen=True, kw_only=True):
    """The flags `-state`, `-state-out` and `-backup`."""

    state: str | None = None
    state_out: str | None = None
    backup: str | None = None
    dated_backup: bool = False


class _RecordedBackend(Struct):
    type: str = "local"
    config: msgspec.Raw = msgspec.Raw(b"{}")


class _InitRecord(Struct):
    backend: _RecordedBackend | None = None


class Project:
    def __init__(self, start_directory: str, diagnostics: Diagnostics, paths: StatePaths) -> None:
        self.start_directory = start_directory
        self.data_directory = Path(os.environ.get("TF_DATA_DIR") or ".terraform")
        self.settings = read_settings()
        self.diagnostics = diagnostics
        self._paths = paths

    @cached_property
    def locked(self) -> Mapping[ProviderSource, str]:
        return locked_providers(LOCK_FILE)

    @cached_property
    def dialect(self) -> Dialect:
        dialect = DIALECTS.get(self.settings.dialect or "") or _dialect_of(self.locked)
        if dialect is None:
            # An unreadable state is for the command itself to report, if it needs the state.
            with suppress(DiagnosticError):
                dialect = _dialect_of(stored_sources(self._open_backend(TERRAFORM).read()))
        dialect = dialect or TERRAFORM
        return replace(dialect, version=self.settings.reference_version or dialect.version)

    @cached_property
    def backend(self) -> Backend:
        return self._open_backend(self.dialect)

    def _open_backend(self, dialect: Dialect) -> Backend:
        block = load_backend(dialect)
        settings: dict[str, Value] = {}
        if block and block.type == "local":
            written = block.body.just_attributes()
            settings = self._recorded_settings(block.type)
            settings |= {name: evaluate(each.expression) for name, each in written.items()}
        try:
            flags = msgspec.structs.asdict(self._paths)
            return open_backend(
                block.type if block else "local", settings, self.data_directory, **flags
            )
        except DiagnosticError as failure:
            subject = block.range if block else None
            raise DiagnosticError(
                *(replace(d, subject=subject) for d in failure.diagnostics)
            ) from None

    def _recorded_settings(self, kind: str) -> dict[str, Value]:
        """What a reference's `init -backend-config` has added to the block."""
        path = self.data_directory / "terraform.tfstate"
        try:
            recorded = msgspec.json.decode(path.read_bytes(), type=_InitRecord).backend
            if recorded is None or recorded.type != kind:
                return {}
            return dict(from_json(bytes(recorded.config)).data or {})
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, msgspec.DecodeError) as problem:
            detail = f"{path} cannot be read: {problem}. Delete it and run init again."
            raise error("Unreadable backend settings", detail) from None

    def configuration(
        self, state: State | None = None, *, as_module: bool = False
    ) -> Configuration:
        """A provider whose source names no host keeps that of the state, or of the lock file."""
        known = (*self.locked, *(stored_sources(state) if state else ()))
        hosts = {(s.namespace, s.type): s.host for s in known if s.host in _BY_REGISTRY}
        return load(self.dialect, self.diagnostics, hosts=hosts, as_module=as_module)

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
