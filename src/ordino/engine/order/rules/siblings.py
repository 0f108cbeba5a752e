"""A provisioner, a connection or `depends_on` may name other instances of its own block.

each node's provisioner mentions node[0].address      create node[0] < create node[1]
"""

from collections import defaultdict

from ordino.base.addresses import BlockAddress, Key, ModuleInstance
from ordino.engine.order.network import Network
from ordino.engine.order.reasons import Hop
from ordino.engine.order.rules.reference_waits import CHANGING
from ordino.engine.order.steps import Rule, StepAction
from ordino.language.config import Configuration, Reference
from ordino.language.graph import Link, LinkKind


def add_sibling_waits(network: Network, configuration: Configuration) -> None:
    """As between blocks, a key counts only if that instance changes. Nothing waits for itself."""
    references = {
        BlockAddress(path, block.resource): block.sibling_references
        for path, module in configuration.modules.items()
        for block in module.resources.values()
        if block.sibling_references
    }
    families: dict[tuple[BlockAddress, ModuleInstance], dict[Key, int]] = defaultdict(dict)
    for step in network.steps(*CHANGING, StepAction.JOIN) if references else ():
        at = network.change(step).address
        families[at.block, at.module][at.key] = step
    changing = {(block, key) for (block, _), family in families.items() for key in family}
    for (block, _), family in families.items():
        for reference in references.get(block, ()):
            is_keyed = reference.key is not None and (block, reference.key) in changing
            # Any two that wait for all the others are a loop, so the rest would add nothing.
            keys = [reference.key] if is_keyed else list(family)[:2]
            why = (_hop(block, reference, is_keyed=is_keyed),)
            for awaited in (family[key] for key in keys if key in family):
                for waiter in family.values():
                    if waiter != awaited:
                        network.add(awaited, waiter, why)


def _hop(block: BlockAddress, reference: Reference, *, is_keyed: bool) -> Hop:
    link = Link(block, block, LinkKind.REFERENCE, reference.range, reference)
    rule = Rule.LITERAL_KEY if is_keyed else Rule.BLOCK_WIDE
    is_widened = reference.key is not None and not is_keyed
    remark = ", which does not change, and so stands for the whole block" * is_widened
    return Hop(
        Rule.DEPENDS_ON if link.is_depends_on else rule,
        link.sentence + remark,
        link.source,
        link.opening + remark,
        link.sequel + remark,
    )
