"""`destroy-in-use`, and `late-lifecycle`, which explains some of those.

A listener holds a certificate's arn, and the certificate is replaced:

    Terraform    destroy certificate (refused: in use), create certificate, update listener
    repaired     create certificate, update listener, destroy the old certificate

The repair has old and new exist side by side, which a unique name forbids. So it needs evidence
that they can, and keeps Terraform's order as its fallback.

To replace something that is held is an everyday edit, and mostly harmless. So a replacement counts
only where a fact says that a delete in use is refused, and a plain destroy always.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Self

from ordino.base.addresses import BlockAddress, Instance, Mode, ObjectAddress, path_text
from ordino.base.estate_addresses import root_of
from ordino.engine.changes import Action, Change
from ordino.engine.order import AddedWait, Adjustments, StepAction, StepName
from ordino.hazards import laws
from ordino.hazards.advice import Advice, Snippet, command
from ordino.hazards.edits import source_edits
from ordino.hazards.evidence.claims import claims_of
from ordino.hazards.evidence.likeness import attributes
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.type_facts import Relation
from ordino.hazards.find.coexistence import ConflictingCreates, can_coexist
from ordino.hazards.find.finding import Finding, Race, Repair, destroy_of
from ordino.hazards.hazard import Cause, Code, Edit, Hazard, Level
from ordino.hazards.twins import Twin
from ordino.hazards.wording import KEEP_THE_TWIN, and_others, listed
from ordino.language.values import is_wholly_known

_FLAG = Snippet("lifecycle {\n  create_before_destroy = true\n}")


class InUse(Race):
    """The `conflict` is a successor that may not exist beside the old object."""

    code = Code.DESTROY_IN_USE

    def __init__(
        self,
        evidence: Evidence,
        held: Change,
        holder: Change,
        argument: str,
        twin: Twin | None,
        conflict: Change | None,
    ) -> None:
        severity = Level.ERROR if is_refused(evidence, holder, argument, held) else Level.WARNING
        super().__init__(evidence, severity, held, holder)
        self.held, self.holder, self.argument = held, holder, argument
        self.twin, self.conflict = twin, conflict

    @property
    def needs(self) -> tuple[StepName, StepName]:
        return (StepAction.UPDATE, self.holder.object), destroy_of(self.held)

    @property
    def _awaits_conflict(self) -> bool:
        """Otherwise the holder lets go for good, and can do so before either object is touched."""
        needed = self.evidence.graph.dependencies(self.holder.address.block)
        return self.conflict is not None and self.conflict.address.block in needed

    def repairs(self, group: Sequence[Self]) -> Iterator[Repair]:
        if helped := [each for each in group if each.conflict is None]:
            yield from self._as_if_flagged(helped)
        if freed := [each for each in group if not each._awaits_conflict]:
            ignored = frozenset((each.holder.object, each.held.address.block) for each in freed)
            adjustments = Adjustments(ignored=ignored, waits=_waits(freed))
            yield Repair(_updating_first(freed), adjustments, is_tentative=True)

    def _as_if_flagged(self, helped: Sequence[Self]) -> Iterator[Repair]:
        evidence = self.evidence
        first = "creates the new object, " if self.held.action is Action.REPLACE else ""
        text = _updating_first(helped, first)
        helds = {each.held.object: each.held for each in helped}
        flags = dict.fromkeys(helds, True)
        # The flag reaches no holder that has stored the dependency under a name since moved.
        waits = _waits([each for each in helped if each.held.previous_address])
        yield Repair(text, Adjustments(flags=flags, waits=waits), is_tentative=True)
        # What the old object depends on has to outlive it.
        blocks = {block for held in helds.values() for block in evidence.dependencies(held)}
        beneath = [
            change
            for block in blocks
            for change in evidence.pending.get(block, ())
            if change.action in (Action.DELETE, Action.REPLACE)
            and not evidence.timing(change).is_last
            if change.address.resource.mode is Mode.MANAGED
        ]
        if beneath and all(
            c.action is Action.DELETE or can_coexist(evidence, c, c) for c in beneath
        ):
            turned = dict.fromkeys((change.object for change in beneath), True)
            yield Repair(text, Adjustments(flags=flags | turned, waits=waits), is_tentative=True)

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, held, holder = self.evidence, self.held, self.holder
        outcome = (
            "That is refused, so the apply fails."
            if self.severity is Level.ERROR
            else "That fails, or breaks the holder for a while, if it matters to the service."
        )
        summary = (
            f"{self.reference} would destroy {held.object} while {holder.address} still uses it. "
            f"{outcome}{and_others(group)}"
        )
        cure, changes = self._cure()
        source = evidence.place_of(held) if changes else evidence.place_of(holder, self.argument)
        return self.hazard(group, summary, self.causes(), cure, source=source, edits=changes)

    def causes(self) -> list[Cause]:
        evidence, held, holder = self.evidence, self.held, self.holder
        if root_of(held.address) != root_of(holder.address):
            why = f"{held.address} is in another root module"
        elif held.action is Action.REPLACE:
            why = f"{held.address} is replaced, and is not create_before_destroy"
        else:
            why = f"the state does not record {held.address} as create_before_destroy"
        return [
            Cause(
                f"{holder.address} holds {held.address} in {self.argument}, until its update",
                evidence.source_of(holder, self.argument),
            ),
            Cause(f"{why}, so its destroy does not wait for that update", evidence.source_of(held)),
        ]

    def _cure(self) -> tuple[Advice, list[Edit]]:
        evidence, held = self.evidence, self.held
        if self.twin:
            return KEEP_THE_TWIN, []
        if self.conflict and self._awaits_conflict:
            return self._cure_without_overlap(self.conflict), []
        if not self.conflict and held.action is Action.REPLACE:
            return self._cure_by_flag()
        needed = evidence.graph.dependencies(self.holder.address.block)
        if not self.conflict and held.address.block in needed:
            record = (
                "Put the instance back, apply once with this in its block so that the state "
                "learns it, and then remove the instance:"
            )
            return (record, _FLAG), []
        first = command(evidence.program, "apply", f"-target={self.holder.address}")
        return ("Update the holder first:", first, command(evidence.program, "apply")), []

    def _cure_by_flag(self) -> tuple[Advice, list[Edit]]:
        evidence, held = self.evidence, self.held
        foreign = evidence.foreign_module(held.address.module.path)
        flagged = [held.address.block]
        if foreign:
            flagged = [b for b in evidence.graph.blocks if b.module[: len(foreign)] == foreign]
        if not all(laws.may_flag(evidence, block) for block in flagged):
            instead = (
                "create_before_destroy is not known to be safe here: it skips destroy "
                "provisioners, spreads to all that the block depends on, and fails where old and "
                "new cannot coexist. Add the new object as a block of its own and point "
                f"{self.holder.address} to it. Remove the old block in a second apply."
            )
            return (instead,), []
        if foreign:
            spreader = Snippet(
                'resource "terraform_data" "create_first" {\n'
                f"  depends_on = [module.{foreign[-1]}]\n"
                "  lifecycle {\n    create_before_destroy = true\n  }\n}"
            )
            beside = (
                f"{held.address.resource} needs create_before_destroy, but lies in "
                f"{path_text(foreign)}. Beside that call, this spreads the flag to all of the "
                "module:"
            )
            return (beside, spreader), []
        changes = source_edits.set_create_first(evidence.configuration, held.address.block)
        by_fix = " (`ordino fix` does)" if changes else ""
        return (f"Add this to {held.address.block}{by_fix}:", _FLAG), changes

    def _cure_without_overlap(self, conflict: Change) -> Advice:
        kind = self.held.address.resource.type
        claims = claims_of(self.evidence, self.held, conflict)
        if claims is None:
            return (
                f"No order is known to be safe, since nothing says whether two of {kind} can exist "
                "at once. If they can, say so in a facts file, and Ordino will update the holder "
                "first:",
                Snippet(f"[{kind}]\nclaims = []"),
            )
        names = listed(name for claim in claims for name in claim.labels)
        return (
            f"No order is safe: the new object cannot have the same {names} while the old one "
            f"exists. Give it another {names}, or have one generated, and set "
            "create_before_destroy.",
        )


def is_refused(evidence: Evidence, holder: Change, argument: str, held: Change) -> bool:
    """A remote knows only its own objects, so another provider's counts only on a fact."""
    ours, theirs = (each.address.resource.type.partition("_")[0] for each in (holder, held))
    return evidence.is_kept_while_in_use(held) and (
        ours == theirs or evidence.relation(holder, argument, held) is Relation.USES
    )


