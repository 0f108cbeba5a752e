"""`cycle`: references, or steps, that wait for each other.

A cycle of references is the user's to cut. A cycle of steps may come from the state alone. Say that
a create-first server is removed, while the image that it depended on is replaced:

    the old image is destroyed after its dependent, the server
    the new image is created after the old one is destroyed
    the server, being create-first, is destroyed after the new image is created

Only the state still has the server's flag, and setting that aside opens the loop. A repair never
overrules what the configuration says, so some loops stay.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

from ordino.base.addresses import BlockAddress, ModuleInstance, Target
from ordino.engine.changes import Action, Change
from ordino.engine.order import Adjustments, Order, Step, StepAction
from ordino.hazards import laws
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.find.coexistence import ConflictingCreates
from ordino.hazards.find.finding import Finding, Repair
from ordino.hazards.find.inherited_create_first import is_inherited, written_in
from ordino.hazards.hazard import Cause, Code, Hazard, Level
from ordino.hazards.wording import chain_causes, listed
from ordino.language.graph import node_text

_MOST_LOOPS = 50


class ReferenceCycle(Finding):
    code = Code.CYCLE

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence, Level.ERROR)
        self._links = evidence.graph.cycle

    @property
    def addresses(self) -> Iterable[Target]:
        blocks = (link.holder for link in self._links if isinstance(link.holder, BlockAddress))
        return [
            Target(ModuleInstance(tuple((name, None) for name in b.module)), b.resource)
            for b in blocks
        ]

    def explain(self, group: Sequence[Self]) -> Hazard:
        names = listed((node_text(link.holder) for link in self._links), most=6)
        references = [link for link in self._links if link.reference]
        is_own = self.evidence.configuration.is_own
        cut = min(references, key=lambda k: (not is_own(written_in(k)), not k.is_depends_on))
        return self.hazard(
            group,
            f"No plan can be made, since these wait for each other: {names}.",
            chain_causes(self._links),
            (f"Cut the link at {cut.source}, where {cut.sentence}.",),
            source=self.evidence.own_source(written_in(cut), cut.source),
        )


class StepCycle(Finding):
    code = Code.CYCLE

    def __init__(self, evidence: Evidence, order: Order) -> None:
        self._order = order
        self._loop = _loop_of(order)
        super().__init__(
            evidence, Level.ERROR, *(step.change for step in self._loop if step.change)
        )

    def explain(self, group: Sequence[Self]) -> Hazard:
        steps = self._order.steps
        causes = [
            Cause(f"{steps[edge.after]} waits for {steps[edge.before]}: {edge.reason}", edge.source)
            for edge in reversed(self._order.edges)
        ]
        cut = next((cut for cut, _ in _ways_out(self.evidence, self._loop)), None)
        cure = (
            f"{f'The edge to cut: {cut}. ' if cut else ''}Make the edit in two applies: first the "
            "new dependencies and create_before_destroy settings, with every object kept as it "
            "is, and then what replaces or removes an object."
        )
        summary = (
            f"{self.reference} cannot order this plan: {len(causes)} steps wait for each other."
        )
        return self.hazard(group, summary, causes, (cure,))


def _loop_of(order: Order) -> list[Step]:
    return [order.steps[edge.after] for edge in order.edges]


def break_cycles(
    evidence: Evidence, order: Order, reorder: Callable[[Adjustments], Order]
) -> Repair | None:
    """Loop by loop, takes the least daring way out after which that loop is gone."""
    adjustments = Adjustments()
    cuts: list[str] = []
    while order.is_cyclic:
        if len(cuts) == _MOST_LOOPS:
            return None
        loop = _loop_of(order)
        for cut, more in _ways_out(evidence, loop):
            attempt = Adjustments.merged([adjustments, more])
            outcome = reorder(attempt)
            if not outcome.is_cyclic or set(map(str, _loop_of(outcome))) != set(map(str, loop)):
                adjustments, order = attempt, outcome
                cuts.append(cut)
                break
        else:
            return None
    return Repair(f"Ordino breaks the loop: {'; '.join(cuts)}.", adjustments)


def _ways_out(evidence: Evidence, loop: list[Step]) -> Iterator[tuple[str, Adjustments]]:
    return (way for way in _cuts(evidence, loop) if laws.may_reorder(evidence, way[1]))


def _cuts(evidence: Evidence, loop: list[Step]) -> Iterator[tuple[str, Adjustments]]:
    """Only what the state alone gives, or a block merely inherits, may be set aside."""
    destroyed = {
        s.object.instance.block: s.change
        for s in loop
        if s.change and s.action is StepAction.DESTROY
    }
    blocks = {step.object.instance.block for step in loop}

    def alike(change: Change) -> list[Change]:
        return [c for c in evidence.pending[change.address.block] if c.action is change.action]

    def without(change: Change, needed: BlockAddress) -> Adjustments:
        return Adjustments(ignored=frozenset((each.object, needed) for each in alike(change)))

    def turned(change: Change, flag: bool) -> Adjustments:
        return Adjustments(flags={each.object: flag for each in alike(change)})

    for block, change in destroyed.items():
        stored = evidence.plan.previous_state.objects.get(change.object)
        gained = set(evidence.dependencies(change)).difference(
            stored.dependencies if stored else ()
        )
        for needed in sorted(gained & destroyed.keys(), key=str):
            yield (
                f"the old {block} was made before it depended on {needed}",
                without(change, needed),
            )
    for block, change in destroyed.items():
        if (
            change.action is Action.DELETE
            and not evidence.timing(change).is_last
            and _may_stay(evidence, alike(change))
        ):
            yield f"{block} need not go before the changes around it", turned(change, True)
    for block, change in destroyed.items():
        is_stale = change.action is Action.DELETE and block not in evidence.create_first
        if evidence.timing(change).is_last:
            if is_stale:
                yield f"only the state still has {block} as create-first", turned(change, False)
            elif is_inherited(evidence, change):
                yield f"{block} only inherits create-first", turned(change, False)
    for change in {step.object: step.change for step in loop if step.change}.values():
        block = change.address.block
        configured = evidence.graph.dependencies(block) if evidence.block(change) else ()
        held = {each.address.block for *_, each in evidence.holdings(alike(change))}
        stale = blocks.intersection(evidence.dependencies(change)).difference(configured, held)
        for needed in sorted(stale, key=str):
            yield f"only the state still has {block} depend on {needed}", without(change, needed)


def _may_stay(evidence: Evidence, olds: Sequence[Change]) -> bool:
    conflicts = ConflictingCreates(evidence, evidence.creates)
    return not any(map(conflicts.first, olds))
