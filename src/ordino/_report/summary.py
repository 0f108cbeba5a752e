"""How many objects a plan touches."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from ordino._addresses import Mode
from ordino._changes import Action, Change
from ordino._report.style import Style


class Summary(Struct, frozen=True):
    add: int = 0
    change: int = 0
    remove: int = 0
    forget: int = 0
    imports: int = 0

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


def summarize(changes: Iterable[Change]) -> Summary:
    managed = list(filter(is_managed, changes))
    return Summary.of(
        [*(c.action for c in managed), *(Action.IMPORT for c in managed if c.importing)]
    )


def render_planned(summary: Summary, style: Style) -> str:
    counts = f"{summary.add} to add, {summary.change} to change, {summary.remove} to destroy"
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
