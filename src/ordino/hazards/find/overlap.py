"""`exclusive-overlap` and `same-object-removed`: a claim is taken before it is freed.

A list of two policies is reversed, so attachment[0] now attaches what attachment[1] did:

    create attachment[0]     adopts the attachment that exists, or is refused
    destroy attachment[1]    removes it, if it comes last

Which of the two codes it is depends on the remote. Without a fact we assume the silent one.

Mostly the object is kept, in `repair.state_moves`, and the race never starts. The repairs here are
for the rest. Those that destroy sooner are lawful only for a type that holds no data.

An update can take a claim too, or free one. And where nothing frees it, no order helps.
"""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Self

from ordino.base.addresses import Instance
from ordino.base.digraph import reach
from ordino.base.estate_addresses import root_of
from ordino.engine.changes import Action
from ordino.engine.estate import read_roots
from ordino.engine.order import AddedWait, Adjustments, StepAction, StepName
from ordino.hazards import laws
from ordino.hazards.advice import Advice, command
from ordino.hazards.edits.handover import forgetting, handover_advice, import_blocks
from ordino.hazards.edits.list_advice import shift_advice
from ordino.hazards.evidence.clashes import Clash, clashes, taken_inline
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.stakes import argument_of
from ordino.hazards.find.finding import Race, Repair, destroy_of
from ordino.hazards.find.inherited_create_first import Inheritance, is_inherited
from ordino.hazards.find.moved_between_roots import MovedBetweenRoots, is_moved
from ordino.hazards.find.name_shift import is_shift
from ordino.hazards.hazard import Cause, Code, Edit, Hazard, Level
from ordino.hazards.twins import Twin
from ordino.hazards.wording import KEEP_THE_TWIN, and_others, listed


