"""Destroys follow the state: the dependencies and the create-first flag that it has stored."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse

from msgspec import Struct

from ordino._addresses import BlockAddress, Instance, ModuleInstance, ProviderAddress
from ordino._changes import Action
from ordino._config import Configuration
from ordino._diagnostics import Range
from ordino._digraph import reach, tangled
from ordino._order.model import Rule, StepAction
from ordino._order.network import Group, Network
from ordino._order.references import CHANGING
from ordino._order.why import Hop

Dependencies = tuple[BlockAddress, ...]


class Standing(Struct, frozen=True):
    """What orders one step against destroys."""

    dependencies: Dependencies
    is_stored: bool = True
    """Otherwise the object is new, and the dependencies are its block's."""
    is_flagged: bool = False
    """Of a destroy: it comes after the changes that would otherwise wait for it."""
    is_turned: bool = False
    """Whether a repair has decided the flag."""
    released: frozenset[BlockAddress] = frozenset()
    """Dependencies whose destroys a repair has freed from waiting for this one."""


class Wait(Struct, frozen=True, eq=False):
    """Steps that wait for some destroys, unless the flag turns that round."""

    destroys: Group
    waiters: Group
    hop: Hop
    is_reversed: bool = False
    is_droppable: bool = False


class _Kin(Struct, frozen=True):
    """What the steps of one group have in common."""

    block: BlockAddress
    module: ModuleInstance
    provider: ProviderAddress
    standing: Standing


def add_destroy_waits(
    network: Network,
    configuration: Configuration,
    standings: Mapping[int, Standing],
    removals: Sequence[int],
    *,
    may_drop: bool,
) -> list[Wait]:
    """Returns the waits that were dropped to avoid a cycle between providers."""
    rules = _Rules(network, configuration, standings, removals)
    waits = [*rules.same_address(), *rules.of_changes(), *rules.of_destroys()]
    dropped = _closing_cycles(network, waits) if may_drop else []
    for wait in filterfalse(set(dropped).__contains__, waits):
        first, then = wait.destroys, wait.waiters
        if wait.is_reversed:
            first, then = then, first
        network.add(first.end, then.start, (wait.hop,))
    return dropped


class _Index:
    """Steps by block, split so that each group is treated alike by every rule."""

    def __init__(self, network: Network, steps: Sequence[int], kin: Mapping[int, _Kin]) -> None:
        self._groups: dict[BlockAddress, dict[ModuleInstance | None, list[tuple[_Kin, Group]]]] = {}
        alike = {
            s: (
                kin[s].block,
                kin[s].provider,
                kin[s].standing.is_flagged,
                kin[s].standing.is_turned,
            )
            for s in steps
        }
        within_modules = network.grouped(steps, lambda step: (alike[step], kin[step].module))
        across_modules = network.grouped(steps, lambda step: (alike[step], None))
        for ((block, *_), module), group in (*within_modules.items(), *across_modules.items()):
            found = self._groups.setdefault(block, {}).setdefault(module, [])
            found.append((kin[group.members[0]], group))

    def needed_by(self, kin: _Kin) -> Iterator[tuple[_Kin, Group]]:
        """A dependency in the same module counts only in the same instance of that module."""
        for block in kin.standing.dependencies:
            if groups := self._groups.get(block):
                yield from groups.get(kin.module if block.module == kin.block.module else None, ())


