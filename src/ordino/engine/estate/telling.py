"""What one root has to say, as it is told among the others."""

from collections.abc import Collection

from msgspec.structs import replace

from ordino.base.diagnostics import Diagnostic, Diagnostics
from ordino.base.estate_addresses import in_root, root_path
from ordino.engine.changes import (
    Acting,
    Adopting,
    Event,
    Leasing,
    Observer,
    Plan,
    Progress,
    Refreshing,
)
from ordino.engine.estate.outputs import strings_in
from ordino.language.values import CONCEALED, SENSITIVE, Path, Value, deep_marks, transform

_SHORTEST_SECRET = 4
"""A shorter text is more likely to be a part of another by chance."""


def in_estate(root: str, found: Diagnostic) -> Diagnostic:
    """A file's name has the root in it already."""
    (prefix,) = root_path(root)
    if found.address:
        return replace(found, address=prefix + found.address.removeprefix(prefix))
    return found if found.subject else replace(found, detail=f"In {root}: {found.detail}")


class RootDiagnostics(Diagnostics):
    """It has the problems of one root alone, and passes each on to those of the estate."""

    def __init__(self, root: str, estate: Diagnostics) -> None:
        super().__init__()
        self._root, self._estate = root, estate

    def add(self, *diagnostics: Diagnostic) -> None:
        super().add(*diagnostics)
        self._estate.add(*(in_estate(self._root, each) for each in diagnostics))


def observing(root: str, observer: Observer, secrets: Collection[str]) -> Observer:
    def observe(event: Event) -> None:
        if isinstance(event, Acting | Refreshing):
            event = replace(event, value=hidden(event.value, secrets))
        if isinstance(event, Adopting | Leasing):
            event = replace(event, instance=in_root(root, event.instance))
        elif not isinstance(event, Progress):
            event = replace(event, address=in_root(root, event.address))
        observer(event)

    return observe


def secrets_of(*plans: Plan) -> set[str]:
    """The texts in their sensitive outputs, before and after."""
    values = [o.value for p in plans for o in p.previous_state.outputs.values() if o.sensitive]
    values += [o.after for plan in plans for o in plan.outputs if o.after.marks]
    return {text for value in values for text in strings_in(value) if len(text) >= _SHORTEST_SECRET}


def hidden(value: Value, secrets: Collection[str]) -> Value:
    """Sensitive wherever another root's secret is, for display.

    The mark follows what an expression makes of it. But a state does not keep that mark, so an old
    value, or one that a provider has copied, is known by its text.
    """

    def hide(_: Path, part: Value) -> Value:
        has_secret = isinstance(part.data, str) and any(text in part.data for text in secrets)
        return part.marked(SENSITIVE) if has_secret or part.marks & CONCEALED else part

    return transform(value, hide) if secrets or deep_marks(value) & CONCEALED else value
