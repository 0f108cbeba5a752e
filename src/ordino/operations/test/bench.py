"""One of a test file's states: runs plan and apply on it, and at last it is destroyed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.diagnostics import Diagnostic, Diagnostics, Severity
from ordino.engine.changes import Event, PlanMode, PlanOptions
from ordino.engine.scope import Inputs
from ordino.hazards import Hazard
from ordino.language.config import Configuration
from ordino.language.config.testing import Command, RunBlock
from ordino.operations.apply.rounds import apply_plan
from ordino.operations.locking import Locking
from ordino.operations.operation import Operation, open_operation
from ordino.operations.plan.plan_maker import PlanMaker
from ordino.operations.plan.reviewed_plan import ReviewedPlan
from ordino.operations.project import Project
from ordino.operations.project_settings import OrderMode
from ordino.operations.test import expectations, states
from ordino.operations.test.assertions import Evidence
from ordino.operations.test.interruption import Interruption
from ordino.operations.test.request import TestRequest
from ordino.output.testing import CleanUp, RunResult, Status


class _Unwatched:
    """A test shows verdicts, and no steps."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None: ...

    def __call__(self, event: Event) -> None: ...

    def log(self, text: str) -> None: ...


class _Rounds(Struct):
    """All that a later round could destroy was made by the test, so each is approved."""

    last: ReviewedPlan
    is_automatic: bool = False

    def round_done(self) -> None: ...

    def approves(self, later: ReviewedPlan) -> bool:
        self.last = later
        return True


class _Applied(Struct, frozen=True):
    run: RunBlock
    configuration: Configuration
    inputs: Inputs


class Bench:
    def __init__(
        self, project: Project, path: Path, request: TestRequest, interruption: Interruption
    ) -> None:
        self._project = project
        self._path = path
        self._request = request
        self._interruption = interruption
        self._last: _Applied | None = None

    @property
    def last_run(self) -> RunBlock | None:
        """Of those that were applied."""
        return self._last.run if self._last else None

    @contextmanager
    def _operation(self, *, may_stop: bool) -> Iterator[Operation]:
        project, parallelism = self._project.on_state_file(self._path), self._request.parallelism
        with (
            open_operation(project, "test", Locking(), _Unwatched(), parallelism) as operation,
            self._interruption.watching(operation.loop, stops_it=may_stop),
        ):
            yield operation

    def take(
        self, run: RunBlock, configuration: Configuration, inputs: Inputs, result: RunResult
    ) -> Evidence | None:
        """Plans, and applies if the run says so. There is no evidence after an error."""
        request, wanted = self._request, run.options
        options = PlanOptions(
            mode=PlanMode.REFRESH_ONLY if wanted.only_refreshes else PlanMode.NORMAL,
            refresh=wanted.refresh,
            targets=wanted.targets,
            replace=wanted.replace,
        )
        with self._operation(may_stop=True) as operation:
            problems, reviewed = operation.project.diagnostics, None
            with problems.catching():
                reviewed = PlanMaker(
                    operation=operation,
                    configuration=configuration,
                    inputs=inputs,
                    options=options,
                    order_mode=request.order_mode or OrderMode.TERRAFORM,
                    allows_rounds=run.command is Command.APPLY,
                    allowances=self._project.allowances(request.allowed),
                ).reviewed_plan()
                problems.add(*reviewed.refusals)
                self._note_hazards(reviewed, result)
            if run.command is Command.PLAN:
                found = expectations.unexpected(run, problems)
                result.add(*found)
                if not any(each.severity is Severity.ERROR for each in found):
                    result.add(*expectations.missing(run, problems))
                is_sound = result.status is not Status.ERROR
                return Evidence(plan=reviewed.plan) if reviewed and is_sound else None
            # The apply judges the check blocks again.
            result.add(*(each for each in problems if not expectations.is_of_check_block(each)))
            result.add(*expectations.too_early(run, problems))
            if reviewed is None or problems.errors:
                return None
            self._last = _Applied(run, configuration, inputs)
            return self._apply(operation, run, reviewed, result)

    def _note_hazards(self, reviewed: ReviewedPlan, result: RunResult) -> None:
        review, level = reviewed.review, self._request.fail_on
        if review.plan.errored and not review.explains_its_failure:
            return
        result.review, result.hazards = review, review.hazards
        for hazard in review.hazards:
            if level and hazard.is_open_at(level):
                summary = f"Hazard: {hazard.code.heading}"
                result.add(Diagnostic(summary, hazard.summary, hazard.source), status=Status.FAIL)

    def _apply(
        self, operation: Operation, run: RunBlock, reviewed: ReviewedPlan, result: RunResult
    ) -> Evidence | None:
        problems = operation.project.diagnostics = Diagnostics()
        approver, outcome = _Rounds(reviewed), None
        with problems.catching():
            outcome = apply_plan(operation, reviewed, approver, self._request.allowed)
        result.add(*expectations.unexpected(run, problems))
        if outcome is None or result.status is Status.ERROR:
            return None
        is_grave = operation.project.dialect.tests.missing_failure_is_error
        lacking = expectations.missing(run, problems)
        result.add(*lacking, status=Status.ERROR if is_grave else Status.FAIL)
        if lacking and is_grave:
            return None
        state = operation.session.state
        return Evidence(plan=approver.last.plan, state=state, computed=outcome.named_values)

    def clean_up(self) -> CleanUp:
        """With the configuration and the variables of the last apply."""
        last, problems = self._last, Diagnostics()
        assert last is not None
        repaired: list[Hazard] = []
        with problems.catching(), self._operation(may_stop=False) as operation:
            operation.project.diagnostics = problems
            if states.managed(operation.session.state):
                reviewed = self._destroy_plan(operation, last)
                repaired += (hazard for hazard in reviewed.review.hazards if hazard.repaired)
                apply_plan(operation, reviewed)
        state = self._project.on_state_file(self._path).store.read()
        left = states.managed(state)
        kept_in = states.keep(self._project, state, self._path) if left else None
        return CleanUp(last.run.name, problems.errors, repaired, left, kept_in)

    def _destroy_plan(self, operation: Operation, last: _Applied) -> ReviewedPlan:
        is_forced = operation.project.dialect.tests.forces_clean_up
        harness = replace(last.configuration.harness, may_destroy=is_forced)
        return PlanMaker(
            operation=operation,
            configuration=replace(last.configuration, harness=harness),
            inputs=last.inputs,
            options=PlanOptions(mode=PlanMode.DESTROY, refresh=not is_forced),
            order_mode=self._request.order_mode or self._project.settings.order,
            allows_rounds=False,
            allowances=self._project.allowances(["all"]),
        ).reviewed_plan()
