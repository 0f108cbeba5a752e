"""Keeping an object by moving its state entry, where only its address was to change.

This comes before any repair of the order, and does not ask whether the two steps race: a renamed
database is kept whatever else changes in the plan. A move changes what there is to do, so the
plan is made again, and a move stays only if its object is then left standing.

That plan may show more to keep, since values are known in it that were not before.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import Instance, ObjectAddress
from ordino.base.digraph import reach
from ordino.engine.changes import Action, Change, Plan, Rearrangement, Reason
from ordino.hazards import laws
from ordino.hazards.edits.list_advice import completed
from ordino.hazards.evidence.claims import have_other_names, spellings
from ordino.hazards.evidence.clashes import Clash, clashes
from ordino.hazards.evidence.likeness import attributes, could_become, respelt
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.stakes import Claim
from ordino.hazards.find.name_shift import find_name_shifts
from ordino.hazards.twins import ALWAYS_IN_PLACE, Twin, find_twins
from ordino.language.values import null

Replan = Callable[[Rearrangement], Plan]
_MOST_PLANS = 8


class Kept(Struct, frozen=True):
    evidence: Evidence
    """Of the plan with the entries moved."""
    objects: Mapping[Instance, Instance] = {}
    """From where Terraform's plan has each, to its new address."""
    moves: Mapping[Instance, Instance] = {}
    """These, and the entries that they push out."""
    failed: frozenset[Instance] = frozenset()
    """Those that were to be kept, but for which no plan could be made."""


class _Pair(Struct, frozen=True):
    old: Change
    new: Change
    claim: Claim
    parents: frozenset[object] = frozenset()
    """The new objects that its claim is unknown through. It holds only if they are kept too."""


def keep_objects(reference: Evidence, twins: Sequence[Twin], replan: Replan | None) -> Kept:
    """Without `replan`, as for another tool's plan, the outcome of the moves is estimated."""
    kept, refused = Kept(reference), set[Instance]()
    pairs = _pairs(reference, twins)
    for _ in range(_MOST_PLANS):
        origin = {goal: source for source, goal in kept.moves.items()}
        fresh = _standing_together(
            kept.evidence, [p for p in pairs if origin.get(at := p.old.address, at) not in refused]
        )
        if not fresh:
            return kept
        wanted = {pair.old.address: pair.new.address for pair in fresh}
        step = completed(kept.evidence, wanted)
        objects = {**kept.objects, **{origin.get(at, at): goal for at, goal in wanted.items()}}
        moves = {**kept.moves, **{origin.get(at, at): goal for at, goal in step.items()}}
        asked = rearrangement(reference, moves, objects)
        plan = replan(asked) if replan else _estimate(reference, asked)
        evidence = reference.about(plan)
        if spoilt := _remade(evidence, fresh) or _harmful(reference, evidence, fresh, asked):
            refused.update(origin.get(at, at) for at in spoilt)
        elif plan.errored and replan:
            return replace(kept, failed=frozenset(objects.keys() - kept.objects.keys()))
        else:
            kept = Kept(evidence, objects, moves)
            refused.update(moves)
            pairs = _pairs(evidence, find_twins(evidence))
    return kept


def _pairs(evidence: Evidence, twins: Iterable[Twin]) -> list[_Pair]:
    """The same claim under two addresses: twins, and the members of a list that has shifted."""

    def of_twin(twin: Twin, claim: Claim) -> _Pair:
        is_known = claim.key(twin.new.after) is not None
        parents = (twin.parents.get(name, ()) for name in (() if is_known else claim.arguments))
        return _Pair(twin.old, twin.new, claim, frozenset().union(*parents))

    @cache
    def claimants(kind: Hashable, claim: Claim) -> Counter[Hashable]:
        alike = (c for c in evidence.managed if evidence.kind_of(c) == kind)
        return Counter(claim.key(change.before) for change in alike if not change.deposed)

    def names_one(pair: _Pair) -> bool:
        """An id that several entries share, such as that of their group, is no one's name."""
        old, claim = pair.old, pair.claim
        return claimants(evidence.kind_of(old), claim)[claim.key(old.before)] == 1

    def is_replaced(clash: Clash) -> bool:
        """Two objects with two names are two, even if one takes over the other's address."""
        old, new = clash.old, clash.new
        is_one = clash.claim.is_name or not have_other_names(evidence, old, new)
        return is_one and clash.is_identity and Action.REPLACE in (old.action, new.action)

    shifts = (s for s in find_name_shifts(evidence) if s.is_in_a_list and not s.is_guessed)
    found = [
        *(of_twin(twin, twin.claim) for twin in twins if twin.claim),
        *(_Pair(c.old, c.new, c.claim) for c in filter(is_replaced, clashes(evidence))),
        *(_Pair(shift.old, shift.new, shift.claim) for shift in shifts),
    ]
    found = [p for p in found if laws.may_keep(evidence, p.old, p.new) and names_one(p)]
    olds, news = Counter(p.old.address for p in found), Counter(p.new.address for p in found)
    return [pair for pair in found if olds[pair.old.address] == news[pair.new.address] == 1]


