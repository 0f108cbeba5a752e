"""From changes, the graph and the stored dependencies to explained steps and edges."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count, pairwise

from ordino._addresses import Mode, ObjectAddress
from ordino._changes import Action, Change
from ordino._digraph import neighbours_first, reach, shortest_cycle
from ordino._graph import CreateFirst, Graph
from ordino._order.destroys import Standing, Wait, add_destroy_waits
from ordino._order.model import Edge, Order, Step, StepAction
from ordino._order.network import Network, Work
from ordino._order.references import CHANGING, add_reference_waits
from ordino._order.simplify import simplified
from ordino._order.why import Why, chained, told
from ordino._state import StoredObject

_STEPS_OF = {
    Action.CREATE: (StepAction.CREATE,),
    Action.UPDATE: (StepAction.UPDATE,),
    Action.READ: (StepAction.READ,),
    Action.REPLACE: (StepAction.DESTROY, StepAction.CREATE),
    Action.DELETE: (StepAction.DESTROY,),
    Action.FORGET: (StepAction.FORGET,),
}


def order_changes(
    graph: Graph,
    changes: Sequence[Change],
    stored: Mapping[ObjectAddress, StoredObject],
    *,
    destroying: bool = False,
) -> Order:
    """`stored` is the state after the refresh, and `destroying` a plan made with `-destroy`."""
    dialect = graph.configuration.dialect
    network = Network(list(_work(graph, changes)))
    removals = network.steps(StepAction.DESTROY, *[StepAction.FORGET] * dialect.orders_forgets)
    standings = {step: _removal_standing(network.change(step), stored) for step in removals}
    flagged = _storing_the_flag(network.work, graph, standings)

    add_reference_waits(network, graph, through_unused=False)
    dropped: list[Wait] = []
    if removals:
        for step in network.steps(*CHANGING):
            standings[step] = _change_standing(network.change(step), stored, graph)
        dropped = add_destroy_waits(
            network, graph.configuration, standings, removals, may_drop=not destroying
        )

    in_order = neighbours_first(network.waits)
    if len(in_order) < len(network.waits):
        return _cyclic(network)
    waits = simplified(network, in_order, idle=set(network.steps(StepAction.JOIN)))
    return _numbered(network, waits, flagged, dropped)


def _work(graph: Graph, changes: Sequence[Change]) -> Iterator[Work]:
    for change in changes:
        if change.action is Action.NO_OP:
            block = None if change.deposed else graph.configuration.block(change.address.block)
            if block and (block.lifecycle.preconditions or block.lifecycle.postconditions):
                yield StepAction.JOIN, change
        elif change.address.resource.mode is Mode.MANAGED or change.action is Action.READ:
            yield from ((action, change) for action in _STEPS_OF[change.action])


def _removal_standing(change: Change, stored: Mapping[ObjectAddress, StoredObject]) -> Standing:
    # A deposed object is ordered by the current object's dependencies, not by its own.
    current = stored.get(ObjectAddress(change.address))
    if change.deposed or change.action is Action.REPLACE:
        is_flagged = change.deposed is not None or change.create_first
    else:
        is_flagged = current is not None and current.create_before_destroy
    return Standing(current.dependencies if current else (), is_flagged=is_flagged)


def _change_standing(
    change: Change, stored: Mapping[ObjectAddress, StoredObject], graph: Graph
) -> Standing:
    if current := stored.get(change.object):
        return Standing(current.dependencies)
    return Standing(graph.dependencies(change.address.block), is_stored=False)


def _storing_the_flag(
    work: Sequence[Work], graph: Graph, removals: Mapping[int, Standing]
) -> Collection[int]:
    """In OpenTofu's apply the flag spreads afresh, and only from the steps that run."""

    def has_flag(step: int, action: StepAction, change: Change) -> bool:
        if action in (StepAction.DESTROY, StepAction.FORGET):
            return step in removals and removals[step].is_flagged
        block = graph.configuration.block(change.address.block)
        return change.create_first or bool(block and block.lifecycle.create_before_destroy)

    if graph.configuration.dialect.stores_planned_flag:
        spread = CreateFirst(graph, graph.blocks)
        return {step for step, (_, change) in enumerate(work) if change.address.block in spread}
    sources = [step for step, each in enumerate(work) if has_flag(step, *each)]
    if not sources:
        return ()
    network = Network(work)
    add_reference_waits(network, graph, through_unused=True)
    return reach(sources, network.waits.__getitem__)


def _numbered(
    network: Network,
    waits: Mapping[int, Mapping[int, Why]],
    flagged: Collection[int],
    dropped: Sequence[Wait],
) -> Order:
    def is_join(vertex: int) -> bool:
        return not network.is_step(vertex) or network.work[vertex][0] is StepAction.JOIN

    wave: dict[int, int] = {}
    for vertex, befores in waits.items():
        wave[vertex] = max((wave[b] for b in befores), default=0) + (not is_join(vertex))
    # Within a wave, steps keep the plan's order. Joins follow them, in the order that they wait.
    rank = {v: (1, index) if is_join(v) else (0, v) for index, v in enumerate(waits)}
    vertices = sorted(waits, key=lambda vertex: (wave[vertex], rank[vertex]))
    position = {vertex: index for index, vertex in enumerate(vertices)}

    numbers, join_numbers = count(1), count(1)
    steps = []
    for vertex in vertices:
        action, change = (
            network.work[vertex] if network.is_step(vertex) else (StepAction.JOIN, None)
        )
        name = f"j{next(join_numbers)}" if is_join(vertex) else str(next(numbers))
        steps.append(Step(name, action, change, wave[vertex], vertex in flagged))

    edges = [
        Edge(position[before], position[after], *told(why, by_a_step=network.is_step(after)))
        for after in vertices
        for before, why in sorted(waits[after].items(), key=lambda wait: position[wait[0]])
    ]
    given_up = [
        Edge(
            position[wait.destroys.members[0]],
            position[wait.waiters.members[0]],
            *told((wait.hop,), by_a_step=True),
        )
        for wait in dropped
    ]
    return Order(tuple(steps), tuple(edges), dropped=tuple(given_up))


def _cyclic(network: Network) -> Order:
    loop = shortest_cycle(network.waits, network.is_step)
    start = next(index for index, vertex in enumerate(loop) if network.is_step(vertex))
    loop = loop[start:] + loop[: start + 1]
    edges = []
    after, why = loop[0], Why()
    for waiter, awaited in pairwise(loop):
        why = chained(why, network.waits[waiter][awaited])
        if network.is_step(awaited):
            edges.append(Edge(awaited, after, *told(why, by_a_step=True)))
            after, why = awaited, ()
    steps = [Step(str(number), *each) for number, each in enumerate(network.work, 1)]
    return Order(tuple(steps), tuple(reversed(edges)), is_cyclic=True)
