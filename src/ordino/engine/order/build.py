"""From changes, the graph and the stored dependencies to explained steps and edges.

    1. each change gives its steps: a replacement two, an unchanged object none
    2. the `rules` add waits to a network, each wait with its reason
    3. `simplify` drops the hubs, and the waits that others imply
    4. the steps are numbered, in waves

Two sources of dependencies meet here. Creates and updates follow the configuration. Destroys follow
the state, since their block may be gone. Most hazards come from where the two disagree.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import count, pairwise

from msgspec.structs import replace

from ordino.base.addresses import Mode, ObjectAddress
from ordino.base.dialect import Dialect
from ordino.base.digraph import neighbours_first, reach, shortest_cycle, tangled
from ordino.base.estate_addresses import root_of
from ordino.engine.changes import Action, Change
from ordino.engine.order.adjustments import NO_ADJUSTMENTS, Adjustments
from ordino.engine.order.dependency_index import Constraints
from ordino.engine.order.destroy_timing import DestroyTiming, destroy_timing
from ordino.engine.order.network import Group, Network, Work
from ordino.engine.order.reasons import Hop, Why, chained, told
from ordino.engine.order.rules.destroys import Wait, add_destroy_waits
from ordino.engine.order.rules.imports_and_checks import add_import_and_check_waits
from ordino.engine.order.rules.reference_waits import CHANGING, add_reference_waits
from ordino.engine.order.rules.siblings import add_sibling_waits
from ordino.engine.order.simplify import simplified
from ordino.engine.order.steps import Edge, Order, Rule, Step, StepAction
from ordino.external.state import StoredObject
from ordino.language.graph import CreateFirst, Graph

_Timings = Mapping[ObjectAddress, DestroyTiming]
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
    adjustments: Adjustments = NO_ADJUSTMENTS,
) -> Order:
    """`stored` is the state after the refresh, and `destroying` a plan made with `-destroy`."""
    network = Network(_work(graph, adjustments.redirected(changes), adjustments))
    # The state gets the flag that Terraform would give it, whatever was repaired.
    flagged = _storing_the_flag(_work(graph, changes, adjustments), graph, stored)
    timings = {
        c.object: destroy_timing(c, stored, graph.configuration).repaired(
            adjustments.flags.get(c.object)
        )
        for c in changes
        if c.action in (Action.DELETE, Action.REPLACE, Action.FORGET)
    }

    add_reference_waits(network, graph)
    add_sibling_waits(network, graph.configuration)
    dropped: list[Wait] = []
    if removals := [s for s, each in enumerate(network.work) if _is_removal(*each, graph)]:
        constraints_of = {
            step: _removal_constraints(network.change(step), stored, timings) for step in removals
        }
        if graph.configuration.roots:
            _release_other_roots(network, constraints_of)
        for step in network.steps(*CHANGING):
            constraints_of[step] = _change_constraints(network.change(step), stored, graph)
        _adjust(network, constraints_of, adjustments)
        dropped = add_destroy_waits(
            network, graph.configuration, constraints_of, removals, may_drop=not destroying
        )
    else:
        _adjust(network, {}, adjustments)
    add_import_and_check_waits(network, graph.configuration)

    in_order = neighbours_first(network.waits)
    if len(in_order) < len(network.waits):
        return _cyclic(network)
    waits = simplified(network, in_order, idle=set(network.steps(StepAction.JOIN)))
    return _numbered(network, waits, flagged, timings, dropped)


def _work(graph: Graph, changes: Sequence[Change], adjustments: Adjustments) -> list[Work]:
    def steps_of(change: Change) -> tuple[StepAction, ...]:
        if change.action is Action.NO_OP:
            block = None if change.deposed else graph.configuration.block(change.address.block)
            is_checked = block and (block.lifecycle.preconditions or block.lifecycle.postconditions)
            return (StepAction.JOIN,) if is_checked else ()
        if change.address.resource.mode is not Mode.MANAGED and change.action is not Action.READ:
            return ()
        if change.taken_along or (adjustments.postponed and change.object in adjustments.postponed):
            return (StepAction.CREATE,)
        return _STEPS_OF[change.action]

    return [
        (action, change)
        for change in changes
        for action in (StepAction.IMPORT,) * bool(change.importing) + steps_of(change)
    ]


def _dialect(change: Change, graph: Graph) -> Dialect:
    return graph.configuration.of(change.address.module.path).dialect


def _is_removal(action: StepAction, change: Change, graph: Graph) -> bool:
    is_ordered_forget = action is StepAction.FORGET and _dialect(change, graph).orders_forgets
    return action is StepAction.DESTROY or is_ordered_forget


def _adjust(
    network: Network, constraints_of: dict[int, Constraints], adjustments: Adjustments
) -> None:
    if adjustments == NO_ADJUSTMENTS:
        return
    steps = {(action, change.object): step for step, (action, change) in enumerate(network.work)}
    for (_, at), step in steps.items():
        if constraints := constraints_of.get(step):
            kept = tuple(d for d in constraints.dependencies if (at, d) not in adjustments.ignored)
            constraints_of[step] = replace(
                constraints,
                dependencies=kept,
                released=constraints.released.union(
                    d for d in kept if (at, d) in adjustments.released
                ),
            )
    for wait in adjustments.waits:
        before, after = (
            [steps[n] for n in side if n in steps] for side in (wait.before, wait.after)
        )
        if before and after:
            hop = Hop(Rule.REPAIR, wait.reason)
            network.add(Group(network, before).end, Group(network, after).start, (hop,))


def _release_other_roots(network: Network, removals: dict[int, Constraints]) -> None:
    """Create-first does not spread to another root, so a destroy there cannot wait for this one.

    It would be a cycle: destroy vpc < create vpc < create subnet < destroy subnet < destroy vpc.
    """
    first = {network.change(s).address.block for s, c in removals.items() if not c.timing.is_last}
    for step, constraints in removals.items():
        if constraints.timing.is_last:
            root = root_of(network.change(step).address)
            freed = (d for d in constraints.dependencies if d in first and root_of(d) != root)
            removals[step] = replace(constraints, released=frozenset(freed))


def _removal_constraints(
    change: Change, stored: Mapping[ObjectAddress, StoredObject], timings: _Timings
) -> Constraints:
    # A deposed object is ordered by the current object's dependencies, not by its own.
    current = stored.get(ObjectAddress(change.address))
    return Constraints(current.dependencies if current else (), timing=timings[change.object])


def _change_constraints(
    change: Change, stored: Mapping[ObjectAddress, StoredObject], graph: Graph
) -> Constraints:
    if current := stored.get(change.object):
        return Constraints(current.dependencies)
    return Constraints(graph.dependencies(change.address.block), is_stored=False)


def _storing_the_flag(
    work: Sequence[Work], graph: Graph, stored: Mapping[ObjectAddress, StoredObject]
) -> Collection[int]:
    """In OpenTofu's apply the flag spreads afresh, and only from the steps that run."""

    def has_flag(action: StepAction, change: Change) -> bool:
        if action in (StepAction.DESTROY, StepAction.FORGET):
            return (
                _is_removal(action, change, graph)
                and destroy_timing(change, stored, graph.configuration).is_last
            )
        block = graph.configuration.block(change.address.block)
        return change.create_first or bool(block and block.lifecycle.create_before_destroy)

    graph, flagged = graph.apart, set[int]()
    planned = {s for s, (_, c) in enumerate(work) if _dialect(c, graph).stores_planned_flag}
    if planned:
        spread = CreateFirst(graph, graph.blocks)
        flagged = {step for step in planned if work[step][1].address.block in spread}
    if sources := [s for s, each in enumerate(work) if s not in planned and has_flag(*each)]:
        network = Network(work)
        add_reference_waits(network, graph, through_unused=True)
        flagged.update(reach(sources, network.waits.__getitem__))
    return flagged


def _numbered(
    network: Network,
    waits: Mapping[int, Mapping[int, Why]],
    flagged: Collection[int],
    timings: _Timings,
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
        timing = timings.get(change.object) if change else None
        steps.append(Step(name, action, change, wave[vertex], vertex in flagged, timing))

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
