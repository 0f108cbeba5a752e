"""Keeping an object by moving its state entry, where only its address was to change."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from ordino._addresses import Instance, ObjectAddress
from ordino._changes import Action, Change, Reason
from ordino._hazards.evidence import Evidence
from ordino._hazards.finding import Remedy
from ordino._hazards.twins import Twin, sketch
from ordino._hazards.wording import listed
from ordino._order import Repairs
from ordino._state import StoredObject

_ASKED_FOR = (Reason.TAINTED, Reason.REQUESTED, Reason.TRIGGERED)


def can_keep(evidence: Evidence, old: Change, new: Change, twin: Twin | None) -> bool:
    """A move never stands in for a replacement that was asked for, or that runs provisioners."""
    if old.deposed or old.address == new.address or evidence.stored[old.object].tainted:
        return False
    if any(each.reason in _ASKED_FOR or evidence.has_provisioners(each) for each in (old, new)):
        return False
    if twin and twin.new is new:
        return True
    return not sketch(evidence, new, evidence.replay).differences(old)


def keep(pairs: Sequence[tuple[Change, Change]]) -> Remedy:
    olds = listed(old.address for old, _ in pairs)
    what = "object, and only moves its" if len(pairs) == 1 else "objects, and only moves their"
    text = f"Ordino keeps the {what} state entry: {olds}."
    return Remedy(text, Repairs(moves={old.address: new.address for old, new in pairs}))


def completed(evidence: Evidence, moves: Mapping[Instance, Instance]) -> dict[Instance, Instance]:
    """An object that is pushed out of its address takes the one that its chain leaves free."""
    goals = set(moves.values())
    result = dict(moves)
    for start in moves.keys() - goals:
        end = moves[start]
        while end in moves:
            end = moves[end]
        if ObjectAddress(end) in evidence.stored:
            result[end] = start
    return result


def after_moves(
    evidence: Evidence, moves: Mapping[Instance, Instance]
) -> tuple[Iterable[Change], Mapping[ObjectAddress, StoredObject]]:
    """The changes and the state that planning again would give, as far as the order cares."""
    everyone = completed(evidence, moves)
    arrivals = {goal: evidence.changes[ObjectAddress(at)] for at, goal in everyone.items()}
    kept = set(moves.values())

    def outcome(change: Change) -> Change | None:
        at = change.address
        if change.deposed or (at not in everyone and at not in arrivals):
            return change
        if at in kept:
            return None
        if at in arrivals:
            return replace(change, before=arrivals[at].before)
        return replace(change, action=Action.CREATE) if change.action is Action.REPLACE else None

    stored = {
        at if at.deposed else ObjectAddress(everyone.get(at.instance, at.instance)): each
        for at, each in evidence.stored.items()
    }
    return filter(None, map(outcome, evidence.plan.changes)), stored
