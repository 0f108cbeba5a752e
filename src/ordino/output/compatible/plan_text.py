"""A plan as the diff that people know."""

from collections import defaultdict
from collections.abc import Iterator

from ordino.base.addresses import Instance, Mode, Resource, key_text
from ordino.engine.changes import Action, Change, OutputChange, Plan, PlanMode, Reason
from ordino.language.schema import BlockSchema
from ordino.language.values import Path, Value
from ordino.output.compatible.diff import Node, compare, compare_block
from ordino.output.compatible.layout import Layout, attribute_name
from ordino.output.compatible.outline import (
    ABSENT,
    Outline,
    Secret,
    changed_only_at,
    outline,
    revealed,
)
from ordino.output.compatible.summary import eventful, render_planned, summarize
from ordino.output.style import WIDTH, Style, quoted, wrap

_LEGEND = {
    (Action.CREATE, False): "create",
    (Action.UPDATE, False): "update in-place",
    (Action.DELETE, False): "destroy",
    (Action.REPLACE, False): "destroy and then create replacement",
    (Action.REPLACE, True): "create replacement and then destroy",
    (Action.READ, False): "read (data resources)",
    (Action.FORGET, False): "forget",
}
_NO_CHANGES = {
    PlanMode.NORMAL: (
        "Your infrastructure matches the configuration.",
        "Ordino compared the configuration with the objects it manages, and has nothing to do.",
    ),
    PlanMode.DESTROY: (
        "No objects need to be destroyed.",
        "Nothing was created yet, or everything has been deleted already.",
    ),
    PlanMode.REFRESH_ONLY: (
        "Your infrastructure still matches the configuration.",
        "Ordino read the objects it manages, and each is as the state records it.",
    ),
}


def render_plan(plan: Plan, style: Style) -> str:
    return "\n\n".join(_PlanText(plan, style).paragraphs())


def resource_header(resource: Resource) -> str:
    keyword = "resource" if resource.mode is Mode.MANAGED else resource.mode
    return f"{keyword} {quoted(resource.type)} {quoted(resource.name)}"


class _PlanText:
    def __init__(self, plan: Plan, style: Style) -> None:
        self._plan = plan
        self._style = style
        self._layout = Layout(style)
        self._refresh_only = plan.options.mode is PlanMode.REFRESH_ONLY

    def paragraphs(self) -> Iterator[str]:
        plan, style = self._plan, self._style
        changes = eventful(plan.changes)
        outputs = "\n".join(self._outputs())
        # Drift is shown to explain a plan, so an empty plan has no use for it.
        drift = list(self._drift()) if changes or outputs or self._refresh_only else []
        if drift:
            yield from self._about_drift(drift)
            if changes or outputs or plan.errored:
                yield style.dim("─" * (WIDTH - 1))
        if changes:
            yield from self._actions(changes)
        if outputs:
            yield f"Changes to Outputs:\n{outputs}"
            if all(change.action is Action.NO_OP for change in changes):
                yield wrap(
                    "Applying this plan saves the outputs in the state, and changes no object."
                )
        if changes or outputs:
            return
        if plan.errored:
            yield style.bold(f"{style.red('Planning failed.')} Ordino could not finish this plan.")
        elif not drift:
            title, detail = _NO_CHANGES[plan.options.mode]
            yield style.bold(f"{style.green('No changes.')} {title}")
            yield wrap(detail)

    def _schema(self, change: Change) -> BlockSchema:
        schema = self._plan.schema(change.address, change.provider.source)
        assert schema is not None
        return schema.block

    def _actions(self, changes: list[Change]) -> Iterator[str]:
        used = {(c.action, c.create_first and c.action is Action.REPLACE) for c in changes}
        legend = [f"{self._style.symbol(*k)} {text}" for k, text in _LEGEND.items() if k in used]
        if legend:
            yield "\n".join(["Resource actions are indicated with the following symbols:", *legend])
        if self._plan.errored:
            yield "Ordino planned the following actions, but then encountered a problem:"
        else:
            yield "Ordino will perform the following actions:"
        yield from map(self._change, changes)
        yield render_planned(summarize(self._plan), self._style)

    def _change(self, change: Change) -> str:
        before, schema = outline(change.before), self._schema(change)
        if change.action is Action.FORGET:
            unchanged = compare_block(before, before, schema)
            body = Layout(self._style, symbols=False).text(unchanged, whole=True)
        else:
            diff = compare_block(before, outline(change.after), schema, change.replace_paths)
            body = self._layout.text(diff, whole=change.importing is not None)
        return self._entry(change, _fate(change, self._style), list(_reasons(change)), body)

    def _entry(self, change: Change, fate: str, notes: list[str], body: str) -> str:
        style = self._style
        subject = str(change.object)
        if change.previous_address and change.action is Action.NO_OP:
            subject, fate = str(change.previous_address), f"has moved to {style.bold(subject)}"
        elif change.previous_address:
            notes = [*notes, f"moved from {change.previous_address}"]
        symbol = style.symbol(change.action, change.create_first)
        return "\n".join(
            [
                f"  {style.bold(f'# {subject}')} {fate}",
                *[f"  # ({note})" for note in notes],
                f"{symbol} {resource_header(change.address.resource)} {body}",
            ]
        )

    def _drift(self) -> Iterator[str]:
        relevant: dict[Instance, list[Path]] = defaultdict(list)
        for instance, path in self._plan.relevant_attributes:
            relevant[instance].append(path)
        for change in eventful(self._plan.drift):
            paths = ((),) if self._refresh_only else tuple(relevant[change.address])
            if not paths:
                continue
            before = outline(change.before)
            after = changed_only_at(paths, before, outline(change.after))
            diff = compare_block(before, after, self._schema(change))
            if diff.action is not Action.NO_OP or self._refresh_only:
                fate = "has been deleted" if change.action is Action.DELETE else "has changed"
                yield self._entry(change, fate, [], self._layout.text(diff))

    def _about_drift(self, drift: list[str]) -> Iterator[str]:
        style = self._style
        yield style.bold(f"{style.cyan('Note:')} Objects have changed outside of Ordino")
        yield "These objects are no longer as the last apply left them:"
        yield from drift
        if self._refresh_only:
            yield wrap(
                "This is a refresh-only plan. Applying it records these changes in the state, and"
                " changes no object."
            )
        else:
            yield wrap(
                "The plan below may undo these changes or react to them. To keep one, make it in"
                " the configuration too, or list the attribute in ignore_changes."
            )

    def _outputs(self) -> Iterator[str]:
        outputs = sorted(self._plan.outputs, key=lambda output: output.name)
        width = max((len(attribute_name(output.name)) for output in outputs), default=0)
        for output in outputs:
            if output.action is Action.NO_OP:
                continue
            diff = _output_diff(output)
            # A change of type or of sensitivity alone leaves nothing to show but the value.
            same = diff.action is Action.NO_OP
            symbol = self._style.symbol(output.action if same else diff.action)
            text = self._layout.text(diff, whole=same)
            yield f"{symbol} {attribute_name(output.name):{width}} = {text}"


