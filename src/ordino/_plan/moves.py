"""Gives stored objects the addresses that `moved` blocks, and a gained or lost `count`, ask for."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from ordino._addresses import (
    Instance,
    Key,
    Mode,
    ModuleInstance,
    ModulePath,
    ObjectAddress,
    Resource,
    Target,
)
from ordino._config import Configuration, Moved, Repetition
from ordino._diagnostics import Diagnostic, Diagnostics, Range
from ordino._digraph import shortest_cycle
from ordino._plan.declared import Declared
from ordino._state import State

Steps = tuple[tuple[str | Resource, Key], ...]
"""An address as a sequence: module calls, then perhaps a resource, each with its key."""
_Pattern = tuple[ModulePath, Steps, bool]


class _Statement(Struct, frozen=True, eq=False):
    """It holds in every instance of `module`. A whole move takes all keys of its last step."""

    module: ModulePath
    source: Steps
    destination: Steps
    is_whole: bool
    range: Range

    @property
    def origin(self) -> _Pattern:
        return self.module, self.source, self.is_whole

    @property
    def goal(self) -> _Pattern:
        return self.module, self.destination, self.is_whole


def _steps(address: Target | Instance) -> Steps:
    last = ((address.resource, address.key),) if address.resource else ()
    return (*address.module.steps, *last)


def _statement(module: ModulePath, moved: Moved) -> _Statement:
    source, destination = _steps(moved.source), _steps(moved.destination)
    is_whole = source[-1][1] is None and destination[-1][1] is None
    return _Statement(module, source, destination, is_whole, moved.range)


def _target(steps: Steps) -> Target:
    module = ModuleInstance(tuple((name, key) for name, key in steps if isinstance(name, str)))
    last, key = steps[-1]
    return Target(module, last, key) if isinstance(last, Resource) else Target(module)


def _instance(steps: Steps) -> Instance:
    target = _target(steps)
    assert target.resource is not None
    return Instance(target.module, target.resource, target.key)


def _unkeyed(steps: Steps) -> Steps:
    return (*steps[:-1], (steps[-1][0], None))


def _only_key(repetition: Repetition | None, key: Key) -> Key:
    """The key that a lone instance has under a block's present repetition."""
    if repetition is None or not repetition.has_keys:
        return None if key == 0 else key
    return 0 if repetition.argument == "count" and key is None else key