class Overlap(Race):
    def __init__(self, evidence: Evidence, clash: Clash, twin: Twin | None) -> None:
        claim = clash.claim
        # What is not a name may be shared by a setting elsewhere, as a Multi-Attach volume is.
        is_sure = claim.second_create and (clash.is_freed or claim.is_name)
        super().__init__(evidence, Level.ERROR if is_sure else Level.WARNING, clash.old, clash.new)
        self.old, self.new, self.claim, self.twin = clash.old, clash.new, claim, twin
        self.clash = clash
        self.is_beyond_order = not clash.is_freed

    @property
    def group_key(self) -> Hashable:
        """The instances of a shifted list belong together, be they replaced or destroyed."""
        blocks = self.old.address.block, self.new.address.block
        steps = self.is_beyond_order, *(action for action, _ in self.needs)
        return self.code, self.severity, blocks, self.old is self.new, steps

    @property
    def needs(self) -> tuple[StepName, StepName]:
        old, new = self.old, self.new
        is_destroyed = old.action in (Action.DELETE, Action.REPLACE)
        freeing = destroy_of(old) if is_destroyed else (StepAction.UPDATE, old.object)
        taking = StepAction.UPDATE if new.action is Action.UPDATE else StepAction.CREATE
        return freeing, (taking, new.object)

    @property
    def _verbs(self) -> tuple[str, str]:
        """For the step that frees the claim, and the one that takes it."""
        (freeing, _), (taking, _) = self.needs
        return freeing.value, taking.value

    @property
    def _is_sure_to_go(self) -> bool:
        """The mount shop is removed, and shop/prod added. That is another object, not a rename.

        The old one is destroyed even if the create is refused, so a wait for that hastens nothing.
        """
        is_another = not (self.twin or (self.clash.is_whole and self.claim.is_name))
        is_removed = self.old.action is Action.DELETE and not self.evidence.timing(self.old).is_last
        return is_another and is_removed

    def repairs(self, group: Sequence[Self]) -> Iterator[Repair]:
        """From the least to the most that it may take."""
        if self.is_beyond_order:
            return
        evidence = self.evidence
        text = f"Ordino {self._verbs[0]}s {listed(each.old.object for each in group)} first."
        reason = f"as a repair, since both claim the same {listed(self.claim.labels)}"
        waits = tuple(
            AddedWait((e.needs[0],), (e.needs[1],), reason) for e in group if e.old is not e.new
        )
        if waits:
            going = frozenset(each.old.object for each in group if each._is_sure_to_go)
            yield Repair(text, Adjustments(waits=waits), sure_to_go=going)
        if self.old.action is Action.UPDATE:
            return
        flags = {each.old.object: False for each in group if evidence.timing(each.old).is_last}
        yield Repair(text, Adjustments(waits=waits, flags=flags))

        holders = evidence.doomed_holders
        involved = reach(
            [each.old.object for each in group], lambda at: (h.object for h in holders.get(at, ()))
        )
        turned = [evidence.changes[at] for at in involved]
        released = frozenset(
            (dependent.object, block)
            for block in {change.address.block for change in turned}
            for dependent in evidence.flagged_dependents.get(block, ())
            if dependent.object not in involved
        )
        flags = {change.object: False for change in turned if evidence.timing(change).is_last}
        yield Repair(text, Adjustments(waits=waits, flags=flags, released=released))

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, old, new = self.evidence, self.old, self.new
        names = listed(self.claim.labels)
        shared = f"have the same {names}" if self.clash.is_whole else f"clash on {names}"
        if old is new:
            pair = f"the new and the old {new.address} {shared}"
            chain = Inheritance(evidence, old.address.block)
            block = evidence.block(old)
            flag = block.lifecycle.create_before_destroy_range if block else None
            why = chain.causes or [Cause(f"{old.address.block} sets create_before_destroy", flag)]
            source = chain.source or evidence.own_source(old.address.module.path, flag)
        else:
            pair = f"the new {new.address} has the same {names} as the old {old.object}"
            if not self.clash.is_whole:
                pair = f"{new.address} clashes with {old.object} on {names}"
            why, source = [self._why_unordered()], None
        same = Cause(pair, evidence.source_of(new, argument_of(self.claim.attributes[0])))
        causes = [*why, same] if old is new else [same, *why]
        cure, edits = self._cure(group)
        summary = self._summary(names) + and_others(group)
        return self.hazard(group, summary, causes, cure, source=source, edits=edits)

    def _why_unordered(self) -> Cause:
        freeing, taking = self._verbs
        if self.is_beyond_order:
            return Cause(f"no step takes that from {self.old.object}")
        return Cause(f"nothing makes its {taking} wait for the {freeing} of {self.old.object}")

    @abstractmethod
    def _summary(self, names: str) -> str: ...

    def _cure(self, group: Sequence[Self]) -> tuple[Advice, list[Edit]]:
        evidence, old, new = self.evidence, self.old, self.new
        if self.twin and self.twin.new is new:
            return KEEP_THE_TWIN, []
        other = f"give the new object another {listed(self.claim.labels)}"
        if not self.clash.is_whole:
            other = "change the new object so that the two do not clash"
        is_one_object = self.clash.is_whole and self.claim.is_name
        if is_one_object and old.address.resource.type != new.address.resource.type:
            return handover_advice(evidence, [each.clash for each in group]), []
        if self.is_beyond_order:
            return self._cure_while_kept(group, other), []
        targets = dict.fromkeys(f"-target={each.old.address}" for each in group)
        then = command(evidence.program, "apply")
        if old.action is Action.UPDATE:
            free = f"Either {other}, or free it first, through a spare one if need be:"
            return (free, command(evidence.program, "apply", *targets), then), []
        shifted = [
            (each.old, each.new)
            for each in group
            if each.clash.is_identity and Action.REPLACE in (each.old.action, each.new.action)
            if laws.may_keep(evidence, each.old, each.new)
        ]
        if shifted and all(
            len({c.address for c in side}) == len(shifted) for side in zip(*shifted, strict=True)
        ):
            return shift_advice(evidence, shifted), []
        if not laws.may_hasten(evidence, (each.old for each in group)):
            undo = "undo the edit that replaces it" if old is new else "keep its block as it was"
            keep = (
                f"The old object may hold data. To keep that, {undo}. Otherwise {other}, and copy "
                "the data over before the old one goes."
            )
            return (keep,), []
        if old is new and is_inherited(evidence, old):
            chain = Inheritance(evidence, old.address.block)
            if chain.links:
                return chain.cure()
        if old is new:
            return (f"Remove create_before_destroy from {old.address.block}, or {other}.",), []
        first = command(evidence.program, "destroy", *targets)
        return (f"Either {other}, or destroy the old one first:", first, then), []

    def _cure_while_kept(self, group: Sequence[Self], other: str) -> Advice:
        if self.new.action is not Action.CREATE or not self.claim.is_name:
            return (f"Either {other}, or take it from {self.old.address} first.",)
        adopt = f"Either {other}, or, if {self.new.address} is to manage what exists, import it:"
        return adopt, import_blocks([each.clash for each in group])


