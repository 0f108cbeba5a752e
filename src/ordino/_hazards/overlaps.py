"""`exclusive-overlap` and `same-object-removed`: a create that does not wait for a destroy."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Self

from ordino._addresses import Instance
from ordino._changes import Change
from ordino._digraph import reach
from ordino._hazards.claims import Clash, clashes
from ordino._hazards.evidence import Evidence
from ordino._hazards.finding import Race, Remedy, destroy_of
from ordino._hazards.inherited import Inheritance, is_inherited
from ordino._hazards.keeping import can_keep, completed, keep
from ordino._hazards.model import Cause, Code, Edit, Hazard, Level
from ordino._hazards.shifts import shift_advice
from ordino._hazards.twins import Twin
from ordino._hazards.wording import and_others, command, listed
from ordino._order import AddedWait, Repairs, StepAction, StepName


class Overlap(Race):
    def __init__(self, evidence: Evidence, clash: Clash, twin: Twin | None) -> None:
        severity = Level.WARNING if clash.claim.second_create is None else Level.ERROR
        super().__init__(evidence, severity, clash.old, clash.new)
        self.old, self.new, self.claim, self.twin = clash.old, clash.new, clash.claim, twin

    @property
    def kin(self) -> Hashable:
        """The instances of a shifted list belong together, be they replaced or destroyed."""
        blocks = self.old.address.block, self.new.address.block
        return self.code, self.severity, blocks, self.old is self.new

    @property
    def needs(self) -> tuple[StepName, StepName]:
        return destroy_of(self.old), (StepAction.CREATE, self.new.object)

    def _kept(self, group: Sequence[Self]) -> list[tuple[Change, Change]]:
        pairs = [(e.old, e.new) for e in group if can_keep(self.evidence, e.old, e.new, e.twin)]
        is_one_to_one = all(
            len({c.address for c in side}) == len(pairs) for side in zip(*pairs, strict=True)
        )
        return pairs if is_one_to_one else []

    def remedies(self, group: Sequence[Self]) -> Iterator[Remedy]:
        kept = self._kept(group)
        # Destroying first would leave a moment without the object, which a move does not.
        if kept and self.code is Code.SAME_OBJECT_REMOVED:
            yield keep(kept)
        if not self.evidence.holds_data(self.old):
            yield from self._destroying_first(group)
        if kept and self.code is Code.EXCLUSIVE_OVERLAP:
            yield keep(kept)

    def _destroying_first(self, group: Sequence[Self]) -> Iterator[Remedy]:
        """From the least to the most that it may take."""
        evidence = self.evidence
        text = f"Ordino destroys {listed(each.old.object for each in group)} first."
        reason = f"as a repair, since both have the same {listed(self.claim.attributes)}"
        waits = tuple(
            AddedWait((e.needs[0],), (e.needs[1],), reason) for e in group if e.old is not e.new
        )
        if waits:
            yield Remedy(text, Repairs(waits=waits))
        olds = [each.old for each in group]
        if not all(self._may_turn(old) for old in olds):
            return
        flags = {old.object: False for old in olds if evidence.is_flagged(old)}
        yield Remedy(text, Repairs(waits=waits, flags=flags))

        holders = evidence.doomed_holders
        involved = reach(
            [old.object for old in olds], lambda at: (h.object for h in holders.get(at, ()))
        )
        turned = [evidence.changes[at] for at in involved]
        if all(self._may_turn(change) for change in turned):
            blocks = {change.address.block for change in turned}
            released = frozenset(
                (dependent.object, block)
                for block in blocks
                for dependent in evidence.flagged_dependents.get(block, ())
                if dependent.object not in involved
            )
            flags = {change.object: False for change in turned if evidence.is_flagged(change)}
            yield Remedy(text, Repairs(waits=waits, flags=flags, released=released))

    def _may_turn(self, change: Change) -> bool:
        evidence = self.evidence
        if not evidence.is_flagged(change):
            return True
        return not evidence.asks_for_create_first(change) and not evidence.holds_data(change)

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, old, new = self.evidence, self.old, self.new
        names = listed(self.claim.attributes)
        if old is new:
            pair = f"the new and the old {new.address} have the same {names}"
            chain = Inheritance(evidence, old.address.block)
            block = evidence.block(old)
            flag = block.lifecycle.create_before_destroy_range if block else None
            why = chain.causes or [Cause(f"{old.address.block} sets create_before_destroy", flag)]
            source = chain.source or evidence.own_source(old.address.module.path, flag)
        else:
            pair = f"the new {new.address} has the same {names} as the old {old.object}"
            why, source = (
                [Cause(f"nothing makes its create wait for the destroy of {old.object}")],
                None,
            )
        same = Cause(pair, evidence.source_of(new, self.claim.attributes[0].partition(".")[0]))
        causes = [*why, same] if old is new else [same, *why]
        cure, edits = self._cure(group)
        summary = self._summary(names) + and_others(group)
        return self.hazard(group, summary, causes, cure, source=source, edits=edits)

    @abstractmethod
    def _summary(self, names: str) -> str: ...

    def _cure(self, group: Sequence[Self]) -> tuple[str, list[Edit]]:
        evidence, old, new = self.evidence, self.old, self.new
        if self.twin and self.twin.new is new:
            return "Keep the old object with the moved block of the rename (`ordino fix`).", []
        if kept := self._kept(group):
            moves = completed(evidence, {old.address: new.address for old, new in kept})
            return shift_advice(evidence, kept, moves), []
        if old is new and is_inherited(evidence, old):
            chain = Inheritance(evidence, old.address.block)
            if chain.links:
                return chain.cure()
        other = f"give the new object another {listed(self.claim.attributes)}"
        if old is new:
            return f"Remove create_before_destroy from {old.address.block}, or {other}.", []
        if evidence.holds_data(old):
            return f"The old object holds data. Keep it with a moved block, or {other}.", []
        targets = (f"-target={each.old.address}" for each in group)
        first = command(evidence.program, "destroy", *dict.fromkeys(targets))
        then = command(evidence.program, "apply")
        return f"Either {other}, or destroy the old one first:{first}{then}", []


class ExclusiveOverlap(Overlap):
    code = Code.EXCLUSIVE_OVERLAP

    def _summary(self, names: str) -> str:
        old = "the old one" if self.old is self.new else self.old.object
        verb = "would" if self.old is self.new else "may"
        return (
            f"{self.reference} {verb} create {self.new.address} while {old} still has its {names}. "
            "Only one can, so the create is refused."
        )


class SameObjectRemoved(Overlap):
    code = Code.SAME_OBJECT_REMOVED

    def _summary(self, names: str) -> str:
        old = "the old one" if self.old is self.new else f"the old {self.old.object}"
        doubt = "seem to be" if self.severity is Level.WARNING else "are"
        verb = "would" if self.old is self.new else "may"
        return (
            f"The new {self.new.address} and {old} {doubt} the same remote object, and "
            f"{self.reference} {verb} destroy it last. The apply succeeds, and the object is gone."
        )


def find_overlaps(evidence: Evidence, twins: Mapping[Instance, Twin]) -> Iterator[Overlap]:
    for clash in clashes(evidence):
        is_refused = clash.claim.is_refused(clash.new.after)
        twin = None if clash.old.deposed else twins.get(clash.old.address)
        yield (ExclusiveOverlap if is_refused else SameObjectRemoved)(evidence, clash, twin)
