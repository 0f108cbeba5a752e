"""The owner of a command's providers."""

import asyncio
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ordino.base.addresses import BUILT_IN, ProviderSource
from ordino.base.diagnostics import error
from ordino.base.dialect import Dialect
from ordino.base.root import Root
from ordino.base.timings import Timings
from ordino.external.install.lockfile import Lock, read_locks
from ordino.external.install.providers import (
    Package,
    attached_providers,
    dev_overrides,
    installed_package,
    local_build,
)
from ordino.external.providers.builtin import BuiltInProvider, ReadOutputs
from ordino.external.providers.interface import Provider, ProviderSchema
from ordino.external.providers.launcher import Launcher
from ordino.external.providers.reserve import Reserve
from ordino.external.providers.schemas import SchemaShelf

if TYPE_CHECKING:
    from ordino.external.providers.attached import AttachedLauncher
    from ordino.external.providers.sharing import SharedProcesses


def _no_backends(*_: object) -> None:
    raise error("Unable to read remote state", "This operation does not open other states.")


class Providers:
    """Starts providers on demand. Leaving the `async with` block ends them all."""

    def __init__(
        self,
        root: Root,
        dialect: Dialect,
        read_outputs: ReadOutputs = _no_backends,
        as_locked: Callable[[ProviderSource], ProviderSource] = lambda source: source,
        timings: Timings | None = None,
        shelf: SchemaShelf | None = None,
        shared: "SharedProcesses | None" = None,
        reserve: Reserve | None = None,
    ) -> None:
        self._shelf, self._shared, self._reserve = shelf or SchemaShelf(), shared, reserve
        self._timings = timings or Timings()
        self._as_locked = as_locked
        self._root = root
        self._dialect = dialect
        self._attached = attached_providers(root, dialect)
        self._built_in = BuiltInProvider(read_outputs)
        self._launchers: dict[ProviderSource, Launcher | AttachedLauncher] = {}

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

    async def start_to_configure(self, source: ProviderSource) -> Provider:
        """For a caller that configures it first. In an estate, it may serve other roots too."""
        if self._shared and source != BUILT_IN and self._as_locked(source) not in self._overrides:
            launcher = self._launcher(source)
            if isinstance(launcher, Launcher):
                return await launcher.share(self._shared)
        return await self.start(source)

    async def describe(self, source: ProviderSource) -> dict[str, Any]:
        """The whole schema, as `providers schema -json` prints it."""
        from ordino.external.providers.schema_json import describe_built_in

        if source == BUILT_IN:
            return describe_built_in(self._built_in.schema)
        return await self._launcher(source).describe()

    async def stop_all(self) -> None:
        """Ask every provider to abandon the calls that are running."""
        await asyncio.gather(*(launcher.stop() for launcher in self._launchers.values()))

    def new_reserve(self, passes: int) -> Reserve:
        """Of all that the lock file names."""
        sources = (source for source in self._locks if source not in self._attached)
        return Reserve(self._root, {source: self._finder(source) for source in sources}, passes)

    @cached_property
    def _locks(self) -> dict[ProviderSource, Lock]:
        return read_locks(self._root.lock_file)

    @cached_property
    def _overrides(self) -> Mapping[ProviderSource, Path]:
        return dev_overrides(self._root, self._dialect)

    def _launcher(self, source: ProviderSource) -> "Launcher | AttachedLauncher":
        source = source if source in self._attached else self._as_locked(source)
        if source not in self._launchers and source in self._attached:
            from ordino.external.providers.attached import AttachedLauncher

            record = partial(self._timings.count_call, f"{source.namespace}/{source.type}")
            self._launchers[source] = AttachedLauncher(
                self._root, source, self._attached[source], self._dialect, record
            )
        elif source not in self._launchers:
            finder = self._finder(source)
            self._launchers[source] = Launcher(
                self._root, source, finder, self._dialect, self._timings, self._shelf, self._reserve
            )
        return self._launchers[source]

    def _finder(self, source: ProviderSource) -> Callable[[], Package]:
        if source in self._overrides:
            return partial(local_build, self._root, self._overrides[source], source)
        if source not in self._locks:
            raise error(
                "Missing required provider",
                f"The provider {source} is needed, but {self._root.lock_file} selects no "
                "version of it. To install it, run:\n  ordino init",
            )
        return partial(installed_package, self._root, source, self._locks[source])
