"""`destroy-in-use`, in the two forms that only a holder in another root can have.

Within one root, a holder refers to what it holds. So it is updated when that goes, and its
`create_before_destroy` spreads there. Neither is so across roots:

    it stays as it is              app has the id of base's VPC written out, or looks it up
    it is replaced create-first    its old object outlives the destroy in base
"""

from collections.abc import Iterator, Sequence
from typing import Self

from msgspec.structs import replace

from ordino.base.addresses import ObjectAddress
from ordino.base.estate_addresses import root_of
from ordino.engine.changes import Action, Change
from ordino.engine.order import StepName
from ordino.hazards.evidence.likeness import attributes
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.pointers import handles
from ordino.hazards.evidence.type_facts import Relation
from ordino.hazards.find.coexistence import ConflictingCreates
from ordino.hazards.find.destroy_in_use import InUse, is_refused
from ordino.hazards.find.finding import Repair, destroy_of
from ordino.hazards.hazard import Cause, Hazard


class NeverLetGo(InUse):
    is_beyond_order = True

    def repairs(self, group: Sequence[Self]) -> Iterator[Repair]:
        yield from ()

    def causes(self) -> list[Cause]:
        holder = self.holder
        holds = f"{holder.address} holds {self.held.address} in {self.argument}"
        return [
            Cause(
                f"{holds}, and no plan changes that", self.evidence.source_of(holder, self.argument)
            )
        ]

    def explain(self, group: Sequence[Self]) -> Hazard:
        cure = (
            f"First point the {self.argument} of {self.holder.address} elsewhere, or remove it. "
            f"Until that is applied, keep {self.held.address}."
        )
        return replace(super().explain(group), cure=(cure,))


class HeldByTheOldObject(InUse):
    @property
    def needs(self) -> tuple[StepName, StepName]:
        return destroy_of(self.holder), destroy_of(self.held)

    def repairs(self, group: Sequence[Self]) -> Iterator[Repair]:
        text = f"Ordino destroys the old {self.holder.address}, and only then {self.held.object}."
        if self.conflict is None:
            yield from (replace(each, text=text) for each in self._as_if_flagged(group))

    def causes(self) -> list[Cause]:
        holder, source = self.holder.address, self.evidence.source_of(self.holder, self.argument)
        return [
            Cause(f"{holder} holds {self.held.address} in {self.argument}", source),
            Cause(f"{holder} is destroyed last, which does not spread to another root"),
        ]


def find_held_elsewhere(evidence: Evidence) -> Iterator[InUse]:
    found: dict[tuple[ObjectAddress, ObjectAddress], InUse] = {}
    holders = evidence.managed if evidence.plan.parts else ()
    named_anew = (
        {text for c in evidence.doing(Action.CREATE) for text in handles(c.after)}
        if holders
        else set()
    )
    for holder, argument, held in evidence.holdings(holders):
        matters = held.action is Action.DELETE or is_refused(evidence, holder, argument, held)
        pair = held.object, holder.object
        if root_of(holder.address) == root_of(held.address) or not matters or pair in found:
            continue
        if holder.action in (Action.DELETE, Action.REPLACE):
            if evidence.timing(holder).is_last and not evidence.timing(held).is_last:
                own = [held] if held.action is Action.REPLACE else []
                conflict = ConflictingCreates(evidence, own).first(held)
                found[pair] = HeldByTheOldObject(evidence, held, holder, argument, None, conflict)
        # An object that is made again under its name is a rename, or a move, and is told as that.
        elif named_anew.isdisjoint(handles(held.before)) and _keeps_holding(
            evidence, holder, argument, held
        ):
            found[pair] = NeverLetGo(evidence, held, holder, argument, None, None)
    return iter(found.values())


def _keeps_holding(evidence: Evidence, holder: Change, argument: str, held: Change) -> bool:
    """What lives inside the other is `child-lost`."""
    after = attributes(holder.after).get(argument)
    is_held = after is not None and held.object in evidence.held_in(holder, argument, after)
    return is_held and evidence.relation(holder, argument, held) is not Relation.INSIDE
