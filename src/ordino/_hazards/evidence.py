"""What is known about one plan, indexed for the hazards that ask."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, product

from ordino._addresses import (
    BlockAddress,
    Instance,
    Mode,
    ModuleInstance,
    ModulePath,
    ObjectAddress,
    Resource,
)
from ordino._changes import Action, Change, Plan
from ordino._config import ResourceBlock, locate
from ordino._diagnostics import DiagnosticError, Range
from ordino._graph import CreateFirst, Graph, Selection
from ordino._hazards.facts import Facts, InUse, TypeFacts
from ordino._hazards.likeness import attributes, leaves, text_of
from ordino._hazards.replay import Replay, stored_value
from ordino._hcl import Body
from ordino._schema import ResourceSchema
from ordino._values import null

Trial = Callable[[Mapping[Instance, Instance]], Mapping[Instance, Action]]
"""Asks the providers what would become of objects if their state entries were moved."""

_ByModule = dict[ModulePath, dict[ModuleInstance, list[Change]]]
_HANDLES = ("id", "arn", "name")


def handles(change: Change) -> set[str]:
    """The texts by which others point to the old object."""
    found = attributes(change.before)
    return {text for name in _HANDLES if name in found and (text := text_of(found[name]))}


class Evidence:
    """`program` is the one whose commands a cure should name."""

    def __init__(
        self, plan: Plan, facts: Facts, program: str = "ordino", trial: Trial | None = None
    ) -> None:
        self.plan = plan
        self.configuration = plan.configuration
        self.facts = facts
        self.program = program
        self.trial = trial
        self.stored = plan.prior_state.objects
        self.graph = Graph(plan.configuration)
        self.managed = [c for c in plan.changes if c.address.resource.mode is Mode.MANAGED]
        self.destroys = self.doing(Action.DELETE, Action.REPLACE)
        self.creates = self.doing(Action.CREATE, Action.REPLACE)
        self._written: dict[BlockAddress, Collection[str]] = {}

    def doing(self, *actions: Action) -> list[Change]:
        return [change for change in self.managed if change.action in actions]

    @cached_property
    def changes(self) -> Mapping[ObjectAddress, Change]:
        return {change.object: change for change in self.plan.changes}

    @cached_property
    def by_block(self) -> Mapping[BlockAddress, list[Change]]:
        """The managed objects, unchanged ones too."""
        found = defaultdict(list)
        for change in self.managed:
            found[change.address.block].append(change)
        return dict(found)

    @cached_property
    def pending(self) -> Mapping[BlockAddress, list[Change]]:
        found = defaultdict(list)
        for change in self.plan.changes:
            if change.action is not Action.NO_OP:
                found[change.address.block].append(change)
        return dict(found)

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.plan)

    @cached_property
    def create_first(self) -> CreateFirst:
        options = self.plan.options
        return CreateFirst(
            self.graph, Selection(self.graph, options.targets, options.excludes).blocks
        )

    # One object

    def as_unchanged(self, at: ObjectAddress) -> Change:
        """For a stored object that the plan does not mention."""
        stored = self.stored[at]
        try:
            value = stored_value(self.plan, at.instance, stored)
        except DiagnosticError:
            value = null()
        return Change(
            address=at.instance,
            deposed=at.deposed,
            provider=stored.provider,
            action=Action.NO_OP,
            before=value,
            after=value,
        )

    def block(self, change: Change) -> ResourceBlock | None:
        return self.configuration.block(change.address.block)

    def has_provisioners(self, change: Change) -> bool:
        """In its block, or in a `removed` block for it or for a module around it."""
        if block := self.block(change):
            return bool(block.provisioners)
        at = change.address.block
        around = ((at.module[:depth], None) for depth in range(1, len(at.module) + 1))
        return not self._removed_with_provisioners.isdisjoint([(at.module, at.resource), *around])

    @cached_property
    def _removed_with_provisioners(self) -> set[tuple[ModulePath, Resource | None]]:
        return {
            (path + removed.target.module.path, removed.target.resource)
            for path, module in self.configuration.modules.items()
            for removed in module.removed
            if removed.provisioners
        }

    def facts_of(self, change: Change) -> TypeFacts | None:
        return self.facts.of(change.address.resource.type)

    def schema_of(self, change: Change) -> ResourceSchema | None:
        resource = change.address.resource
        return self.plan.schemas.get((change.provider.source, resource.mode, resource.type))

    def holds_data(self, change: Change) -> bool:
        facts = self.facts_of(change)
        return facts is not None and facts.holds_data

    def is_kept_while_in_use(self, change: Change) -> bool:
        facts = self.facts_of(change)
        return facts is not None and facts.delete_in_use is InUse.REFUSED

    def asks_for_create_first(self, change: Change) -> bool:
        return self.create_first.is_asked_for(change.address.block)

    def is_flagged(self, change: Change) -> bool:
        """Whether the reference destroys it after the changes around it."""
        if change.action is Action.REPLACE:
            return change.create_first
        return change.deposed is not None or self.stored[change.object].create_before_destroy

    def dependencies(self, change: Change) -> tuple[BlockAddress, ...]:
        stored = self.stored.get(change.object)
        return stored.dependencies if stored else ()

    def written(self, change: Change) -> Collection[str]:
        """The arguments and kinds of nested block that its block sets."""
        address = change.address.block
        if address not in self._written:
            block = self.configuration.block(address)
            self._written[address] = argument_names(block.body) if block else ()
        return self._written[address]

    def is_argument(self, change: Change, name: str) -> bool:
        """Without a schema, all but `id` and `arn` may be one."""
        schema = self.schema_of(change)
        attribute = schema.block.attributes.get(name) if schema else None
        is_settable = attribute is None or attribute.optional or attribute.required
        return is_settable and name not in ("id", "arn")

    # Who holds what

    def holdings(self, holders: Iterable[Change]) -> Iterator[tuple[Change, str, Change]]:
        """Each holder, with an argument of it and the object to be destroyed that this holds."""
        for holder in holders:
            needs = set(self.dependencies(holder)) & self._doomed_blocks
            for name, value in attributes(holder.before).items() if needs else ():
                # Objects that belong together often share a name, which points to nothing.
                if name != "name" and self.is_argument(holder, name):
                    held = {
                        each.object: each
                        for text in leaves(value)
                        for each in self._known_by(text, needs, holder.address.module)
                        if each is not holder
                    }
                    yield from ((holder, name, each) for each in held.values())

    def _known_by(
        self, text: str, blocks: set[BlockAddress], module: ModuleInstance
    ) -> Iterator[Change]:
        """From within a module, only the objects of the same instance of it can be reached."""
        found = self._by_handle.get(text, {})
        for block in sorted(found.keys() & blocks, key=str):
            for path, instances in found[block].items():
                if path == module.path:
                    yield from instances.get(module, ())
                else:
                    yield from chain.from_iterable(instances.values())

    @cached_property
    def doomed_holders(self) -> Mapping[ObjectAddress, list[Change]]:
        """For each object to be destroyed, its holders that are to be destroyed as well."""
        found = defaultdict(list)
        for holder, _, held in self.holdings(self.destroys):
            found[held.object].append(holder)
        return dict(found)

    @cached_property
    def flagged_dependents(self) -> Mapping[BlockAddress, list[Change]]:
        """For each block, the create-first destroys that its own destroys wait for."""
        found = defaultdict(list)
        for change in filter(self.is_flagged, self.destroys):
            current = self.stored.get(ObjectAddress(change.address))
            for block in current.dependencies if current else ():
                found[block].append(change)
        return dict(found)

    @cached_property
    def _doomed_blocks(self) -> set[BlockAddress]:
        return {block for change in self.destroys for block in _names_of(change)}

    @cached_property
    def _by_handle(self) -> Mapping[str, Mapping[BlockAddress, _ByModule]]:
        found: dict[str, dict[BlockAddress, _ByModule]] = defaultdict(dict)
        for change in self.destroys:
            module = change.address.module
            for text, block in product(handles(change), _names_of(change)):
                instances = found[text].setdefault(block, {}).setdefault(module.path, {})
                instances.setdefault(module, []).append(change)
        return found

    # Places

    def own_source(self, module: ModulePath, source: Range | None) -> Range | None:
        """A place in someone else's module stands for the call that brings that module in."""
        foreign = self.foreign_module(module)
        return self.configuration.call(foreign).range if foreign else source

    def foreign_module(self, module: ModulePath) -> ModulePath | None:
        """The outermost module around this one that is not the project's own."""
        paths = (module[:depth] for depth in range(1, len(module) + 1))
        declared = (path for path in paths if path in self.configuration.modules)
        return next((path for path in declared if not self.configuration.is_own(path)), None)

    def source_of(self, change: Change, argument: str | None = None) -> Range | None:
        block = self.block(change)
        if block is None:
            return None
        return (locate(block.body, (argument,)) if argument else None) or block.range

    def place_of(self, change: Change, argument: str | None = None) -> Range | None:
        """The nearest line that the user owns."""
        return self.own_source(change.address.module.path, self.source_of(change, argument))


def _names_of(change: Change) -> set[BlockAddress]:
    """A move does not rewrite the dependencies that others have stored."""
    return {change.address.block, (change.previous_address or change.address).block}


def argument_names(body: Body) -> Collection[str]:
    content = body.unchecked()
    kinds = (b.labels[0] if b.type == "dynamic" and b.labels else b.type for b in content.blocks)
    return {*content.attributes, *kinds}
