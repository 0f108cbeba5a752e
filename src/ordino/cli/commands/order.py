"""`ordino order`"""

from pathlib import Path
from typing import Any

import click

from ordino.base.diagnostics import DiagnosticError, error
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.estate_flags import estate_flags
from ordino.cli.parsing import Command, setting, switch
from ordino.cli.reviews import entry_of, joint_entry, joint_review_of, review_of
from ordino.hazards import Review, judge
from ordino.operations.checking import plan_names
from ordino.operations.member_choice import NothingChangedError
from ordino.output.review import (
    PlanEntry,
    matrix_json,
    order_json,
    render_hazards,
    render_later,
    render_order,
    render_root_order,
    render_verdict,
)
from ordino.output.review.html import render_html
from ordino.output.review.markdown import render_markdown


@click.command(cls=Command)
@click.argument("plans", nargs=-1, metavar="[PLAN]...")
@switch("-json", "Print the steps, edges and hazards as JSON, even if planning fails.")
@switch("-markdown", "Print a comment for a pull request.")
@switch("-matrix", "Print the root modules in waves, as a matrix for GitHub Actions.")
@setting("-html", "FILE", "Write a page that draws the order.")
@shared.destroying
@shared.planning
@estate_flags
@shared.state_file
def order(**flags: Any) -> int:
    """Show every step, and the reason for every wait.

    The steps come in waves: one can start once all that it waits for are done, whether or not the
    rest of the wave before is. PLAN may be Ordino's, Terraform's or OpenTofu's, and then nothing
    else is needed. Without it this plans first, and takes the flags of plan. The plans of several
    root modules give one order.
    """
    shared.at_most_one("json", "markdown", "matrix")
    if flags["matrix"] and not (flags["recursive"] or flags["plans"]):
        raise click.UsageError("-matrix orders root modules. Add -recursive, or give their plans.")
    with Console(flags, is_data=True) as console:
        try:
            entry = _entry(console)
        except DiagnosticError as failure:
            if flags["json"] and not flags["plans"]:
                console.print(order_json(None))
            elif flags["matrix"] and isinstance(failure, NothingChangedError):
                console.print(matrix_json(None))
            raise
        review = entry.review
        assert review is not None
        if flags["html"]:
            _write_page(flags["html"], render_html(review, entry.name, console.diagnostics.errors))
        if flags["json"]:
            console.print(order_json(review))
        elif flags["matrix"]:
            if not review.plan.parts:
                raise error("No matrix", "It takes the plans of at least two root modules.")
            if not review.plan.errored:
                console.print(matrix_json(review))
        elif flags["markdown"]:
            console.print(render_markdown([entry]))
        elif flags["html"]:
            console.print(
                f"{render_verdict(judge([review]), console.style)} Wrote {flags['html']}."
            )
        else:
            console.print("\n\n".join(filter(None, _text(console, review))))
    return console.status


def _entry(console: Console) -> PlanEntry:
    names: list[str | None] = [*plan_names(console.root, console.flags["plans"])]
    names = names or [None]
    every = [review_of(console, name) for name in names]
    console.diagnostics.add(*(each for reviewed in every for each in reviewed.refusals))
    if len(names) == 1:
        return entry_of(console, names[0], every[0])
    joint = joint_review_of(console, [each.file for each in every if each.file])
    if joint is None or len(joint.files) < len(names):
        detail = "Give one plan for each root module, or a single plan of `plan -recursive`."
        raise error("These plans cannot be ordered together", detail)
    return joint_entry(console, joint, joint.review)


def _text(console: Console, review: Review) -> list[str]:
    plan, style = review.plan, console.style
    hazards = [
        render_hazards(review, style, verbose=console.is_verbose),
        render_verdict(judge([review]), style),
    ]
    if plan.errored:
        return hazards
    later = render_later(review, style) if plan.unplanned else ""
    return [
        render_order(review.order, plan.configuration.dialect, style, in_full=True),
        later,
        render_root_order(review),
        *hazards,
    ]


def _write_page(name: str, page: str) -> None:
    try:
        Path(name).write_text(page, encoding="utf-8")
    except OSError as problem:
        raise error("Failed to write the page", f"{name}: {problem.strerror}.") from None
