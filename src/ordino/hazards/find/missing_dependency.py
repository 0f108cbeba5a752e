"""`missing-dependency`: an object names another by its value, and so does not wait for it.

    resource "postgresql_database" "ledger" { name     = var.name }
    resource "postgresql_schema" "app"      { database = var.name }

Equal texts are common and mostly mean nothing, so it takes a fact that the argument names an object
of that type. The repair only adds a wait, which costs nothing if the fact is wrong.
"""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Self

from ordino.engine.changes import Action, Change
from ordino.engine.order import AddedWait, Adjustments, StepAction, StepName
from ordino.hazards.edits.dependencies import dependency_cure
from ordino.hazards.evidence.links import Names, links_of, names_in, top_level
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.type_facts import Link, Relation
from ordino.hazards.find.finding import Race, Repair
from ordino.hazards.hazard import Cause, Code, Hazard, Level
from ordino.hazards.wording import and_others, listed


class MissingDependency(Race):
    code = Code.MISSING_DEPENDENCY
    yields_to_any_order = True

    def __init__(self, evidence: Evidence, named: Change, holder: Change, link: Link) -> None:
        super().__init__(evidence, Level.ERROR, named, holder)
        self.named, self.holder, self.link = named, holder, link

    @property
    def needs(self) -> tuple[StepName, StepName]:
        step = StepAction.UPDATE if self.holder.action is Action.UPDATE else StepAction.CREATE
        return (StepAction.CREATE, self.named.object), (step, self.holder.object)

    def repairs(self, group: Sequence[Self]) -> Iterator[Repair]:
        reason = f"as a repair, since its {top_level(self.link)} names it"
        waits = tuple(AddedWait((each.needs[0],), (each.needs[1],), reason) for each in group)
        text = (
            f"Ordino has {listed(each.holder.address for each in group)} wait for "
            f"{listed(each.named.address for each in group)}."
        )
        yield Repair(text, Adjustments(waits=waits))

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, named, holder = self.evidence, self.named, self.holder
        argument = top_level(self.link)
        summary = (
            f"{self.reference} may {self.needs[1][0]} {holder.address} before {named.address} is "
            f"made, although its {argument} names that. The apply then fails.{and_others(group)}"
        )
        causes = [
            Cause(f"{named.address} is created by this plan", evidence.source_of(named)),
            Cause(
                f"the {argument} of {holder.address} names it by value and not by a reference, so "
                "nothing orders the two",
                evidence.source_of(holder, argument),
            ),
        ]
        cure, edits = dependency_cure(evidence, holder, self.link.argument, named, self.link.by)
        source = evidence.place_of(holder, argument)
        return self.hazard(group, summary, causes, cure, source=source, edits=edits)


def find_missing_dependencies(evidence: Evidence) -> Iterator[MissingDependency]:
    created = {change.address.resource.type for change in evidence.creates}
    names = Names(evidence, evidence.managed, attrgetter("after"))
    for holder in (*evidence.creates, *evidence.doing(Action.UPDATE)) if created else ():
        found: dict[object, MissingDependency] = {}
        for link in links_of(evidence, holder, Relation.USES, Relation.INSIDE):
            if created.isdisjoint(link.to) or _names_as_before(holder, link):
                continue
            for named in names.named_by(holder, link):
                if named.action in (Action.CREATE, Action.REPLACE):
                    found.setdefault(named.object, MissingDependency(evidence, named, holder, link))
        yield from found.values()


def _names_as_before(holder: Change, link: Link) -> bool:
    """An update sends what has changed, and so needs no more than that to exist."""
    before, after = (names_in(side, link) for side in (holder.before, holder.after))
    return holder.action is Action.UPDATE and after <= before
