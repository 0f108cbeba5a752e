"""Parts of the language that Ordino lacks, each refused by name with what to do instead."""

from enum import Enum

from ordino._diagnostics import DiagnosticError, Range, error


class Unsupported(Enum):
    """To add one of these to Ordino, delete its row and follow the errors."""

    ACTION = (
        "Actions",
        "Use a local-exec provisioner, or run this configuration with Terraform.",
    )
    CLOUD = (
        "Cloud blocks",
        'Download the state with "terraform state pull" and use a backend block instead.',
    )
    STATE_STORE = ("State store blocks", "Use a backend block instead.")
    ENCRYPTION = (
        "Encryption blocks",
        "Run this configuration with OpenTofu, or migrate the state to the unencrypted method "
        "with it and then remove this block.",
    )

    def at(self, subject: Range) -> DiagnosticError:
        name, advice = self.value
        return error(f"{name} are not supported yet", advice, subject)
