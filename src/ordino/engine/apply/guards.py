"""Conditions of variables and outputs hold up what waits for them, even if it reads no value."""

from ordino.base.addresses import BlockAddress
from ordino.base.digraph import reach
from ordino.engine.scope import Scope
from ordino.language.graph import Graph, NamedValue, Node


class Guards:
    def __init__(self, graph: Graph, scope: Scope) -> None:
        self._graph = graph
        self._scope = scope
        self._passed: set[Node] = set()

    def check(self, block: BlockAddress) -> None:
        """Raises if a condition fails between this block and the blocks that it waits for."""
        ahead = reach(self._unchecked(block), self._unchecked)
        for node in ahead:
            if isinstance(node, NamedValue) and self._scope.owner_of_conditions(node):
                for module in self._scope.module_instances(node.module):
                    self._scope.value(node.kind, module, node.name)
        self._passed.update(ahead)

    def _unchecked(self, node: Node) -> list[Node]:
        waits = self._graph.waits[node]
        return [n for n in waits if n not in self._passed and not isinstance(n, BlockAddress)]
