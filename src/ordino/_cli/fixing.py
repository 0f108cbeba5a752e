"""`ordino fix`"""

import difflib
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.explaining import reviewed
from ordino._cli.parsing import Command, setting, switch
from ordino._hazards import Level, Review
from ordino._report import Style, counted, plain
from ordino._workflow import FileFix, OrderMode, find_fixes, root_directory, unwritten, write_fixes


@click.command(cls=Command)
@setting("-plan", "FILE", "Cure the hazards of this saved plan, whichever tool made it.")
@switch("-auto-approve", "Write the edits without asking.")
@shared.planning
@shared.state_file
def fix(**flags: Any) -> int:
    """Edit the configuration so that its hazards are gone, with any engine.

    Shows the edits as a diff, and writes them when you approve: moved blocks for renames,
    create_before_destroy, a narrower reference, a set in place of a list. It touches only the
    project's own modules, and checks the result before it writes.
    """
    with Console({**flags, "destroy": False}) as console:
        review, fixes = _review_and_fixes(console)
        console.report()
        if console.diagnostics.errors:
            return 1
        directory = root_directory(flags["plan"], review) if flags["plan"] else Path()
        fixes = unwritten(fixes, directory)
        for each in fixes:
            console.print("\n" + _diff(each, console.style))
        if not fixes:
            left = sum(h.is_open_at(Level.WARNING) and not h.edits for h in review.hazards)
            rest = f" `ordino check` has advice on {counted(left, 'hazard')}." if left else ""
            console.print(f"There is nothing to edit.{rest}")
        elif flags["auto_approve"] or console.confirm("Do you want to write these edits?"):
            write_fixes(fixes, directory)
            console.print(f"\nEdited {counted(len(fixes), 'file')}. Plan again to see the result.")
        else:
            console.print("Nothing was written.")
            console.status = 1
    return console.status


def _review_and_fixes(console: Console) -> tuple[Review, list[FileFix]]:
    if name := console.flags["plan"]:
        review, refusals = reviewed(console, name)
        if not review.hazards:
            console.diagnostics.add(*refusals)
        return review, find_fixes(review, None)
    with console.operation("OperationTypePlan") as working:
        # The edits must make the reference's order right, so that is the one to judge.
        review = working.plan(
            replace(shared.request(console), order_mode=OrderMode.TERRAFORM)
        ).review
        console.diagnostics.raise_errors()
        return review, find_fixes(review, lambda edited: working.plan_instead(edited).review)


def _diff(fix: FileFix, style: Style) -> str:
    """Without context, whose lines might hold a secret."""
    sides = fix.before.splitlines(), fix.after.splitlines()
    lines = map(plain, difflib.unified_diff(*sides, fix.name, fix.name, n=0, lineterm=""))
    paints = {"+": style.green, "-": style.red}
    return "\n".join(paints.get(line[0], style.dim)(line) for line in lines)
