"""`ordino facts`"""

from typing import Any

import click
import msgspec

from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command, switch
from ordino.operations.known_facts import known_facts
from ordino.output.facts_report import facts_json, render_facts


@click.command(cls=Command)
@click.argument("types", metavar="[TYPE]...", nargs=-1)
@switch("-json", "Print JSON.")
@shared.no_color
def facts(types: tuple[str, ...], **flags: Any) -> int:
    """Show what is known of resource types, and from where.

    With no TYPE, those of the configuration. What it prints is a facts file, with lines to fill in
    for what is not known.
    """
    with Console(flags, is_data=True) as console:
        known = known_facts(console.project, types)
        if flags["json"]:
            console.print(msgspec.json.encode(facts_json(known)))
        else:
            console.print(render_facts(known, console.style))
    return console.status
