"""What `-target`, `-exclude` and `-replace` on an estate mean for each root."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from ordino.base.addresses import ModuleInstance, Target
from ordino.base.estate_addresses import local, root_of, whole_root
from ordino.engine.changes import PlanMode, PlanOptions
from ordino.engine.estate.dependencies import with_dependencies_across
from ordino.engine.plan import doomed_objects
from ordino.external.state import State
from ordino.language.graph import Graph, Selection, touches


def options_by_root(graph: Graph, options: PlanOptions, state: State) -> dict[str, PlanOptions]:
    """A root that has nothing selected is left out.

    As within one root, a target brings in what it needs, and for a destroy what depends on it.
    """
    roots = graph.configuration.roots
    plain = {
        root: replace(
            options,
            targets=(),
            excludes=(),
            replace=tuple(local(at) for at in options.replace if root_of(at) == root),
        )
        for root in roots
    }
    if options.targets:
        targets = _by_root(_targets(graph, options, state))
        return {
            root: replace(
                plain[root],
                targets=() if whole_root(root) in options.targets else tuple(targets[root]),
            )
            for root in roots
            if targets[root]
        }
    excludes = _by_root(_excludes(graph, options, state) if options.excludes else ())
    return {root: replace(plain[root], excludes=tuple(excludes[root])) for root in roots}


def _targets(graph: Graph, options: PlanOptions, state: State) -> Iterable[Target]:
    yield from options.targets
    if options.mode is PlanMode.DESTROY:
        taken = doomed_objects(_across(graph, state), options)
        yield from (
            at.instance.target for at in set(taken).difference(doomed_objects(state, options))
        )
        return
    alone = Selection(graph.apart, options.targets, ()).nodes
    for block in Selection(graph, options.targets, ()).blocks:
        if block not in alone:
            yield Target(ModuleInstance.unkeyed(block.module), block.resource)


def _excludes(graph: Graph, options: PlanOptions, state: State) -> Iterable[Target]:
    yield from options.excludes
    if options.mode is PlanMode.DESTROY:
        taken = doomed_objects(_across(graph, state), options)
        yield from (
            at.instance.target for at in set(doomed_objects(state, options)).difference(taken)
        )
        return
    chosen = Selection(graph, (), options.excludes).nodes
    for block in Selection(graph.apart, (), options.excludes).blocks:
        if block not in chosen and not any(touches(each, block) for each in options.excludes):
            yield Target(ModuleInstance.unkeyed(block.module), block.resource)


def _across(graph: Graph, state: State) -> State:
    blocks = {at.instance.block for at in state.objects}
    return with_dependencies_across(state, graph.configuration, doomed=blocks, changing=blocks)


def _by_root(targets: Iterable[Target]) -> dict[str, list[Target]]:
    found = defaultdict(list)
    for target in sorted(set(targets), key=str):
        found[root_of(target)].append(local(target))
    return found