def _standing_together(evidence: Evidence, pairs: list[_Pair]) -> list[_Pair]:
    """Without those whose parent is not among them, nor their children in turn."""
    by_new: dict[object, Instance] = {pair.new.address: pair.old.address for pair in pairs}
    olds = set(by_new.values())
    children: dict[Instance | None, list[Instance | None]] = defaultdict(list)
    for pair in pairs:
        around = laws.lost_parents(evidence, pair.old, pair.new, pair.claim)
        parents = [each.address if each.address in olds else None for each in around]
        for parent in (*parents, *map(by_new.get, pair.parents)):
            children[parent].append(pair.old.address)
    orphans = reach([None], children.__getitem__)
    return [pair for pair in pairs if pair.old.address not in orphans]


def rearrangement(
    reference: Evidence, moves: Mapping[Instance, Instance], objects: Mapping[Instance, Instance]
) -> Rearrangement:
    """Law 5: the triggers fire and the provisioners run that would have without the moves.

    An entry that is pushed out is never renamed into what its new address asks for.
    """
    staying = set(objects.values())
    provisioned = (c.address for c in reference.doing(Action.REPLACE) if reference.provisioners(c))
    return Rearrangement(
        moves=moves,
        remade=frozenset({*provisioned, *moves.values()} - staying),
        triggered={
            change.address: change.reason is Reason.TRIGGERED
            for change in reference.managed
            if change.action is not Action.CREATE and not change.deposed
        },
    )


def _remade(after: Evidence, pairs: Iterable[_Pair]) -> list[Instance]:
    """The objects that a move does not save."""
    return [
        pair.old.address
        for pair in pairs
        if (change := after.changes.get(pair.new.object))
        if change.action not in (Action.NO_OP, Action.UPDATE)
        or pair.claim.key(change.after) not in (pair.claim.key(change.before), None)
    ]


def _harmful(
    reference: Evidence,
    after: Evidence,
    pairs: Sequence[_Pair],
    asked: Rearrangement,
) -> list[Instance]:
    """The moves that cost an object which may hold data, and which Terraform would spare.

    The one that has left a shortened list is destroyed in place of the last, and does not count.
    """
    left = {goal for goal in asked.moves.values() if _is_deleted(after, goal)}
    losses = laws.new_losses(reference.plan, after.plan, excused=left)
    lost = {change.address.block for change in losses if after.may_hold_data(change)}
    to_blame = lost.union(*(after.graph.dependencies(b) for b in lost if b in after.graph.links))
    blamed = [pair.old.address for pair in pairs if pair.new.address.block in to_blame]
    return blamed or [pair.old.address for pair in pairs if lost]


def _is_deleted(evidence: Evidence, at: Instance) -> bool:
    change = evidence.changes.get(ObjectAddress(at))
    return change is not None and change.action is Action.DELETE


def _estimate(evidence: Evidence, asked: Rearrangement) -> Plan:
    """What planning again would give, as far as the order cares."""
    plan, moves = evidence.plan, asked.moves
    arrivals = {goal: evidence.changes.get(ObjectAddress(at)) for at, goal in moves.items()}

    def outcome(change: Change) -> Iterator[Change]:
        at = change.address
        if change.deposed or (at not in moves and at not in arrivals):
            yield change
        elif old := arrivals.get(at):
            action = Action.REPLACE if at in asked.remade else _action(evidence, old, change)
            yield replace(
                change,
                action=Action.DELETE if change.action is Action.DELETE else action,
                before=old.before,
                after=old.before if action is Action.NO_OP else change.after,
                previous_address=old.previous_address or old.address,
            )
        elif change.action is not Action.DELETE:
            yield replace(change, action=Action.CREATE, before=null())

    state = plan.prior_state.copy()
    state.objects = {
        at if at.deposed else ObjectAddress(moves.get(at.instance, at.instance)): stored
        for at, stored in state.objects.items()
    }
    changes = tuple(each for change in plan.changes for each in outcome(change))
    return replace(plan, changes=changes, previous_state=state, prior_state=state)


def _action(evidence: Evidence, old: Change, new: Change) -> Action:
    spelt = spellings(evidence, new)
    before, after = (attributes(respelt(side, spelt)) for side in (old.before, new.after))
    differences = {
        n for n in evidence.written(new) if not could_become(after.get(n), before.get(n))
    }
    facts = evidence.facts_of(new)
    if facts and facts.in_place is not None and differences - {*facts.in_place, *ALWAYS_IN_PLACE}:
        return Action.REPLACE
    return Action.UPDATE if differences else Action.NO_OP
