"""`ordino why`"""

from typing import Any

import click
from msgspec.structs import replace

from ordino.base.addresses import parse_target
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.estate_flags import estate_flags
from ordino.cli.parsing import Command, setting
from ordino.cli.reviews import review_of
from ordino.hazards import Facts, Level, answers_about, answers_between
from ordino.operations.members import check_roots_of
from ordino.output.review import render_answers, render_hazards


@click.command(cls=Command)
@click.argument("address")
@click.argument("other", metavar="[ADDRESS]", required=False)
@setting("-plan", "FILE", "Explain this saved plan, whichever tool made it, and not a new one.")
@shared.destroying
@shared.planning
@estate_flags
@shared.state_file
def why(**flags: Any) -> int:
    """Explain what happens to an object, or why one waits for another.

    \b
      ordino why aws_instance.web                 why it is replaced, create-first, unknown
                                                  or destroyed
      ordino why aws_instance.web aws_eip.web     why one waits for the other
      ordino why output.address                   why it changes, or is unknown
    """
    with Console(flags, is_data=True) as console:
        target = parse_target(flags["address"])
        other = parse_target(flags["other"]) if flags["other"] else None
        reviewed = review_of(console, flags["plan"])
        review, file = reviewed.review, reviewed.file
        check_roots_of(filter(None, (target, other)), review.plan.parts)
        facts = Facts(file.settings.facts if file else console.project.facts_files)
        style = console.style
        if other:
            console.diagnostics.add(*reviewed.refusals)
            console.diagnostics.raise_errors()
            console.print(render_answers(answers_between(review, facts, target, other), style))
        else:
            answers, involved = answers_about(review, facts, target)
            grave = tuple(each for each in involved if each.severity is not Level.NOTE)
            told = render_hazards(replace(review, hazards=grave), style, verbose=True)
            console.print("\n\n".join(filter(None, [render_answers(answers, style), told])))
    return console.status
