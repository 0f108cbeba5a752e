"""The steps that come before and after the rest.

import-first    a bucket is imported and updated      import bucket < update bucket
checks-last     a check block reads a health URL      every create and update < that read
"""

from ordino.base.digraph import inverted, reach
from ordino.engine.order.network import Group, Network
from ordino.engine.order.reasons import Hop
from ordino.engine.order.steps import Rule, StepAction
from ordino.language.config import Configuration

_IMPORTED = (Hop(Rule.IMPORT_FIRST, "the object has to be in the state first"),)
_CHECKED = (Hop(Rule.CHECKS_LAST, "a check block looks at the result of all changes"),)


def add_import_and_check_waits(network: Network, configuration: Configuration) -> None:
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
