"""Gives stored objects the addresses that `moved` blocks, and a gained or lost `count`, ask for."""

from collections.abc import Iterator, Mapping

from ordino.base.addresses import Instance, Key, ObjectAddress, Resource, Target
from ordino.base.diagnostics import Diagnostics
from ordino.engine.plan.declared import Declared
from ordino.engine.plan.move_statements import (
    Statement,
    Steps,
    check_before_planning,
    conflicts,
    path_of,
    statements_of,
    steps_of,
    still_exists,
    target_of,
)
from ordino.external.state import State
from ordino.language.config import Configuration, Repetition


def _instance(steps: Steps) -> Instance:
    target = target_of(steps)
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
        self._statements = statements_of(configuration)
        self._from = {statement.origin: statement for statement in self._statements}
        self._mentioned = {
            (statement.module, _unkeyed(end))
            for statement in self._statements
            for end in (statement.source, statement.destination)
        }
        check_before_planning(configuration, self._statements)

    def apply(self, state: State) -> dict[Instance, Instance]:
        """Moves the objects, and returns the previous address of each that has moved."""
        instances = {address.instance: steps_of(address.instance) for address in state.objects}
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
                blocked[target_of(steps), target_of(final)] = None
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
        used: set[Statement] = set()
        while match := next((m for m in self._matches(steps) if m[0] not in used), None):
            statement, end = match
            used.add(statement)
            unit = steps[: len(statement.module)] + statement.destination
            if (unit, statement.is_whole) in occupied:
                source = _unkeyed(steps[:end]) if statement.is_whole else steps[:end]
                blocked[target_of(source), target_of(unit)] = None
                continue
            if statement.is_whole:
                unit = (*unit[:-1], (unit[-1][0], steps[end - 1][1]))
            steps = unit + steps[end:]
        return steps

    def _implied_key(self, steps: Steps) -> Key:
        name, key = steps[-1]
        module = self._configuration.modules.get(path_of(steps[:-1]))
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
            (path_of(steps[:start]), _unkeyed(steps[start:])) in self._mentioned
            for start in range(len(steps))
        )
        return key if is_mentioned else implied

    def _matches(self, steps: Steps) -> Iterator[tuple[Statement, int]]:
        """The statements that fit an address, the most specific first, with where each ends."""
        for end in range(len(steps) if self._from else 0, 0, -1):
            for start in range(end):
                module, relative = path_of(steps[:start]), steps[start:end]
                for pattern in ((module, relative, False), (module, _unkeyed(relative), True)):
                    if pattern in self._from:
                        yield self._from[pattern], end

    def check_against(self, declared: Declared) -> None:
        """Only the plan knows which keys the configuration still declares."""
        self._diagnostics.add(*conflicts(self._statements, declared.module_instances))
        for statement in self._statements:
            name, key = statement.source[-1]
            for module in declared.module_instances(statement.module):
                source = target_of((*module.steps, *statement.source))
                keys = declared.keys(
                    source.module if source.resource else source.module.parent, name
                )
                if keys is not None and (statement.is_whole or key in keys):
                    self._diagnostics.add(still_exists(statement, module))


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
