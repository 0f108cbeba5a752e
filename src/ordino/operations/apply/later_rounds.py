"""Plans what a partial plan has left, and limits what that may destroy with nobody to ask."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ordino.base.diagnostics import DiagnosticError, error
from ordino.engine.changes import Action, Change
from ordino.hazards import Code, unasked_losses
from ordino.operations.operation import Operation
from ordino.operations.plan.plan_maker import PlanMaker
from ordino.operations.plan.reviewed_plan import ReviewedPlan

_MAKING = (Action.CREATE, Action.UPDATE, Action.REPLACE)


class LaterRounds:
    def __init__(self, operation: Operation, first: ReviewedPlan, allowed: Sequence[str]) -> None:
        self._first = first
        self._maker = replace(
            PlanMaker.like(first.plan, operation),
            allows_rounds=True,
            allowances=operation.project.allowances(allowed),
        )

    def after(self, applied: ReviewedPlan) -> ReviewedPlan:
        done = {change.address for change in applied.plan.changes if change.action in _MAKING}
        options = self._maker.options
        self._maker = replace(
            self._maker,
            settled=self._maker.settled | done,
            options=replace(options, replace=tuple(at for at in options.replace if at not in done)),
        )
        later = self._maker.reviewed_plan()
        if later.is_partial and later.plan.unplanned >= applied.plan.unplanned:
            raise error(
                "A round made no progress",
                "What waits for the next round still cannot be planned. Run `ordino plan` to see "
                "what it waits for.",
            )
        # What the round before has deposed on purpose is left over from no failure.
        hazards = tuple(h for h in later.review.hazards if h.code is not Code.DEPOSED_LEFT)
        return replace(later, review=replace(later.review, hazards=hazards))

    def refuse_surprises(self, later: ReviewedPlan) -> None:
        first, allowances = self._first, self._maker.allowances
        listed = {address.instance for address in first.plan.at_risk}
        taken = [c for c in later.plan.changes if c.action in (Action.DELETE, Action.REPLACE)]
        if unseen := [
            c for c in taken if not c.deposed and listed.isdisjoint([c.address, c.previous_address])
        ]:
            raise _stop("what the first plan did not list as possible", unseen)
        if not any(hazard.code is Code.UNKNOWN_KEYS for hazard in first.review.hazards):
            return
        # Terraform would have stopped at the first plan, with all of these standing.
        if losses := [
            change
            for change in unasked_losses(self._maker.facts, taken)
            if change.address.block in first.plan.unplanned
            if not any(a.covers(Code.UNKNOWN_KEYS, [change.address.target]) for a in allowances)
        ]:
            flag = f" -allow-hazard={Code.UNKNOWN_KEYS} lets one apply go all the way."
            raise _stop("what may hold data, which the first plan could not tell", losses, flag)


def _stop(what: str, changes: Iterable[Change], advice: str = "") -> DiagnosticError:
    addresses = "".join(f"\n  {change.address}" for change in changes)
    return error(
        "Stopped before an unforeseen destroy",
        f"The rounds so far are applied. The next one would destroy or replace {what}:{addresses}"
        f"\n\nRead the plan above, and apply again if you agree.{advice}",
    )
