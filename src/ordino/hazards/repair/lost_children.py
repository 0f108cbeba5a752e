"""Replacing a child with its parent.

    Terraform    destroy database, create database
    repaired     destroy database, create database, create extension

The child gets no destroy step, since its parent's destroy is that already. One of its own would
lose its data sooner than Terraform does, and may be refused: a schema that has tables cannot
be dropped, though its database can.

A replacement makes values unknown, so the plan is made again. Where that would replace anything
else, the child is left to the closing read, which plans it once those values are known.
"""

from collections.abc import Iterable, Sequence
from itertools import product

from msgspec.structs import replace

from ordino.base.addresses import BlockAddress
from ordino.engine.changes import Action, Plan, Rearrangement, TakenAlong
from ordino.engine.order import AddedWait, Adjustments, StepAction
from ordino.hazards import laws
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.find.child_lost import ChildLost
from ordino.hazards.find.finding import destroy_of
from ordino.hazards.repair.state_moves import Kept, Replan, rearrangement

_MOST_PLANS = 3


def with_children(
    reference: Evidence, kept: Kept, lost: Sequence[ChildLost], replan: Replan | None
) -> tuple[Plan, Adjustments] | None:
    """The plan that replaces those of `lost` that it can, and their waits. None if it can none."""
    evidence = kept.evidence
    certain = [each for each in lost if each.can_be_remade]
    chosen = [each for each in certain if _can_follow(evidence, each)]
    for _ in range(_MOST_PLANS):
        if not (chosen := _with_all_they_need(evidence, chosen, certain)):
            break
        along = {
            each.child.address: TakenAlong(
                each.root.address, laws.is_disposable(evidence, each.child)
            )
            for each in chosen
        }
        asked = replace(rearrangement(reference, kept.moves, kept.objects), taken_along=along)
        plan = replan(asked) if replan else _estimate(evidence.plan, asked)
        if plan.errored or plan.unknown_keys:
            break
        if not (losses := laws.new_losses(evidence.plan, plan, excused=along)):
            return plan, Adjustments(waits=tuple(map(_wait, chosen)))
        to_blame = _upstream(evidence, (change.address.block for change in losses))
        chosen = [each for each in chosen if each.child.address.block not in to_blame]
    return None


def _can_follow(evidence: Evidence, lost: ChildLost) -> bool:
    """A create-first parent's destroy waits for its children, so they cannot wait for it."""
    child = lost.child
    return (
        child.object in evidence.changes
        and not child.importing
        and not evidence.timing(lost.root).is_last
        and child.address.block not in evidence.create_first
    )


def _with_all_they_need(
    evidence: Evidence, chosen: list[ChildLost], lost: Sequence[ChildLost]
) -> list[ChildLost]:
    """Without those that need an object which only the closing read brings back."""
    while True:
        missing = {each.child.address.block for each in set(lost).difference(chosen)}
        able = [
            each
            for each in chosen
            if missing.isdisjoint(home.parent.address.block for home in each.homes)
            if missing.isdisjoint(evidence.graph.dependencies(each.child.address.block))
        ]
        if len(able) == len(chosen):
            return able
        chosen = able


def _upstream(evidence: Evidence, blocks: Iterable[BlockAddress]) -> set[BlockAddress]:
    return {needed for block in set(blocks) for needed in evidence.graph.dependencies(block)}


def _wait(lost: ChildLost) -> AddedWait:
    """A child that names its parent by value has no such wait of its own."""
    successors = (home.successor.object for home in lost.homes if home.successor)
    homes = product((StepAction.CREATE, StepAction.UPDATE), successors)
    return AddedWait(
        (destroy_of(lost.root), *homes),
        ((StepAction.CREATE, lost.child.object),),
        f"as a repair, since it goes with {lost.root.address}",
    )


def _estimate(plan: Plan, asked: Rearrangement) -> Plan:
    """Without providers, as for another tool's plan."""
    changes = (
        replace(change, action=Action.REPLACE, taken_along=along)
        if (along := asked.taken_along.get(change.address)) and not change.deposed
        else change
        for change in plan.changes
    )
    return replace(plan, changes=tuple(changes))
