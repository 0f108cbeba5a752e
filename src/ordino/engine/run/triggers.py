"""`replace_triggered_by`"""

from collections.abc import Mapping

from ordino.base.addresses import Instance, Key, ModuleInstance, Resource
from ordino.base.diagnostics import error
from ordino.engine.changes import Action, Change
from ordino.language.config import Trigger
from ordino.language.hcl import Context, Expression, evaluate
from ordino.language.values import at_path, numbers, unmark_deep

ChangesByResource = Mapping[tuple[ModuleInstance, Resource], Mapping[Key, Change | None]]
"""None stands for an object that an earlier round has settled."""


def has_fired(
    trigger: Trigger, module: ModuleInstance, context: Context, changes: ChangesByResource
) -> bool:
    watched = changes.get((module, trigger.resource), {})
    path = (
        *trigger.path,
        *(step if isinstance(step, str) else _key(step, context) for step in trigger.computed_path),
    )
    key = _key(trigger.key, context) if trigger.key else None
    if key is not None or path:
        watched = {key: watched[key]} if key in watched else {}
    if not watched:
        raise error(
            "Invalid replace_triggered_by expression",
            f"The plan has no instance of {Instance(module, trigger.resource, key)} to watch.",
            trigger.range,
        )
    changing = (c for c in watched.values() if c and c.action in (Action.UPDATE, Action.REPLACE))
    return any(
        not path or at_path(unmark_deep(c.before), path) != at_path(unmark_deep(c.after), path)
        for c in changing
    )


def _key(expression: Expression, context: Context) -> str | int:
    value = evaluate(expression, context)
    if isinstance(value.data, str):
        return value.data
    is_number = (
        value.is_known and not value.is_null and not isinstance(value.data, bool | tuple | dict)
    )
    index = numbers.as_int(value.data) if is_number else None
    if index is None:
        detail = "A key here must be a known string or whole number."
        raise error("Invalid replace_triggered_by expression", detail, expression.range)
    return index
