"""Graphs in Graphviz's DOT language. An arrow points at what is waited for."""

from collections import defaultdict
from collections.abc import Iterable

from ordino.base.addresses import BlockAddress, path_text
from ordino.engine.order import Order, StepAction
from ordino.language.graph import Graph, ModuleEnd, ModuleStart, Node
from ordino.output.style import one_line

_FONT = 'fontname = "sans-serif"'
_RED = 'color = "red", penwidth = 2'


def resources_dot(graph: Graph) -> str:
    """Only resources, grouped by module, and only the arrows that no others imply."""
    modules: dict[str, list[str]] = defaultdict(list)
    for block in sorted(graph.blocks, key=str):
        label = f"{_quoted(block)} [label={_quoted(block.resource)}];"
        modules[path_text(block.module)].append(label)
    lines = modules.pop("", [])
    for module, members in modules.items():
        inside = (f"  {line}" for line in (f"label = {_quoted(module)}", _FONT, *members))
        lines += [f"subgraph {_quoted(f'cluster_{module}')} {{", *inside, "}"]
    waits = sorted(_direct_waits(graph), key=lambda pair: [(b.module, str(b)) for b in pair])
    return _digraph([*lines, *(f"{_quoted(block)} -> {_quoted(on)};" for block, on in waits)])


def _direct_waits(graph: Graph) -> Iterable[tuple[BlockAddress, BlockAddress]]:
    bits = {block: 1 << index for index, block in enumerate(graph.blocks)}
    upstream: dict[Node, int] = {}
    nearest: dict[Node, set[BlockAddress]] = {}
    for node in graph.in_order:
        found = set().union(*(nearest[target] for target in graph.waits[node]))
        implied = 0
        for block in found:
            implied |= upstream[block]
        nearest[node] = {block for block in found if not implied & bits[block]}
        if isinstance(node, BlockAddress):
            yield from ((node, block) for block in nearest[node])
            upstream[node] = implied | sum(bits[block] for block in nearest[node])
            nearest[node] = {node}


def references_dot(graph: Graph) -> str:
    """With variables, locals, outputs, modules and providers too. A cycle is red."""

    def name(node: Node) -> str:
        ends: dict[type, str] = {ModuleStart: " (start)", ModuleEnd: " (end)"}
        return _quoted(f"{node}{ends.get(type(node), '')}")

    looped = {(link.holder, link.target) for link in graph.cycle}
    arrows = {
        f"{name(node)} -> {name(target)}{f' [{_RED}]' * ((node, target) in looped)};"
        for node, targets in graph.waits.items()
        for target in targets
    }
    return _digraph([*sorted(f"{name(node)};" for node in graph.waits), *sorted(arrows)])


def order_dot(order: Order) -> str:
    """Each arrow is labelled with its rule, and has the reason as its tooltip."""
    names = [_quoted(step.id) for step in order.steps]
    steps = (
        f"{name} [label={_quoted(step)}"
        f"{', shape = point' * (step.action is StepAction.JOIN and not step.change)}];"
        for name, step in zip(names, order.steps, strict=True)
    )
    arrows = (
        f"{names[edge.after]} -> {names[edge.before]} [label={_quoted(edge.rule)}, "
        f"tooltip={_quoted(edge.reason)}{f', {_RED}' * order.is_cyclic}];"
        for edge in order.edges
    )
    return _digraph([*steps, *arrows])


def _digraph(lines: list[str]) -> str:
    settings = ['rankdir = "RL";', f"node [shape = rect, {_FONT}];"]
    return "\n".join(["digraph G {", *(f"  {line}" for line in (*settings, *lines)), "}"])


def _quoted(thing: object) -> str:
    return '"' + one_line(str(thing)).replace("\\", "\\\\").replace('"', '\\"') + '"'
