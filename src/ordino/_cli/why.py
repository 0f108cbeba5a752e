"""`ordino why`"""

from typing import Any

import click
from msgspec.structs import replace

from ordino import _hazards as hazards
from ordino._addresses import parse_target
from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.explaining import reviewed
from ordino._cli.parsing import Command, setting
from ordino._report import render_answers, render_hazards


@click.command(cls=Command)
@click.argument("address")
@click.argument("other", metavar="[ADDRESS]", required=False)
@setting("-plan", "FILE", "Explain this saved plan, whichever tool made it, and not a new one.")
@shared.destroying
@shared.planning
@shared.state_file
def why(**flags: Any) -> int:
    """Explain what happens to an object, or why one waits for another.

    \b
      ordino why aws_instance.web                 why it is replaced, create-first, unknown
                                                  or destroyed
      ordino why aws_instance.web aws_eip.web     why one waits for the other
    """
    with Console(flags, is_data=True) as console:
        target = parse_target(flags["address"])
        other = parse_target(flags["other"]) if flags["other"] else None
        review, refusals = reviewed(console, flags["plan"])
        facts, style = hazards.Facts(console.project.settings.facts), console.style
        if other:
            console.diagnostics.add(*refusals)
            console.diagnostics.raise_errors()
            console.print(render_answers(hazards.why_between(review, facts, target, other), style))
        else:
            answers, involved = hazards.why(review, facts, target)
            grave = tuple(each for each in involved if each.severity is not hazards.Level.NOTE)
            told = render_hazards(replace(review, hazards=grave), style, in_full=False)
            console.print("\n\n".join(filter(None, [render_answers(answers, style), told])))
    return console.status
