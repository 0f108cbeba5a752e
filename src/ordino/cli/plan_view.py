"""Prints a plan as `plan`, `apply` and `show` do: the changes, the order and the hazards."""

from ordino.cli.console import Console
from ordino.engine.changes import Plan
from ordino.hazards import allowing_flags
from ordino.operations.plan.reviewed_plan import ReviewedPlan
from ordino.output.compatible import render_plan
from ordino.output.compatible.revealing import revealed_plan
from ordino.output.review import hazard_json, render_below_diff
from ordino.output.style import one_line


def show_plan(console: Console, reviewed: ReviewedPlan) -> None:
    with console.project.timings.phase("printing the plan"):
        _show(console, reviewed)


def show_changes(console: Console, plan: Plan) -> None:
    shown = revealed_plan(plan) if console.flags.get("show_sensitive") else plan
    console.print("\n" + render_plan(shown, console.style))


def _show(console: Console, reviewed: ReviewedPlan) -> None:
    plan, review, style = reviewed.plan, reviewed.review, console.style
    console.diagnostics.add(*reviewed.refusals)
    if console.stream:
        if not plan.errored:
            console.stream.plan(plan)
        for hazard in review.hazards:
            message = f"Hazard: {hazard.code.heading}"
            console.stream.emit("hazard", message, "warn", hazard=hazard_json(hazard))
        return
    if plan.changes or not plan.errored:
        show_changes(console, plan)
    if below := render_below_diff(
        review,
        style,
        verbose=console.is_verbose,
        is_partial=reviewed.is_partial,
        beside_errors=bool(reviewed.refusals),
    ):
        console.print("\n" + below)
    if flags := one_line(" ".join(allowing_flags(reviewed.blockers))):
        console.print(style.red(f"This plan will not be applied without the cure, or {flags}"))
