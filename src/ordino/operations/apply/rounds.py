"""An apply from its first step to its last: the plan, any later rounds, and the closing read.

Most applies are one round. A plan is partial if some of it needs a value that only an apply can
give, as with `for_each = toset([random_pet.a.id])`:

    round 1    create random_pet.a       the block with the for_each is left unplanned
    round 2    create its one instance   planned now that the key is known, and approved anew

The lock is held throughout, so no other run can come between two rounds.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Protocol

from msgspec import Struct

from ordino.base.diagnostics import DiagnosticError, error
from ordino.engine.apply import Applier
from ordino.engine.changes import Action
from ordino.engine.estate.applier import apply_estate
from ordino.engine.scope import NamedValues
from ordino.external.state import StoredOutput
from ordino.hazards import (
    Facts,
    FailedApply,
    History,
    Holders,
    Review,
    allowing_flags,
    describe_failure,
)
from ordino.operations.apply.closing_rounds import closing_rounds
from ordino.operations.apply.later_rounds import LaterRounds
from ordino.operations.apply.slow_destroys import DestroyWatch
from ordino.operations.estate_session import EstateSession
from ordino.operations.operation import Operation
from ordino.operations.plan.plan_maker import PlanMaker
from ordino.operations.plan.reviewed_plan import ReviewedPlan
from ordino.operations.pools import Pools
from ordino.operations.project_settings import OrderMode


class Approver(Protocol):
    """Whoever sees each later round before it runs."""

    @property
    def is_automatic(self) -> bool:
        """Whether it approves anything, so that a round may destroy only what was foreseen."""

    def round_done(self) -> None: ...

    def approves(self, later: ReviewedPlan) -> bool: ...


class Outcome(Struct, kw_only=True):
    done: list[Action] = []
    outputs: Mapping[str, StoredOutput] = {}
    named_values: NamedValues = {}
    damage: FailedApply | None = None
    """An account of what a failure has left, if not every step succeeded."""
    is_declined: bool = False
    """Whether a later round could not be planned, or was not approved."""


def apply_plan(
    operation: Operation,
    first: ReviewedPlan,
    approver: Approver | None = None,
    allowed: Sequence[str] = (),
) -> Outcome:
    """`first` has been approved. Without an approver, it is the only round even if partial.

    `allowed` is for the later rounds, as `-allow-hazard` takes them.
    """
    diagnostics, apply = operation.project.diagnostics, _Apply(operation)
    later, current = LaterRounds(operation, first, allowed), first
    apply.run(first)
    while approver and current.is_partial and not diagnostics.errors:
        approver.round_done()
        current = later.after(current)
        if not approver.approves(current):
            apply.outcome.is_declined = True
            return apply.outcome
        if approver.is_automatic:
            later.refuse_surprises(current)
        apply.run(current)
    apply.close(current)
    return apply.outcome


class _Apply:
    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        self._diagnostics = operation.project.diagnostics
        self._history = History()
        self.outcome = Outcome()

    def run(self, reviewed: ReviewedPlan) -> None:
        if reviewed.plan.errored:  # Its state may be empty, and must never be stored.
            raise DiagnosticError(*reviewed.refusals, *self._diagnostics.errors)
        if blockers := reviewed.blockers:
            flags = "".join(f"\n  {flag}" for flag in allowing_flags(blockers))
            harms = " ".join(hazard.summary for hazard in blockers[:3])
            raise error(
                "Stopped by a hazard",
                f"This plan was not applied. {harms}\n\n"
                f"Make the cure that the plan names, or go ahead all the same with:{flags}",
                blockers[0].source,
            )
        self._run_steps(reviewed.review)

    def close(self, last: ReviewedPlan) -> None:
        """In the safe order, an apply that has destroyed anything ends with the closing read."""
        is_due = last.order_mode is OrderMode.SAFE and self._history.destroyed
        if not is_due or self._diagnostics.errors:
            return
        maker = PlanMaker.like(last.plan, self._operation)
        for review in closing_rounds(maker, self._history, last.plan):
            self._run_steps(review)

    def _run_steps(self, review: Review) -> None:
        operation, plan, order = self._operation, review.plan, review.order
        project, loop = operation.project, operation.loop
        holders = Holders(plan, Facts(project.facts_files))
        applier = Applier(
            plan=plan,
            order=order,
            fallback=review.fallback,
            diagnostics=project.diagnostics,
            observer=DestroyWatch(loop.watcher, holders),
            parallelism=operation.parallelism,
            stop=loop.stop,
            interrupted=loop.interrupted,
            timings=project.timings,
        )
        with project.timings.phase("applying"):
            if isinstance(session := operation.session, EstateSession):
                pools = Pools(project, plan.configuration, only_reads=False)
                applied = loop.run(pools, partial(apply_estate, applier, session.sessions))
            else:
                providers = project.providers(plan.configuration.dialect)
                applied = loop.run(providers, partial(applier.apply, session))
        self._history.add(review, applied.spans)
        self.outcome.done += applied.done
        self.outcome.outputs = applied.state.outputs
        self.outcome.named_values = applied.named_values
        if len(applied.succeeded) < len(order.steps):
            self.outcome.damage = describe_failure(
                review, applied.succeeded, applied.failed, applied.state, holders
            )
