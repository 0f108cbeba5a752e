"""Splits a plan into what can be done now and what must be planned again afterwards.

    the keys of record come from certificate, which is replaced create-first

    round 1    create the new certificate
    round 2    plan the records, change them, and destroy the old certificate

All that depends on a waiting block waits too. So does a destroy that a waiting object may still
need, as the old certificate does here. Nothing is known yet of the waiting blocks, so every object
that they have in the state is listed as at risk.
"""

from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import BlockAddress, Mode, ObjectAddress
from ordino.base.digraph import inverted, reach
from ordino.engine.changes import Action, Change, Plan
from ordino.engine.order import Adjustments
from ordino.hazards.evidence.clashes import clashes
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.find.deferred_read import DeferredRead
from ordino.language.graph import NamedValue, Node, ValueKind, read_waits_for


class FirstRound(Struct, frozen=True):
    plan: Plan
    adjustments: Adjustments
    lingering: frozenset[ObjectAddress]
    """Changes that are not finished in this round, although no reference holds them back."""


def first_round(evidence: Evidence, held_back: Iterable[Node]) -> FirstRound:
    """A create also waits if an object in its way does, or the later destroy would undo it."""
    causes = list(held_back)
    clashing = [(each.old, each.new) for each in clashes(evidence) if each.old is not each.new]
    displaced: list[Change] = []
    while True:
        first = _split(evidence, causes, [change.address.block for change in displaced])
        waiting, at_risk = first.plan.unplanned, set(first.plan.at_risk)
        found = [n for o, n in clashing if o.object in at_risk and n.address.block not in waiting]
        if not found:
            return replace(first, lingering=first.lingering | {each.object for each in displaced})
        displaced += found


def _split(evidence: Evidence, held_back: list[Node], displaced: list[Node]) -> FirstRound:
    """All that comes after the nodes that are held back waits with them."""
    plan, graph = evidence.plan, evidence.graph
    waiters = inverted(graph.waits)
    waiting = reach([*held_back, *displaced], waiters.__getitem__)
    blocks = {node for node in waiting if isinstance(node, BlockAddress)} | plan.unplanned
    # But a destroy that puts a read off goes now, or the next round would be no further.
    held = {each.object for *_, each in evidence.holdings(_waiting_objects(evidence, blocks))}
    upstream = {needed for node in held_back for needed in graph.dependencies(node)}
    reads = (b for b in upstream if b.resource.mode is Mode.DATA and b in evidence.pending)
    awaited = {block for read in reads for block in read_waits_for(graph, read)}

    lingerers = _awaiting_a_twin(evidence, blocks, awaited)
    # An object that waits may go on using its dependencies until its own round.
    in_use = {
        needed
        for address, stored in evidence.stored.items()
        if address.instance.block in blocks or address in lingerers
        for needed in stored.dependencies
    }

    def is_needed(change: Change) -> bool:
        block = change.address.block
        return block in in_use and (block not in awaited or change.object in held)

    def waits(change: Change) -> bool:
        is_kept = change.action is Action.DELETE and is_needed(change)
        return change.address.block in blocks or is_kept or change.object in lingerers

    now = [change for change in plan.changes if not waits(change)]
    postponed = frozenset(c.object for c in now if c.create_first and is_needed(c))
    at_risk = {
        *(change.object for change in evidence.destroys if waits(change)),
        *postponed,
        # Nothing is known of what becomes of a block that could not be planned.
        *(
            at
            for at in evidence.stored
            if at.instance.block in plan.unplanned and at.instance.resource.mode is Mode.MANAGED
        ),
    }
    outputs = (o for o in plan.outputs if NamedValue(ValueKind.OUTPUT, (), o.name) not in waiting)
    partial = replace(
        plan,
        changes=tuple(now),
        outputs=tuple(outputs),
        unplanned=frozenset(blocks),
        at_risk=tuple(sorted(at_risk, key=ObjectAddress.sort_key)),
        unknown_keys=(),
        errored=False,
    )
    kept = (c.object for c in evidence.destroys if c.address.block not in blocks and waits(c))
    lingering = postponed.union(kept)
    return FirstRound(partial, Adjustments(postponed=postponed), lingering)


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


def _awaiting_a_twin(
    evidence: Evidence, blocks: Collection[BlockAddress], awaited: Collection[BlockAddress]
) -> set[ObjectAddress]:
    """Destroys that may be half of a rename, whose other half only a later round can show.

    Not those inside an object that this round replaces, which are lost in any case.
    """
    kinds = {block.resource.type for block in blocks}
    replaced = {
        change.address.block
        for change in evidence.doing(Action.REPLACE)
        if change.address.block not in blocks and not change.create_first
    }
    return {
        change.object
        for change in evidence.doing(Action.DELETE)
        if change.address.resource.type in kinds and evidence.may_hold_data(change)
        if change.address.block not in awaited and not change.deposed
        if replaced.isdisjoint(evidence.dependencies(change))
    }
