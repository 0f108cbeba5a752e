"""How many objects a plan touches."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import Mode
from ordino.engine.changes import Action, Change, Plan
from ordino.output.style import Style


class Summary(Struct, frozen=True):
    add: int = 0
    change: int = 0
    remove: int = 0
    forget: int = 0
    imports: int = 0
    at_risk: int = 0
    """Those among `remove` that a later round may yet spare."""

    @classmethod
    def of(cls, actions: Iterable[Action]) -> "Summary":
        counts = Counter(actions)
        return cls(
            add=counts[Action.CREATE] + counts[Action.REPLACE],
            change=counts[Action.UPDATE],
            remove=counts[Action.DELETE] + counts[Action.REPLACE],
            forget=counts[Action.FORGET],
            imports=counts[Action.IMPORT],
        )


def listed(changes: Iterable[Change]) -> list[Change]:
    """Without the data sources that are merely dropped from the state."""
    return [c for c in changes if c.action is not Action.DELETE or is_managed(c)]


def eventful(changes: Iterable[Change]) -> list[Change]:
    """The listed changes that do something, if only move or import."""
    return [
        c
        for c in listed(changes)
        if c.action is not Action.NO_OP or c.previous_address or c.importing
    ]


def is_managed(change: Change) -> bool:
    return change.address.resource.mode is Mode.MANAGED


def summarize(plan: Plan) -> Summary:
    managed = list(filter(is_managed, plan.changes))
    now = Summary.of(
        [*(c.action for c in managed), *(Action.IMPORT for c in managed if c.importing)]
    )
    counted = {change.object for change in managed if change.action is Action.REPLACE}
    later = len(set(plan.at_risk) - counted)
    return replace(now, remove=now.remove + later, at_risk=later)


def render_planned(summary: Summary, style: Style) -> str:
    destroys = f"{'up to ' * bool(summary.at_risk)}{summary.remove} to destroy"
    counts = f"{summary.add} to add, {summary.change} to change, {destroys}"
    forgets = f", {summary.forget} to forget" if summary.forget else ""
    imports = f"{summary.imports} to import, " if summary.imports else ""
    return f"{style.bold('Plan:')} {imports}{counts}{forgets}."


def render_applied(summary: Summary, destroying: bool, style: Style) -> str:
    if destroying:
        text = f"Destroy complete! Resources: {summary.remove} destroyed."
    else:
        counts = f"{summary.add} added, {summary.change} changed, {summary.remove} destroyed"
        forgets = f", {summary.forget} forgotten" if summary.forget else ""
        imports = f"{summary.imports} imported, " if summary.imports else ""
        text = f"Apply complete! Resources: {imports}{counts}{forgets}."
    return style.bold(style.green(text))
