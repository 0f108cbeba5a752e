"""`ordino refresh`"""

from typing import Any

import click

from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.parsing import Command, setting, switch
from ordino._report import render_outputs
from ordino._workflow import Request

_REFRESH_ONLY = {
    "destroy": False,
    "refresh_only": True,
    "refresh": True,
    "replace": (),
    "target": (),
    "exclude": (),
    "order": "terraform",
    "allow_hazard": (),
}


def variables_request(console: Console) -> Request:
    """A request to refresh, for a command that has only some of the flags that shape a plan."""
    console.flags = {**_REFRESH_ONLY, **console.flags}
    return shared.request(console)


@click.command(cls=Command)
@setting("-target", "ADDRESS", "Refresh only this, and what it depends on.", multiple=True)
@setting("-exclude", "ADDRESS", "Leave out this, and what depends on it.", multiple=True)
@switch("-json", "Print Terraform's stream of JSON events, one to a line.")
@shared.running
@shared.state_writing
def refresh(**flags: Any) -> int:
    """Bring the state up to date with the real objects.

    It asks nothing and changes no object. To see the differences before they are saved, run
    `ordino apply -refresh-only` instead.
    """
    with Console(flags, streams=flags["json"]) as console:
        with console.operation("OperationTypeRefresh") as working:
            proposal = working.plan(variables_request(console))
            console.diagnostics.raise_errors()
            applied, _ = working.apply(proposal)
            outputs = applied.state.outputs
        console.report()
        if console.stream:
            console.stream.outputs(outputs)
        elif outputs:
            style = console.style
            title = style.bold(style.green("Outputs:"))
            console.print(f"\n{title}\n\n{render_outputs(outputs, style)}")
    return console.status
