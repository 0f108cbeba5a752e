"""The fewest `moved` blocks that say what a set of twins says."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from ordino._addresses import Instance, Key, Mode, ModuleInstance, ModulePath, Resource, Target
from ordino._changes import Action
from ordino._hazards.evidence import Evidence
from ordino._hazards.twins import Twin

_Steps = tuple[tuple[str | Resource, Key], ...]
_Unit = tuple[_Steps, bool]
"""The start of an address, and whether it stands for all keys of its last step."""


class Statement(Struct, frozen=True):
    """To be written in `module`, to which both ends are relative."""

    module: ModulePath
    source: Target
    destination: Target
    is_sayable: bool = True
    """If not, no `moved` block means just this, and it takes `state mv`."""


def _steps(instance: Instance) -> _Steps:
    return *instance.module.steps, (instance.resource, instance.key)


def _units(steps: _Steps) -> Iterator[tuple[_Unit, _Steps | tuple[object, ...]]]:
    """The ways to take an address as a unit and a remainder, the widest unit first."""
    for end, (name, key) in enumerate(steps, 1):
        yield ((*steps[: end - 1], (name, None)), True), (key, *steps[end:])
        yield (steps[:end], False), steps[end:]


def _target(steps: _Steps) -> Target:
    module = ModuleInstance(tuple((name, key) for name, key in steps if isinstance(name, str)))
    name, key = steps[-1]
    return Target(module, name, key) if isinstance(name, Resource) else Target(module)


def statements(evidence: Evidence, twins: Sequence[Twin]) -> Mapping[Instance, Statement]:
    """For each old address, the widest move that no other twin and no other object contradicts."""
    stored = (at.instance for at in evidence.stored if at.instance.resource.mode is Mode.MANAGED)
    imported = (change.address for change in evidence.managed if change.importing)
    occupied = {unit for at in (*stored, *imported) for unit, _ in _units(_steps(at))}
    # An object that is to be forgotten would be destroyed if it moved from under its removed block.
    declared = {
        unit
        for change in evidence.managed
        if not change.after.is_null or change.action is Action.FORGET
        for unit, _ in _units(_steps(change.address))
    }
    ways: dict[Instance, list[tuple[_Unit, _Unit]]] = {}
    goals: dict[_Unit, set[_Unit | None]] = defaultdict(set)
    sources: dict[_Unit, set[_Unit]] = defaultdict(set)
    for twin in twins:
        by_rest = {(rest, unit[1]): unit for unit, rest in _units(_steps(twin.new.address))}
        found = ways[twin.old.address] = []
        for unit, rest in _units(_steps(twin.old.address)):
            goal = by_rest.get((rest, unit[1]))
            goals[unit].add(goal)
            if goal:
                sources[goal].add(unit)
                found.append((unit, goal))

    def fits(unit: _Unit, goal: _Unit) -> bool:
        # Two ends without keys always mean all keys, so they cannot name a lone instance.
        is_sayable = unit[1] or unit[0][-1][1] is not None or goal[0][-1][1] is not None
        is_gone = unit not in declared and not (unit[1] and _is_written(evidence, unit[0]))
        is_agreed = goals[unit] == {goal} and sources[goal] == {unit}
        return is_sayable and is_gone and is_agreed and goal not in occupied

    def widest(found: list[tuple[_Unit, _Unit]]) -> Statement:
        if way := next((way for way in found if fits(*way)), None):
            return _placed(evidence, *way)
        source, destination = (_target(steps) for steps, _ in found[-1])
        return Statement((), source, destination, is_sayable=False)

    return {old: widest(found) for old, found in ways.items()}


def _is_written(evidence: Evidence, steps: _Steps) -> bool:
    module = evidence.configuration.modules.get(tuple(str(name) for name, _ in steps[:-1]))
    name = steps[-1][0]
    return module is not None and (name in module.calls or name in module.resources)


def _placed(evidence: Evidence, unit: _Unit, goal: _Unit) -> Statement:
    """A block that is renamed within a module is moved there, for every instance of it."""
    source, destination = unit[0], goal[0]
    path = tuple(str(name) for name, _ in source[:-1])
    configuration = evidence.configuration
    is_within = unit[1] and source[:-1] == destination[:-1] and path in configuration.modules
    if is_within and configuration.is_own(path):
        return Statement(path, _target(source[-1:]), _target(destination[-1:]))
    return Statement((), _target(source), _target(destination))
