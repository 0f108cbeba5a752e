"""What `apply` and `destroy` share: the approval of each round, and the closing lines."""

from ordino.base.diagnostics import error
from ordino.cli import flags as shared
from ordino.cli.console import Console, Flags
from ordino.cli.estate_flags import choose_roots, refuse_beside_a_plan
from ordino.cli.plan_view import show_plan
from ordino.engine.changes import PlanMode
from ordino.operations.apply.rounds import Outcome, apply_plan
from ordino.operations.apply.saved_plans import check_current, take_up
from ordino.operations.plan.request import make_plan
from ordino.operations.plan.reviewed_plan import ReviewedPlan
from ordino.output.compatible import Summary, render_applied, render_outputs
from ordino.output.compatible.revealing import revealed_outputs
from ordino.output.review import render_failed_apply

_QUESTIONS = {
    PlanMode.NORMAL: "Do you want to perform these actions?",
    PlanMode.DESTROY: "Do you really want to destroy all resources?",
    PlanMode.REFRESH_ONLY: "Would you like to update the state to reflect these changes?",
}


def plan_and_apply(flags: Flags) -> int:
    with Console(flags, streams=flags["json"]) as console:
        name, request = flags["saved"], shared.request(console)
        if name:
            # Ephemeral variables are not saved, and must be given again.
            shared.refuse_planning_flags(but=("var", "var_file"))
        elif console.stream and not flags["auto_approve"]:
            detail = "With -json nobody can be asked. Add -auto-approve, or give a saved plan."
            raise error("Plan file or auto-approve required", detail)
        (refuse_beside_a_plan if name else choose_roots)(console)
        saved = _saved(console, name) if name else None
        with console.operation(
            "OperationTypeApply", 1 if saved else request.passes + 1
        ) as operation:
            if saved:
                check_current(operation, saved)
                if console.stream:
                    console.stream.planned_changes(saved.plan)
                _report(console, saved, apply_plan(operation, saved))
            else:
                first, user = make_plan(operation, request), _User(console)
                if user.approves(first):
                    _report(console, first, apply_plan(operation, first, user, request.allowed))
                else:
                    console.status = 1
    return console.status


def _saved(console: Console, name: str) -> ReviewedPlan:
    from ordino.operations.planfile.plan_file import read_plan_to_apply, with_ephemeral_variables

    with console.project.timings.phase("reading the plan"):
        saved = read_plan_to_apply(console.project, name)
    project = console.project
    saved = with_ephemeral_variables(saved, project.variable_arguments, project.variable_values)
    return take_up(project, saved, console.flags["allow_hazard"])


class _User:
    def __init__(self, console: Console) -> None:
        self._console = console
        self.is_automatic: bool = console.flags["auto_approve"]

    def round_done(self) -> None:
        self._console.report()
        self._console.watcher.log("\nThis round is done. Planning the next one.")

    def approves(self, reviewed: ReviewedPlan) -> bool:
        console, plan = self._console, reviewed.plan
        show_plan(console, reviewed)
        console.report()
        if plan.errored:
            return False
        # A plan that a hazard blocks is refused when it is applied, so there is nothing to ask.
        must_ask = plan.has_changes and not (self.is_automatic or reviewed.blockers)
        if must_ask and not console.confirm(_QUESTIONS[plan.options.mode]):
            is_destroying = plan.options.mode is PlanMode.DESTROY
            console.print("Destroy cancelled." if is_destroying else "Apply cancelled.")
            return False
        if not console.stream and reviewed.order.steps:
            console.print()
        return True


def _report(console: Console, first: ReviewedPlan, outcome: Outcome) -> None:
    console.report()
    if outcome.damage and console.stream:
        for step, causes in outcome.damage.failed:
            for cause in causes:
                console.stream.emit("failure_cause", cause, "warn", address=str(step.object))
    elif outcome.damage:
        console.print("\n" + render_failed_apply(outcome.damage, console.style))
    if outcome.is_declined:
        console.status = 1
    elif not console.diagnostics.errors:
        _conclude(console, first, outcome)


def _conclude(console: Console, first: ReviewedPlan, outcome: Outcome) -> None:
    summary, outputs, is_saved = Summary.of(outcome.done), outcome.outputs, console.flags["saved"]
    if first.is_partial and is_saved:
        console.watcher.log("\nThis was one round of several. Plan and apply again for the rest.")
    is_destroying = first.plan.options.mode is PlanMode.DESTROY and not is_saved
    if console.stream:
        console.stream.applied(summary, is_destroying)
        console.stream.outputs(outputs)
        return
    style = console.style
    console.print("\n" + render_applied(summary, is_destroying, style))
    if outputs:
        outputs = revealed_outputs(outputs) if console.flags["show_sensitive"] else outputs
        console.print(
            f"\n{style.bold(style.green('Outputs:'))}\n\n{render_outputs(outputs, style)}"
        )
