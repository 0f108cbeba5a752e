"""Parts of the language that Ordino lacks, each refused by name with what to do instead."""

from enum import Enum

from ordino._diagnostics import DiagnosticError, Range, error


class Unsupported(Enum):
    """To add one of these to Ordino, delete its row and follow the errors."""

    ACTION = (
        "Actions",
        "Use a local-exec provisioner, or run this configuration with Terraform.",
    )
    COMPUTED_SOURCE = (
        "Module sources that use variables, locals or functions",
        'Write the path as a plain string, such as "./modules/network".',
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
    PROVIDER_FOR_EACH = (
        "Providers with for_each",
        "Write one provider block for each instance, each with its own alias.",
    )
    ENABLED = (
        'Lifecycle "enabled" arguments',
        "Write count = CONDITION ? 1 : 0 instead, and add [0] to references to this block.",
    )
    REMOTE_PROVISIONER = (
        "The file and remote-exec provisioners",
        "Run scp or ssh from a local-exec provisioner, which needs no connection block.",
    )

    def at(self, subject: Range) -> DiagnosticError:
        name, advice = self.value
        return error(f"{name} are not supported yet", advice, subject)
