"""`ordino fix`"""

import difflib
from typing import Any

import click
from msgspec.structs import replace

from ordino.base.addresses import parse_target
from ordino.base.diagnostics import error
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.estate_flags import choose_roots, estate_flags
from ordino.cli.parsing import Command, setting, switch
from ordino.cli.reviews import review_of
from ordino.hazards import ExitCode, Level, Review
from ordino.operations.checking import Origin, origin_of
from ordino.operations.fix.file_writer import FileFix, unwritten, write_fixes
from ordino.operations.fix.fixer import Fixer
from ordino.operations.plan.request import plan_maker
from ordino.operations.project_settings import OrderMode
from ordino.output.style import Style, counted, plain


@click.command(cls=Command)
@click.argument("addresses", nargs=-1, metavar="[ADDRESS]...")
@setting("-plan", "FILE", "Cure the hazards of this saved plan, whichever tool made it.")
@switch("-auto-approve", "Write the edits without asking.")
@switch("-check", "Write nothing, and exit with 2 if there is something to edit.")
@shared.planning
@estate_flags
@shared.state_file
def fix(**flags: Any) -> int:
    """Edit the configuration so that its hazards are gone, with any engine.

    Shows the edits as a diff, and writes them when you approve: moved blocks for renames,
    create_before_destroy, a narrower reference, a set in place of a list. It touches only the
    project's own modules, and checks the result before it writes.

    With an ADDRESS it makes only the edits for that one, even those that it would otherwise leave
    to you, such as moving a password that may be meant to be rotated.
    """
    shared.at_most_one("check", "auto_approve")
    with Console({**flags, "destroy": False}) as console:
        review, fixes, origin = _review_and_fixes(console)
        console.report()
        if console.diagnostics.errors:
            return 1
        if fixes and origin.unit and not origin.is_found:
            raise error(
                "Cannot make the fix",
                "Terragrunt has copied these files from a source that is not in this repository, "
                "and an edit of the copy would be lost. `ordino check` describes the cure.",
            )
        directory = origin.directory
        fixes = unwritten(fixes, directory)
        for each in fixes:
            console.print("\n" + _diff(each, console.style))
        if not fixes:
            left = sum(
                h.is_open_at(Level.WARNING) and (h.is_doubtful or not h.edits)
                for h in review.hazards
            )
            rest = f" `ordino check` has advice on {counted(left, 'hazard')}." if left else ""
            console.print(f"There is nothing to edit.{rest}")
        elif flags["check"]:
            console.print(f"\n`ordino fix` would edit {counted(len(fixes), 'file')}.")
            console.status = ExitCode.HAZARDOUS
        elif flags["auto_approve"] or console.confirm("Do you want to write these edits?"):
            write_fixes(fixes, directory)
            console.print(f"\nEdited {counted(len(fixes), 'file')}. Plan again to see the result.")
        else:
            console.print("Nothing was written.")
            console.status = 1
    return console.status


def _review_and_fixes(console: Console) -> tuple[Review, list[FileFix], Origin]:
    named = [*map(parse_target, console.flags["addresses"])]
    if name := console.flags["plan"]:
        reviewed = review_of(console, name)
        review = reviewed.review
        if not review.hazards:
            console.diagnostics.add(*reviewed.refusals)
        return review, Fixer(review, None, named).fixes(console.diagnostics), reviewed.origin
    choose_roots(console)
    with console.operation("OperationTypePlan") as operation:
        # The edits must make Terraform's own order right, so that is the one to judge.
        request = replace(shared.request(console), order_mode=OrderMode.TERRAFORM)
        maker = plan_maker(operation, request)
        review = maker.reviewed_plan().review
        console.diagnostics.raise_errors()
        fixes = Fixer(review, maker.review_with, named).fixes(console.diagnostics)
        return review, fixes, origin_of(console.project, None, review.plan)


def _diff(fix: FileFix, style: Style) -> str:
    """Without context, whose lines might hold a secret."""
    sides = fix.before.splitlines(), fix.after.splitlines()
    lines = map(plain, difflib.unified_diff(*sides, fix.name, fix.name, n=0, lineterm=""))
    paints = {"+": style.green, "-": style.red}
    return "\n".join(paints.get(line[0], style.dim)(line) for line in lines)
