"""`ordino check`"""

from typing import Any

import click

from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.explaining import entry_of, reviewed
from ordino._cli.parsing import Command, setting, switch
from ordino._diagnostics import DiagnosticError
from ordino._hazards import Level
from ordino._report import (
    PlanEntry,
    check_json,
    plain,
    render_hazards,
    render_markdown,
    render_sarif,
    render_verdict,
)

HAS_HAZARDS = 2


@click.command(cls=Command)
@click.argument("plans", nargs=-1, metavar="[PLAN]...")
@setting(
    "-fail-on",
    "error|warning",
    "The least severity that fails the check. The default is error.",
    type=click.Choice(["error", "warning"]),
    default="error",
)
@switch("-json", "Print JSON.")
@switch("-markdown", "Print a comment for a pull request.")
@switch("-sarif", "Print SARIF, for code scanning.")
@shared.destroying
@shared.planning
@shared.state_file
def check(**flags: Any) -> int:
    """Find the hazards in plans, Terraform's and OpenTofu's too.

    \b
      terraform plan -out=tfplan
      ordino check tfplan

    A saved plan needs no init, provider, credentials or network. Without one this plans first.
    It exits with 0 if all is clean, 2 for a hazard that is neither repaired nor allowed, and 1 if
    a plan could not be checked.
    """
    shared.at_most_one("json", "markdown", "sarif")
    level, status = Level(flags["fail_on"]), 1
    with Console(flags, is_data=True) as console:
        entries = [_entry(console, name) for name in flags["plans"] or [None]]
        if flags["json"]:
            console.print(check_json(entries))
        elif flags["markdown"]:
            console.print(render_markdown(entries))
        elif flags["sarif"]:
            console.print(render_sarif(entries, level))
        elif texts := [_text(console, e, is_alone=len(entries) == 1) for e in entries if e.review]:
            console.print("\n\n".join(texts))
        is_hazardous = any(
            hazard.is_open_at(level) for entry in entries for hazard in entry.hazards
        )
        status = HAS_HAZARDS * is_hazardous
    return console.status or status


def _entry(console: Console, name: str | None) -> PlanEntry:
    """One plan that cannot be read does not keep the others from being checked."""
    try:
        review, refusals = reviewed(console, name)
    except DiagnosticError as failure:
        console.diagnostics.add(*failure.diagnostics)
        first = failure.diagnostics[0]
        return entry_of(name, None, f"{first.summary}: {first.detail}" if name else first.summary)
    if not any(hazard.code.stops_planning for hazard in review.hazards):
        console.diagnostics.add(*refusals)
    return entry_of(name, review)


def _text(console: Console, entry: PlanEntry, *, is_alone: bool) -> str:
    assert entry.review is not None
    style = console.style
    heading = "" if is_alone else style.underline(plain(entry.name))
    directory = "" if entry.directory == "." else entry.directory
    hazards = render_hazards(entry.review, style, in_full=True, directory=directory)
    return "\n\n".join(filter(None, [heading, hazards, render_verdict(entry.review, style)]))
