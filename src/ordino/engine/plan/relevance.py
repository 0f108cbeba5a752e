"""The attributes that feed a plan's changes, so that only drift which matters is shown."""

from collections.abc import Iterator

from ordino.base.addresses import BlockAddress, Instance
from ordino.base.digraph import reach
from ordino.engine.changes import Action
from ordino.engine.plan.declared import Declared
from ordino.engine.plan.draft import Draft
from ordino.language.graph import Graph, Link, NamedValue, Node, ValueKind
from ordino.language.values import Path


def relevant_attributes(
    graph: Graph, draft: Draft, declared: Declared
) -> tuple[tuple[Instance, Path], ...]:
    def feeding(node: Node) -> Iterator[Link]:
        links = graph.links.get(node, ())
        return (link for link in links if link.reference and not link.is_depends_on)

    outputs = (o.name for o in draft.outputs if o.action is not Action.NO_OP)
    changed: list[Node] = [
        *draft.pending,
        *(NamedValue(ValueKind.OUTPUT, (), name) for name in outputs),
    ]
    found = {
        (Instance(module, link.target.resource, link.reference.key), link.reference.rest): None
        for node in reach(changed, lambda each: (link.target for link in feeding(each)))
        for link in feeding(node)
        if link.reference and isinstance(link.target, BlockAddress)
        for module in declared.module_instances(link.target.module)
    }
    return tuple(found)
