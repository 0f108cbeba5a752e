"""The providers of an estate: each root has its own, for no longer than it needs them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

from ordino.external.providers import Providers
from ordino.language.config import Configuration
from ordino.operations.project import Project


class Pools:
    """Roots share schemas, and no process: a provider takes a relative path from where it runs."""

    def __init__(self, project: Project, estate: Configuration) -> None:
        self._project, self._estate = project, estate
        self._open: dict[str, Providers] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*map(self.close, list(self._open)))

    def of(self, root: str) -> Providers:
        if root not in self._open:
            dialect, member = self._estate.roots[root].dialect, self._project.members[root]
            self._open[root] = member.providers(dialect, self._project.shelf)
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
        await asyncio.gather(*(providers.stop_all() for providers in self._open.values()))
