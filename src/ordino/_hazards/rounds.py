"""Splits a plan into what can be done now and what must be planned again afterwards."""

from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from ordino._addresses import BlockAddress, Mode, ObjectAddress
from ordino._changes import Action, Change, Plan
from ordino._digraph import inverted, reach
from ordino._graph import ModuleStart, NamedValue, Node, ValueKind, read_waits_for
from ordino._hazards.claims import clashes
from ordino._hazards.deferred_read import DeferredRead
from ordino._hazards.evidence import Evidence
from ordino._order import Repairs


class FirstRound(Struct, frozen=True):
    plan: Plan
    repairs: Repairs
    at_risk: frozenset[ObjectAddress]
    """What a later round may destroy or replace."""
    lingering: frozenset[ObjectAddress]
    """Changes that are not finished in this round, although no reference holds them back."""


def first_round(evidence: Evidence, held_back: Iterable[Node]) -> FirstRound:
    """A create also waits if an object in its way does, or the later destroy would undo it."""
    causes = list(held_back)
    clashing = [(each.old, each.new) for each in clashes(evidence) if each.old is not each.new]
    displaced: list[Change] = []
    while True:
        first = _split(evidence, causes, [change.address.block for change in displaced])
        waiting = first.plan.unplanned
        found = [
            n for o, n in clashing if o.object in first.at_risk and n.address.block not in waiting
        ]
        if not found:
            return replace(first, lingering=first.lingering | {each.object for each in displaced})
        displaced += found


def _split(evidence: Evidence, held_back: list[Node], displaced: list[Node]) -> FirstRound:
    """All that comes after the nodes that are held back waits with them."""
    plan, graph = evidence.plan, evidence.graph
    waiters = inverted(graph.waits)
    waiting = reach([*held_back, *displaced], waiters.__getitem__)
    blocks = {node for node in waiting if isinstance(node, BlockAddress)} | plan.unplanned
    # An object that waits may go on using its dependencies until its own round.
    in_use = {
        needed
        for address, stored in evidence.stored.items()
        if address.instance.block in blocks
        for needed in stored.dependencies
    }
    # But a destroy that puts a read off goes now, or the next round would be no further.
    held = {each.object for *_, each in evidence.holdings(_waiting_objects(evidence, blocks))}
    upstream = {needed for node in held_back for needed in graph.dependencies(node)}
    reads = (b for b in upstream if b.resource.mode is Mode.DATA and b in evidence.pending)
    awaited = {block for read in reads for block in read_waits_for(graph, read)}

    def is_needed(change: Change) -> bool:
        block = change.address.block
        return block in in_use and (block not in awaited or change.object in held)

    def waits(change: Change) -> bool:
        is_kept = change.action is Action.DELETE and is_needed(change)
        return change.address.block in blocks or is_kept

    now = [change for change in plan.changes if not waits(change)]
    postponed = frozenset(c.object for c in now if c.create_first and is_needed(c))
    unkeyed = _blocks_within(evidence, held_back) & plan.unplanned
    at_risk = {
        *(change.object for change in evidence.destroys if waits(change)),
        *postponed,
        *(
            at
            for at in evidence.stored
            if at.instance.block in unkeyed and at.instance.resource.mode is Mode.MANAGED
        ),
    }
    outputs = (o for o in plan.outputs if NamedValue(ValueKind.OUTPUT, (), o.name) not in waiting)
    partial = replace(
        plan,
        changes=tuple(now),
        outputs=tuple(outputs),
        unplanned=frozenset(blocks),
        unknown_keys=(),
        errored=False,
    )
    kept = (c.object for c in evidence.destroys if c.address.block not in blocks and waits(c))
    lingering = postponed.union(kept)
    return FirstRound(partial, Repairs(postponed=postponed), frozenset(at_risk), lingering)


def helped_by_rounds(evidence: Evidence, deferred: list[DeferredRead]) -> list[DeferredRead]:
    """Not those whose read waits for a destroy that in turn waits for them."""
    while deferred:
        lingering = first_round(evidence, [each.block for each in deferred]).lingering
        helped = [
            each for each in deferred if lingering.isdisjoint(c.object for c in each.awaited())
        ]
        if len(helped) == len(deferred):
            break
        deferred = helped
    return deferred


def _waiting_objects(evidence: Evidence, blocks: Collection[BlockAddress]) -> list[Change]:
    """Each as a change, though the plan may never have got to it."""
    return [
        evidence.changes.get(at) or evidence.as_unchanged(at)
        for at in evidence.stored
        if at.instance.block in blocks and at.instance.resource.mode is Mode.MANAGED
    ]


def _blocks_within(evidence: Evidence, nodes: Collection[Node]) -> set[BlockAddress]:
    """The blocks themselves, and all those in the modules."""
    modules = {node.module for node in nodes if isinstance(node, ModuleStart)}
    return {
        block
        for block in evidence.plan.unplanned
        if block in nodes or any(block.module[: len(path)] == path for path in modules)
    }


def loses_a_trigger(evidence: Evidence, partial: Plan) -> bool:
    """Whether something that waits is to be replaced on account of a change made now."""
    changing = {
        c.address.block for c in partial.changes if c.action in (Action.UPDATE, Action.REPLACE)
    }
    return any(
        BlockAddress(address.module, trigger.resource) in changing
        for address in partial.unplanned
        if (block := evidence.configuration.block(address))
        for trigger in block.lifecycle.replace_triggered_by
    )
