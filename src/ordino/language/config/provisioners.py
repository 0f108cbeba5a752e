"""Provisioner blocks."""

from ordino.base.diagnostics import did_you_mean, error
from ordino.language.config.bodies import uses
from ordino.language.config.configuration import Provisioner, Reference
from ordino.language.config.declarations import Declaration, Layers
from ordino.language.config.literals import (
    at_most_one,
    maybe_quoted_traversal,
    missing_argument,
    required,
)
from ordino.language.config.provisioner_schemas import PROVISIONERS
from ordino.language.config.references import Scanner, Symbols
from ordino.language.hcl import Attr, Block, Body, traversals


def read_provisioners(
    layers: Layers, scanner: Scanner, symbols: Symbols
) -> tuple[tuple[Provisioner, ...], list[Reference]]:
    """local-exec makes no use of a `connection` block, but what one mentions is waited for."""
    symbols |= {"self"}
    shared = at_most_one(layers.blocks("connection"), "connection")
    provisioners, references = [], []
    for block in layers.blocks("provisioner"):
        provisioner, connection = _read(block, shared, scanner)
        provisioners.append(provisioner)
        if provisioner.on_destroy:
            _check_self_contained(provisioner.body)
            for used in filter(None, (connection, shared)):
                _check_self_contained(used.body)
        references += scanner.body(provisioner.body, symbols, "provisioner")
        if connection:
            references += scanner.body(connection.body, symbols, "connection")
    if shared:
        references += scanner.body(shared.body, symbols, "connection")
    return tuple(provisioners), references


def _read(block: Block, shared: Block | None, scanner: Scanner) -> tuple[Provisioner, Block | None]:
    kind = block.labels[0]
    layers, body = Declaration([block]).partial(("when", "on_failure"), {"connection": ()})
    if not scanner.foreign:
        if kind not in PROVISIONERS:
            detail = f'There is no provisioner "{kind}".{did_you_mean(kind, PROVISIONERS)}'
            raise error("Unknown provisioner", detail, block.range)
        known = PROVISIONERS[kind].attributes
        written = body.content(known, {}).attributes
        for name in (name for name, attribute in known.items() if attribute.required):
            required(written, name, block.range)

    def keyword(name: str, default: str, other: str) -> str:
        if name not in layers.attributes:
            return default
        traversal = maybe_quoted_traversal(layers.attributes[name].expression, scanner.diagnostics)
        if traversal.steps or traversal.root not in (default, other):
            raise error(
                f'Invalid "{name}" keyword', f"Write {default} or {other}.", traversal.range
            )
        return traversal.root

    connection = at_most_one(layers.blocks("connection"), "connection")
    connections = [each for each in (shared, connection) if each]
    if connections and not any(
        each.body.partial(("host",), {})[0].attributes for each in connections
    ):
        raise missing_argument("host", connections[-1].range)
    provisioner = Provisioner(
        type=kind,
        range=block.range,
        body=body,
        on_destroy=keyword("when", "create", "destroy") == "destroy",
        continue_on_failure=keyword("on_failure", "fail", "continue") == "continue",
        connections=tuple(each.body for each in connections),
    )
    return provisioner, connection


def _check_self_contained(body: Body) -> None:
    for use in uses(body):
        for traversal in traversals(use.expression):
            match traversal.root, traversal.steps:
                case ("self" | "path" | "terraform" | "tofu", _):
                    continue
                case ("count", [Attr("index")]) | ("each", [Attr("key")]):
                    continue
            raise error(
                "Invalid reference from destroy provisioner",
                "When an object is destroyed the rest of the configuration may be gone, so its "
                "provisioner can use only self, count.index, each.key, path and "
                "terraform.workspace. Keep the value in an argument and read it through self.",
                traversal.range,
            )
