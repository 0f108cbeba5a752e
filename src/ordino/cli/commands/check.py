"""`ordino check`"""

from typing import Any

import click

from ordino.base.diagnostics import DiagnosticError
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.estate_flags import estate_flags
from ordino.cli.parsing import Command, setting, switch
from ordino.cli.reviews import entry_of, joint_entry, joint_review_of, review_of
from ordino.hazards import ExitCode, FailOn, judge
from ordino.operations.checking import plan_names
from ordino.operations.member_choice import NothingChangedError
from ordino.output.review import (
    PlanEntry,
    check_json,
    render_hazards,
    render_later,
    render_root_order,
    render_verdict,
)
from ordino.output.review.code_quality import render_code_quality
from ordino.output.review.markdown import render_markdown
from ordino.output.review.sarif import render_sarif
from ordino.output.style import plain


@click.command(cls=Command)
@click.argument("plans", nargs=-1, metavar="[PLAN]...")
@setting(
    "-fail-on",
    "error|warning|repaired",
    "The least that fails the check. The default is error. If you apply with Terraform: repaired.",
    type=click.Choice([each.value for each in FailOn]),
    default="error",
)
@switch("-json", "Print JSON.")
@switch("-markdown", "Print a comment for a pull request.")
@switch("-sarif", "Print SARIF, for code scanning.")
@switch("-codequality", "Print a code quality report, for GitLab.")
@shared.destroying
@shared.planning
@estate_flags
@shared.state_file
def check(**flags: Any) -> int:
    """Find the hazards in plans, Terraform's and OpenTofu's too.

    \b
      terraform plan -out=tfplan
      ordino check tfplan

    Several plans, or a folder of them, are also judged together.

    A saved plan needs no init, provider, credentials or network. Without one this plans first.
    It exits with 0 if all is clean, 2 for a hazard that is neither repaired nor allowed, and 1 if
    a plan could not be checked.
    """
    shared.at_most_one("json", "markdown", "sarif", "codequality")
    level, status = FailOn(flags["fail_on"]), ExitCode.NOT_CHECKED
    with Console(flags, is_data=True) as console:
        entries = _entries(console)
        if flags["json"]:
            console.print(check_json(entries))
        elif flags["markdown"]:
            console.print(render_markdown(entries))
        elif flags["sarif"]:
            console.print(render_sarif(entries, level))
        elif flags["codequality"]:
            console.print(render_code_quality(entries, level))
        elif any(entry.review for entry in entries):
            console.print(_text(console, entries))
        status = judge([entry.review for entry in entries], level).exit_code
    return console.status or status


def _entries(console: Console) -> list[PlanEntry]:
    """One plan that cannot be read does not keep the others from being checked."""
    entries, files = [], []
    names: list[str | None] = [*plan_names(console.root, console.flags["plans"])]
    for name in names or [None]:
        try:
            reviewed = review_of(console, name)
        except NothingChangedError as nothing:
            console.diagnostics.add(*nothing.diagnostics)
        except DiagnosticError as failure:
            console.diagnostics.add(*failure.diagnostics)
            first = failure.diagnostics[0]
            entries.append(
                entry_of(
                    console, name, f"{first.summary}: {first.detail}" if name else first.summary
                )
            )
        else:
            if not reviewed.review.explains_its_failure:
                console.diagnostics.add(*reviewed.refusals)
            entries.append(entry_of(console, name, reviewed))
            files += [reviewed.file] if reviewed.file else []
    if joint := joint_review_of(console, files):
        entries.append(joint_entry(console, joint, joint.between_roots))
    return entries


def _text(console: Console, entries: list[PlanEntry]) -> str:
    """There is one verdict, so a plan with nothing to say is left out."""
    style, parts = console.style, []
    for entry in entries:
        if review := entry.review:
            directory = "" if entry.directory == "." else entry.directory
            own = [
                render_hazards(review, style, verbose=console.is_verbose, directory=directory),
                render_later(review, style) if entry.later_losses else "",
                render_root_order(review),
            ]
            if any(own) and len(entries) > 1:
                parts.append(style.underline(plain(entry.name)))
            parts += own
    verdict = render_verdict(judge([entry.review for entry in entries]), style)
    return "\n\n".join(filter(None, [*parts, verdict]))
