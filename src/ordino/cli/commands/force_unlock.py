"""`ordino force-unlock`"""

from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.approval import confirm
from ordino.cli.console import Console
from ordino.cli.parsing import Command, switch
from ordino.operations import state as operations


@click.command(cls=Command)
@click.argument("id", metavar="LOCK_ID")
@switch("-force", "Do not ask for approval.")
@shared.variables
@shared.messages
def force_unlock(**flags: Any) -> int:
    """Remove a lock that a killed run has left on the state.

    The error about the held lock gives its LOCK_ID. Make sure first that its holder has ended.
    """
    with Console(flags) as console:
        question = "Do you really want to force-unlock?"
        operations.force_unlock(
            console.project,
            flags["id"],
            confirm=lambda risk: confirm(console, question, risk, "force"),
        )
        console.print("The state has been successfully unlocked!")
    return console.status
