"""What a plan does to the root module's outputs."""

from ordino.engine.changes import Action, OutputChange
from ordino.external.state import StoredOutput
from ordino.language.values import CONCEALED, SENSITIVE, Value, deep_marks, null, same, unmark_deep


def output_change(name: str, stored: StoredOutput | None, planned: Value | None) -> OutputChange:
    """`planned` is None for an output that goes, and marked as a whole if it is sensitive."""
    before = stored.value.marked(SENSITIVE * stored.sensitive) if stored else null()
    if planned is None:
        return OutputChange(name=name, action=Action.DELETE, before=before, after=null())
    if planned.is_null and before.is_null:
        action = Action.NO_OP
    elif stored is None:
        action = Action.CREATE
    elif same(before, planned) and before.marks == planned.marks & SENSITIVE:
        action = Action.NO_OP
    else:
        action = Action.UPDATE
    after = unmark_deep(planned).marked(planned.marks | deep_marks(planned) & CONCEALED)
    return OutputChange(name=name, action=action, before=before, after=after)