class ExclusiveOverlap(Overlap):
    code = Code.EXCLUSIVE_OVERLAP

    def _summary(self, names: str) -> str:
        old = "the old one" if self.old is self.new else self.old.object
        verb = "would" if self.old is self.new or self.is_beyond_order else "may"
        taking = self._verbs[1]
        state = f"still has its {names}. Only one can"
        if not self.clash.is_whole:
            state = f"is in its way. The two clash on {names}"
        outcome = "is" if self.severity is Level.ERROR else "is most likely"
        return (
            f"{self.reference} {verb} {taking} {self.new.address} while {old} {state}, "
            f"so the {taking} {outcome} refused."
        )


class SameObjectRemoved(Overlap):
    code = Code.SAME_OBJECT_REMOVED

    def _summary(self, names: str) -> str:
        old = "the old one" if self.old is self.new else f"the old {self.old.object}"
        verb = "would" if self.old is self.new else "may"
        freeing, taking = self._verbs
        is_sure = self.severity is Level.ERROR
        if self.clash.is_whole and freeing == "destroy":
            are = "are" if is_sure else "seem to be"
            pair = f"The new {self.new.address} and {old} {are} the same remote object"
            last, lost = "destroy it", "the object"
        else:
            pair = f"The new {self.new.address} and {old} overlap in {names}"
            last, lost = f"{freeing} the old one", "what they share"
        outcome = "The" if is_sure else f"Either the {taking} is refused, or the"
        return (
            f"{pair}, and {self.reference} {verb} {last} last. {outcome} apply succeeds"
            f"{',' * is_sure} and {lost} is gone."
        )


class RemovedFromInline(Overlap):
    """`new` lists inline what `old` is, and has no step that would make it again."""

    code = Code.SAME_OBJECT_REMOVED

    def __init__(self, evidence: Evidence, clash: Clash) -> None:
        super().__init__(evidence, clash, None)
        self.is_beyond_order = True

    def _summary(self, names: str) -> str:
        return (
            f"{self.reference} would destroy {self.old.address}, although {self.new.address} now "
            "lists the same thing inline. The apply succeeds, and that is gone until the next one."
        )

    def _why_unordered(self) -> Cause:
        return Cause(f"{self.new.address} has it already, so no step makes it again")

    def _cure(self, group: Sequence[Self]) -> tuple[Advice, list[Edit]]:
        forget = forgetting(self.evidence, [each.old for each in group])
        return ("Have the state forget the resource, without destroying it:", *forget), []


def _on_one_service(evidence: Evidence, found: list[Clash]) -> list[Clash]:
    """Equal provider blocks may still mean two accounts, as dev and prod, by their credentials.

    So a clash between roots does not count if either root shows that it has that name to itself.
    Nor does an object that stays stand in the way of a root that has nothing to do with its own.
    """
    if not evidence.plan.parts:
        return found
    reads = read_roots(evidence.configuration)
    within = [c for c in found if root_of(c.old.address) == root_of(c.new.address)]
    olds, news = {c.old.object for c in within}, {c.new.object for c in within}

    def counts(clash: Clash) -> bool:
        one, other = root_of(clash.old.address), root_of(clash.new.address)
        if one == other or clash.claim.is_global:
            return True
        are_related = one in reach([other], reads.__getitem__) or other in reach(
            [one], reads.__getitem__
        )
        return (
            clash.old.object not in olds
            and clash.new.object not in news
            and (clash.is_freed or are_related)
        )

    return list(filter(counts, found))


def find_overlaps(evidence: Evidence, twins: Mapping[Instance, Twin]) -> Iterator[Race]:
    takers = evidence.doing(Action.CREATE, Action.REPLACE, Action.UPDATE)
    # Only a fact can say that an object which stays as it is will be in the way.
    olds = [
        change
        for change in (evidence.managed if takers else ())
        if change.action is not Action.NO_OP or evidence.facts_of(change)
    ]
    for clash in _on_one_service(evidence, list(clashes(evidence, olds, takers))):
        if is_moved(clash):
            yield MovedBetweenRoots(evidence, clash)
            continue
        is_refused = clash.claim.is_refused(clash.new.after)
        if (clash.is_freed or is_refused) and not is_shift(clash):
            twin = None if clash.old.deposed else twins.get(clash.old.address)
            yield (ExclusiveOverlap if is_refused else SameObjectRemoved)(evidence, clash, twin)
    yield from (RemovedFromInline(evidence, clash) for clash in taken_inline(evidence))
