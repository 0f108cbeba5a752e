"""From changes, the graph and the stored dependencies to explained steps and edges."""

from collections.abc import Collection, Mapping, Sequence
from itertools import count, pairwise

from msgspec.structs import replace

from ordino._addresses import Mode, ObjectAddress
from ordino._changes import Action, Change
from ordino._digraph import neighbours_first, reach, shortest_cycle, tangled
from ordino._graph import CreateFirst, Graph
from ordino._order.bookends import add_bookend_waits
from ordino._order.dependents import Standing
from ordino._order.destroys import Wait, add_destroy_waits
from ordino._order.model import Edge, Order, Rule, Step, StepAction
from ordino._order.network import Group, Network, Work
from ordino._order.references import CHANGING, add_reference_waits
from ordino._order.repairs import NO_REPAIRS, Repairs
from ordino._order.simplify import simplified
from ordino._order.why import Hop, Why, chained, told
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
    repairs: Repairs = NO_REPAIRS,
) -> Order:
    """`stored` is the state after the refresh, and `destroying` a plan made with `-destroy`."""
    network = Network(_work(graph, repairs.redirected(changes), repairs))
    # The state gets the flag that the reference would give it, whatever was repaired.
    flagged = _storing_the_flag(_work(graph, changes, repairs), graph, stored)

    dialect = graph.configuration.dialect
    add_reference_waits(network, graph, through_unused=dialect.waits_through_unused)
    dropped: list[Wait] = []
    if removals := [s for s, (action, _) in enumerate(network.work) if _is_removal(action, graph)]:
        standings = {
            step: _removal_standing(network.change(step), stored, graph) for step in removals
        }
        for step in network.steps(*CHANGING):
            standings[step] = _change_standing(network.change(step), stored, graph)
        _repair(network, standings, repairs)
        dropped = add_destroy_waits(
            network, graph.configuration, standings, removals, may_drop=not destroying
        )
    add_bookend_waits(network, graph.configuration)

    in_order = neighbours_first(network.waits)
    if len(in_order) < len(network.waits):
        return _cyclic(network)
    waits = simplified(network, in_order, idle=set(network.steps(StepAction.JOIN)))
    return _numbered(network, waits, flagged, dropped)


def _work(graph: Graph, changes: Sequence[Change], repairs: Repairs) -> list[Work]:
    def steps_of(change: Change) -> tuple[StepAction, ...]:
        if change.action is Action.NO_OP:
            block = None if change.deposed else graph.configuration.block(change.address.block)
            is_checked = block and (block.lifecycle.preconditions or block.lifecycle.postconditions)
            return (StepAction.JOIN,) if is_checked else ()
        if change.address.resource.mode is not Mode.MANAGED and change.action is not Action.READ:
            return ()
        if repairs.postponed and change.object in repairs.postponed:
            return (StepAction.CREATE,)
        return _STEPS_OF[change.action]

    return [
        (action, change)
        for change in changes
        for action in (StepAction.IMPORT,) * bool(change.importing) + steps_of(change)
    ]


def _is_removal(action: StepAction, graph: Graph) -> bool:
    is_ordered_forget = action is StepAction.FORGET and graph.configuration.dialect.orders_forgets
    return action is StepAction.DESTROY or is_ordered_forget


def _repair(network: Network, standings: dict[int, Standing], repairs: Repairs) -> None:
    if repairs == NO_REPAIRS:
        return
    steps = {(action, change.object): step for step, (action, change) in enumerate(network.work)}
    for (action, at), step in steps.items():
        if standing := standings.get(step):
            kept = tuple(d for d in standing.dependencies if (at, d) not in repairs.ignored)
            is_turned = action is StepAction.DESTROY and at in repairs.flags
            standings[step] = replace(
                standing,
                dependencies=kept,
                is_flagged=repairs.flags[at] if is_turned else standing.is_flagged,
                is_turned=is_turned,
                released=frozenset(d for d in kept if (at, d) in repairs.released),
            )
    for wait in repairs.waits:
        before, after = (
            [steps[n] for n in side if n in steps] for side in (wait.before, wait.after)
        )
        if before and after:
            hop = Hop(Rule.REPAIR, wait.reason)
            network.add(Group(network, before).end, Group(network, after).start, (hop,))


def _removal_standing(
    change: Change, stored: Mapping[ObjectAddress, StoredObject], graph: Graph
) -> Standing:
    # A deposed object is ordered by the current object's dependencies, not by its own.
    current = stored.get(ObjectAddress(change.address))
    is_flagged = change.deposed is not None or change.create_first
    is_by_state = graph.configuration.dialect.replaces_by_stored_flag
    if current and (change.action is not Action.REPLACE or is_by_state):
        is_flagged = is_flagged or current.create_before_destroy
    return Standing(current.dependencies if current else (), is_flagged=is_flagged)


def _change_standing(
    change: Change, stored: Mapping[ObjectAddress, StoredObject], graph: Graph
) -> Standing:
    if current := stored.get(change.object):
        return Standing(current.dependencies)
    return Standing(graph.dependencies(change.address.block), is_stored=False)


def _storing_the_flag(
    work: Sequence[Work], graph: Graph, stored: Mapping[ObjectAddress, StoredObject]
) -> Collection[int]:
    """In OpenTofu's apply the flag spreads afresh, and only from the steps that run."""

    def has_flag(action: StepAction, change: Change) -> bool:
        if action in (StepAction.DESTROY, StepAction.FORGET):
            return (
                _is_removal(action, graph) and _removal_standing(change, stored, graph).is_flagged
            )
        block = graph.configuration.block(change.address.block)
        return change.create_first or bool(block and block.lifecycle.create_before_destroy)

    if graph.configuration.dialect.stores_planned_flag:
        spread = CreateFirst(graph, graph.blocks)
        return {step for step, (_, change) in enumerate(work) if change.address.block in spread}
    sources = [step for step, each in enumerate(work) if has_flag(*each)]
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
    knot = tuple(filter(network.is_step, tangled(network.waits)))
    return Order(tuple(steps), tuple(reversed(edges)), is_cyclic=True, knot=knot)
