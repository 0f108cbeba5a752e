"""What a failed apply has left behind, and what it can tell of why a step failed.

A destroy that is refused as "in use" seldom says by what. The plan cannot say either, since some
holders have let go by then, so `Holders` follows the apply's events. They also tell which objects
were not made yet when a create began.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import Instance, Mode, ObjectAddress
from ordino.base.digraph import reach
from ordino.engine.changes import Acting, Action, Change, Event, Phase, Plan, Provisioning
from ordino.engine.order import Order, Step, StepAction
from ordino.external.state import State
from ordino.hazards.evidence.facts import Facts
from ordino.hazards.evidence.likeness import attributes, leaves, text_of
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.pointers import IDENTIFIERS
from ordino.hazards.explain.too_early import too_early
from ordino.hazards.hazard import Code, Hazard, Level, Review
from ordino.hazards.wording import listed
from ordino.language.values import Value

_MOST_EXPLAINED = 10


class Holders:
    """Watches an apply, to know at any moment what each object holds."""

    def __init__(self, plan: Plan, facts: Facts) -> None:
        self._plan = plan
        self._facts = facts
        self._finished: list[Acting] = []
        self._in_provisioners: set[Instance] = set()
        self._finished_before: dict[ObjectAddress, int] = {}

    def __call__(self, event: Event) -> None:
        if isinstance(event, Acting) and event.phase is Phase.FINISHED:
            self._finished.append(event)
        elif isinstance(event, Acting) and event.phase is Phase.STARTED:
            self._finished_before[event.address] = len(self._finished)
        elif isinstance(event, Provisioning) and event.phase is Phase.FINISHED:
            self._in_provisioners.discard(event.address.instance)
        elif isinstance(event, Provisioning):
            self._in_provisioners.add(event.address.instance)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._plan, self._facts)

    def explain(self, held: ObjectAddress) -> str:
        """Why its destroy may be failing, as far as this state can tell."""
        doomed, present = {held, ObjectAddress(held.instance)}, list(self._present(held))
        found = [
            f"{holder.object} (in {argument})"
            for holder, argument, each in self._evidence.holdings(present)
            if each.object in doomed
        ]
        if found:
            return f"{held.instance} is still held by {listed(found, most=6)}."
        if found := list(self._strangers(held, present)):
            return (
                f"{listed(found, most=6)} may still hold {held.instance}: its id is there, but no "
                "dependency on it is recorded, so nothing ordered the two."
            )
        if held.instance in self._in_provisioners:
            return f"The destroy of {held.instance} has not got past its provisioner."
        return (
            f"Nothing in this state holds {held.instance} any more, so the order was right. The "
            "likely cause is a remote API that lags behind, or a holder outside this state."
        )

    def unmade(self, order: Order, failed: int) -> str | None:
        """What a failed create or update names, and was not there yet when it began."""
        evidence, holder = self._evidence, order.steps[failed].change
        if holder is None or holder.object not in self._finished_before:
            return None
        creates = [(n, e) for n, e in enumerate(self._finished) if e.action is Action.CREATE]
        made = {e.address for n, e in creates if n < self._finished_before[holder.object]}
        values = {e.address: e.value for _, e in creates}
        waiting = reach([failed], order.followers.__getitem__)
        unmade = [
            replace(step.change, after=values.get(step.object, step.change.after))
            for position, step in enumerate(order.steps)
            if step.change and step.action is StepAction.CREATE
            if step.object not in made and position not in waiting
        ]
        return too_early(evidence, holder, unmade)

    def _strangers(self, held: ObjectAddress, present: list[Change]) -> Iterator[str]:
        """Those that have its id or arn by way of a literal, a variable or a data source."""
        evidence = self._evidence
        doomed = evidence.changes.get(held) or evidence.changes[ObjectAddress(held.instance)]
        old, parents = attributes(doomed.before), evidence.dependencies(doomed)
        handles = {text_of(old[name]) for name in IDENTIFIERS if name in old}
        for other in present:
            if other.address.block not in parents:
                for name, value in attributes(other.before).items():
                    if evidence.is_argument(other, name) and not handles.isdisjoint(leaves(value)):
                        yield f"{other.object} (in {name})"

    def _present(self, held: ObjectAddress) -> Iterator[Change]:
        """The other objects, each with its value of the moment as `before`."""
        evidence = self._evidence
        # What this apply has deposed, the plan still knows as the current object.
        gone = {
            e.address if e.address in evidence.stored else ObjectAddress(e.address.instance)
            for e in self._finished
            if e.action is Action.DELETE
        }
        newer: dict[ObjectAddress, Value] = {
            e.address: e.value for e in self._finished if e.action is not Action.DELETE
        }
        for at in evidence.stored:
            if at.instance != held.instance and at.instance.resource.mode is Mode.MANAGED:
                change = evidence.changes.get(at) or evidence.as_unchanged(at)
                is_superseded = at in newer and change.action is Action.UPDATE
                if not is_superseded and at not in gone:
                    yield change
                if at in newer:
                    yield replace(change, before=newer[at])


class FailedApply(Struct, frozen=True):
    finished: tuple[Step, ...]
    failed: tuple[tuple[Step, tuple[str, ...]], ...]
    """Each with what may be behind it: a hazard, a holder, or an object not yet made."""
    not_run: tuple[tuple[Step, Step | None], ...]
    """Each with the failed step that it waited for. None, if an interrupt came first."""
    deposed: tuple[ObjectAddress, ...]
    tainted: tuple[ObjectAddress, ...]


def _warnings(hazards: Iterable[Hazard], step: Step) -> Iterator[str]:
    """The hazards that were left open for its object. A loss of data makes no step fail."""
    at = step.object.instance
    for hazard in hazards:
        is_open = not hazard.repaired and hazard.severity is not Level.NOTE
        if is_open and hazard.code is not Code.DATA_REPLACED and at.target in hazard.addresses:
            yield f"The plan warned of {hazard.code} for {at}: {hazard.summary}"


def describe_failure(
    review: Review,
    succeeded: Collection[int],
    failed: Collection[int],
    state: State,
    holders: Holders,
) -> FailedApply:
    order = review.order
    culprits: dict[int, Step | None] = {position: order.steps[position] for position in failed}
    for position, waits in enumerate(order.waits):
        if position not in succeeded and position not in failed:
            culprits[position] = next(filter(None, (culprits.get(e.before) for e in waits)), None)
    real = [(p, step) for p, step in enumerate(order.steps) if step.action is not StepAction.JOIN]

    def causes(position: int) -> Iterator[str]:
        step = order.steps[position]
        yield from _warnings(review.hazards, step)
        if step.action is StepAction.DESTROY:
            yield holders.explain(step.object)
        elif unmade := holders.unmade(order, position):
            yield unmade

    return FailedApply(
        finished=tuple(step for position, step in real if position in succeeded),
        failed=tuple(
            (order.steps[position], tuple(causes(position)) if n < _MOST_EXPLAINED else ())
            for n, position in enumerate(sorted(failed))
        ),
        not_run=tuple((step, culprits[p]) for p, step in real if p in culprits and p not in failed),
        deposed=tuple(at for at in state.objects if at.deposed),
        tainted=tuple(
            at for at, stored in state.objects.items() if stored.tainted and not at.deposed
        ),
    )
