"""`moved` blocks as statements about addresses, and which of them cannot stand together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from ordino.base.addresses import Instance, Key, Mode, ModuleInstance, ModulePath, Resource, Target
from ordino.base.diagnostics import Diagnostic, DiagnosticError, Range
from ordino.base.digraph import shortest_cycle
from ordino.language.config import Configuration, Moved

Steps = tuple[tuple[str | Resource, Key], ...]
"""An address as a sequence: module calls, then perhaps a resource, each with its key."""
Pattern = tuple[ModulePath, Steps, bool]

_ANY: Key = -1
"""Stands for every key, as no instance has it."""


class Statement(Struct, frozen=True, eq=False):
    """It holds in every instance of `module`. A whole move takes all keys of its last step."""

    module: ModulePath
    source: Steps
    destination: Steps
    is_whole: bool
    range: Range

    @property
    def origin(self) -> Pattern:
        return self.module, self.source, self.is_whole


def statements_of(configuration: Configuration) -> list[Statement]:
    modules = configuration.modules.items()
    return [_statement(path, moved) for path, module in modules for moved in module.moved]


def _statement(module: ModulePath, moved: Moved) -> Statement:
    source, destination = steps_of(moved.source), steps_of(moved.destination)
    is_whole = source[-1][1] is None and destination[-1][1] is None
    return Statement(module, source, destination, is_whole, moved.range)


def steps_of(address: Target | Instance) -> Steps:
    last = ((address.resource, address.key),) if address.resource else ()
    return (*address.module.steps, *last)


def target_of(steps: Steps) -> Target:
    module = ModuleInstance(tuple((name, key) for name, key in steps if isinstance(name, str)))
    last, key = steps[-1]
    return Target(module, last, key) if isinstance(last, Resource) else Target(module)


def path_of(steps: Steps) -> ModulePath:
    return tuple([str(name) for name, _ in steps])


def check_moves(configuration: Configuration) -> None:
    """Raises for what Terraform and OpenTofu refuse whatever the state and the providers are.

    A repeated module is taken to have an instance, and no key is taken to be declared.
    """
    statements = statements_of(configuration)
    found = [*conflicts(statements, lambda path: [_some_instance(configuration, path)])]
    found += [still_exists(s) for s in statements if _is_surely_declared(configuration, s)]
    if found := found or [*_cycles(statements)]:
        raise DiagnosticError(*found)


def check_before_planning(configuration: Configuration, statements: Sequence[Statement]) -> None:
    """Leaves a repeated module's conflicts to the plan, since it may have no instance."""

    def instances(path: ModulePath) -> list[ModuleInstance]:
        some = _some_instance(configuration, path)
        return [some] if some == ModuleInstance.unkeyed(path) else []

    if found := [*conflicts(statements, instances)] or [*_cycles(statements)]:
        raise DiagnosticError(*found)


def _some_instance(configuration: Configuration, path: ModulePath) -> ModuleInstance:
    calls = (configuration.call(path[: depth + 1]) for depth in range(len(path)))
    return ModuleInstance(tuple((call.name, "*" if call.repetition else None) for call in calls))


def _is_surely_declared(configuration: Configuration, statement: Statement) -> bool:
    path = statement.module
    for depth, (name, key) in enumerate(statement.source, 1):
        module = configuration.modules[path]
        block = module.calls.get(name) if isinstance(name, str) else module.resources.get(name)
        is_whole = statement.is_whole and depth == len(statement.source)
        if block is None or key is not None or (block.repetition and not is_whole):
            return False
        path = (*path, str(name))
    return True


def still_exists(statement: Statement, module: ModuleInstance | None = None) -> Diagnostic:
    source = target_of((*(module.steps if module else ()), *statement.source))
    detail = (
        f"This moves {source} away, but the configuration still declares it. "
        "Rename its block, or remove the move."
    )
    return Diagnostic("Moved object still exists", detail, statement.range)


