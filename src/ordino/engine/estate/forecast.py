"""What saved plans will come to, once the roots that they read have been applied.

Each was made against the outputs as they were. So where base gives up one role for another:

    base's plan    destroy role["old"], create role["new"]     output owner: "old" -> "new"
    app's plan     no changes                                  its database has owner = "old"

To judge them together we need the update that app's next plan will have. There is no provider to
ask, so each argument is evaluated twice, with the old outputs and with the new. Where the two
differ, the object is taken to change. Instances that come or go with them are not foreseen.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from msgspec.structs import replace

from ordino.base.addresses import ROOT, BlockAddress, Mode
from ordino.base.diagnostics import DiagnosticError
from ordino.base.digraph import components
from ordino.base.estate_addresses import in_root
from ordino.engine.changes import Action, Change, OutputChange, Plan, PlanMode, PlannedRead, Reason
from ordino.engine.estate.links import read_roots, stored_reads
from ordino.engine.estate.outputs import planned_outputs, stored_outputs
from ordino.engine.plan import output_change, with_outputs
from ordino.engine.replay import Replay
from ordino.engine.scope import UpstreamError
from ordino.language.config import Configuration
from ordino.language.graph import Graph, ValueKind
from ordino.language.values import (
    Value,
    is_wholly_known,
    object_of,
    to_json,
    tuple_of,
    unknown,
    unmark_deep,
)

ForcesReplacement = Callable[[str, str], bool]
"""Whether a change of this argument of this resource type is known to replace the object."""


def forecast(
    estate: Configuration, parts: Mapping[str, Plan], forces_replacement: ForcesReplacement
) -> dict[str, Plan]:
    expected = dict(parts)
    for group in components(read_roots(estate)):
        for root in group * len(group):  # Around a loop, a value may take that many turns.
            if (saved := parts[root]).options.mode is PlanMode.NORMAL:
                fed = _with_new_outputs(estate, root, saved, expected)
                expected[root] = _reevaluated(saved, fed, forces_replacement)
    return expected


def _with_new_outputs(
    estate: Configuration, root: str, saved: Plan, parts: Mapping[str, Plan]
) -> Plan:
    reads, variables = {}, dict(saved.inputs.variables)
    for instance, value in stored_reads(saved.prior_state):
        if owner := estate.remote_states.get(in_root(root, instance)):
            outputs = planned_outputs(owner, parts[owner])
            reads[instance] = PlannedRead(owner, with_outputs(value, outputs))
    for fed in (each for each in estate.fed_variables if each.reader == root):
        old = stored_outputs(parts[fed.root].previous_state).get(fed.output)
        new = planned_outputs(fed.root, parts[fed.root]).get(fed.output)
        if old and new and fed.variable in variables:
            variables[fed.variable] = _substituted(variables[fed.variable], old, new)
    return replace(saved, planned_reads=reads, inputs=replace(saved.inputs, variables=variables))


def _substituted(value: Value, old: Value, new: Value) -> Value:
    if is_alike(value, old):
        return new
    if not isinstance(value.data, dict | tuple):
        return value
    if isinstance(value.data, tuple):
        return tuple_of([_substituted(each, old, new) for each in value.elements])
    return object_of({name: _substituted(each, old, new) for name, each in value.entries.items()})


def is_alike(one: Value, other: Value) -> bool:
    """Whatever their types: another tool's plan has a tuple where its state has a list."""
    if is_wholly_known(one) and is_wholly_known(other):
        return to_json(one) == to_json(other)
    return unmark_deep(one) == unmark_deep(other)


def _reevaluated(saved: Plan, fed: Plan, forces_replacement: ForcesReplacement) -> Plan:
    stored = dict(stored_reads(saved.prior_state))
    is_same = all(
        is_alike(read.value.entries["outputs"], stored[at].entries["outputs"])
        for at, read in fed.planned_reads.items()
    )
    if is_same and fed.inputs == saved.inputs:
        return fed
    old, new = Replay(saved), Replay(fed)
    by_block: dict[BlockAddress, list[Change]] = {}
    for change in saved.changes:
        if change.action in (Action.NO_OP, Action.UPDATE) and not change.deposed:
            by_block.setdefault(change.address.block, []).append(change)
    changes = {change.object: change for change in saved.changes}
    for block in Graph(saved.configuration).in_order:
        if isinstance(block, BlockAddress) and block.resource.mode is Mode.MANAGED:
            for change in by_block.get(block, ()):
                if moved := dict(_new_arguments(change, old, new, saved)):
                    changes[change.object] = _changed(change, moved, forces_replacement)
                    new.scope.objects.put_planned(change.address, changes[change.object].after)
    return replace(fed, changes=tuple(changes.values()), outputs=tuple(_outputs(saved, old, new)))


def _new_arguments(
    change: Change, old: Replay, new: Replay, saved: Plan
) -> Iterator[tuple[str, Value]]:
    block = saved.configuration.block(change.address.block)
    ignored = block.lifecycle.ignore_changes if block else "all"
    if block is None or ignored == "all" or not isinstance(change.after.data, dict):
        return
    attributes = block.body.unchecked().attributes
    for name in change.after.entries.keys() - {path[0] for path in ignored if len(path) == 1}:
        was, now = old.argument(change.address, name), new.argument(change.address, name)
        # What no longer evaluates is `output-in-use`.
        if len(was) == len(now) and not all(map(is_alike, was, now)):
            yield (
                name,
                now[0]
                if name in attributes and len(now) == 1
                else _in_blocks(change.after.entries[name], was, now),
            )


def _in_blocks(blocks: Value, was: list[Value], now: list[Value]) -> Value:
    """Without a schema they cannot be built anew, so each old value gives way to its successor."""
    for old, new in zip(was, now, strict=True):
        if not is_alike(old, new):
            changed = _substituted(blocks, old, new)
            blocks = unknown() if is_alike(changed, blocks) else changed
    return blocks


def _changed(change: Change, moved: Mapping[str, Value], forces: ForcesReplacement) -> Change:
    after = {**change.after.entries, **moved}
    paths = tuple((name,) for name in sorted(moved) if forces(change.address.resource.type, name))
    if not paths:
        return replace(change, action=Action.UPDATE, after=object_of(after))
    after |= {name: unknown() for name in ("id", "arn", "self_link") if name in after}
    return replace(
        change,
        action=Action.REPLACE,
        after=object_of(after),
        reason=Reason.CANNOT_UPDATE,
        replace_paths=paths,
    )


def _outputs(saved: Plan, old: Replay, new: Replay) -> Iterator[OutputChange]:
    for output in saved.outputs:
        if output.action is not Action.DELETE:
            with suppress(DiagnosticError, UpstreamError):
                was, now = (r.scope.value(ValueKind.OUTPUT, ROOT, output.name) for r in (old, new))
                if not is_alike(was, now):
                    stored = saved.previous_state.outputs.get(output.name)
                    output = output_change(output.name, stored, now)
        yield output
