"""What a plan from earlier needs before it is applied."""

from collections.abc import Iterable

from msgspec.structs import replace

from ordino.base.diagnostics import error
from ordino.external.state import State
from ordino.hazards import with_allowances
from ordino.operations.estate_session import EstateSession
from ordino.operations.members import enlist, in_member
from ordino.operations.operation import Operation
from ordino.operations.plan.reviewed_plan import ReviewedPlan
from ordino.operations.project import Project


def take_up(project: Project, saved: ReviewedPlan, allowed: Iterable[str]) -> ReviewedPlan:
    """Turns the project to the plan's backend, so it must come before the state is locked."""
    if saved.roots:
        enlist(project, saved.roots)
        for root, own in saved.roots.items():
            take_up(project.members[root], own, ())
    project.variable_values.update(saved.plan.variables)  # A key may need them.
    if saved.encrypts_state and not project.encryption.state.encrypts:
        raise error(
            "No encryption key",
            "The plan was made with state encryption, and here the state would be written in the"
            " clear. Apply it with the same encryption block and $TF_ENCRYPTION, or plan again.",
        )
    if saved.backend:
        project.use_backend(saved.backend)
    return replace(saved, review=with_allowances(saved.review, project.allowances(allowed)))


def check_current(operation: Operation, saved: ReviewedPlan) -> None:
    """A saved plan holds only for the state and the providers that it was made with."""
    project, session = operation.project, operation.session
    if isinstance(session, EstateSession):
        for root, own in saved.roots.items():
            with in_member(root):
                _check_current(project.members[root], session.sessions[root].state, own)
    else:
        _check_current(project, session.state, saved)


def _check_current(project: Project, state: State, saved: ReviewedPlan) -> None:
    planned = saved.plan.prior_state
    again = "Make a new plan."
    if saved.plan.errored:
        raise error("Cannot apply incomplete plan", f"Planning failed for this file. {again}")
    if planned.lineage and planned.lineage != state.lineage:
        detail = f"The plan was made for another state than this one. {again}"
        raise error("Saved plan does not match the given state", detail)
    if (workspace := saved.plan.inputs.workspace) != project.workspace:
        detail = f'The plan was made in the workspace "{workspace}". Select that one first.'
        raise error("Saved plan does not match the given state", detail)
    if planned.serial != state.serial:
        detail = f"The state has changed since the plan was made. {again}"
        raise error("Saved plan is stale", detail)
    if saved.provider_versions != project.locked:
        detail = f"{project.root.lock_file} selects other providers than when the plan was made."
        raise error("Inconsistent dependency lock file", f"{detail} {again}")