def conflicts(
    statements: Sequence[Statement], instances: Callable[[ModulePath], Iterable[ModuleInstance]]
) -> Iterator[Diagnostic]:
    """A statement counts in each instance of its module, where it may meet one of a caller."""
    first: dict[tuple[str, Target, bool], tuple[Target, Target, Range]] = {}
    for statement in statements:
        for module in instances(statement.module):
            source = target_of((*module.steps, *statement.source))
            destination = target_of((*module.steps, *statement.destination))
            move = source, destination, statement.range
            ends = ("from", source, statement.is_whole), ("to", destination, statement.is_whole)
            rivals = [first.setdefault(end, move) for end in ends]
            if source == destination:
                summary, detail = "Redundant move statement", f"{source} would move to itself."
            elif other := next((r for r in rivals if r[:2] != (source, destination)), None):
                summary = "Ambiguous move statements"
                detail = (
                    f"This moves {source} to {destination}, and {other[2]} moves {other[0]} to "
                    f"{other[1]}. Keep one of them."
                )
            elif _data_type(source) != _data_type(destination):
                summary = "Resource type mismatch"
                detail = f"{source} is only read, so it cannot move to another type."
            else:
                continue
            yield Diagnostic(summary, detail, statement.range)
            break


def _data_type(target: Target) -> str | None:
    return target.resource.type if target.resource and target.resource.mode is Mode.DATA else None


def _cycles(statements: Sequence[Statement]) -> Iterator[Diagnostic]:
    if loop := shortest_cycle(_waits(statements)):
        lines = "".join(
            f"\n  {target_of(s.source)} to {target_of(s.destination)} ({s.range})" for s in loop
        )
        detail = (
            f"Each of these moves has to come after another, so none can go first:{lines}\n\n"
            "Remove one of them. To move an object within a module that moves too, write both of "
            "its addresses under the module's new name."
        )
        yield Diagnostic("Cyclic dependency in move statements", detail, loop[0].range)


def _waits(statements: Sequence[Statement]) -> dict[Statement, list[Statement]]:
    """A move follows those that bring what it touches, and those within what it takes away."""
    sources, destinations = _Ends(), _Ends()
    for statement in statements:
        sources.add(_spread(statement, statement.source), statement)
        destinations.add(_spread(statement, statement.destination), statement)
    waits: dict[Statement, list[Statement]] = {statement: [] for statement in statements}
    for statement in statements:
        source, goal = (_spread(statement, e) for e in (statement.source, statement.destination))
        waits[statement] += (
            other
            for other, length in destinations.around(source)
            if length == len(source) and (statement.is_whole == other.is_whole or _is_module(other))
        )
        for end in (source, goal):
            waits[statement] += _holders(destinations, end, statement)
        left, entered = (_holders(sources, end, statement) for end in (source, goal))
        for outer in (*left, *entered):
            # A module that only changes its key does not wait for a move that stays inside it.
            if not (_is_rekeying(outer) and outer in left and outer in entered):
                waits[outer].append(statement)
    return {s: [other for other in others if other is not s] for s, others in waits.items()}


def _holders(ends: "_Ends", end: Steps, statement: Statement) -> dict[Statement, None]:
    """Those with an address that holds this end of a statement, and more."""
    return {
        outer: None
        for outer, length in ends.around(end)
        if length < len(end) or (outer.is_whole and not statement.is_whole)
    }


def _is_module(statement: Statement) -> bool:
    return isinstance(statement.source[-1][0], str)


def _is_rekeying(statement: Statement) -> bool:
    is_same_call = path_of(statement.source) == path_of(statement.destination)
    return _is_module(statement) and is_same_call and not statement.is_whole


def _spread(statement: Statement, end: Steps) -> Steps:
    """From the root module, over all the keys for which the statement holds."""
    last = (end[-1][0], _ANY) if statement.is_whole else end[-1]
    return (*((name, _ANY) for name in statement.module), *end[:-1], last)


class _Ends:
    """A tree of addresses, so that thousands of statements are not compared pair by pair."""

    def __init__(self) -> None:
        self._here: list[Statement] = []
        self._below: dict[str | Resource, dict[Key, _Ends]] = defaultdict(dict)

    def add(self, steps: Steps, statement: Statement) -> None:
        node = self
        for name, key in steps:
            node = node._below[name].setdefault(key, _Ends())
        node._here.append(statement)

    def around(self, steps: Steps) -> Iterator[tuple[Statement, int]]:
        """Those whose address can be the start of this one, or all of it, with their lengths."""
        nodes = [self]
        for depth, (name, key) in enumerate(steps, 1):
            nodes = [child for node in nodes for child in node._matching(name, key)]
            yield from ((statement, depth) for node in nodes for statement in node._here)

    def _matching(self, name: str | Resource, key: Key) -> Iterable["_Ends"]:
        children = self._below.get(name, {})
        if key == _ANY:
            return children.values()
        return [children[each] for each in (key, _ANY) if each in children]
