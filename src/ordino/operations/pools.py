"""The providers of an estate: each root has them for no longer than it needs them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

from ordino.external.providers import Providers, SchemaShelf
from ordino.language.config import Configuration
from ordino.operations.project import Project


class Pools:
    """Roots share schemas, and for work that `only_reads` they may share processes too."""

    def __init__(self, project: Project, estate: Configuration, *, only_reads: bool) -> None:
        # Imported here, since it loads protobuf, which a single root does while its plugins start.
        from ordino.external.providers.sharing import SharedProcesses

        self._project, self._estate = project, estate
        self._shelf, self._shared, self._only_reads = SchemaShelf(), SharedProcesses(), only_reads
        self._open: dict[str, Providers] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*map(self.close, list(self._open)), self._shared.close())

    def of(self, root: str) -> Providers:
        if root not in self._open:
            dialect, member = self._estate.roots[root].dialect, self._project.members[root]
            shared = self._shared if self._only_reads else None
            self._open[root] = member.providers(dialect, self._shelf, shared)
        return self._open[root]

    async def close(self, root: str) -> None:
        if providers := self._open.pop(root, None):
            await providers.__aexit__()

    @asynccontextmanager
    async def briefly(self, root: str) -> AsyncIterator[Providers]:
        try:
            yield self.of(root)
        finally:
            await self.close(root)

    async def stop_all(self) -> None:
        own = [providers.stop_all() for providers in self._open.values()]
        await asyncio.gather(*own, self._shared.stop())
