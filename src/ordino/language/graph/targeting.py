"""The part of a configuration that `-target` and `-exclude` leave in a plan."""

from collections.abc import Collection, Sequence

from ordino.base.addresses import BlockAddress, Instance, Target
from ordino.base.digraph import inverted, reach
from ordino.language.graph.dependencies import Graph
from ordino.language.graph.nodes import NamedValue, Node, ValueKind


def touches(target: Target, block: BlockAddress) -> bool:
    """Whether a target could name an instance of the block."""
    path = target.module.path
    if target.resource is None:
        return block.module[: len(path)] == path
    return block.module == path and block.resource == target.resource


def _covers(target: Target, block: BlockAddress) -> bool:
    has_keys = target.key is not None or any(key is not None for _, key in target.module.steps)
    return touches(target, block) and not has_keys


class Selection:
    def __init__(self, graph: Graph, targets: Sequence[Target], excludes: Sequence[Target]) -> None:
        self._graph = graph
        self._targets = targets
        self._excludes = excludes
        self.is_whole = not targets and not excludes
        self._named = {b for b in graph.blocks if any(touches(target, b) for target in targets)}
        self.nodes: Collection[Node] = graph.links.keys() if self.is_whole else self._narrowed()

    def _narrowed(self) -> Collection[Node]:
        graph = self._graph
        chosen = graph.upstream(self._named if self._targets else self._not_excluded())
        outputs = (
            NamedValue(ValueKind.OUTPUT, (), name)
            for name in graph.configuration.root_module.outputs
        )
        settled = [
            output
            for output in outputs
            if (needs := graph.dependencies(output)) and all(need in chosen for need in needs)
        ]
        return graph.upstream([*chosen, *settled]).keys()

    def _not_excluded(self) -> list[BlockAddress]:
        graph = self._graph
        waiters = inverted(graph.waits)
        touched = [b for b in graph.blocks if any(touches(each, b) for each in self._excludes)]
        behind = reach((w for block in touched for w in waiters[block]), waiters.__getitem__)
        return [
            block
            for block in graph.blocks
            if block not in behind and not any(_covers(each, block) for each in self._excludes)
        ]

    @property
    def blocks(self) -> list[BlockAddress]:
        return [node for node in self.nodes if isinstance(node, BlockAddress)]

    def has(self, instance: Instance) -> bool:
        """Whether an instance of a selected block is planned. A mere dependency is, whole."""
        if self.is_whole or (self._targets and instance.block not in self._named):
            return True
        return self.names(instance)

    def names(self, instance: Instance) -> bool:
        """Whether the flags themselves let an instance in, whatever it depends on."""
        if self._targets:
            return any(target.contains(instance) for target in self._targets)
        return not any(exclude.contains(instance) for exclude in self._excludes)
