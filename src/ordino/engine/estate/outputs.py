"""A root's outputs, as the roots that read them see them."""

from collections.abc import Iterator

from msgspec.structs import replace

from ordino.base.addresses import Instance
from ordino.base.estate_addresses import in_root, root_in, root_of, root_path
from ordino.engine.changes import Plan
from ordino.external.state import State
from ordino.language.graph import NamedValue
from ordino.language.values import (
    CONCEALED,
    DYNAMIC,
    Origin,
    Path,
    Unknown,
    Value,
    deep_marks,
    transform_unknowns,
    unmark_deep,
)


def as_read(value: Value) -> Value:
    return unmark_deep(value).marked(CONCEALED) if deep_marks(value) else value


def stored_outputs(state: State) -> dict[str, Value]:
    return {name: o.value.marked(CONCEALED * o.sensitive) for name, o in state.outputs.items()}


def planned_outputs(root: str, plan: Plan) -> dict[str, Value]:
    """What the state will have. One that waits for unknown keys is unknown for the same reason."""
    outputs = stored_outputs(plan.previous_state)
    if plan.unknown_keys:
        origins = frozenset().union(*(each.origins for each in plan.unknown_keys))
        later = Value(DYNAMIC, Unknown(origins=origins))
        outputs |= dict.fromkeys(plan.configuration.root_module.outputs, later)
    outputs |= {each.name: as_read(each.after) for each in plan.outputs}
    return {name: with_origins_in(root, v) for name, v in outputs.items() if not v.is_null}


def with_origins_in(root: str, value: Value) -> Value:
    """So that an unknown can still say where it came from, once it has left its root."""

    def moved(_: Path, part: Value) -> Value:
        origins = origins_in(root, part.data.origins)
        return Value(part.type, Unknown(part.data.refinements, origins), part.marks)

    return transform_unknowns(value, moved)


def origins_in(root: str, origins: frozenset[Origin]) -> frozenset[Origin]:
    def moved(origin: Origin) -> Origin:
        subject = origin.subject
        if isinstance(subject, Instance) and not root_of(subject):
            subject = in_root(root, subject)
        elif isinstance(subject, NamedValue) and not root_in(subject.module):
            subject = replace(subject, module=(*root_path(root), *subject.module))
        return replace(origin, subject=subject, parents=origins_in(root, origin.parents))

    return frozenset(map(moved, origins))


def strings_in(value: Value) -> Iterator[str]:
    pending = [value]
    while pending:
        data = pending.pop().data
        if isinstance(data, str):
            yield data
        elif isinstance(data, dict | tuple):
            pending += data.values() if isinstance(data, dict) else data
