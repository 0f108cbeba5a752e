"""`ordino refresh`"""

from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command
from ordino.operations.apply.rounds import apply_plan
from ordino.operations.plan.request import make_plan
from ordino.output.compatible import render_outputs


@click.command(cls=Command)
@shared.targeting
@shared.json_events
@shared.running
@shared.state_writing
def refresh(**flags: Any) -> int:
    """Bring the state up to date with the real objects.

    It asks nothing and changes no object. To see the differences before they are saved, run
    `ordino apply -refresh-only` instead.
    """
    with Console(flags, streams=flags["json"]) as console:
        with console.operation("OperationTypeRefresh") as operation:
            reviewed = make_plan(operation, shared.refresh_request(console))
            console.diagnostics.add(*reviewed.refusals)
            console.diagnostics.raise_errors()
            outputs = apply_plan(operation, reviewed).outputs
        console.report()
        if console.stream:
            console.stream.outputs(outputs)
        elif outputs:
            style = console.style
            title = style.bold(style.green("Outputs:"))
            console.print(f"\n{title}\n\n{render_outputs(outputs, style)}")
    return console.status
