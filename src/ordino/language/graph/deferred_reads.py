"""Whose pending changes put a data source's read off until the apply."""

from collections.abc import Iterator

from ordino.base.addresses import BlockAddress, Mode
from ordino.base.estate_addresses import root_of
from ordino.language.graph.dependencies import Graph
from ordino.language.graph.nodes import Link, ModuleStart


def read_waits_for(graph: Graph, data: BlockAddress) -> list[BlockAddress]:
    blocks = dict.fromkeys(_candidates(graph, data))
    return [block for block in blocks if block.resource.mode is Mode.MANAGED]


def _candidates(graph: Graph, data: BlockAddress) -> Iterator[BlockAddress]:
    if root := root_of(data):  # Applied one by one, the roots that it reads would be done by now.
        yield from (each for each in graph.dependencies(data) if root_of(each) != root)
    block = graph.configuration.block(data)
    if block and (block.lifecycle.preconditions or block.lifecycle.postconditions):
        yield from graph.dependencies(data)
        return
    for link in graph.links[data]:
        if isinstance(link.target, BlockAddress):
            yield link.target
        elif _is_unkeyed_depends_on(link):
            yield from graph.dependencies(link.target)
    for depth in range(len(data.module), 0, -1):
        for link in filter(_is_unkeyed_depends_on, graph.links[ModuleStart(data.module[:depth])]):
            if isinstance(link.target, BlockAddress):
                yield link.target
            yield from graph.dependencies(link.target)


def _is_unkeyed_depends_on(link: Link) -> bool:
    """With a key, such a `depends_on` orders the read in Terraform but does not put it off."""
    return link.is_depends_on and link.reference is not None and link.reference.key is None
