"""The objects that `-destroy` takes, given `-target` or `-exclude`."""

from collections import defaultdict
from collections.abc import Iterable

from ordino.base.addresses import BlockAddress, ModuleInstance, ObjectAddress
from ordino.base.digraph import reach
from ordino.engine.changes import PlanOptions
from ordino.external.state import State

_Place = tuple[BlockAddress, ModuleInstance | None]
"""A block's objects: all of them, or those in one instance of its module."""


def doomed_objects(state: State, options: PlanOptions) -> list[ObjectAddress]:
    """A target takes its dependents with it, and an exclusion spares its dependencies."""
    flags = options.targets or options.excludes
    if not flags:
        return list(state.objects)
    ties: dict[ObjectAddress | _Place, list[ObjectAddress | _Place]] = defaultdict(list)
    for dependency, dependent in _dependences(state):
        if options.targets:
            ties[dependency].append(dependent)
        else:
            ties[dependent].append(dependency)
    named: list[ObjectAddress | _Place] = [
        each for each in state.objects if any(flag.contains(each.instance) for flag in flags)
    ]
    reached = reach(named, ties.__getitem__)
    return [each for each in state.objects if (each in reached) == bool(options.targets)]


def _dependences(state: State) -> Iterable[tuple[ObjectAddress | _Place, ObjectAddress | _Place]]:
    for address, stored in state.objects.items():
        if address.deposed:
            continue
        block, module = address.instance.block, address.instance.module
        yield address, (block, module)
        yield address, (block, None)
        for needed in stored.dependencies:
            yield (needed, module if needed.module == block.module else None), address
