"""The steps that come before and after the rest: imports, and the reads of check blocks."""

from ordino._config import Configuration
from ordino._digraph import inverted, reach
from ordino._order.model import Rule, StepAction
from ordino._order.network import Group, Network
from ordino._order.why import Hop

_IMPORTED = (Hop(Rule.IMPORT_FIRST, "the object has to be in the state first"),)
_CHECKED = (Hop(Rule.CHECKS_LAST, "a check block looks at the result of all changes"),)


def add_bookend_waits(network: Network, configuration: Configuration) -> None:
    imports = {network.change(step).object: step for step in network.steps(StepAction.IMPORT)}
    changing = network.steps(StepAction.CREATE, StepAction.UPDATE, StepAction.DESTROY)
    for step in changing if imports else ():
        if (imported := imports.get(network.change(step).object)) is not None:
            network.add(imported, step, _IMPORTED)
    reads = network.steps(StepAction.READ)
    blocks = {step: configuration.block(network.change(step).address.block) for step in reads}
    checks = [step for step, block in blocks.items() if block and block.check]
    if checks:
        # What waits for a whole module waits for its checks too, and so cannot come before them.
        later = reach(checks, inverted(network.waits).__getitem__)
        writes = network.steps(StepAction.CREATE, StepAction.UPDATE)
        if earlier := [step for step in writes if step not in later]:
            network.add(Group(network, earlier).end, Group(network, checks).start, _CHECKED)
