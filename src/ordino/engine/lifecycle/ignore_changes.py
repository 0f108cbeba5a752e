"""`ignore_changes`: the prior value in place of the configured one."""

from collections.abc import Sequence
from typing import Literal

from ordino.engine.lifecycle.parts import Selection, parts, rebuilt, replacing
from ordino.language.config import Bracketed
from ordino.language.schema import BlockSchema
from ordino.language.values import ListType, MapType, Marks, Path, SetType, Value

Ignored = Sequence[Path] | Literal["all"]

_COMPUTED_ONLY = Selection(lambda each: each.computed and not each.optional)


def ignore_in_config(schema: BlockSchema, prior: Value, config: Value, ignored: Ignored) -> Value:
    if ignored == "all" and not prior.is_null:
        return _COMPUTED_ONLY.nulled(schema, prior)  # A configuration could not have set these.
    return ignore_in_plan(prior, config, ignored)


def ignore_in_plan(prior: Value, planned: Value, ignored: Ignored) -> Value:
    if prior.is_null:
        return planned
    if ignored == "all":
        return prior
    for path in ignored:
        planned = _restore(prior, planned, path, 0)
    return planned


def _restore(prior: Value, new: Value, path: Path, lost: Marks) -> Value:
    """`lost` is the marks that covered `prior` from above and do not cover `new`."""
    if isinstance(new.type, MapType) and not new.is_known:
        return new  # Terraform leaves an unknown map alone, even one that is wholly ignored.
    is_map = isinstance(new.type, MapType)
    is_key = bool(path) and isinstance(path[0], Bracketed)
    # As in Terraform and OpenTofu, a last ["key"] on anything but a map stands for the whole of
    # it...
    if not path or (is_key and len(path) == 1 and not is_map):
        return prior.marked(lost)
    # ...and otherwise only brackets step into a map, and only a dot into an object.
    if is_key != is_map or isinstance(new.type, SetType) or isinstance(prior.type, SetType):
        return new
    lost = (lost | prior.marks) & ~new.marks
    step, old_parts, new_parts = str(path[0]) if is_key else path[0], parts(prior), parts(new)
    if is_key and len(path) == 1:
        # A key is ignored whether it was added, changed or removed.
        if step not in old_parts:
            others = {key: part for key, part in new_parts.items() if key != step}
            return rebuilt(new, others) if step in new_parts else new
        part = old_parts[step].marked(lost)
    elif step in old_parts and step in new_parts:
        part = _restore(old_parts[step], new_parts[step], path[1:], lost)
    else:
        return new
    if isinstance(new.type, ListType | MapType) and part.type != new.type.element:
        return new  # A dynamic attribute has changed its type, and the old part has no place in it.
    return replacing(new, {step: part})
