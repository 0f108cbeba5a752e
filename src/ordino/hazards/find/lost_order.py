"""`lost-order`: a move does not rewrite the dependencies that others have stored.

    the state says    subnet.old depends on vpc.network
    the edit          removes subnet.old, moves vpc.network to vpc.main, and replaces it

Nothing is called vpc.network any more, so the two destroys race. A dependent that is still
configured would get its dependencies from its block, so only a removed one is affected.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from ordino.base.addresses import BlockAddress, ModuleInstance, ObjectAddress, Target
from ordino.engine.changes import Change
from ordino.engine.order import AddedWait, Adjustments, StepName
from ordino.hazards import laws
from ordino.hazards.advice import Advice, command
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.find.finding import Race, Repair, destroy_of
from ordino.hazards.hazard import Cause, Code, Hazard, Level
from ordino.hazards.wording import listed


class LostOrder(Race):
    """Stored dependencies join whole blocks, so the first of each side speaks for all."""

    code = Code.LOST_ORDER
    yields_to_any_order = True

    def __init__(self, evidence: Evidence, dependents: list[Change], moved: list[Change]) -> None:
        is_refused = evidence.is_kept_while_in_use(moved[0]) and any(
            held.address.block == moved[0].address.block
            for *_, held in evidence.holdings(dependents)
        )
        severity = Level.ERROR if is_refused else Level.WARNING
        super().__init__(evidence, severity, dependents[0], moved[0])
        self.dependents, self.moved = dependents, moved

    @property
    def needs(self) -> tuple[StepName, StepName]:
        return destroy_of(self.dependents[0]), destroy_of(self.moved[0])

    @property
    def addresses(self) -> Iterable[Target]:
        return [change.address.target for change in (*self.dependents, *self.moved)]

    def repairs(self, group: Sequence[Self]) -> Iterator[Repair]:
        reason = f"as a repair, since it depended on {self._old_name} before that was moved"
        waits = tuple(
            AddedWait(tuple(map(destroy_of, e.dependents)), tuple(map(destroy_of, e.moved)), reason)
            for e in group
        )
        names = listed(change.address for each in group for change in each.dependents)
        yield Repair(f"Ordino destroys {names} first.", Adjustments(waits=waits))

    @property
    def _old_name(self) -> BlockAddress:
        moved = self.moved[0]
        return (moved.previous_address or moved.address).block

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, (dependent, moved) = self.evidence, self.changes
        summary = (
            f"{self.reference} may destroy {moved.address} before {dependent.address}, which "
            "depends on it."
        )
        causes = [
            Cause(f"the state records that {dependent.address} depends on {self._old_name}"),
            Cause(
                f"{moved.previous_address} has moved to {moved.address}, and that record has not",
                evidence.source_of(moved),
            ),
        ]
        cure: Advice = (
            f"Apply the move alone first, with {dependent.address.block} still configured and "
            "referring to the new address.",
        )
        if laws.may_hasten(evidence, self.dependents):
            destroy = command(evidence.program, "destroy", f"-target={dependent.address}")
            cure += ("Or destroy it before you add the move:", destroy)
        return self.hazard(group, summary, causes, cure)


def find_lost_order(evidence: Evidence) -> Iterator[LostOrder]:
    # Keyed by the old block, and by the instance of its module or by none for all of them.
    moved: dict[tuple[BlockAddress, ModuleInstance | None], dict[BlockAddress, list[Change]]]
    moved = defaultdict(lambda: defaultdict(list))
    for change in evidence.destroys:
        if (old := change.previous_address) and old.block != change.address.block:
            for module in (old.module, None):
                moved[old.block, module][change.address.block].append(change)
    dependents = defaultdict(list)
    for change in evidence.destroys if moved else ():
        current = evidence.stored.get(ObjectAddress(change.address))
        was = change.previous_address or change.address
        for needed in current.dependencies if current else ():
            place = needed, was.module if needed.module == was.module.path else None
            if place in moved:
                dependents[change.address.block, place].append(change)
    for (block, place), changes in dependents.items():
        for now, objects in moved[place].items():
            if now != block:
                yield LostOrder(evidence, changes, objects)
