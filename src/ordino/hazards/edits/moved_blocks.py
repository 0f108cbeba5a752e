"""The fewest `moved` blocks that say what a set of twins says.

    module.old.a to module.new.a, and the same for b      one block: module.old to module.new

A wide block is easier to read, but takes along everything at its address. So each twin gets the
widest move that no other twin contradicts, and that carries nothing which has to stay.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from msgspec import Struct

from ordino.base.addresses import (
    Instance,
    Key,
    Mode,
    ModuleInstance,
    ModulePath,
    ObjectAddress,
    Resource,
    Target,
)
from ordino.engine.changes import Action, Change
from ordino.hazards import laws
from ordino.hazards.edits import source_edits
from ordino.hazards.evidence.claims import shared_claim
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.hazard import Edit
from ordino.hazards.twins import Twin
from ordino.hazards.wording import moved_block
from ordino.language.config import Moved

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


def statements(
    evidence: Evidence,
    twins: Sequence[Twin],
    *,
    apart: Collection[Instance],
    staying: Collection[Instance],
) -> Mapping[Instance, Statement]:
    """For each old address, the widest move that no other twin and no other object contradicts.

    The twins in `apart` share no move with the rest, and no move takes one of `staying` along.
    """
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
    goals: dict[_Unit, set[tuple[_Unit | None, bool]]] = defaultdict(set)
    sources: dict[_Unit, set[_Unit]] = defaultdict(set)
    for twin in twins:
        by_rest = {(rest, unit[1]): unit for unit, rest in _units(_steps(twin.new.address))}
        found = ways[twin.old.address] = []
        for unit, rest in _units(_steps(twin.old.address)):
            goal = by_rest.get((rest, unit[1]))
            goals[unit].add((goal, twin.old.address in apart))
            if goal:
                sources[goal].add(unit)
                found.append((unit, goal))

    unpaired: dict[_Unit, list[Change]] = defaultdict(list)
    for change in evidence.doing(Action.DELETE):
        for unit, _ in _units(_steps(change.address)) if change.address not in ways else ():
            unpaired[unit].append(change)

    def must_stay(old: Change, unit: _Unit, goal: _Unit) -> bool:
        """A wide move takes all in it along, a password that is being rotated too."""
        steps, depth = _steps(old.address), len(unit[0])
        last = (goal[0][-1][0], steps[depth - 1][1]) if unit[1] else goal[0][-1]
        to = _target((*goal[0][:-1], last, *steps[depth:]))
        assert to.resource is not None
        new = evidence.changes.get(ObjectAddress(Instance(to.module, to.resource, to.key)))
        if new is None or old.address in staying:
            return old.address in staying
        is_same_claim = shared_claim(evidence, old, new, ()) is not None
        return laws.are_distinct(evidence, old, new, is_same_claim=is_same_claim)

    @cache
    def fits(unit: _Unit, goal: _Unit) -> bool:
        # Two ends without keys always mean all keys, so they cannot name a lone instance.
        is_sayable = unit[1] or unit[0][-1][1] is not None or goal[0][-1][1] is not None
        is_gone = unit not in declared and not (unit[1] and _is_written(evidence, unit[0]))
        is_agreed = len(goals[unit]) == 1 and sources[goal] == {unit}
        is_free = is_sayable and is_gone and is_agreed and goal not in occupied
        return is_free and not any(must_stay(old, unit, goal) for old in unpaired[unit])

    def widest(found: list[tuple[_Unit, _Unit]]) -> Statement:
        if way := next((way for way in found if fits(*way)), None):
            return _placed(evidence, *way)
        source, destination = (_target(steps) for steps, _ in found[-1])
        return Statement((), source, destination, is_sayable=False)

    return {old: widest(found) for old, found in ways.items()}


def unblocking(
    evidence: Evidence, moves: Mapping[Instance, Statement]
) -> Mapping[Instance, Sequence[Edit]]:
    """For each twin in a module whose own `moved` block is skipped, an edit that takes that out.

    Terraform skips it once the new module has any object, and refuses a second block beside it
    as cyclic. The module's other contents get a block each, for the states that still need them.
    """
    found: dict[Instance, Sequence[Edit]] = {}
    for moved in evidence.configuration.root_module.moved:
        inside = [
            old for old in moves if moved.source.resource is None and moved.source.contains(old)
        ]
        if inside:
            rest = "\n".join(_other_moves(evidence, moved, [moves[old] for old in inside]))
            found |= dict.fromkeys(inside, source_edits.replace_block(moved.range, rest))
    return found


def _other_moves(evidence: Evidence, moved: Moved, said: list[Statement]) -> Iterator[str]:
    source, goal = moved.source.module, moved.destination.module
    configuration, depth = evidence.configuration, len(goal.steps)
    module = configuration.modules.get(goal.path)
    if module is None or (configuration.call(goal.path).repetition and goal.steps[-1][1] is None):
        return
    ends = (statement.destination for statement in said)
    taken = {end.module.path[depth] if end.module.steps[depth:] else end.resource for end in ends}
    for resource in module.resources:
        if resource.mode is Mode.MANAGED and resource not in taken:
            yield moved_block(Target(source, resource), Target(goal, resource))
    for name in module.calls:
        if name not in taken:
            yield moved_block(Target(source.child(name)), Target(goal.child(name)))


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
    top = path[:1] if configuration.roots else ()
    return Statement(top, _target(source[len(top) :]), _target(destination[len(top) :]))
