"""A plan while it is being made."""

from collections import defaultdict
from collections.abc import Iterable

from ordino.base.addresses import (
    BlockAddress,
    Instance,
    Key,
    ModuleInstance,
    ObjectAddress,
    Resource,
)
from ordino.engine.changes import Action, Change, OutputChange, PlannedRead, Rearrangement
from ordino.external.providers import RemoteObject
from ordino.external.state import State, StoredObject


class Draft:
    def __init__(
        self,
        state: State,
        previous_addresses: dict[Instance, Instance],
        rearrangement: Rearrangement,
    ) -> None:
        self.previous_state = state
        self.prior_state = state.copy()
        self.previous_addresses = previous_addresses
        self.rearrangement = rearrangement
        self.settled: set[Instance] = set()
        self.changes: list[Change] = []
        self.drift: list[Change] = []
        self.planned_reads: dict[Instance, PlannedRead] = {}
        self.outputs: list[OutputChange] = []
        self.by_resource: dict[tuple[ModuleInstance, Resource], dict[Key, Change | None]] = (
            defaultdict(dict)
        )
        self.pending: dict[BlockAddress, set[ModuleInstance]] = defaultdict(set)
        """The module instances in which a block has something to do."""
        self.upgrades: dict[ObjectAddress, tuple[StoredObject, RemoteObject]] = {}
        """What providers have made of stored objects. Only a plan that destroys asks twice."""
        self.stored: dict[BlockAddress, list[ObjectAddress]] = defaultdict(list)
        for address in state.objects:
            self.stored[address.instance.block].append(address)

    def settle(self, done: Iterable[Instance]) -> None:
        """`replace_triggered_by` can still watch them, and sees no change."""
        for instance in done:
            self.settled.add(instance)
            self.by_resource[instance.module, instance.resource][instance.key] = None

    def add(self, change: Change) -> None:
        instance = change.address
        self.changes.append(change)
        if change.deposed is None:
            self.by_resource[instance.module, instance.resource][instance.key] = change
        if change.action is not Action.NO_OP:
            self.pending[instance.block].add(instance.module)
