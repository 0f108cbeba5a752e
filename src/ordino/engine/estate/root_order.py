"""The order in which to apply whole roots, for a tool that applies one at a time.

A root goes after another if one of its steps waits for one of the other's. Where that holds both
ways, no order of whole roots gives the safe order, and the two are one job for `apply -recursive`.
"""

from ordino.base.digraph import components, reach
from ordino.base.estate_addresses import root_of
from ordino.engine.changes import Plan, PlanMode
from ordino.engine.estate.links import read_roots
from ordino.engine.order import Order

Job = tuple[str, ...]


def root_waves(plan: Plan, order: Order) -> list[list[Job]]:
    """The jobs of one wave can run side by side, once those of the waves before are done."""
    after: dict[str, set[str]] = {root: set() for root in plan.configuration.roots}
    nearest: list[set[str]] = []
    for step, waits in () if order.is_cyclic else zip(order.steps, order.waits, strict=True):
        awaited = set[str]().union(*(nearest[edge.before] for edge in waits))
        if step.change:
            after[root_of(step.object)] |= awaited - {root_of(step.object)}
        nearest.append({root_of(step.object)} if step.change else awaited)
    # Where no step says otherwise, a reader comes second, or first if all is destroyed.
    for reader, roots in read_roots(plan.configuration).items():
        for root in roots:
            first, then = (
                (reader, root) if plan.options.mode is PlanMode.DESTROY else (root, reader)
            )
            if then not in reach([first], after.__getitem__):
                after[then].add(first)
    wave: dict[str, int] = {}
    waves: dict[int, list[Job]] = {}
    for job in components(after):
        number = max((wave.get(each, -1) for root in job for each in after[root]), default=-1) + 1
        wave |= dict.fromkeys(job, number)
        waves.setdefault(number, []).append(tuple(sorted(job)))
    return [sorted(waves[number]) for number in sorted(waves)]
