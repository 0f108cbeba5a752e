"""`ordino init` and `validate`"""

from typing import Any

import click

from ordino import _workflow as workflow
from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.parsing import Command, setting, switch
from ordino._diagnostics import error
from ordino._report import plain, validation_json


@click.command(cls=Command)
@setting("-plugin-dir", "DIR", "Take providers from this directory alone.", multiple=True)
@switch("-upgrade", "Take the newest versions allowed, whatever the lock file has.")
@switch("-backend", "Do not look at the state.", default=True)
@switch("-input", "Never ask. (init has no questions.)", default=True)
@switch("-get", "", default=True, hidden=True)
@switch("-reconfigure", "", hidden=True)
@switch("-migrate-state", "", hidden=True)
@setting("-backend-config", "", "", hidden=True, multiple=True)
@shared.locking
@shared.no_color
def init(**flags: Any) -> int:
    """Install the providers that the configuration needs.

    They come from -plugin-dir or from a filesystem mirror, and their versions go into
    .terraform.lock.hcl. A folder that Terraform or OpenTofu has initialized needs no second init,
    and neither does one that uses only terraform_data and local modules.
    """
    with Console(flags) as console:
        if flags["backend_config"] or flags["migrate_state"]:
            raise error(
                "Unsupported option",
                "Ordino has no -backend-config or -migrate-state yet. Run that init with "
                "Terraform or OpenTofu, and Ordino will use its result.",
            )
        style = console.style
        console.print(style.bold("Initializing provider plugins..."))
        has_configuration = workflow.init(
            console.project,
            plugin_dirs=flags["plugin_dir"],
            upgrade=flags["upgrade"],
            with_backend=flags["backend"],
            say=lambda line: console.print(plain(line)),
        )
        console.report()
        if has_configuration:
            console.print(style.bold(style.green("\nOrdino has been successfully initialized!")))
            console.print("Run `ordino plan` to see what would change, and in which order.")
        else:
            console.print("\nOrdino initialized in an empty directory! Add a .tf file to begin.")
    return console.status


@click.command(cls=Command)
@switch("-json", "Print the result as Terraform's JSON.")
@shared.no_color
def validate(**flags: Any) -> int:
    """Check the configuration, without any credentials or state."""
    with Console(flags) as console:
        with console.diagnostics.catching():
            workflow.validate(console.project)
        if flags["json"]:
            console.print(validation_json(console.take_unreported()))
        console.report()
        if not flags["json"] and not console.diagnostics.errors:
            success = console.style.bold(console.style.green("Success!"))
            console.print(f"{success} The configuration is valid.")
    return console.status