def _updating_first(group: Sequence[InUse], before: str = "") -> str:
    holders = listed(each.holder.address for each in group)
    olds = listed(each.held.object for each in group)
    return f"Ordino {before}updates {holders} and only then destroys {olds}."


def _waits(group: Sequence[InUse]) -> tuple[AddedWait, ...]:
    reason = "as a repair, since it is in use until that update"
    return tuple(AddedWait((each.needs[0],), (each.needs[1],), reason) for each in group)


def find_in_use(evidence: Evidence, twins: Mapping[Instance, Twin]) -> Iterator[InUse]:
    @cache
    def awaited_by(block: BlockAddress) -> ConflictingCreates:
        changes = (
            change
            for needed in evidence.graph.dependencies(block)
            for change in evidence.pending.get(needed, ())
        )
        creating = (Action.CREATE, Action.REPLACE)
        return ConflictingCreates(evidence, (c for c in changes if c.action in creating))

    def conflict(held: Change, holder: Change, twin: Twin | None) -> Change | None:
        if twin or held.action is Action.REPLACE:
            return ConflictingCreates(evidence, [twin.new if twin else held]).first(held)
        return awaited_by(holder.address.block).first(held)

    @cache
    def given_up(at: ObjectAddress, argument: str) -> set[ObjectAddress]:
        """Those whose id, or name, an update takes out of an argument that is not computed."""
        holder = evidence.changes[at]
        before, after = attributes(holder.before)[argument], attributes(holder.after).get(argument)
        if after is None or not (is_wholly_known(after) or argument in evidence.written(holder)):
            return set()
        was, now = (evidence.held_in(holder, argument, side) for side in (before, after))
        return {held for held, texts in was.items() if texts.difference(now.get(held, ()))}

    seen = set()
    for holder, argument, held in evidence.holdings(evidence.doing(Action.UPDATE)):
        lets_go = held.object in given_up(holder.object, argument)
        matters = held.action is Action.DELETE or is_refused(evidence, holder, argument, held)
        if lets_go and matters and (held.object, holder.object) not in seen:
            seen.add((held.object, holder.object))
            twin = None if held.deposed else twins.get(held.address)
            yield InUse(evidence, held, holder, argument, twin, conflict(held, holder, twin))


