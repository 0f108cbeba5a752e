"""From the plans of several roots to the one that is ordered and judged, and back."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from ordino.base.addresses import BlockAddress, Mode, ModuleInstance
from ordino.base.digraph import reach
from ordino.base.estate_addresses import in_root, local, root_of, root_path
from ordino.engine.changes import (
    Action,
    Change,
    OutputChange,
    Plan,
    PlanMode,
    PlanOptions,
    UnknownKeys,
)
from ordino.engine.estate.dependencies import with_dependencies_across
from ordino.engine.estate.links import read_roots
from ordino.engine.estate.outputs import origins_in
from ordino.engine.estate.states import merged_state, output_name
from ordino.engine.estate.telling import hidden, secrets_of
from ordino.engine.scope import Inputs
from ordino.language.config import Configuration
from ordino.language.values import SENSITIVE, deep_marks


def merged_plan(estate: Configuration, parts: Mapping[str, Plan], options: PlanOptions) -> Plan:
    """Its values are for display: `root_plans` goes back to those of the parts."""
    secrets = borrowed_secrets(estate, parts)
    changes = tuple(_change(r, c, secrets[r]) for r, part in parts.items() for c in part.changes)
    doomed = (c.address.block for c in changes if c.action in (Action.DELETE, Action.REPLACE))
    return Plan(
        configuration=estate,
        options=options,
        inputs=merged_inputs({root: part.inputs for root, part in parts.items()}),
        previous_state=merged_state({root: part.previous_state for root, part in parts.items()}),
        prior_state=with_dependencies_across(
            merged_state({root: part.prior_state for root, part in parts.items()}),
            estate,
            doomed={block for block in doomed if block.resource.mode is Mode.MANAGED},
            changing={c.address.block for c in changes if c.action is not Action.NO_OP},
            root_by_root=options.mode is PlanMode.DESTROY and not options.targets,
        ),
        changes=changes,
        outputs=tuple(_output(r, o, secrets[r]) for r, part in parts.items() for o in part.outputs),
        drift=tuple(_change(r, c, secrets[r]) for r, part in parts.items() for c in part.drift),
        relevant_attributes=tuple(
            (in_root(root, at), path)
            for root, part in parts.items()
            for at, path in part.relevant_attributes
        ),
        schemas={key: each for part in parts.values() for key, each in part.schemas.items()},
        unknown_keys=tuple(_keys(r, k) for r, part in parts.items() for k in part.unknown_keys),
        unplanned=frozenset(in_root(r, b) for r, part in parts.items() for b in part.unplanned),
        at_risk=tuple(in_root(r, at) for r, part in parts.items() for at in part.at_risk),
        errored=any(part.errored for part in parts.values()),
        planned_reads={
            in_root(root, at): read
            for root, part in parts.items()
            for at, read in part.planned_reads.items()
        },
        parts=parts,
    )


def merged_inputs(roots: Mapping[str, Inputs]) -> Inputs:
    return replace(next(iter(roots.values())), variables={}, roots=roots)


def borrowed_secrets(estate: Configuration, parts: Mapping[str, Plan]) -> dict[str, set[str]]:
    """For each root, those of all that it reads, however indirectly."""
    own = {root: secrets_of(part) for root, part in parts.items()}
    reads = read_roots(estate) if any(own.values()) else defaultdict(list)
    return {
        root: set().union(*(own.get(each, ()) for each in reach(reads[root], reads.__getitem__)))
        for root in estate.roots
    }


def _change(root: str, change: Change, secrets: Collection[str]) -> Change:
    moved = change.previous_address
    return replace(
        change,
        address=in_root(root, change.address),
        provider=in_root(root, change.provider),
        previous_address=moved and in_root(root, moved),
        before=hidden(change.before, secrets),
        after=hidden(change.after, secrets),
    )


def _output(root: str, output: OutputChange, secrets: Collection[str]) -> OutputChange:
    sides = (hidden(side, secrets) for side in (output.before, output.after))
    before, after = (side.marked(SENSITIVE * bool(deep_marks(side))) for side in sides)
    return replace(output, name=output_name(root, output.name), before=before, after=after)


def _keys(root: str, keys: UnknownKeys) -> UnknownKeys:
    module = ModuleInstance((*ModuleInstance.unkeyed(root_path(root)).steps, *keys.module.steps))
    return replace(keys, module=module, origins=origins_in(root, keys.origins))


def root_plans(plan: Plan) -> dict[str, Plan]:
    """Each part, with what a review has made of it: replacements turned, and rounds split off."""
    kept = {change.object: change for change in plan.changes}
    outputs = {output.name for output in plan.outputs}
    unplanned: dict[str, set[BlockAddress]] = defaultdict(set)
    for block in plan.unplanned:
        unplanned[root_of(block)].add(local(block))
    return {
        root: replace(
            part,
            changes=tuple(
                replace(change, create_first=reviewed.create_first)
                for change in part.changes
                if (reviewed := kept.get(in_root(root, change.object)))
            ),
            outputs=tuple(o for o in part.outputs if output_name(root, o.name) in outputs),
            unknown_keys=(),
            unplanned=frozenset(unplanned[root]),
            at_risk=tuple(local(at) for at in plan.at_risk if root_of(at) == root),
            errored=plan.errored,
        )
        for root, part in plan.parts.items()
    }


def shown_plans(plan: Plan) -> dict[str, Plan]:
    """Like `root_plans`, with the secrets of other roots marked as sensitive."""
    changes = {change.object: change for change in plan.changes}
    outputs = {output.name: output for output in plan.outputs}

    def shown(root: str, change: Change) -> Change:
        merged = changes[in_root(root, change.object)]
        return replace(change, before=merged.before, after=merged.after)

    return {
        root: replace(
            part,
            changes=tuple(shown(root, change) for change in part.changes),
            outputs=tuple(
                replace(outputs[output_name(root, o.name)], name=o.name) for o in part.outputs
            ),
        )
        for root, part in root_plans(plan).items()
    }
