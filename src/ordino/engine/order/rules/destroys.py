"""Destroys follow the state: the dependencies and the create-first flag that it has stored.

With "x < y" for "y waits for x", and a subnet that depends on a VPC:

    destroy-before-create               the VPC is replaced        destroy vpc < create vpc
    dependents-destroyed-first          both are destroyed         destroy subnet < destroy vpc
    destroy-before-dependent-changes    the subnet is updated      destroy vpc < update subnet
    destroy-before-dependency-changes   the VPC is updated         destroy subnet < update vpc

A create-first destroy turns each of these round but the second, and so does that of a deposed
object. The third is the surprising one: by default the VPC goes while the subnet still points to
it. That frees a unique name early, and is where `destroy-in-use` comes from.

Between two providers these waits can close a cycle, if one provider is configured from the other's
objects. Terraform then drops the wait in silence. We drop the same one, and list it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import filterfalse

from msgspec import Struct

from ordino.base.addresses import BlockAddress, Instance
from ordino.base.diagnostics import Range
from ordino.base.digraph import reach, tangled
from ordino.base.estate_addresses import root_of
from ordino.engine.changes import Action
from ordino.engine.order.dependency_index import (
    Constraints,
    Dependency,
    DependencyIndex,
    Dependent,
    GroupKey,
)
from ordino.engine.order.destroy_timing import DestroyTiming
from ordino.engine.order.network import Group, Network
from ordino.engine.order.reasons import Hop
from ordino.engine.order.rules.reference_waits import CHANGING
from ordino.engine.order.shared_lists import split_lists
from ordino.engine.order.steps import Rule, StepAction
from ordino.language.config import Configuration


class Wait(Struct, frozen=True, eq=False):
    """Steps that wait for some destroys, unless the flag turns that round."""

    destroys: Group
    waiters: Group
    hop: Hop
    is_reversed: bool = False
    is_droppable: bool = False


def add_destroy_waits(
    network: Network,
    configuration: Configuration,
    constraints_of: Mapping[int, Constraints],
    removals: Sequence[int],
    *,
    may_drop: bool,
) -> list[Wait]:
    """Returns the waits that were dropped to avoid a cycle between providers."""
    rules = _Rules(network, configuration, constraints_of, removals)
    waits = rules.waits(sharing=True)
    dropped = _closing_cycles(network, waits) if may_drop else []
    if dropped and rules.has_shared:  # Terraform gives up one pair at a time.
        waits = rules.waits(sharing=False)
        dropped = _closing_cycles(network, waits)
    for wait in filterfalse(set(dropped).__contains__, waits):
        first, then = wait.destroys, wait.waiters
        if wait.is_reversed:
            first, then = then, first
        network.add(first.end, then.start, (wait.hop,))
    return dropped


class _Rules:
    def __init__(
        self,
        network: Network,
        configuration: Configuration,
        constraints_of: Mapping[int, Constraints],
        removals: Sequence[int],
    ) -> None:
        self._network = network
        self._configuration = configuration
        self._keys = {}
        for step, constraints in constraints_of.items():
            change = network.change(step)
            address = change.address
            self._keys[step] = GroupKey(address.block, address.module, change.provider, constraints)
        self._removals = removals
        self._changes = network.steps(*CHANGING)
        self._removed = DependencyIndex(network, removals, self._keys)
        self._changed = DependencyIndex(network, self._changes, self._keys)
        self._hops: dict[tuple[Rule, str], Hop] = {}
        self.has_shared = False

    def waits(self, *, sharing: bool) -> list[Wait]:
        changes = self._network.grouped(self._changes, self._keys.__getitem__)
        destroys = self._network.grouped(self._removals, self._keys.__getitem__)
        groups = [*changes.items(), *destroys.items()]
        splits = split_lists([(key.block, key.constraints.dependencies) for key, _ in groups])
        dependents = [
            Dependent(key, group, *split)
            if sharing and not key.constraints.released
            else Dependent(key, group, None, key.constraints.dependencies)
            for (key, group), split in zip(groups, splits, strict=True)
        ]
        self.has_shared = any(each.shared for each in dependents)
        return [
            *self._same_address(),
            *self._of_changes(dependents[: len(changes)]),
            *self._of_destroys(dependents[len(changes) :]),
        ]

    def _same_address(self) -> Iterator[Wait]:
        """The two halves of a replacement, or a deposed object and its successor."""
        network = self._network
        removals: dict[Instance, list[int]] = defaultdict(list)
        for step in self._removals:
            removals[network.change(step).address].append(step)
        for step in network.steps(*CHANGING, StepAction.JOIN):
            for removal in removals.get(network.change(step).address, ()):
                is_last = self._keys[removal].constraints.timing.is_last
                hop = self._replacement_hop(removal, is_last)
                yield Wait(Group(network, [removal]), Group(network, [step]), hop, is_last)

    def _replacement_hop(self, removal: int, is_last: bool) -> Hop:
        block = self._keys[removal].block
        if self._network.change(removal).action is not Action.REPLACE:
            return self._hop(Rule.DEPOSED_LAST, "a deposed object goes after its successor")
        if self._keys[removal].constraints.timing.is_repair:
            first = "the new object comes first" if is_last else "the old object goes first"
            return self._hop(Rule.REPAIR, f"{block} is replaced, and as a repair {first}")
        if is_last:
            is_asked_for = self._keys[removal].constraints.timing is DestroyTiming.LAST_AS_ASKED
            inherited = "" if is_asked_for else ", which it inherits from a dependent"
            reason = f"{block} is replaced create-first{inherited}"
            return self._hop(Rule.CREATE_FIRST, reason, self._flag_source(block))
        declared = self._configuration.block(block)
        reason = f"{block} is replaced, and the old object goes first"
        return self._hop(Rule.DESTROY_BEFORE_CREATE, reason, declared.range if declared else None)

    def _of_changes(self, changes: Sequence[Dependent]) -> Iterator[Wait]:
        """A change waits for the destroys of its dependencies."""
        for each in changes:
            for needed in self._removed.needed_by(each):
                hop = self._dependency_hop(Rule.DESTROY_BEFORE_DEPENDENT_CHANGES, each.key, needed)
                yield Wait(needed.group, each.group, hop, needed.key.constraints.timing.is_last)

    def _of_destroys(self, destroys: Sequence[Dependent]) -> Iterator[Wait]:
        """The destroys and the changes of its dependencies wait for a destroy."""
        for each in destroys:
            key = each.key
            for needed in self._removed.needed_by(each):
                if needed.key.block in key.constraints.released:
                    continue
                reason = f"{_dependence(key, needed)}, and a dependent is destroyed first"
                hop = self._hop(Rule.DEPENDENTS_DESTROYED_FIRST, reason)
                is_droppable = key.provider != needed.key.provider
                yield Wait(each.group, needed.group, hop, False, is_droppable)
            for needed in self._changed.needed_by(each):
                hop = self._dependency_hop(Rule.DESTROY_BEFORE_DEPENDENCY_CHANGES, key, needed)
                is_droppable = key.provider != needed.key.provider
                yield Wait(
                    each.group, needed.group, hop, key.constraints.timing.is_last, is_droppable
                )

    def _dependency_hop(self, rule: Rule, key: GroupKey, needed: Dependency) -> Hop:
        dependence = _dependence(key, needed)
        is_of_dependent = rule is Rule.DESTROY_BEFORE_DEPENDENCY_CHANGES
        which, removed = ("dependent", key) if is_of_dependent else ("dependency", needed.key)
        if removed.constraints.timing.is_repair:
            when = "after" if removed.constraints.timing.is_last else "before"
            reason = f"{dependence}, and as a repair the {which} is destroyed {when} the change"
            return self._hop(Rule.REPAIR, reason)
        if removed.constraints.timing.is_last:
            reason = f"{dependence}, and a create-first {which} is destroyed after the change"
            is_one_block = is_of_dependent or not needed.among
            source = self._flag_source(removed.block) if is_one_block else None
            return self._hop(Rule.CREATE_FIRST, reason, source)
        declared = None if key.constraints.is_stored else self._configuration.block(key.block)
        reason = f"{dependence}, and a {which} is destroyed before the change"
        return self._hop(rule, reason, declared.range if declared else None)

    def _flag_source(self, block: BlockAddress) -> Range | None:
        declared = self._configuration.block(block)
        if declared is None:
            return None
        lifecycle = declared.lifecycle
        return lifecycle.create_before_destroy_range if lifecycle.create_before_destroy else None

    def _hop(self, rule: Rule, reason: str, source: Range | None = None) -> Hop:
        if (rule, reason) not in self._hops:
            self._hops[rule, reason] = Hop(rule, reason, source)
        return self._hops[rule, reason]


def _dependence(key: GroupKey, needed: Dependency) -> str:
    among = needed.among.length if needed.among else None
    return _dependence_text(key.block, needed.key.block, among, key.constraints.is_stored)


@lru_cache(maxsize=1024)  # Each instance of a module has the same.
def _dependence_text(
    block: BlockAddress, needed: BlockAddress, among: int | None, is_stored: bool
) -> str:
    # No state records what it needs of another root.
    where = "the state records that " if is_stored and root_of(block) == root_of(needed) else ""
    what = needed if among is None else f"{among} blocks that change"
    return f"{where}{block} depends on {what}"


def _closing_cycles(network: Network, waits: list[Wait]) -> list[Wait]:
    """The droppable waits that close a cycle, judged as Terraform does: before any reversal."""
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
