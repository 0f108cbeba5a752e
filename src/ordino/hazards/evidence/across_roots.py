"""What only the values in several states show: who holds whom."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator

from msgspec.structs import replace

from ordino.base.addresses import BlockAddress, Mode, ObjectAddress
from ordino.base.digraph import reach
from ordino.base.estate_addresses import root_of
from ordino.engine.changes import Action, Change, Plan
from ordino.engine.estate import read_roots
from ordino.external.state import StoredObject
from ordino.hazards.evidence.facts import Facts
from ordino.hazards.evidence.likeness import attributes, leaves
from ordino.hazards.evidence.pointers import HANDLES, Pointer, handles, link_to, pointers

_SHORTEST_GENERATED = 8


class _Names:
    """Tells which doomed object of another root a text means.

    An id that the remote has made up is evidence by itself. A name is not, since dev and prod both
    have a role "app". It counts in a root that has none of that name, if that root reads the other.
    Where it does not, no third root may have the name on that service, and the argument must be
    known to point to such objects: by a fact, or since it changes to the name of a new one.
    """

    def __init__(self, plan: Plan, facts: Facts, service_of: Callable[[Change], Hashable]) -> None:
        self._facts, self._service_of = facts, service_of
        self._doomed: dict[str, list[Change]] = defaultdict(list)
        self._bearers: dict[str, set[tuple[str, Hashable]]] = defaultdict(set)
        self._new: dict[Hashable, set[str]] = defaultdict(set)
        for change in _managed(plan):
            for text in handles(change.before):
                self._bearers[text].add((root_of(change.address), service_of(change)))
                if change.action in (Action.DELETE, Action.REPLACE):
                    self._doomed[text].append(change)
            if change.action in (Action.CREATE, Action.REPLACE):
                self._new[_kind(change)] |= handles(change.after) - handles(change.before)
        reads = read_roots(plan.configuration)
        self._upstream = {root: reach(reads[root], reads.__getitem__) for root in reads}

    def held_by(self, holder: Change) -> Iterator[Change]:
        known = self._facts.of(holder.address.resource.type)
        for name, value in attributes(holder.before).items():
            for pointer in pointers(known.links if known else (), name, value):
                doomed = self._doomed.get(pointer[0], ()) if name not in HANDLES else ()
                yield from (held for held in doomed if self._means(holder, name, pointer, held))

    def _means(self, holder: Change, argument: str, pointer: Pointer, held: Change) -> bool:
        (text, links), root = pointer, root_of(holder.address)
        bearers = self._bearers[text]
        if any(bearer == root for bearer, _ in bearers):
            return False
        if root_of(held.address) in self._upstream[root] or _is_generated(held, text):
            return True
        rivals = [bearer for bearer, service in bearers if service == self._service_of(holder)]
        if rivals != [root_of(held.address)]:
            return False
        link = link_to(held.address.resource.type, links)
        now = attributes(holder.after).get(argument)
        texts = [each for each, _ in pointers((), argument, now)] if now else []
        return bool(link and link.to) or not self._new[_kind(held)].isdisjoint(texts)


def with_holdings_across(
    plan: Plan, facts: Facts, service_of: Callable[[Change], Hashable]
) -> dict[ObjectAddress, StoredObject]:
    """The stored objects, each depending on the doomed ones of other roots that it points to."""
    stored, names = dict(plan.prior_state.objects), _Names(plan, facts, service_of)

    def needs(block: BlockAddress) -> Collection[BlockAddress]:
        return by_block.get(block, ())

    by_block = {at.instance.block: each.dependencies for at, each in stored.items()}
    for holder in (change for change in _managed(plan) if change.object in stored):
        block, was = holder.address.block, stored[holder.object]
        # Two objects that point to each other cannot each go first.
        found = {h.address.block: None for h in names.held_by(holder)}
        if more := [
            b for b in found if b not in was.dependencies and block not in reach([b], needs)
        ]:
            stored[holder.object] = replace(was, dependencies=(*was.dependencies, *more))
            by_block[block] = (*by_block[block], *more)
    return stored


def _managed(plan: Plan) -> Iterator[Change]:
    return (change for change in plan.changes if change.address.resource.mode is Mode.MANAGED)


def _kind(change: Change) -> Hashable:
    return root_of(change.address), change.address.resource.type


def _is_generated(change: Change, text: str) -> bool:
    """Not an id that only repeats an argument."""
    given = (
        v
        for name, v in attributes(change.before).items()
        if name not in ("id", "arn", "self_link", "self_link_unique")
    )
    return len(text) >= _SHORTEST_GENERATED and not any(text in leaves(value) for value in given)
