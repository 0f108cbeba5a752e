"""What the safe plan does about each finding in Terraform's.

The two plans share no objects in memory, and a kept object has another address in each:

    Terraform's    destroy policy.old, update role     a race: the role still uses the policy
    the safe one   policy.old has moved to policy.new

So a race is looked up by the addresses of its parties, with the moves followed. One that the safe
plan does not have at all has gone with a kept object, or waits for a later round.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from ordino.base.addresses import Instance, ObjectAddress
from ordino.engine.changes import Action, Change
from ordino.hazards.evidence.likeness import could_become
from ordino.hazards.find.child_lost import ChildLost
from ordino.hazards.find.data_replaced import DataReplaced
from ordino.hazards.find.deferred_read import DeferredRead
from ordino.hazards.find.destroy_in_use import LateLifecycle
from ordino.hazards.find.finding import Finding, Race
from ordino.hazards.find.name_shift import NameShift
from ordino.hazards.find.rename_without_moved import Rename
from ordino.hazards.hazard import Level
from ordino.hazards.repair.safe_plan import SafePlan
from ordino.hazards.wording import AFTER_KEEPING, listed
from ordino.language.values import at_path

_KEEPS = "Ordino keeps the old object, and only moves its state entry."
_SHIFTS = "Ordino renames nothing: it moves each state entry to the index that has its name."
_NEXT_ROUND = "Ordino leaves this to the next round, where it is judged again."
_READS_AGAIN = "Ordino reads it again when the steps are done, and creates it if it is gone."


def repairs_of(findings: Iterable[Finding], safe: SafePlan) -> dict[Finding, str]:
    """A sentence for each that the safe plan repairs."""
    outcomes = _Outcomes(safe)
    return {each: repair for each in findings if (repair := outcomes.of(each))}


def only_in(safe: SafePlan, findings: Sequence[Finding]) -> Iterator[Finding]:
    """The races and the lost children of the safe plan that are not among these findings."""
    moves = safe.kept.moves
    known = {_identity(each, moves) for each in findings if isinstance(each, Race)}
    yield from (race for race in safe.races if _identity(race, {}) not in known)
    children = (each.child.address for each in findings if isinstance(each, ChildLost))
    told = {moves.get(at, at) for at in children}
    yield from (each for each in safe.lost if each.child.address not in told)


def without_needless(findings: Iterable[Finding], safe: SafePlan) -> list[Finding]:
    """A replacement that a repair spares, or leaves to a later round, has lost no data yet."""
    replaced = {each.address for each in safe.plan.changes if each.action is Action.REPLACE}
    moves, findings = safe.kept.moves, list(findings)
    read_too_early = {
        each.changes[0].address for each in findings if isinstance(each, DeferredRead)
    }

    def is_needless(finding: Finding) -> bool:
        at = finding.changes[0].address
        if finding.evidence is not safe.repairer.evidence:
            at = moves.get(at, at)
        if at.block in safe.plan.unplanned:
            change = safe.kept.evidence.changes.get(ObjectAddress(at))
            return change is None or change.action is not Action.REPLACE or _may_stay(change)
        return at not in replaced or at in read_too_early

    return [each for each in findings if not (isinstance(each, DataReplaced) and is_needless(each))]


def _may_stay(change: Change) -> bool:
    """Whether all that forces its replacement is unknown, and so may turn out as it was."""
    paths = change.replace_paths
    return all(could_become(at_path(change.after, p), at_path(change.before, p)) for p in paths)


class _Outcomes:
    def __init__(self, safe: SafePlan) -> None:
        self._safe = safe
        order = safe.repaired_order
        self._of_races: dict[Hashable, str | None] = {
            **{_identity(race, {}): None for race in order.open_races},
            **{_identity(race, {}): text for race, text in order.repaired.items()},
        }
        self._at_risk = {at.instance for at in safe.plan.at_risk}
        self._lost = {each.child.address: each for each in safe.lost}
        kept = safe.kept.objects
        self._by_keeping = f"Ordino keeps {listed(kept)}{AFTER_KEEPING}" if kept else None

    def of(self, finding: Finding) -> str | None:
        safe, kept = self._safe, self._safe.kept
        if isinstance(finding, LateLifecycle):
            return self.of(finding.cause)
        if finding.code.stops_planning:
            return safe.repaired_order.cycle_repair or safe.rounds or self._by_keeping
        old = finding.changes[0]
        is_before_moves = finding.evidence is not safe.repairer.evidence
        if isinstance(finding, ChildLost):
            return self._of_child(finding)
        if is_before_moves and old.address in kept.objects and not old.deposed:
            if isinstance(finding, NameShift):
                return _SHIFTS
            return _KEEPS if isinstance(finding, Race | Rename) else None
        if isinstance(finding, DeferredRead):
            now = kept.evidence.changes.get(old.object)
            if now is None or now.action is not Action.REPLACE:
                return self._by_keeping
            return safe.rounds if finding.block in safe.plan.unplanned else None
        if isinstance(finding, Race):
            return self._of_race(finding, kept.moves if is_before_moves else {})
        return None

    def _of_child(self, finding: ChildLost) -> str | None:
        safe, at = self._safe, finding.child.address
        if finding.severity is Level.NOTE:
            return None
        if self._lost.get(at) is not finding:
            at = safe.kept.moves.get(at, at)
        lost = self._lost.get(at)
        if lost is None:
            return _NEXT_ROUND if self._waits(finding) else self._by_keeping
        change = safe.repairer.evidence.changes.get(lost.child.object)
        if change and change.taken_along:
            return f"Ordino replaces what is lost along with {lost.root.address.block}."
        # An update would come before the closing read, and fail.
        return _READS_AGAIN if lost.can_be_remade and lost.child.action is Action.NO_OP else None

    def _waits(self, finding: Finding) -> bool:
        parties = (change.address for change in finding.changes)
        return any(at in self._at_risk or at.block in self._safe.plan.unplanned for at in parties)

    def _of_race(self, race: Race, moves: Mapping[Instance, Instance]) -> str | None:
        if (identity := _identity(race, moves)) in self._of_races:
            return self._of_races[identity]
        return _NEXT_ROUND if self._waits(race) else self._by_keeping


def _identity(race: Finding, moves: Mapping[Instance, Instance]) -> Hashable:
    """Its first party is an old object, which a move takes along, and its second an address."""
    old, *others = race.changes
    rest = (other.address for other in others)
    return race.code, moves.get(old.address, old.address), old.deposed, *rest
