"""`ordino order`, and how the commands that explain get their review."""

from pathlib import Path
from typing import Any

import click

from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.parsing import Command, setting, switch
from ordino._diagnostics import Diagnostic, DiagnosticError, error
from ordino._hazards import Review
from ordino._report import (
    PlanEntry,
    order_json,
    render_hazards,
    render_html,
    render_later,
    render_markdown,
    render_order,
    render_verdict,
)
from ordino._workflow import OrderMode, from_repository_root, review_file, root_directory

FRESH_PLAN = "the present plan"


def reviewed(console: Console, name: str | None) -> tuple[Review, tuple[Diagnostic, ...]]:
    """Of a plan file, or else of a new plan; with the errors that its hazards amount to."""
    flags = console.flags
    if not name:
        with console.operation("OperationTypePlan") as working:
            proposal = working.plan(shared.request(console))
        return proposal.review, proposal.refusals
    shared.refuse_planning_flags()
    mode = OrderMode(flags["order"]) if flags["order"] else None
    review = review_file(console.project, name, flags["allow_hazard"], mode)
    failed = Diagnostic("Incomplete plan", f"Planning failed for {name}, so it has no order.")
    return review, (failed,) * review.plan.errored


def entry_of(name: str | None, review: Review | None, problem: str | None = None) -> PlanEntry:
    directory = from_repository_root(root_directory(name, review) if name else Path())
    return PlanEntry(
        from_repository_root(Path(name)) if name else FRESH_PLAN, directory, review, problem
    )


@click.command(cls=Command)
@click.argument("saved", metavar="[PLAN]", required=False)
@switch("-json", "Print the steps, edges and hazards as JSON, even if planning fails.")
@switch("-markdown", "Print a comment for a pull request.")
@setting("-html", "FILE", "Write a page that draws the order.")
@shared.destroying
@shared.planning
@shared.state_file
def order(**flags: Any) -> int:
    """Show every step, and the reason for every wait.

    The steps come in waves: one can start once all that it waits for are done, whether or not the
    rest of the wave before is. PLAN may be Ordino's, Terraform's or OpenTofu's, and then nothing
    else is needed. Without it this plans first, and takes the flags of plan.
    """
    shared.at_most_one("json", "markdown")
    with Console(flags, is_data=True) as console:
        try:
            review, refusals = reviewed(console, flags["saved"])
        except DiagnosticError:
            if flags["json"] and not flags["saved"]:
                console.print(order_json(None))
            raise
        console.diagnostics.add(*refusals)
        entry = entry_of(flags["saved"], review)
        if flags["html"]:
            _write_page(flags["html"], render_html(review, entry.name))
        if flags["json"]:
            console.print(order_json(review))
        elif flags["markdown"]:
            console.print(render_markdown([entry]))
        elif flags["html"]:
            console.print(f"{render_verdict(review, console.style)} Wrote {flags['html']}.")
        else:
            console.print("\n\n".join(filter(None, _text(console, review))))
    return console.status


def _text(console: Console, review: Review) -> list[str]:
    plan, style = review.plan, console.style
    hazards = [render_hazards(review, style, in_full=True), render_verdict(review, style)]
    if plan.errored:
        return hazards
    later = render_later(review, style) if plan.unplanned else ""
    return [
        render_order(review.order, plan.configuration.dialect, style, in_full=True),
        later,
        *hazards,
    ]


def _write_page(name: str, page: str) -> None:
    try:
        Path(name).write_text(page, encoding="utf-8")
    except OSError as problem:
        raise error("Failed to write the page", f"{name}: {problem.strerror}.") from None
