"""What no repair, no edit and no printed cure may do, whatever the provider and the facts.

docs/hazards.md states the laws. The hazards only propose. Each kind of reviewed has one function
here that can turn it down:

    a change of order                                   may_reorder
    a cure or an edit that has something destroyed      may_hasten
    calling two objects twins                           are_distinct
    moving a state entry                                may_keep
    the plan that moves or edits lead to                new_losses
    `create_before_destroy` in the source               may_flag
    a reference or `depends_on` in the source           may_depend
    making again what goes with its parent              may_remake
    destroying it for that, as a trigger does           is_disposable
    a way past a plan that Terraform cannot make    unasked_losses

Laws 6 to 8 are about reports and results. `rounds`, `closing` and `reviewing` hold those.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import zip_longest

from ordino.base.addresses import BlockAddress, Instance, Key, Mode, ObjectAddress
from ordino.base.estate_addresses import root_of
from ordino.engine.changes import Action, Change, Plan, Reason
from ordino.engine.order import Adjustments, StepAction
from ordino.hazards.evidence.claims import differ_plainly, have_other_names
from ordino.hazards.evidence.facts import Facts
from ordino.hazards.evidence.likeness import attributes, could_become
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.stakes import Claim
from ordino.hazards.evidence.type_facts import Relation
from ordino.language.config import uses
from ordino.language.hcl import Expression, traversals

_ASKED_FOR = (Reason.TAINTED, Reason.REQUESTED, Reason.TRIGGERED)
_DESTROYING = (Action.DELETE, Action.REPLACE)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_SERIAL = re.compile(
    rf"(?:(?:^|[_-])(?:v|r|q|gen|rev|(?:{_MONTHS})[a-z]*)[_-]?)?\d+(?:[_-](?:{_MONTHS})[a-z]*)?|[_-]"
)


def may_hasten(evidence: Evidence, olds: Iterable[Change]) -> bool:
    """Law 4: whether these may be destroyed sooner, or more surely, than by Terraform.

    A database survives a create-first replacement that is refused. Destroying it first would turn
    that failure into a loss.
    """
    return not any(map(evidence.may_hold_data, olds))


def may_reorder(
    evidence: Evidence,
    adjustments: Adjustments,
    *,
    is_needed: bool = True,
    sure_to_go: Collection[ObjectAddress] = (),
) -> bool:
    """`is_needed` says that Terraform's order is known to fail.

    Law 5: a destroy provisioner that says goodbye to a name must not come after the hello of its
    successor, unless nothing else would work.
    """
    changes = evidence.changes
    hastened = {
        *(at for at, is_create_first in adjustments.flags.items() if not is_create_first),
        *(at for at, _ in adjustments.released),
        *(
            at
            for wait in adjustments.waits
            if any(action is not StepAction.DESTROY for action, _ in wait.after)
            for action, at in wait.before
            if action is StepAction.DESTROY and at not in sure_to_go
        ),
    }
    overruled = (changes[at] for at, flag in adjustments.flags.items() if not flag)
    delayed = (changes[at] for at, flag in adjustments.flags.items() if flag and not is_needed)
    return may_hasten(evidence, map(changes.__getitem__, hastened)) and not (
        any(map(evidence.asks_for_create_first, overruled))
        or any(
            c.action is Action.REPLACE and _says_goodbye(evidence, c.address.block) for c in delayed
        )
    )


def _says_goodbye(evidence: Evidence, address: BlockAddress) -> bool:
    block = evidence.configuration.block(address)
    return block is not None and any(each.on_destroy for each in block.provisioners)


def may_flag(evidence: Evidence, address: BlockAddress) -> bool:
    """A flag has no fallback, skips destroy provisioners, and spreads to all that a block needs."""
    reached = (address, *evidence.graph.dependencies(address))
    return all(
        not _says_goodbye(evidence, block)
        and all(
            differ_plainly(evidence, change)
            for change in evidence.pending.get(block, ())
            if change.action is Action.REPLACE
        )
        for block in reached
        if block.resource.mode is Mode.MANAGED and block not in evidence.create_first
    )


def may_depend(
    evidence: Evidence, waiters: Collection[BlockAddress], awaited: Collection[BlockAddress]
) -> bool:
    """A dependency closes no loop, and spreads `create_before_destroy` to no further block."""
    reached = set(awaited).union(*map(evidence.graph.dependencies, awaited))
    if not reached.isdisjoint(waiters):
        return False
    spreads = any(block in evidence.create_first for block in waiters)
    return not spreads or all(
        block in evidence.create_first for block in reached if block.resource.mode is Mode.MANAGED
    )


def may_remake(evidence: Evidence, child: Change) -> bool:
    """To make it again would gloss over a loss that `prevent_destroy` forbids."""
    block = evidence.block(child)
    return block is not None and not block.lifecycle.prevent_destroy


def is_disposable(evidence: Evidence, child: Change) -> bool:
    """Laws 4 and 5, for an object on which Terraform takes no destroy step.

    The fact that it goes with its parent may be wrong, and so is no licence to destroy it.
    """
    return (
        may_remake(evidence, child)
        and may_hasten(evidence, [child])
        and not evidence.provisioners(child)
    )


def are_distinct(evidence: Evidence, old: Change, new: Change, *, is_same_claim: bool) -> bool:
    """Laws 2 and 3: however alike they look, the new one is meant to be another object.

    user["alice"] and user["bob"] are two people, and token.v1 and token.v2 a rotation.
    """
    if is_same_claim:
        return _has_an_idle_key(evidence, old.address, new.address)
    return (
        have_other_names(evidence, old, new)
        or _are_siblings(old.address, new.address)
        or _is_next_in_series(old.address, new.address)
    )


def _keys(at: Instance) -> list[Key]:
    return [*(key for _, key in at.module.steps), at.key]


def _are_siblings(old: Instance, new: Instance) -> bool:
    """Two keys of one block. Going from `count` to `for_each` only spells the keys anew."""
    pairs = zip(_keys(old), _keys(new), strict=False)
    return old.block == new.block and any(a != b and type(a) is type(b) for a, b in pairs)


def _is_next_in_series(old: Instance, new: Instance) -> bool:
    """Of the names on the way, counted from the block outwards, one has only another number."""
    names = ((at.resource.name, *reversed(at.module.path)) for at in (old, new))
    return any(
        one != other
        and any(char.isdigit() for char in one + other)
        and _SERIAL.sub("", one.lower()) == _SERIAL.sub("", other.lower())
        for one, other in zip_longest(*names, fillvalue="/")
    )


def _has_an_idle_key(evidence: Evidence, old: Instance, new: Instance) -> bool:
    """A `for_each` key that no argument uses can have changed only to get a new object."""

    def uses_the_key(depth: int) -> bool:
        configuration, path = evidence.configuration, new.module.path
        expressions: Iterable[Expression]
        if depth < len(path):
            call = configuration.call(path[: depth + 1])
            expressions = (argument.expression for argument in call.arguments.values())
        else:
            block = configuration.block(new.block)
            expressions = (use.expression for use in uses(block.body)) if block else ()
        return any(found.root == "each" for each in expressions for found in traversals(each))

    return old.block == new.block and any(
        isinstance(one, str) and isinstance(other, str) and one != other and not uses_the_key(depth)
        for depth, (one, other) in enumerate(zip(_keys(old), _keys(new), strict=True))
    )


def is_asked_for(evidence: Evidence, old: Change, new: Change) -> bool:
    """Law 3, but for provisioners: the user has said that the old object is to go."""
    return (
        evidence.stored[old.object].tainted
        or any(map(is_wanted, (old, new)))
        or _has_an_idle_key(evidence, old.address, new.address)
    )


def would_provision(evidence: Evidence, old: Change, new: Change) -> bool:
    """Whether Terraform runs a provisioner to destroy the one or to create the other."""
    return (
        old.action in _DESTROYING and any(p.on_destroy for p in evidence.provisioners(old))
    ) or (
        new.action is not Action.UPDATE
        and any(not p.on_destroy for p in evidence.provisioners(new))
    )


def may_keep(evidence: Evidence, old: Change, new: Change) -> bool:
    """For two addresses that make the same claim, which is all that law 2 accepts.

    In a list that shifts in place, each index is still created or destroyed as often as before,
    so the same provisioners run.
    """
    is_in_place = Action.UPDATE in (old.action, new.action)
    return not (
        old.deposed
        or old.address == new.address
        or root_of(old.address) != root_of(new.address)
        or old.importing
        or new.importing
        or is_asked_for(evidence, old, new)
        or (would_provision(evidence, old, new) and not is_in_place)
    )


def lost_parents(
    evidence: Evidence, old: Change, new: Change, claim: Claim | None
) -> Iterator[Change]:
    """The objects to be destroyed that `old` may live inside. Unless they stay, it cannot.

    An extension whose id is "shop.citext" lives in the database shop. That database only names
    its owner, and is worth keeping even while the role is replaced.
    """
    before, after = attributes(old.before), attributes(new.after)
    for _, argument, held in evidence.holdings([old]):
        is_claimed = claim is not None and argument in claim.arguments
        stays_inside = could_become(after.get(argument), before[argument])
        is_inside = is_claimed or evidence.relation(old, argument, held) is Relation.INSIDE
        if stays_inside and (is_inside or not evidence.may_hold_data(old)):
            yield held


def is_wanted(change: Change) -> bool:
    """Whether a flag, a taint or a trigger asks for this replacement."""
    return change.reason in _ASKED_FOR


def new_losses(before: Plan, after: Plan, *, excused: Collection[Instance] = ()) -> list[Change]:
    """What the second plan destroys or replaces, and the first would have left standing.

    Objects are told apart by where the state had them. The `excused` ones are judged elsewhere.
    """

    def origin(change: Change) -> tuple[Instance, str | None]:
        return change.previous_address or change.address, change.deposed

    spared = {origin(change) for change in before.changes if change.action not in _DESTROYING}
    return [
        change
        for change in after.changes
        if change.action in _DESTROYING and change.address.resource.mode is Mode.MANAGED
        if origin(change) in spared and change.address not in excused
    ]


def unasked_losses(facts: Facts, changes: Iterable[Change]) -> list[Change]:
    """Law 1: the destroys that may lose data, and that no flag, taint or trigger asked for."""
    return [
        change
        for change in changes
        if change.action in _DESTROYING and change.address.resource.mode is Mode.MANAGED
        if not change.deposed and not is_wanted(change)
        if facts.may_hold_data(change.address.resource.type)
    ]