class Moves:
    def __init__(self, configuration: Configuration, diagnostics: Diagnostics) -> None:
        self._configuration = configuration
        self._diagnostics = diagnostics
        self._statements = [
            _statement(path, moved)
            for path, module in configuration.modules.items()
            for moved in module.moved
        ]
        self._from = {statement.origin: statement for statement in self._statements}
        self._mentioned = {
            (statement.module, _unkeyed(end))
            for statement in self._statements
            for end in (statement.source, statement.destination)
        }
        self._check_statements()

    def _check_statements(self) -> None:
        found = Diagnostics()
        to = {statement.goal: statement for statement in self._statements}
        for statement in self._statements:
            source, destination = _target(statement.source), _target(statement.destination)
            rival = self._from[statement.origin], to[statement.goal]
            if source == destination:
                summary, detail = "Redundant move statement", f"{source} would move to itself."
            elif other := next((r for r in rival if (r.origin, r.goal) != _ends(statement)), None):
                summary = "Ambiguous move statements"
                detail = (
                    f"This moves {source} to {destination}, and {other.range} moves "
                    f"{_target(other.source)} to {_target(other.destination)}. Keep one of them."
                )
            elif _data_type(source) != _data_type(destination):
                summary = "Resource type mismatch"
                detail = f"{source} is only read, so it cannot move to another type."
            else:
                continue
            found.add(Diagnostic(summary, detail, statement.range))
        found.raise_errors()
        chains = {s: [self._from[s.goal]] if s.goal in self._from else [] for s in self._statements}
        if loop := shortest_cycle(chains):
            places = ", ".join(str(statement.range) for statement in loop)
            detail = f"The moves at {places} lead back to where they start. Remove one of them."
            found.add(Diagnostic("Cyclic dependency in move statements", detail, loop[0].range))
        found.raise_errors()

    def apply(self, state: State) -> dict[Instance, Instance]:
        """Moves the objects, and returns the previous address of each that has moved."""
        instances = {address.instance: _steps(address.instance) for address in state.objects}
        occupied = {
            unit
            for steps in instances.values()
            for end in range(1, len(steps) + 1)
            for unit in ((steps[:end], False), (_unkeyed(steps[:end]), True))
        }
        blocked: dict[tuple[Target, Target], None] = {}
        destinations: dict[Instance, Instance] = {}
        previous: dict[Instance, Instance] = {}
        for instance, steps in instances.items():
            final = self._follow(steps, occupied, blocked)
            if final == steps:
                continue
            if (destination := _instance(final)) in previous:
                blocked[_target(steps), _target(final)] = None
            else:
                destinations[instance], previous[destination] = destination, instance
        _readdress(state, destinations)
        if blocked:
            lines = "".join(f"\n  - {source} could not move to {goal}" for source, goal in blocked)
            self._diagnostics.warn(
                "Unresolved resource instance address changes",
                f"These objects stay where they are, since their new address is taken:{lines}\n\n"
                "The plan destroys them. To keep one, first free its address with `ordino state`.",
            )
        return previous

    def _follow(
        self,
        steps: Steps,
        occupied: set[tuple[Steps, bool]],
        blocked: dict[tuple[Target, Target], None],
    ) -> Steps:
        for end in range(len(steps), 0, -1):
            unit = (*steps[: end - 1], (steps[end - 1][0], self._implied_key(steps[:end])))
            if (unit, False) not in occupied and unit != steps[:end]:
                steps = unit + steps[end:]
        used: set[_Statement] = set()
        while match := next((m for m in self._matches(steps) if m[0] not in used), None):
            statement, end = match
            used.add(statement)
            unit = steps[: len(statement.module)] + statement.destination
            if (unit, statement.is_whole) in occupied:
                source = _unkeyed(steps[:end]) if statement.is_whole else steps[:end]
                blocked[_target(source), _target(unit)] = None
                continue
            if statement.is_whole:
                unit = (*unit[:-1], (unit[-1][0], steps[end - 1][1]))
            steps = unit + steps[end:]
        return steps

    def _implied_key(self, steps: Steps) -> Key:
        name, key = steps[-1]
        module = self._configuration.modules.get(_path(steps[:-1]))
        if module is None or key not in (None, 0):
            return key
        if isinstance(name, Resource):
            block = module.resources.get(name)
            implied = _only_key(block.repetition, key) if block else key
        elif self._configuration.dialect.implies_module_moves and name in module.calls:
            implied = _only_key(module.calls[name].repetition, key)
        else:
            return key
        if implied == key:
            return key
        is_mentioned = any(
            (_path(steps[:start]), _unkeyed(steps[start:])) in self._mentioned
            for start in range(len(steps))
        )
        return key if is_mentioned else implied

    def _matches(self, steps: Steps) -> Iterator[tuple[_Statement, int]]:
        """The statements that fit an address, the most specific first, with where each ends."""
        for end in range(len(steps) if self._from else 0, 0, -1):
            for start in range(end):
                module, relative = _path(steps[:start]), steps[start:end]
                for pattern in ((module, relative, False), (module, _unkeyed(relative), True)):
                    if pattern in self._from:
                        yield self._from[pattern], end

    def check_sources_are_gone(self, declared: Declared) -> None:
        """Only the plan knows which keys the configuration still declares."""
        for statement in self._statements:
            name, key = statement.source[-1]
            for module in declared.module_instances(statement.module):
                source = _target((*module.steps, *statement.source))
                keys = declared.keys(
                    source.module if source.resource else source.module.parent, name
                )
                if keys is not None and (statement.is_whole or key in keys):
                    detail = (
                        f"This moves {source} away, but the configuration still declares it. "
                        "Rename its block, or remove the move."
                    )
                    self._diagnostics.add(
                        Diagnostic("Moved object still exists", detail, statement.range)
                    )


def move_entries(
    state: State, moves: Mapping[Instance, Instance], previous: dict[Instance, Instance]
) -> dict[Instance, Instance]:
    """Moves that may swap addresses. Returns `previous`, brought up to date."""
    _readdress(state, moves)
    stayed = {now: before for now, before in previous.items() if now not in moves}
    return stayed | {goal: previous.get(source, source) for source, goal in moves.items()}


def _readdress(state: State, destinations: Mapping[Instance, Instance]) -> None:
    if destinations:
        state.objects = {
            ObjectAddress(destinations.get(at.instance, at.instance), at.deposed): stored
            for at, stored in state.objects.items()
        }


def _ends(statement: _Statement) -> tuple[_Pattern, _Pattern]:
    return statement.origin, statement.goal


def _data_type(target: Target) -> str | None:
    return target.resource.type if target.resource and target.resource.mode is Mode.DATA else None


def _path(steps: Steps) -> ModulePath:
    return tuple([str(name) for name, _ in steps])
