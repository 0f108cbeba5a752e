"""What depends on what, block by block: closure, targeting, and create-first with its cause."""

from ordino.language.graph.create_first import CreateFirst
from ordino.language.graph.deferred_reads import read_waits_for
from ordino.language.graph.dependencies import SIBLING_CURE, Graph
from ordino.language.graph.nodes import (
    Link,
    LinkKind,
    ModuleEnd,
    ModuleStart,
    NamedValue,
    Node,
    ValueKind,
    node_text,
)
from ordino.language.graph.output_reads import OutputRead
from ordino.language.graph.targeting import Selection, touches

__all__ = [
    "SIBLING_CURE",
    "CreateFirst",
    "Graph",
    "Link",
    "LinkKind",
    "ModuleEnd",
    "ModuleStart",
    "NamedValue",
    "Node",
    "OutputRead",
    "Selection",
    "ValueKind",
    "node_text",
    "read_waits_for",
    "touches",
]