def _output_diff(output: OutputChange) -> Node:
    def side(value: Value) -> Outline:
        shown = outline(value)
        if revealed(shown) is None:
            return ABSENT
        return Secret(revealed(shown)) if output.before.marks or output.after.marks else shown

    return compare(side(output.before), side(output.after))


def _fate(change: Change, style: Style) -> str:
    def stressed(text: str) -> str:
        return style.bold(style.red(text))

    match change.action, change.reason:
        case Action.NO_OP, _:
            return "will be imported"
        case Action.CREATE, _:
            return "will be created"
        case Action.READ, _:
            return "will be read during apply"
        case Action.UPDATE, _:
            return "will be updated in-place"
        case Action.DELETE, _:
            return f"will be {stressed('destroyed')}"
        case Action.FORGET, _:
            return f"will be removed from the state {stressed('but will not be destroyed')}"
        case _, Reason.TAINTED:
            return f"is tainted, so must be {stressed('replaced')}"
        case _, Reason.REQUESTED:
            return f"will be {stressed('replaced')}, as requested"
        case _, Reason.TRIGGERED:
            return f"will be {stressed('replaced')} due to changes in replace_triggered_by"
    return f"must be {stressed('replaced')}"


def _reasons(change: Change) -> Iterator[str]:
    if change.action is not Action.FORGET and (reason := _reason(change)):
        yield reason
    if change.taken_along:
        yield f"because it goes with {change.taken_along.parent}"
    if change.importing and change.action is not Action.NO_OP:
        id = change.importing.id
        yield f"imported from {quoted(id)}" if id else "will be imported first"
        if change.action is Action.REPLACE:
            yield "Warning: this will destroy the imported resource"
    if change.deposed:
        yield "left over from a partially-failed replacement of this instance"


def _reason(change: Change) -> str | None:
    address = change.address
    match change.reason:
        case Reason.CONFIG_UNKNOWN:
            return "config refers to values not yet known"
        case Reason.DEPENDENCY_PENDING:
            return "depends on a resource or a module with changes pending"
        case Reason.CHECK_NESTED:
            return "config will be reloaded to verify a check block"
        case Reason.DISABLED:
            return "because enabled is false"
        case Reason.NO_BLOCK:
            return f"because {address.resource} is not in configuration"
        case Reason.NO_MODULE:
            return f"because {address.module} is not in configuration"
        case Reason.NO_MOVE_TARGET:
            move = f"{change.previous_address} was moved to {address}"
            return f"because {move}, which is not in configuration"
        case Reason.COUNT_INDEX:
            return f"because index {key_text(address.key)} is out of range for count"
        case Reason.EACH_KEY:
            return f"because key {key_text(address.key)} is not in for_each map"
        case Reason.WRONG_REPETITION if address.key is None:
            return "because resource uses count or for_each"
        case Reason.WRONG_REPETITION:
            argument = "count" if isinstance(address.key, int) else "for_each"
            return f"because resource does not use {argument}"
    return None
