"""`destroy-in-use`, and `late-lifecycle`, which explains some of those."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Self

from ordino._addresses import BlockAddress, Instance, Mode, ObjectAddress, path_text
from ordino._changes import Action, Change
from ordino._hazards import edits
from ordino._hazards.claims import claims_of
from ordino._hazards.evidence import Evidence, handles
from ordino._hazards.finding import Finding, Race, Remedy, destroy_of
from ordino._hazards.keeping import can_keep, keep
from ordino._hazards.likeness import attributes, leaves
from ordino._hazards.model import Cause, Code, Edit, Hazard, Level
from ordino._hazards.rivals import Rivals, can_coexist, rivals_by_type
from ordino._hazards.twins import Twin
from ordino._hazards.wording import and_others, code, command, listed
from ordino._order import AddedWait, Repairs, StepAction, StepName
from ordino._values import is_wholly_known

_FLAG = code("lifecycle {\n  create_before_destroy = true\n}")


class InUse(Race):
    """The `rival` is a successor that may not exist beside the old object."""

    code = Code.DESTROY_IN_USE

    def __init__(
        self,
        evidence: Evidence,
        held: Change,
        holder: Change,
        argument: str,
        twin: Twin | None,
        rival: Change | None,
    ) -> None:
        severity = Level.ERROR if evidence.is_kept_while_in_use(held) else Level.WARNING
        super().__init__(evidence, severity, held, holder)
        self.held, self.holder, self.argument = held, holder, argument
        self.twin, self.rival = twin, rival

    @property
    def needs(self) -> tuple[StepName, StepName]:
        return (StepAction.UPDATE, self.holder.object), destroy_of(self.held)

    @property
    def _awaits_rival(self) -> bool:
        """Otherwise the holder lets go for good, and can do so before either object is touched."""
        needed = self.evidence.graph.dependencies(self.holder.address.block)
        return self.rival is not None and self.rival.address.block in needed

    def remedies(self, group: Sequence[Self]) -> Iterator[Remedy]:
        if helped := [each for each in group if each.rival is None]:
            yield from self._as_if_flagged(helped)
        if freed := [each for each in group if not each._awaits_rival]:
            ignored = frozenset((each.holder.object, each.held.address.block) for each in freed)
            yield Remedy(_updating_first(freed), Repairs(ignored=ignored, waits=_waits(freed)))
        evidence = self.evidence
        twins = {each.twin.old.address: each.twin for each in group if each.twin}.values()
        if pairs := [(t.old, t.new) for t in twins if can_keep(evidence, t.old, t.new, t)]:
            yield keep(pairs)

    def _as_if_flagged(self, helped: Sequence[Self]) -> Iterator[Remedy]:
        evidence = self.evidence
        first = "creates the new object, " if self.held.action is Action.REPLACE else ""
        text = _updating_first(helped, first)
        helds = {each.held.object: each.held for each in helped}
        flags = dict.fromkeys(helds, True)
        # The flag reaches no holder that has stored the dependency under a name since moved.
        waits = _waits([each for each in helped if each.held.previous_address])
        yield Remedy(text, Repairs(flags=flags, waits=waits))
        # What the old object depends on has to outlive it.
        blocks = {block for held in helds.values() for block in evidence.dependencies(held)}
        beneath = [
            change
            for block in blocks
            for change in evidence.pending.get(block, ())
            if change.action in (Action.DELETE, Action.REPLACE) and not evidence.is_flagged(change)
            if change.address.resource.mode is Mode.MANAGED
        ]
        if beneath and all(
            c.action is Action.DELETE or can_coexist(evidence, c, c) for c in beneath
        ):
            turned = dict.fromkeys((change.object for change in beneath), True)
            yield Remedy(text, Repairs(flags=flags | turned, waits=waits))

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
        if held.action is Action.REPLACE:
            why = f"{held.address} is replaced, and is not create_before_destroy"
        else:
            why = f"the state does not record {held.address} as create_before_destroy"
        causes = [
            Cause(
                f"{holder.address} holds {held.address} in {self.argument}, until its update",
                evidence.source_of(holder, self.argument),
            ),
            Cause(f"{why}, so its destroy does not wait for that update", evidence.source_of(held)),
        ]
        cure, changes = self._cure()
        source = evidence.place_of(held) if changes else evidence.place_of(holder, self.argument)
        return self.hazard(group, summary, causes, cure, source=source, edits=changes)

    def _cure(self) -> tuple[str, list[Edit]]:
        evidence, held = self.evidence, self.held
        if self.twin:
            return "Keep the old object with the moved block of the rename (`ordino fix`).", []
        first = command(evidence.program, "apply", f"-target={self.holder.address}")
        in_two_applies = f"Update the holder first:{first}{command(evidence.program, 'apply')}"
        if self.rival:
            is_stuck = self._awaits_rival
            return self._cure_without_overlap(self.rival) if is_stuck else in_two_applies, []
        if held.action is not Action.REPLACE:
            if held.address.block in evidence.graph.dependencies(self.holder.address.block):
                return (
                    "Put the instance back, apply once with this in its block so that the state "
                    f"learns it, and then remove the instance:{_FLAG}",
                    [],
                )
            return in_two_applies, []
        if foreign := evidence.foreign_module(held.address.module.path):
            call = path_text(foreign)
            spreader = (
                'resource "terraform_data" "create_first" {\n'
                f"  depends_on = [module.{foreign[-1]}]\n"
                "  lifecycle {\n    create_before_destroy = true\n  }\n}"
            )
            return (
                f"{held.address.resource} needs create_before_destroy, but lies in {call}. Beside "
                f"that call, this spreads the flag to all of the module:{code(spreader)}",
                [],
            )
        changes = edits.set_create_first(evidence.configuration, held.address.block)
        by_fix = " (`ordino fix` does)" if changes else ""
        return f"Add this to {held.address.block}{by_fix}:{_FLAG}", changes

    def _cure_without_overlap(self, rival: Change) -> str:
        kind = self.held.address.resource.type
        claims = claims_of(self.evidence, self.held, rival)
        if claims is None:
            fact = f"[{kind}]\nclaims = []"
            return (
                f"No order is known to be safe, since nothing says whether two of {kind} can exist "
                "at once. If they can, say so in a facts file, and Ordino will update the holder "
                f"first:{code(fact)}"
            )
        names = listed(name for claim in claims for name in claim.attributes)
        return (
            f"No order is safe: the new object cannot have the same {names} while the old one "
            f"exists. Give it another {names}, or have one generated, and set "
            "create_before_destroy."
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
    def awaited_by(block: BlockAddress) -> dict[str, Rivals]:
        changes = (
            change
            for needed in evidence.graph.dependencies(block)
            for change in evidence.pending.get(needed, ())
        )
        creating = (Action.CREATE, Action.REPLACE)
        return rivals_by_type(evidence, (c for c in changes if c.action in creating))

    def rival(held: Change, holder: Change, twin: Twin | None) -> Change | None:
        if twin or held.action is Action.REPLACE:
            return Rivals(evidence, [twin.new if twin else held]).first(held)
        rivals = awaited_by(holder.address.block).get(held.address.resource.type)
        return rivals.first(held) if rivals else None

    @cache
    def given_up(at: ObjectAddress, argument: str) -> set[str]:
        """The texts that an update takes out of an argument, unless the provider computes it."""
        holder = evidence.changes[at]
        before, after = attributes(holder.before)[argument], attributes(holder.after).get(argument)
        if after is None or not (is_wholly_known(after) or argument in evidence.written(holder)):
            return set()
        return set(leaves(before)).difference(leaves(after))

    seen = set()
    for holder, argument, held in evidence.holdings(evidence.doing(Action.UPDATE)):
        lets_go = not given_up(holder.object, argument).isdisjoint(handles(held))
        matters = held.action is Action.DELETE or evidence.is_kept_while_in_use(held)
        if lets_go and matters and (held.object, holder.object) not in seen:
            seen.add((held.object, holder.object))
            twin = None if held.deposed else twins.get(held.address)
            yield InUse(evidence, held, holder, argument, twin, rival(held, holder, twin))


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
        cure = (
            "Keep the old object with the moved block of the rename (`ordino fix`)."
            if self.cause.twin
            else f"Put {held.address} back, record the flag, and then remove it again:"
            + command(evidence.program, "apply", "-refresh-only")
        )
        source = evidence.own_source(self.successor.address.module.path, flag)
        return self.hazard(group, summary, causes, cure, source=source)


def find_late(standing: Sequence[Race]) -> Iterator[LateLifecycle]:
    for each in {race.held.object: race for race in standing if isinstance(race, InUse)}.values():
        evidence, held = each.evidence, each.held
        successor = each.twin.new if each.twin else held
        is_plain = held.action is Action.DELETE and not evidence.is_flagged(held)
        if is_plain and evidence.asks_for_create_first(successor):
            yield LateLifecycle(each, successor)
