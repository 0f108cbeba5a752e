"""What is known about one plan, indexed for the hazards that ask.

The hard question is who *holds* whom. A listener holds a certificate if the state says that it
depends on that block, and one of its arguments has the certificate's id, arn, name or link. Either
half alone is too little: `depends_on` holds nothing, and many objects share a name such as "web".
An argument that only mentions the other holds nothing either.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, product

from msgspec.structs import asdict

from ordino.base.addresses import (
    BlockAddress,
    Instance,
    Mode,
    ModuleInstance,
    ModulePath,
    ObjectAddress,
    ProviderAddress,
    Resource,
)
from ordino.base.diagnostics import DiagnosticError, Range
from ordino.engine.changes import Action, Change, Plan
from ordino.engine.order import DestroyTiming, destroy_timing
from ordino.engine.replay import Replay, stored_value
from ordino.hazards.evidence.across_roots import with_holdings_across
from ordino.hazards.evidence.facts import Facts
from ordino.hazards.evidence.likeness import attributes, is_unset
from ordino.hazards.evidence.pointers import (
    HANDLES,
    IDENTIFIERS,
    Pointer,
    handles,
    link_to,
    pointers,
)
from ordino.hazards.evidence.services import place_of, repeated_blocks, services
from ordino.hazards.evidence.stakes import Claim
from ordino.hazards.evidence.type_facts import InUse, Link, Relation, TypeFacts
from ordino.language.config import Provisioner, ResourceBlock, locate
from ordino.language.graph import CreateFirst, Graph, Selection
from ordino.language.hcl import Body
from ordino.language.schema import ResourceSchema
from ordino.language.values import Value, null

Trial = Callable[[Mapping[Instance, Instance]], Mapping[Instance, Action]]
"""Asks the providers what would become of objects if their state entries were moved."""

_ByModule = dict[ModulePath, dict[ModuleInstance, list[Change]]]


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
        self._claims: dict[str, list[Claim]] = {}
        self._needed: dict[ObjectAddress, set[BlockAddress]] = {}
        self._provider_instances: dict[ObjectAddress, Hashable] = {}
        if plan.parts and self.destroys:
            self.stored = with_holdings_across(plan, facts, self.service)

    def about(self, plan: Plan) -> "Evidence":
        """For a plan that a repair has made of this one. No provider is asked about that."""
        return Evidence(plan, self.facts, self.program)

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

    @cached_property
    def _services(self) -> Mapping[ProviderAddress, Hashable]:
        return services(self.plan, self.replay, self._repeated) if self.plan.parts else {}

    @cached_property
    def _repeated(self) -> Mapping[ProviderAddress, Hashable]:
        return repeated_blocks(self.plan, self.replay)

    # One object

    def service(self, change: Change) -> Hashable:
        """Where it lives: its provider configuration, or the like of that in another root."""
        configured = self._services.get(change.provider) or self._place(change.provider)
        return configured, self.provider_instance(change)

    def kind_of(self, change: Change) -> Hashable:
        """A state entry can stand only for objects of one type and one provider configuration."""
        served_by = self._place(change.provider), self.provider_instance(change)
        return change.address.resource.type, served_by

    def _place(self, provider: ProviderAddress) -> Hashable:
        return self._repeated.get(provider) or place_of(provider)

    def provider_instance(self, change: Change) -> Hashable:
        """The key of a provider with `for_each`. Where that is not known, it is like no other."""
        block = self.configuration.providers.get(change.provider)
        if block is None or block.for_each is None:
            return None
        if change.object not in self._provider_instances:
            key = self.replay.provider_key(change)
            self._provider_instances[change.object] = change.address if key is None else key
        return self._provider_instances[change.object]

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

    def provisioners(self, change: Change) -> tuple[Provisioner, ...]:
        """Of its block, or of a `removed` block for it or for a module around it."""
        if block := self.block(change):
            return block.provisioners
        at = change.address.block
        around = ((at.module[:depth], None) for depth in range(len(at.module), 0, -1))
        found = map(self._removed_provisioners.get, [(at.module, at.resource), *around])
        return next(filter(None, found), ())

    @cached_property
    def _removed_provisioners(
        self,
    ) -> Mapping[tuple[ModulePath, Resource | None], tuple[Provisioner, ...]]:
        return {
            (path + removed.target.module.path, removed.target.resource): removed.provisioners
            for path, module in self.configuration.modules.items()
            for removed in module.removed
        }

    def facts_of(self, change: Change) -> TypeFacts | None:
        return self.facts.of(change.address.resource.type)

    def stated_claims(self, change: Change) -> list[Claim] | None:
        """Those of the facts, inline ones too. None if no fact says."""
        facts, name = self.facts_of(change), change.address.resource.type
        if name not in self._claims and facts and facts.claims is not None:
            self._claims[name] = [Claim(**asdict(claim)) for claim in facts.claims]
        return self._claims.get(name)

    def schema_of(self, change: Change) -> ResourceSchema | None:
        return self.plan.schema(change.address, change.provider.source)

    def holds_data(self, change: Change) -> bool:
        facts = self.facts_of(change)
        if facts is None or not facts.holds_data:
            return False
        return all(is_unset(attributes(change.before).get(n)) for n in facts.holds_data_unless)

    def may_hold_data(self, change: Change) -> bool:
        return self.facts.may_hold_data(change.address.resource.type)

    def is_kept_while_in_use(self, change: Change) -> bool:
        facts = self.facts_of(change)
        return facts is not None and facts.delete_in_use is InUse.REFUSED

    def asks_for_create_first(self, change: Change) -> bool:
        return self.create_first.is_asked_for(change.address.block)

    def timing(self, change: Change) -> DestroyTiming:
        return destroy_timing(change, self.stored, self.configuration)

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
        return is_settable and name not in IDENTIFIERS

    # Who holds what

    def holdings(self, holders: Iterable[Change]) -> Iterator[tuple[Change, str, Change]]:
        """Each holder, with an argument of it and the object to be destroyed that this holds."""
        for holder in holders:
            if not self._doomed_blocks.isdisjoint(self.dependencies(holder)):
                for name, value in attributes(holder.before).items():
                    held = self.held_in(holder, name, value)
                    yield from ((holder, name, self.changes[at]) for at in held)

    def held_in(self, holder: Change, argument: str, value: Value) -> dict[ObjectAddress, set[str]]:
        """The objects to be destroyed that an argument with this value holds, and by what."""
        found: dict[ObjectAddress, set[str]] = {}
        if not self.is_argument(holder, argument):
            return found
        for text, links in self._pointers(holder, argument, value):
            if text in self._by_handle:
                for each in self._known_by(text, self._needs(holder), holder.address.module):
                    is_meant = each is not holder and not self._has_nearer(holder, text, each)
                    if is_meant and self._holds((text, links), each):
                        found.setdefault(each.object, set()).add(text)
        return found

    def _has_nearer(self, holder: Change, text: str, old: Change) -> bool:
        """Where each instance of a provider has a mount "kv", a secret is in that of its own."""
        own = self.provider_instance(holder)
        if own is None or own == self.provider_instance(old):
            return False
        return (old.address.block, own, text) in self._handles_by_provider_instance

    @cached_property
    def _handles_by_provider_instance(self) -> set[tuple[BlockAddress, Hashable, str]]:
        return {
            (change.address.block, self.provider_instance(change), text)
            for change in self.managed
            for text in handles(change.before, self._handle_paths)
        }

    @cached_property
    def _handle_paths(self) -> tuple[str, ...]:
        types = {at.instance.resource.type for at in self.stored}
        return *HANDLES, *{link.by for each in types for link in self._links_of(each) if link.by}

    def _needs(self, holder: Change) -> set[BlockAddress]:
        if holder.object not in self._needed:
            self._needed[holder.object] = set(self.dependencies(holder))
        return self._needed[holder.object]

    def _pointers(self, holder: Change, argument: str, value: Value) -> Iterator[Pointer]:
        return pointers(self._links_of(holder.address.resource.type), argument, value)

    def _holds(self, pointer: Pointer, old: Change) -> bool:
        text, links = pointer
        link = link_to(old.address.resource.type, links)
        if link and link.relation is Relation.MENTIONS:
            return False
        return text in handles(old.before, (*HANDLES, link.by) if link and link.by else HANDLES)

    def relation(self, holder: Change, argument: str, held: Change) -> Relation | None:
        """What a holding means, if a fact says."""
        links = (
            link_to(held.address.resource.type, pointer[1])
            for pointer in self._pointers(holder, argument, attributes(holder.before)[argument])
            if self._holds(pointer, held)
        )
        return next((link.relation for link in links if link), None)

    def _links_of(self, type_name: str) -> tuple[Link, ...]:
        facts = self.facts.of(type_name)
        return facts.links if facts else ()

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
        for change in (each for each in self.destroys if self.timing(each).is_last):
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
        paths = self._handle_paths
        for change in self.destroys:
            module = change.address.module
            for text, block in product(handles(change.before, paths), _names_of(change)):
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
