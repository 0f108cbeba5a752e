"""The working directory with its configuration and providers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from ordino._addresses import ProviderSource
from ordino._config import Configuration, Locate, gather_variables, load
from ordino._diagnostics import Diagnostics
from ordino._dialect import BY_REGISTRY, Dialect
from ordino._folder import LOCK_FILE, Folder, StatePaths, stored_sources
from ordino._hazards import Allowance
from ordino._modules import Manifest
from ordino._providers import Providers, dev_overrides
from ordino._state import State, read_outputs
from ordino._timings import Timings


class Project(Folder):
    def __init__(self, start_directory: str, diagnostics: Diagnostics, paths: StatePaths) -> None:
        super().__init__(paths)
        self.start_directory = start_directory
        self.diagnostics = diagnostics
        self.timings = Timings()
        self.variable_arguments: Sequence[tuple[Literal["var", "var-file"], str]] = ()
        """`-var` and `-var-file`, which a module's source may need."""

    def allowances(self, flags: Iterable[str]) -> list[Allowance]:
        """Those of the settings, and of `-allow-hazard=CODE[:ADDRESS]`."""
        given = (flag.partition(":") for flag in flags)
        return [
            *(Allowance.parse(e.hazard, e.address, e.reason) for e in self.settings.allow),
            *(Allowance.parse(code, address, "by -allow-hazard") for code, _, address in given),
        ]

    def configuration(
        self, state: State | None = None, *, as_module: bool = False, locate: Locate | None = None
    ) -> Configuration:
        """A provider whose source names no host keeps that of the state, or of the lock file."""
        known = (*self.locked, *(stored_sources(state) if state else ()))
        hosts = {(s.namespace, s.type): s.host for s in known if s.host in BY_REGISTRY}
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

    def providers(self, dialect: Dialect | None = None) -> Providers:
        dialect = dialect or self.dialect
        return Providers(
            self.data_directory, dialect, LOCK_FILE, read_outputs, self.as_locked, self.timings
        )
