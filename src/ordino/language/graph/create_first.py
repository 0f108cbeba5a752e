"""Which blocks are `create_before_destroy`, and on whose account."""

from collections.abc import Iterable

from ordino.base.addresses import BlockAddress
from ordino.base.digraph import trail
from ordino.language.graph.dependencies import Graph
from ordino.language.graph.nodes import Link


class CreateFirst:
    """The flag spreads from each of `blocks` that sets it to all that the block waits for.

    It stays within a root module, whose state must be what it would be without the others.
    """

    def __init__(self, graph: Graph, blocks: Iterable[BlockAddress]) -> None:
        self._graph = graph.apart
        self._came_from = self._graph.upstream(b for b in blocks if self.is_asked_for(b))

    def __contains__(self, block: BlockAddress) -> bool:
        return block in self._came_from

    def is_asked_for(self, address: BlockAddress) -> bool:
        block = self._graph.configuration.block(address)
        return block is not None and block.lifecycle.create_before_destroy is True

    def inheritance(self, block: BlockAddress) -> list[Link]:
        """The links from the nearest block that asks for the flag; empty if it is not inherited."""
        if block not in self:
            return []
        return self._graph.links_along(trail(self._came_from, block))
