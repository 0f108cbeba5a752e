"""`ordino force-unlock`"""

from typing import Any

import click

from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.parsing import Command, switch
from ordino._diagnostics import error


def confirm(console: Console, question: str, explanation: str, flag: str) -> None:
    """Returns only if the user says yes, or has given the flag that says so."""
    if console.flags[flag.replace("-", "_")]:
        return
    explanation += "\nOnly 'yes' approves."
    answer = console.ask(question, explanation) if console.can_ask else None
    if answer is None or answer.strip() != "yes":
        raise error("No approval", f"Nothing was changed. Answer yes, or add -{flag}.")


@click.command(cls=Command)
@click.argument("id", metavar="LOCK_ID")
@switch("-force", "Do not ask for approval.")
@shared.no_color
def force_unlock(**flags: Any) -> int:
    """Remove a lock that a killed run has left on the state.

    The error about the held lock gives its LOCK_ID. Make sure first that its holder has ended.
    """
    with Console(flags) as console:
        backend = console.project.backend
        if backend.lock_outlives_holder:
            risk = f"If its holder is still running, two runs could then change {backend.name}."
            confirm(console, "Do you really want to force-unlock?", risk, "force")
        backend.force_unlock(flags["id"])
        console.print("The state has been successfully unlocked!")
    return console.status
