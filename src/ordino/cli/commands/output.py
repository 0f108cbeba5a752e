"""`ordino output`"""

import sys
from typing import Any

import click

from ordino.base.diagnostics import did_you_mean, error
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command, switch
from ordino.output.compatible import (
    outputs_json,
    raw_output,
    render_outputs,
    render_value,
    value_json,
)
from ordino.output.compatible.revealing import revealed_outputs


@click.command(cls=Command)
@click.argument("name", required=False)
@switch("-json", "Print JSON, with sensitive values in the clear.")
@switch("-raw", "Print one string, number or bool as it is, with no quotes or newline.")
@shared.show_sensitive
@shared.state_file
@shared.variables
@shared.messages
def output(**flags: Any) -> int:
    """Show the root module's outputs.

    Without a NAME, it lists them all and hides those that are sensitive.
    """
    with Console(flags, is_data=flags["json"] or flags["raw"]) as console:
        name = flags["name"]
        if flags["raw"] and (flags["json"] or not name):
            raise click.UsageError("-raw needs the name of one output, and cannot go with -json.")
        outputs = console.project.store.read().outputs
        if flags["show_sensitive"] and not flags["json"]:
            outputs = revealed_outputs(outputs)
        if not outputs and not flags["json"]:
            console.diagnostics.warn(
                "No outputs found", "The state has none. An output is stored by `ordino apply`."
            )
        elif not name:
            console.print(
                outputs_json(outputs) if flags["json"] else render_outputs(outputs, console.style)
            )
        elif name not in outputs:
            detail = f"The state has no such output.{did_you_mean(name, outputs)}"
            raise error(f'Output "{name}" not found', detail)
        elif flags["raw"]:
            sys.stdout.write(raw_output(outputs[name]))
        else:
            console.print((value_json if flags["json"] else render_value)(outputs[name].value))
    return console.status
