"""The plan that the safe order runs, once objects are kept: whole, or the first of its rounds.

Rounds cost the user a second approval, and a plan that does not show all. So they are taken where
no whole plan exists (unknown keys), or where they spare a replacement (a deferred read) and open
no new race.
"""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from ordino.engine.changes import Plan, PlanMode
from ordino.engine.order import NO_ADJUSTMENTS, Adjustments
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.find.child_lost import ChildLost, find_lost_children
from ordino.hazards.find.coexistence import ProtectiveWaits
from ordino.hazards.find.deferred_read import find_deferred_reads
from ordino.hazards.find.finding import Race
from ordino.hazards.find.unknown_keys import KeysUnknown, find_unknown_keys
from ordino.hazards.repair.first_round import first_round, helped_by_rounds
from ordino.hazards.repair.lost_children import with_children
from ordino.hazards.repair.search import RepairedOrder, Repairer
from ordino.hazards.repair.state_moves import Kept, Replan
from ordino.hazards.wording import listed
from ordino.language.graph import Node


class SafePlan(Struct, frozen=True):
    kept: Kept
    repairer: Repairer
    repaired_order: RepairedOrder
    rounds: str | None = None
    """How it gets past what cannot be planned yet, as a sentence."""
    lost: tuple[ChildLost, ...] = ()
    """The children that it loses, be they replaced with their parents or not."""

    @property
    def plan(self) -> Plan:
        return self.repaired_order.plan

    @property
    def races(self) -> list[Race]:
        return [*self.repaired_order.repaired, *self.repaired_order.open_races]


def find_safe_plan(
    reference: Repairer, kept: Kept, replan: Replan | None, *, splits_for_reads: bool
) -> SafePlan | None:
    safe = _whole_or_first_round(reference, kept, splits_for_reads)
    if safe is None:
        return None
    safe = replace(safe, lost=tuple(find_lost_children(safe.repairer.evidence)))
    # After a round, the next plan finds what is gone.
    return safe if safe.rounds else _with_children(reference, safe, replan) or safe


def _with_children(reference: Repairer, safe: SafePlan, replan: Replan | None) -> SafePlan | None:
    """None where no child can be replaced with its parent, or that would bring a race about."""
    found = with_children(reference.evidence, safe.kept, safe.lost, replan)
    if found is None:
        return None
    plan, waits = found
    base = Adjustments.merged([safe.repairer.base, waits])
    repairer = Repairer(reference.evidence.about(plan), base)
    repaired = None if repairer.first_order.is_cyclic else repairer.repair()
    before = {race.needs for race in safe.repaired_order.open_races}
    if repaired is None or any(race.needs not in before for race in repaired.open_races):
        return None
    return replace(safe, repairer=repairer, repaired_order=repaired)


def _whole_or_first_round(
    reference: Repairer, kept: Kept, splits_for_reads: bool
) -> SafePlan | None:
    if unknown := find_unknown_keys(kept.evidence):
        return _past_unknown_keys(kept, unknown)
    repairer = _after_moves(reference, kept) if kept.moves else reference
    in_rounds = _after_reads(kept, repairer) if splits_for_reads else None
    return in_rounds or _repaired(kept, repairer)


def _repaired(kept: Kept, repairer: Repairer, rounds: str | None = None) -> SafePlan | None:
    repaired_order = repairer.repair()
    return SafePlan(kept, repairer, repaired_order, rounds) if repaired_order else None


def _after_moves(reference: Repairer, kept: Kept) -> Repairer:
    """A parent's replacement kept its old children apart from its new ones. Now waits must."""
    repairer = Repairer(kept.evidence)
    if reference.evidence.plan.unknown_keys or reference.first_order.is_cyclic:
        return repairer
    if not repairer.first_order.is_cyclic:
        protective_waits = ProtectiveWaits(reference.evidence, reference.first_order)
        if waits := tuple(protective_waits.lost_in(repairer.first_order, kept.moves)):
            careful = Repairer(kept.evidence, Adjustments(waits=waits))
            return repairer if careful.first_order.is_cyclic else careful
    return repairer


def _past_unknown_keys(kept: Kept, unknown: list[KeysUnknown]) -> SafePlan | None:
    evidence, plan = kept.evidence, kept.evidence.plan
    if plan.options.mode is PlanMode.DESTROY:
        whole = evidence.about(replace(plan, unknown_keys=(), unplanned=frozenset()))
        text = "Ordino destroys what the state has, for which it needs no keys."
        return _repaired(kept, Repairer(whole), text)
    if plan.options.mode is not PlanMode.NORMAL or not all(each.roots for each in unknown):
        return None
    first = listed(change.address for each in unknown for change in each.roots)
    text = f"Ordino applies in rounds: first {first}, and then it plans the rest."
    return _repaired(kept, _first_round(evidence, [each.node for each in unknown]), text)


def _after_reads(kept: Kept, whole: Repairer) -> SafePlan | None:
    """None where rounds would not help, or would bring a race about."""
    evidence = whole.evidence
    deferred = [] if whole.first_order.is_cyclic else list(find_deferred_reads(evidence))
    if not (deferred := helped_by_rounds(evidence, deferred)):
        return None
    reads = listed(read.address for each in deferred for read in each.reads)
    text = f"Ordino applies in rounds: it reads {reads}, and then plans the rest."
    safe = _repaired(
        kept, _first_round(evidence, [each.block for each in deferred], whole.base), text
    )
    before = {race.needs for race in whole.open_races(whole.first_order)}
    return (
        safe
        if safe and all(race.needs in before for race in safe.repaired_order.open_races)
        else None
    )


def _first_round(
    evidence: Evidence, held_back: Iterable[Node], base: Adjustments = NO_ADJUSTMENTS
) -> Repairer:
    first = first_round(evidence, held_back)
    return Repairer(evidence.about(first.plan), Adjustments.merged([base, first.adjustments]))
