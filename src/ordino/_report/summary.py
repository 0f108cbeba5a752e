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

    @classmethod
    def of(cls, actions: Iterable[Action]) -> "Summary":
        counts = Counter(actions)
        return cls(
            add=counts[Action.CREATE] + counts[Action.REPLACE],
            change=counts[Action.UPDATE],
            remove=counts[Action.DELETE] + counts[Action.REPLACE],
            forget=counts[Action.FORGET],
        )


def listed(changes: Iterable[Change]) -> list[Change]:
    """Without the data sources that are merely dropped from the state."""
    return [c for c in changes if c.action is not Action.DELETE or is_managed(c)]


def eventful(changes: Iterable[Change]) -> list[Change]:
    """The listed changes that do something, if only move."""
    return [c for c in listed(changes) if c.action is not Action.NO_OP or c.previous_address]


def is_managed(change: Change) -> bool:
    return change.address.resource.mode is Mode.MANAGED


def summarize(changes: Iterable[Change]) -> Summary:
    return Summary.of(change.action for change in changes if is_managed(change))


def render_planned(summary: Summary, style: Style) -> str:
    counts = f"{summary.add} to add, {summary.change} to change, {summary.remove} to destroy"
    forgets = f", {summary.forget} to forget" if summary.forget else ""
    return f"{style.bold('Plan:')} {counts}{forgets}."


def render_applied(summary: Summary, destroying: bool, style: Style) -> str:
    if destroying:
        text = f"Destroy complete! Resources: {summary.remove} destroyed."
    else:
        counts = f"{summary.add} added, {summary.change} changed, {summary.remove} destroyed"
        forgets = f", {summary.forget} forgotten" if summary.forget else ""
        text = f"Apply complete! Resources: {counts}{forgets}."
    return style.bold(style.green(text))