class LateLifecycle(Finding):
    code = Code.LATE_LIFECYCLE

    def __init__(self, cause: InUse, successor: Change) -> None:
        super().__init__(cause.evidence, cause.severity, cause.held, successor)
        self.cause, self.successor = cause, successor

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, held = self.evidence, self.cause.held
        block = evidence.block(self.successor)
        flag = block.lifecycle.create_before_destroy_range if block else None
        summary = (
            f"create_before_destroy does nothing for the destroy of {held.address}. A destroy "
            "takes the flag from the state, which learns it only while the object is still "
            f"configured.{and_others(group)}"
        )
        causes = [
            Cause(f"{self.successor.address.block} sets create_before_destroy", flag),
            Cause(f"the state has no such flag for {held.address}, which is no longer configured"),
        ]
        record = f"Put {held.address} back, record the flag, and then remove it again:"
        refresh = command(evidence.program, "apply", "-refresh-only")
        cure = KEEP_THE_TWIN if self.cause.twin else (record, refresh)
        source = evidence.own_source(self.successor.address.module.path, flag)
        return self.hazard(group, summary, causes, cure, source=source)


def find_late(races: Sequence[Race]) -> Iterator[LateLifecycle]:
    for each in {race.held.object: race for race in races if isinstance(race, InUse)}.values():
        evidence, held = each.evidence, each.held
        successor = each.twin.new if each.twin else held
        is_plain = held.action is Action.DELETE and not evidence.timing(held).is_last
        if is_plain and evidence.asks_for_create_first(successor):
            yield LateLifecycle(each, successor)
