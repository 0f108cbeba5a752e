"""Why a plan failed. It records only that it did, so its keys are evaluated again."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from ordino.base.addresses import BlockAddress, Instance, Mode, ModuleInstance, ModulePath, Resource
from ordino.base.diagnostics import DiagnosticError
from ordino.engine.changes import Action, Plan, PlanMode, UnknownKeys
from ordino.engine.foreign.foreign_plan import ForeignPlan
from ordino.engine.replay import Replay
from ordino.engine.scope import Expansion, Scope, UnknownExpansion, UpstreamError
from ordino.language.graph import Graph, ModuleStart, Node, Selection
from ordino.language.values import (
    DYNAMIC,
    STRING,
    Value,
    at_path,
    is_wholly_known,
    object_of,
    set_of,
    transform,
)

_MOST_TRIALS = 50
"""Each trial evaluates the configuration again."""

_Attribute = tuple[BlockAddress, str]
_Place = tuple[ModuleInstance, Resource | str]
"""A resource, or the name of a module call, in one instance of a module."""
_Expansions = dict[_Place, Expansion | UnknownExpansion]


def with_cause(foreign: ForeignPlan) -> ForeignPlan:
    """With the unknown keys that stopped the plan, if any did, and the blocks that it lacks."""
    plan, notices = foreign.plan, list(foreign.notices)
    search = _Search(plan)
    if plan.options.mode is PlanMode.NORMAL:
        search.run()
    notices += (
        f"The plan holds no types. That {block}.{name} is a set is inferred from how it failed."
        for block, name in search.inferred_sets
    )
    if not search.found:
        notices.append(
            f"{foreign.engine} failed to finish this plan, and a plan does not record its errors. "
            "See what it printed. The order shows only what was planned before the failure."
        )
    unplanned = frozenset(node for node in search.stuck if isinstance(node, BlockAddress))
    plan = replace(plan, unknown_keys=tuple(search.found), unplanned=unplanned)
    return replace(foreign, plan=plan, notices=tuple(notices))


class _Search:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._graph = Graph(plan.configuration)
        self._planned = {
            change.address: change.after
            for change in plan.changes
            if change.action not in (Action.DELETE, Action.FORGET) and not change.deposed
        }
        read = (at.instance for at in plan.prior_state.objects)
        self._filled = {place for instance in self._planned for place in _places(instance)}
        """The blocks and module calls whose keys were known, since they have changes."""
        self._reached = self._filled | {
            (at.module, at.resource) for at in read if at.resource.mode is Mode.DATA
        }
        self._trials = 0
        self.found: list[UnknownKeys] = []
        self.stuck: set[Node] = set()
        self.inferred_sets: dict[_Attribute, None] = {}

    def run(self) -> None:
        graph, options = self._graph, self._plan.options
        selected = Selection(graph, options.targets, options.excludes).nodes
        scope = self._scope()
        for node in filter(selected.__contains__, graph.in_order):
            if any(awaited in self.stuck for awaited in graph.waits[node]):
                self.stuck.add(node)
                continue
            expansions = self._expansions(scope, node)
            found = _unknown_keys(expansions)
            is_missing = not found and self._is_missing(expansions)
            if is_missing:
                found = self._unknown_through_a_set(node)
            self.found += found
            if found or (is_missing and isinstance(node, BlockAddress)):
                self.stuck.add(node)

    def _scope(self, as_set: _Attribute | None = None) -> Scope:
        scope = Replay(self._plan, only_planned=True).scope
        for instance, value in self._planned.items():
            if as_set and as_set[0] == instance.block:
                part = at_path(value, (as_set[1],))
                if part and (part := _as_set(part)):
                    scope.objects.put_planned(
                        instance, object_of({**value.entries, as_set[1]: part})
                    )
        return scope

    def _expansions(self, scope: Scope, node: Node) -> _Expansions:
        """Those that the plan does not show to have succeeded, and that can be evaluated here."""
        found: _Expansions = {}
        subject: Resource | str
        if isinstance(node, ModuleStart):
            path, subject = node.module[:-1], node.module[-1]
        elif isinstance(node, BlockAddress) and node.resource.mode is not Mode.EPHEMERAL:
            path, subject = node.module, node.resource
        else:
            return found
        for module in _instances(scope, path):
            if (module, subject) not in self._filled:
                with suppress(DiagnosticError, UpstreamError):
                    found[module, subject] = scope.expansion(module, subject)
        return found

    def _is_missing(self, expansions: _Expansions) -> bool:
        """Whether it should have instances, and the plan has none of them."""
        return any(
            isinstance(expansion, Expansion) and expansion.keys and place not in self._reached
            for place, expansion in expansions.items()
        )

    def _unknown_through_a_set(self, node: Node) -> list[UnknownKeys]:
        """A set with unknowns in it has no known length or order, but is saved like a list."""
        configuration = self._plan.configuration
        block = configuration.block(node) if isinstance(node, BlockAddress) else None
        owner = configuration.call(node.module) if isinstance(node, ModuleStart) else block
        if not (owner and owner.repetition):
            return []
        upstream = self._graph.upstream([node])
        for attribute in self._possible_sets:
            if attribute[0] in upstream and self._trials < _MOST_TRIALS:
                self._trials += 1
                if found := _unknown_keys(self._expansions(self._scope(attribute), node)):
                    self.inferred_sets[attribute] = None
                    return found
        return []

    @cached_property
    def _possible_sets(self) -> list[_Attribute]:
        found = (
            (instance.block, name)
            for instance, value in self._planned.items()
            if isinstance(value.data, dict)
            for name, part in value.entries.items()
            if _as_set(part)
        )
        return list(dict.fromkeys(found))


def _places(instance: Instance) -> Iterator[_Place]:
    steps = instance.module.steps
    yield from ((ModuleInstance(steps[:depth]), name) for depth, (name, _) in enumerate(steps))
    yield instance.module, instance.resource


def _instances(scope: Scope, path: ModulePath) -> list[ModuleInstance]:
    try:
        return scope.module_instances(path)
    except (DiagnosticError, UpstreamError):
        return []


def _unknown_keys(expansions: _Expansions) -> list[UnknownKeys]:
    return [
        UnknownKeys(module, subject, expansion.origins, expansion.diagnostic)
        for (module, subject), expansion in expansions.items()
        # Without an origin, the unknown is only a value that the plan does not hold.
        if isinstance(expansion, UnknownExpansion) and expansion.origins
    ]


def _as_set(value: Value) -> Value | None:
    """An array with unknowns in it, if it could be a set."""
    if not isinstance(value.data, tuple) or is_wholly_known(value):
        return None
    typed = transform(value, lambda _, v: replace(v, type=STRING) if v.type is DYNAMIC else v)
    kinds = {element.type for element in typed.elements}
    return set_of(kinds.pop(), typed.elements).marked(value.marks) if len(kinds) == 1 else None
