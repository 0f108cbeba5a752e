"""Asking before a command does what cannot be undone."""

from ordino.base.diagnostics import error
from ordino.cli.console import Console


def confirm(console: Console, question: str, explanation: str, flag: str) -> None:
    """Returns only if the user says yes, or has given the flag that says so."""
    if console.flags[flag.replace("-", "_")]:
        return
    explanation += "\nOnly 'yes' approves."
    answer = console.ask(question, explanation) if console.can_ask else None
    if answer is None or answer.strip() != "yes":
        raise error("No approval", f"Nothing was changed. Answer yes, or add -{flag}.")