class _Rules:
    def __init__(
        self,
        network: Network,
        configuration: Configuration,
        standings: Mapping[int, Standing],
        removals: Sequence[int],
    ) -> None:
        self._network = network
        self._configuration = configuration
        self._kin = {}
        for step, standing in standings.items():
            change = network.change(step)
            address = change.address
            self._kin[step] = _Kin(address.block, address.module, change.provider, standing)
        self._removals = removals
        self._changes = network.steps(*CHANGING)
        self._removed = _Index(network, removals, self._kin)
        self._changed = _Index(network, self._changes, self._kin)
        self._hops: dict[tuple[Rule, str], Hop] = {}

    def same_address(self) -> Iterator[Wait]:
        network = self._network
        removals: dict[Instance, list[int]] = defaultdict(list)
        for step in self._removals:
            removals[network.change(step).address].append(step)
        for step in network.steps(*CHANGING, StepAction.JOIN):
            for removal in removals.get(network.change(step).address, ()):
                is_flagged = self._kin[removal].standing.is_flagged
                hop = self._replacement_hop(removal, is_flagged)
                yield Wait(Group(network, [removal]), Group(network, [step]), hop, is_flagged)

    def _replacement_hop(self, removal: int, is_flagged: bool) -> Hop:
        block = self._kin[removal].block
        if self._network.change(removal).action is not Action.REPLACE:
            return self._hop(Rule.DEPOSED_LAST, "a deposed object goes after its successor")
        if self._kin[removal].standing.is_turned:
            first = "the new object comes first" if is_flagged else "the old object goes first"
            return self._hop(Rule.REPAIR, f"{block} is replaced, and as a repair {first}")
        if is_flagged:
            reason = f"{block} is replaced create-first{self._inherited(block)}"
            return self._hop(Rule.CREATE_FIRST, reason, self._flag_source(block))
        declared = self._configuration.block(block)
        reason = f"{block} is replaced, and the old object goes first"
        return self._hop(Rule.DESTROY_BEFORE_CREATE, reason, declared.range if declared else None)

    def of_changes(self) -> Iterator[Wait]:
        """A change waits for the destroys of its dependencies."""
        for kin, changes in self._network.grouped(self._changes, self._kin.__getitem__).items():
            for needed, destroys in self._removed.needed_by(kin):
                rule = Rule.DESTROY_BEFORE_DEPENDENT_CHANGES
                hop = self._dependency_hop(rule, kin, needed, removed=needed)
                yield Wait(destroys, changes, hop, needed.standing.is_flagged)

    def of_destroys(self) -> Iterator[Wait]:
        """The destroys and the changes of its dependencies wait for a destroy."""
        for kin, destroys in self._network.grouped(self._removals, self._kin.__getitem__).items():
            for needed, others in self._removed.needed_by(kin):
                if needed.block in kin.standing.released:
                    continue
                reason = f"{self._dependence(kin, needed)}, and a dependent is destroyed first"
                hop = self._hop(Rule.DEPENDENTS_DESTROYED_FIRST, reason)
                yield Wait(destroys, others, hop, False, kin.provider != needed.provider)
            for needed, changes in self._changed.needed_by(kin):
                rule = Rule.DESTROY_BEFORE_DEPENDENCY_CHANGES
                hop = self._dependency_hop(rule, kin, needed, removed=kin)
                is_flagged = kin.standing.is_flagged
                yield Wait(destroys, changes, hop, is_flagged, kin.provider != needed.provider)

    def _dependency_hop(self, rule: Rule, kin: _Kin, needed: _Kin, *, removed: _Kin) -> Hop:
        dependence = self._dependence(kin, needed)
        which = "dependent" if removed is kin else "dependency"
        if removed.standing.is_turned:
            when = "after" if removed.standing.is_flagged else "before"
            reason = f"{dependence}, and as a repair the {which} is destroyed {when} the change"
            return self._hop(Rule.REPAIR, reason)
        if removed.standing.is_flagged:
            reason = f"{dependence}, and a create-first {which} is destroyed after the change"
            return self._hop(Rule.CREATE_FIRST, reason, self._flag_source(removed.block))
        declared = None if kin.standing.is_stored else self._configuration.block(kin.block)
        reason = f"{dependence}, and a {which} is destroyed before the change"
        return self._hop(rule, reason, declared.range if declared else None)

    def _dependence(self, kin: _Kin, needed: _Kin) -> str:
        where = "the state records that " if kin.standing.is_stored else ""
        return f"{where}{kin.block} depends on {needed.block}"

    def _flag_source(self, block: BlockAddress) -> Range | None:
        declared = self._configuration.block(block)
        if declared is None:
            return None
        lifecycle = declared.lifecycle
        return lifecycle.create_before_destroy_range if lifecycle.create_before_destroy else None

    def _inherited(self, block: BlockAddress) -> str:
        return "" if self._flag_source(block) else ", which it inherits from a dependent"

    def _hop(self, rule: Rule, reason: str, source: Range | None = None) -> Hop:
        return self._hops.setdefault((rule, reason), Hop(rule, reason, source))


def _closing_cycles(network: Network, waits: list[Wait]) -> list[Wait]:
    """The droppable waits that close a cycle, judged as the reference does: before any reversal."""
    if not any(wait.is_droppable for wait in waits):
        return []
    ends = [(wait, wait.destroys.end, wait.waiters.start) for wait in waits]
    trial = {vertex: list(befores) for vertex, befores in network.waits.items()}
    for _, before, after in ends:
        trial[after].append(before)
    knot = tangled(trial)
    doubtful = [
        (wait, before, after)
        for wait, before, after in ends
        if wait.is_droppable and before in knot and after in knot
    ]
    for _, before, after in doubtful:
        knot[after].remove(before)
    dropped = []
    for wait, before, after in doubtful:
        if after in reach([before], knot.__getitem__):
            dropped.append(wait)
        else:
            knot[after].append(before)
    return dropped
