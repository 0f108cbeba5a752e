"""`ordino untaint`"""

from typing import Any

import click

from ordino.base.addresses import parse_instance
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command, switch
from ordino.operations.state import set_taint


@click.command(cls=Command)
@click.argument("address")
@switch("-allow-missing", "Succeed even if the state has no such instance.")
@shared.locking
@shared.state_writing
@shared.variables
@shared.messages
def untaint(**flags: Any) -> int:
    """Keep an instance that was to be replaced as tainted."""
    with Console(flags) as console:
        set_taint(
            console.project,
            parse_instance(flags["address"]),
            console.locking,
            tainted=False,
            allow_missing=flags["allow_missing"],
            say=console.print,
        )
    return console.status
