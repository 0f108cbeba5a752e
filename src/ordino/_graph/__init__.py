"""What depends on what, block by block: closure, targeting, and create-first with its cause."""

from ordino._graph.create_first import CreateFirst
from ordino._graph.graph import Graph
from ordino._graph.nodes import (
    Link,
    LinkKind,
    ModuleEnd,
    ModuleStart,
    NamedValue,
    Node,
    ValueKind,
    node_text,
)
from ordino._graph.reads import read_waits_for
from ordino._graph.selection import Selection, touches

__all__ = [
    "CreateFirst",
    "Graph",
    "Link",
    "LinkKind",
    "ModuleEnd",
    "ModuleStart",
    "NamedValue",
    "Node",
    "Selection",
    "ValueKind",
    "node_text",
    "read_waits_for",
    "touches",
]
