"""Destroys follow the state: the dependencies and the create-first flag that it has stored."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse

from msgspec import Struct

from ordino._addresses import BlockAddress, Instance
from ordino._changes import Action
from ordino._config import Configuration
from ordino._diagnostics import Range
from ordino._digraph import reach, tangled
from ordino._order.dependents import Dependent, Index, Kin, Needed, Standing
from ordino._order.long_lists import split_lists
from ordino._order.model import Rule, StepAction
from ordino._order.network import Group, Network
from ordino._order.references import CHANGING
from ordino._order.why import Hop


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
    standings: Mapping[int, Standing],
    removals: Sequence[int],
    *,
    may_drop: bool,
) -> list[Wait]:
    """Returns the waits that were dropped to avoid a cycle between providers."""
    rules = _Rules(network, configuration, standings, removals)
    waits = rules.waits(sharing=True)
    dropped = _closing_cycles(network, waits) if may_drop else []
    if dropped and rules.has_shared:  # The reference gives up one pair at a time.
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
        standings: Mapping[int, Standing],
        removals: Sequence[int],
    ) -> None:
        self._network = network
        self._configuration = configuration
        self._kin = {}
        for step, standing in standings.items():
            change = network.change(step)
            address = change.address
            self._kin[step] = Kin(address.block, address.module, change.provider, standing)
        self._removals = removals
        self._changes = network.steps(*CHANGING)
        self._removed = Index(network, removals, self._kin)
        self._changed = Index(network, self._changes, self._kin)
        self._hops: dict[tuple[Rule, str], Hop] = {}
        self.has_shared = False

    def waits(self, *, sharing: bool) -> list[Wait]:
        changes = self._network.grouped(self._changes, self._kin.__getitem__)
        destroys = self._network.grouped(self._removals, self._kin.__getitem__)
        groups = [*changes.items(), *destroys.items()]
        splits = split_lists([(kin.block, kin.standing.dependencies) for kin, _ in groups])
        dependents = [
            Dependent(kin, group, *split)
            if sharing and not kin.standing.released
            else Dependent(kin, group, None, kin.standing.dependencies)
            for (kin, group), split in zip(groups, splits, strict=True)
        ]
        self.has_shared = any(each.shared for each in dependents)
        return [
            *self._same_address(),
            *self._of_changes(dependents[: len(changes)]),
            *self._of_destroys(dependents[len(changes) :]),
        ]

    def _same_address(self) -> Iterator[Wait]:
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

    def _of_changes(self, changes: Sequence[Dependent]) -> Iterator[Wait]:
        """A change waits for the destroys of its dependencies."""
        for each in changes:
            for needed in self._removed.needed_by(each):
                hop = self._dependency_hop(Rule.DESTROY_BEFORE_DEPENDENT_CHANGES, each.kin, needed)
                yield Wait(needed.group, each.group, hop, needed.kin.standing.is_flagged)

    def _of_destroys(self, destroys: Sequence[Dependent]) -> Iterator[Wait]:
        """The destroys and the changes of its dependencies wait for a destroy."""
        for each in destroys:
            kin = each.kin
            for needed in self._removed.needed_by(each):
                if needed.kin.block in kin.standing.released:
                    continue
                reason = f"{_dependence(kin, needed)}, and a dependent is destroyed first"
                hop = self._hop(Rule.DEPENDENTS_DESTROYED_FIRST, reason)
                is_droppable = kin.provider != needed.kin.provider
                yield Wait(each.group, needed.group, hop, False, is_droppable)
            for needed in self._changed.needed_by(each):
                hop = self._dependency_hop(Rule.DESTROY_BEFORE_DEPENDENCY_CHANGES, kin, needed)
                is_droppable = kin.provider != needed.kin.provider
                yield Wait(each.group, needed.group, hop, kin.standing.is_flagged, is_droppable)

    def _dependency_hop(self, rule: Rule, kin: Kin, needed: Needed) -> Hop:
        dependence = _dependence(kin, needed)
        is_of_dependent = rule is Rule.DESTROY_BEFORE_DEPENDENCY_CHANGES
        which, removed = ("dependent", kin) if is_of_dependent else ("dependency", needed.kin)
        if removed.standing.is_turned:
            when = "after" if removed.standing.is_flagged else "before"
            reason = f"{dependence}, and as a repair the {which} is destroyed {when} the change"
            return self._hop(Rule.REPAIR, reason)
        if removed.standing.is_flagged:
            reason = f"{dependence}, and a create-first {which} is destroyed after the change"
            is_one_block = is_of_dependent or not needed.among
            source = self._flag_source(removed.block) if is_one_block else None
            return self._hop(Rule.CREATE_FIRST, reason, source)
        declared = None if kin.standing.is_stored else self._configuration.block(kin.block)
        reason = f"{dependence}, and a {which} is destroyed before the change"
        return self._hop(rule, reason, declared.range if declared else None)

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


def _dependence(kin: Kin, needed: Needed) -> str:
    where = "the state records that " if kin.standing.is_stored else ""
    what = f"{needed.among.length} blocks that change" if needed.among else needed.kin.block
    return f"{where}{kin.block} depends on {what}"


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
