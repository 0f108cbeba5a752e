"""Which objects an apply should read again at its end, since a destroy may have taken them along.

Prediction misses things: a policy that goes with its repository, or a file that is written and
then deleted under another spelling of its path. Facts could be wrong too, so they only add to
the list. A read too many costs a call, and one too few leaves the state listing what is gone.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from ordino.base.addresses import (
    BUILT_IN,
    BlockAddress,
    Instance,
    Mode,
    ObjectAddress,
    ProviderSource,
    Target,
)
from ordino.engine.order import StepAction
from ordino.external.state import State, StoredObject
from ordino.hazards.evidence.likeness import mentions
from ordino.hazards.evidence.pointers import HANDLES
from ordino.hazards.hazard import Code, Hazard, Review
from ordino.language.graph import Graph


class Destroyed(Struct, frozen=True):
    address: ObjectAddress
    stored: StoredObject
    finished: float

    @property
    def texts(self) -> set[str]:
        return set(_texts(_attributes(self.stored)))


class History(Struct):
    """What the rounds of one apply have done."""

    destroyed: list[Destroyed] = []
    written: dict[Instance, float] = {}
    """When each object began to be created or updated, or was kept under a new address."""
    parents: dict[Instance, Instance] = {}
    """For each object that a plan expected to lose, the one whose destroy would take it."""

    def add(self, review: Review, spans: Mapping[int, tuple[float, float]]) -> None:
        """`spans` has the start and the end of each step that succeeded, by its position."""
        plan, order = review.plan, review.order
        self.parents |= lost_children(review.hazards)
        kept = (change for change in plan.changes if change.previous_address or change.importing)
        self.written.update((change.address, -math.inf) for change in kept)
        for position, (began, finished) in spans.items():
            step = order.steps[position]
            if step.action in (StepAction.CREATE, StepAction.UPDATE):
                self.written.setdefault(step.object.instance, began)
            elif step.action is StepAction.DESTROY:
                stored = plan.prior_state.objects[step.object]
                self.destroyed.append(Destroyed(step.object, stored, finished))


def lost_children(hazards: Iterable[Hazard]) -> dict[Instance, Instance]:
    """Each object that is reported to go with another, and that other."""

    def instance(at: Target) -> Instance:
        assert at.resource is not None
        return Instance(at.module, at.resource, at.key)

    return {
        instance(child): instance(parent)
        for hazard in hazards
        if hazard.code is Code.CHILD_LOST
        for parent, child in hazard.occurrences
    }


def exposed(history: History, state: State) -> dict[Instance, Destroyed]:
    """What was written while its provider had yet to finish a destroy, with the last of those.

    Also what the plan expected to go with a destroy.
    """
    by_address = {each.address.instance: each for each in history.destroyed}
    last: dict[object, Destroyed] = {}
    for each in sorted(history.destroyed, key=lambda each: each.finished):
        last[each.stored.provider.source] = last[each.address.instance.resource.type] = each
    found = {}
    for at, stored in _remote_objects(state):
        kinds = (last.get(kind) for kind in (at.resource.type, stored.provider.source))
        began = history.written.get(at, math.inf)
        if culprit := next((each for each in kinds if each and each.finished > began), None):
            found[at] = culprit
        if (parent := history.parents.get(at)) in by_address:
            found[at] = by_address[parent]
    return found


def attached(lost: Iterable[Destroyed], state: State, graph: Graph) -> dict[Instance, Destroyed]:
    """The objects that may live inside one of `lost`, or be the same remote object.

    A dependent counts if it has any value of the other's, or reaches its provider through it.
    Any other object of the same provider counts if it has the other's name.
    """
    by_block: dict[BlockAddress, Destroyed] = {}
    by_value: dict[str, dict[BlockAddress, Destroyed]] = defaultdict(dict)
    by_name: dict[tuple[ProviderSource, str], Destroyed] = {}
    for each in lost:
        block, values = each.address.instance.block, _attributes(each.stored)
        by_block[block] = each
        for text in each.texts:
            by_value[text][block] = each
        for text in _texts([values.get(name) for name in HANDLES]):
            by_name[each.stored.provider.source, text] = each
    sources = {source for source, _ in by_name}

    def culprits(stored: StoredObject) -> Iterator[Destroyed | None]:
        provider, needs = stored.provider, by_block.keys() & stored.dependencies
        if needs or provider.source in sources:
            texts = [t for text in _texts(_attributes(stored)) for t in mentions(text)]
            yield from (by_name.get((provider.source, text)) for text in texts)
            for blocks in filter(None, map(by_value.get, texts if needs else ())):
                yield from (blocks[block] for block in needs.intersection(blocks))
        if provider in graph.links:
            yield from map(by_block.get, graph.dependencies(provider))

    found = ((at, next(filter(None, culprits(each)), None)) for at, each in _remote_objects(state))
    return {at: culprit for at, culprit in found if culprit} if by_block else {}


def is_damaged(
    was: StoredObject, now: StoredObject, arguments: Iterable[str], culprit: Destroyed
) -> bool:
    """Whether it has lost part of what its configuration sets, as a role loses a deleted group.

    A value that is only spelled anew loses one text and gains another, and does not count.
    """
    old, new = _attributes(was), _attributes(now)
    names = set(_texts([_attributes(culprit.stored).get(name) for name in HANDLES]))
    pairs = ((set(_texts(old.get(name))), set(_texts(new.get(name)))) for name in arguments)
    return any(left < had or names & (had - left) for had, left in pairs)


def outdated(remade: Mapping[Instance, StoredObject], state: State) -> list[Instance]:
    """The dependents that still have a value which an object lost when it was made again."""
    lost: dict[BlockAddress, set[str]] = defaultdict(set)
    for at, was in remade.items():
        if now := state.objects.get(ObjectAddress(at)):
            lost[at.block] |= set(_texts(_attributes(was))).difference(_texts(_attributes(now)))
    return [
        at.instance
        for at, stored in state.objects.items()
        if not at.deposed and at.instance not in remade
        if (stale := [text for block in stored.dependencies for text in lost.get(block, ())])
        if any(old in text for text in _texts(_attributes(stored)) for old in stale)
    ]


def _remote_objects(state: State) -> Iterator[tuple[Instance, StoredObject]]:
    for at, stored in state.objects.items():
        is_current = at.instance.resource.mode is Mode.MANAGED and not at.deposed
        if is_current and stored.provider.source != BUILT_IN:
            yield at.instance, stored


def _attributes(stored: StoredObject) -> Mapping[str, Any]:
    found = stored.attributes
    return (msgspec.json.decode(found) or {}) if isinstance(found, bytes) else found


def _texts(value: Any) -> Iterator[str]:
    """In one case, since a remote may store a name in another than it was given in."""
    pending = [value]
    while pending:
        part = pending.pop()
        if isinstance(part, str) and part:
            yield part.casefold()
        elif isinstance(part, list):
            pending += part
        elif isinstance(part, Mapping):
            pending += part.values()
