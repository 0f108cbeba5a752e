"""`child-lost`: an object goes with the one that it lives in, and the plan has no step for it.

    database.ci is replaced, and keeps its name
    extension.trgm has that name, so nothing about it changes
    afterwards the state lists an extension that the new database does not have

With a fact this is an error, and `repair.lost_children` makes the child again. Without one it is a
note, where the child's own id is built from its parent's name.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Self

from msgspec import Struct

from ordino.base.addresses import Mode, ObjectAddress
from ordino.engine.changes import Action, Change
from ordino.hazards import laws
from ordino.hazards.advice import Advice
from ordino.hazards.edits.triggers import trigger_cure
from ordino.hazards.evidence.links import (
    Names,
    is_named_after,
    links_of,
    names_in,
    top_level,
)
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.type_facts import Link, Relation
from ordino.hazards.find.finding import Finding
from ordino.hazards.hazard import Cause, Code, Edit, Hazard, Level
from ordino.hazards.wording import and_others, fate


class Home(Struct, frozen=True):
    """An object that a child lives inside, and that goes."""

    parent: Change
    link: Link
    successor: Change | None
    """What the child will live inside afterwards, if anything."""


class ChildLost(Finding):
    """`root` is the object whose destroy takes it: its parent, or one further out."""

    code = Code.CHILD_LOST

    def __init__(
        self,
        evidence: Evidence,
        names: Names,
        severity: Level,
        root: Change,
        child: Change,
        way: list[Cause],
    ) -> None:
        super().__init__(evidence, severity, root, child)
        self._names, self.root, self.child, self.way = names, root, child, way
        self.homes: list[Home] = []

    @property
    def can_be_remade(self) -> bool:
        return (
            self.severity is Level.ERROR
            and all(home.successor for home in self.homes)
            and laws.may_remake(self.evidence, self.child)
        )

    @property
    def loses_data_unasked(self) -> bool:
        """Of a root that holds data itself, `data-replaced` has asked already."""
        evidence, root = self.evidence, self.root
        is_asked = root.action is Action.REPLACE and (
            laws.is_wanted(root) or evidence.holds_data(root)
        )
        return evidence.holds_data(self.child) and not is_asked

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, root, child = self.evidence, self.root, self.child
        verb = "replace" if root.action is Action.REPLACE else "destroy"
        causes = [Cause(f"{root.address} {fate(root)}", evidence.source_of(root)), *self.way]
        source = evidence.place_of(child, top_level(self.homes[0].link))
        if self.severity is Level.NOTE:
            summary = (
                f"{self.reference} would {verb} {root.address}, and {child.address} may go with "
                f"it. No fact says whether it does.{and_others(group)}"
            )
            again = (
                "In the safe order Ordino reads it again at the end, and creates it if it is gone. "
                "Otherwise, plan again after the apply."
            )
            return self.hazard(group, summary, causes, (again,), source=source)
        outcome = (
            "Its update then fails."
            if child.action is Action.UPDATE
            else "The apply succeeds, and the state still lists it."
        )
        summary = (
            f"{self.reference} would {verb} {root.address}, which takes {child.address} with it. "
            f"{outcome}{and_others(group)}"
        )
        cure, edits = self._cure()
        return self.hazard(group, summary, causes, cure, source=source, edits=edits)

    def _cure(self) -> tuple[Advice, list[Edit]]:
        evidence, root, child = self.evidence, self.root, self.child
        home, block = self.homes[0], evidence.block(child)
        if not (block and self.can_be_remade):
            if block and block.lifecycle.prevent_destroy:
                return (f"{child.address} sets prevent_destroy, so keep {root.address}.",), []
            elsewhere = f"point its {top_level(home.link)} to an object that stays"
            return (f"Keep {root.address}. Or else remove {child.address}, or {elsewhere}.",), []
        if root.action is Action.DELETE:
            return (f"If {root.address} is only renamed, keep it with a moved block.",), []
        twice = f"Apply a second time: that plan finds {child.address} gone, and creates it."
        # A trigger would have it made while a parent in between is still missing.
        is_direct = all(each.parent.action is Action.REPLACE for each in self.homes)
        if not (is_direct and laws.is_disposable(evidence, child)):
            return (twice,), []
        return trigger_cure(evidence, self._names, child, home.link, home.parent) or ((twice,), [])


class _Family:
    """The objects that a plan takes no create and no destroy for, and what they live inside."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        untouched = list(_left_out(evidence))
        self.staying = [*evidence.doing(Action.NO_OP, Action.UPDATE), *untouched]
        self.before = Names(evidence, [*evidence.managed, *untouched], attrgetter("before"))
        self.after = Names(evidence, [*evidence.managed, *untouched], attrgetter("after"))
        self.lost: dict[ObjectAddress, ChildLost] = {}

    def find(self) -> list[ChildLost]:
        """What is lost may have more inside it, so this goes on in waves, outermost first."""
        evidence = self.evidence
        by_parent_type = defaultdict(list)
        for child in self.staying:
            for link in links_of(evidence, child, Relation.INSIDE):
                for kind in link.to:
                    by_parent_type[kind].append((child, link))
        wave = {change.object for change in evidence.destroys}
        guessed = []
        for child, argument, parent in evidence.holdings(self.staying):
            links = [x for x in links_of(evidence, child, *Relation) if top_level(x) == argument]
            if not links and is_named_after(evidence, child, argument):
                guessed.append((parent, child, Link(argument=argument, relation=Relation.INSIDE)))
            for link in links:
                if link.relation is Relation.INSIDE and not link.to:
                    self._add(Level.ERROR, parent, child, link)
        seen = set(self.lost)
        wave |= seen
        while wave:
            kinds = sorted({at.instance.resource.type for at in wave})
            for child, link in (pair for kind in kinds for pair in by_parent_type[kind]):
                for parent in self.before.named_by(child, link):
                    if parent.object in wave:
                        self._add(Level.ERROR, parent, child, link)
            wave = self.lost.keys() - seen
            seen |= wave
        for parent, child, link in guessed:
            if child.object not in self.lost and _points_as_before(child, link):
                self._add(Level.NOTE, parent, child, link)
        return list(self.lost.values())

    def _add(self, severity: Level, parent: Change, child: Change, link: Link) -> None:
        outer = self.lost.get(parent.object)
        root = outer.root if outer else parent
        # An update that takes it out of a parent which need not go first is `destroy-in-use`.
        goes_first = root.action is Action.REPLACE and not root.create_first
        if parent.deposed or not (goes_first or _points_as_before(child, link)):
            return
        if child.object not in self.lost:
            lives = "seems to live" if severity is Level.NOTE else "lives"
            inside = Cause(
                f"{child.address} {lives} inside {parent.address}, which its {top_level(link)} "
                "names, and the plan does not create it again",
                self.evidence.source_of(child, top_level(link)),
            )
            way = [*(outer.way if outer else ()), inside]
            self.lost[child.object] = ChildLost(
                self.evidence, self.after, severity, root, child, way
            )
        successor = self._successor(parent, child, link)
        if outer and not outer.can_be_remade:
            successor = None
        self.lost[child.object].homes.append(Home(parent, link, successor))

    def _successor(self, parent: Change, child: Change, link: Link) -> Change | None:
        if found := next(self.after.named_by(child, link), None):
            return found
        # A name that it keeps, and that nothing has afterwards, leads nowhere.
        is_followed = not (link.to and _points_as_before(child, link))
        return parent if is_followed and not parent.after.is_null else None


def _points_as_before(child: Change, link: Link) -> bool:
    return names_in(child.before, link) <= names_in(child.after, link)


def _left_out(evidence: Evidence) -> Iterable[Change]:
    """What `-target` or `-exclude` keeps out of the plan can be lost all the same."""
    plan, later = evidence.plan, set(evidence.plan.at_risk)
    return (
        evidence.as_unchanged(at)
        for at in evidence.stored
        if at.instance.resource.mode is Mode.MANAGED and not at.deposed
        if not (at in evidence.changes or at in later or at.instance.block in plan.unplanned)
    )


def find_lost_children(evidence: Evidence) -> list[ChildLost]:
    return _Family(evidence).find() if evidence.destroys else []
