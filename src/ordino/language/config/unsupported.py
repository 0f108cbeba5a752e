"""Parts of the language that Ordino lacks, each refused by name with what to do instead."""

from enum import Enum

from ordino.base.diagnostics import DiagnosticError, Range, error


class Unsupported(Enum):
    """To add one of these to Ordino, delete its row and follow the errors."""

    ACTION = (
        "Actions",
        "Use a local-exec provisioner, or run this configuration with Terraform.",
    )
    STATE_STORE = ("State store blocks", "Use a backend block instead.")

    def at(self, subject: Range) -> DiagnosticError:
        name, advice = self.value
        return error(f"{name} are not supported yet", advice, subject)
