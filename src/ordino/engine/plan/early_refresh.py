"""Lets a refresh start before the blocks that its object depends on are planned.

A refresh needs only the stored object and its provider. In a chain of 40 roles, each would wait for
the one before it, although all can be read at once. It still waits for every data source and
ephemeral resource upstream, since one may open a tunnel or fetch a credential:

    data.d -> role.a -> role.b      the refresh of b waits for the read of d, and not for a

So each node has a gate, which opens once all such blocks upstream of it are done.
"""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from ordino.base.addresses import BlockAddress, Mode
from ordino.language.graph import Graph, Node


class Gate(Struct, frozen=True):
    node: Node


class Refresh(Struct, frozen=True):
    block: BlockAddress


Piece = Node | Gate | Refresh


def with_early_refreshes(
    graph: Graph, nodes: Sequence[Node], is_stored: Callable[[BlockAddress], bool]
) -> Mapping[Piece, Sequence[Piece]]:
    """What each piece of the walk waits for. Each comes after all that it waits for."""
    waits: dict[Piece, Sequence[Piece]] = {}
    behind_managed: set[Node] = set()
    for node in nodes:
        own = list(graph.waits[node])
        waits[Gate(node)] = [each if _is_read(each) else Gate(each) for each in own]
        if any(each in behind_managed or _is_managed(each) for each in own):
            behind_managed.add(node)
            if isinstance(node, BlockAddress) and _is_managed(node) and is_stored(node):
                waits[Refresh(node)] = [Gate(node), graph.provider_of(node)]
                waits[node] = [*own, Refresh(node)]
        waits.setdefault(node, own)
    return waits


def _is_managed(node: Node) -> bool:
    return isinstance(node, BlockAddress) and node.resource.mode is Mode.MANAGED


def _is_read(node: Node) -> bool:
    return isinstance(node, BlockAddress) and node.resource.mode is not Mode.MANAGED
