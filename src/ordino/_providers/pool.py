"""The owner of a command's providers."""

import asyncio
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from ordino._addresses import BUILT_IN, ProviderSource
from ordino._diagnostics import error
from ordino._dialect import Dialect
from ordino._lockfile import Lock, read_locks
from ordino._providers.builtin import BuiltInProvider, ReadOutputs
from ordino._providers.interface import Provider, ProviderSchema
from ordino._providers.launcher import Launcher
from ordino._providers.methods import dev_overrides
from ordino._providers.packages import Package, installed_package, local_build
from ordino._timings import Timings


def _no_backends(*_: object) -> None:
    raise error("Unable to read remote state", "This operation does not open other states.")


class Providers:
    """Starts providers on demand. Leaving the `async with` block ends them all."""

    def __init__(
        self,
        data_directory: Path,
        dialect: Dialect,
        lock_file: Path,
        read_outputs: ReadOutputs = _no_backends,
        as_locked: Callable[[ProviderSource], ProviderSource] = lambda source: source,
        timings: Timings | None = None,
    ) -> None:
        self._timings = timings or Timings()
        self._as_locked = as_locked
        self._data_directory = data_directory
        self._dialect = dialect
        self._lock_file = lock_file
        self._built_in = BuiltInProvider(read_outputs)
        self._launchers: dict[ProviderSource, Launcher] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(launcher.close() for launcher in self._launchers.values()))

    async def schema(self, source: ProviderSource) -> ProviderSchema:
        if source == BUILT_IN:
            return self._built_in.schema
        return await self._launcher(source).schema()

    async def start(self, source: ProviderSource) -> Provider:
        """A provider that is not configured yet, to serve one configuration."""
        if source == BUILT_IN:
            return self._built_in
        return await self._launcher(source).start()

    async def describe(self, source: ProviderSource) -> dict[str, Any]:
        """The whole schema, in the references' JSON form."""
        from ordino._providers.description import describe_built_in

        if source == BUILT_IN:
            return describe_built_in(self._built_in.schema)
        return await self._launcher(source).describe()

    async def stop_all(self) -> None:
        """Ask every provider to abandon the calls that are running."""
        await asyncio.gather(*(launcher.stop() for launcher in self._launchers.values()))

    @cached_property
    def _locks(self) -> dict[ProviderSource, Lock]:
        return read_locks(self._lock_file)

    @cached_property
    def _overrides(self) -> Mapping[ProviderSource, Path]:
        return dev_overrides(self._dialect)

    def _launcher(self, source: ProviderSource) -> Launcher:
        source = self._as_locked(source)
        if source not in self._launchers:
            finder = self._finder(source)
            self._launchers[source] = Launcher(source, finder, self._dialect, self._timings)
        return self._launchers[source]

    def _finder(self, source: ProviderSource) -> Callable[[], Package]:
        if source in self._overrides:
            return partial(local_build, self._overrides[source], source)
        if source not in self._locks:
            raise error(
                "Missing required provider",
                f"The provider {source} is needed, but {self._lock_file} selects no version "
                "of it. To install it, run:\n  ordino init",
            )
        return partial(installed_package, self._data_directory, source, self._locks[source])
