"""`ordino init` and `validate`"""

from typing import Any

import click

from ordino import _workflow as workflow
from ordino._cli import flags as shared
from ordino._cli.backends import backend_flags, init_backend
from ordino._cli.console import Console
from ordino._cli.downloads import Downloads
from ordino._cli.parsing import Command, setting, switch
from ordino._report import validation_json


@click.command(cls=Command)
@setting("-plugin-dir", "DIR", "Take providers from this directory alone.", multiple=True)
@switch("-upgrade", "Take the newest versions allowed, whatever the lock file has.")
@switch("-backend", "Do not look at the state.", default=True)
@switch("-input", "Never ask whether to copy a state.", default=True)
@switch("-get", "Download no modules.", default=True)
@setting("-lockfile", "readonly", "Never change the lock file.", type=click.Choice(["readonly"]))
@setting("-from-module", "", "", hidden=True)
@switch("-json", "", hidden=True)
@setting("-var", "NAME=VALUE", "Set a variable that a module's source uses.", multiple=True)
@setting("-var-file", "FILE", "Set such variables from a file.", multiple=True)
@backend_flags
@shared.locking
@shared.no_color
def init(**flags: Any) -> int:
    """Install the modules and providers that the configuration needs.

    Providers come from their registries or from mirrors, and their versions go into
    .terraform.lock.hcl. A folder that Terraform or OpenTofu has initialized needs no second init,
    and neither does one that uses only terraform_data and local modules.
    """
    if flags["upgrade"] and flags["lockfile"]:
        raise click.UsageError("Give -upgrade or -lockfile=readonly, not both.")
    if flags["json"]:
        raise click.UsageError("Ordino has no init -json. Leave it out, and read the exit status.")
    if flags["from_module"]:
        raise click.UsageError("Ordino has no -from-module. Copy the module here, then run init.")
    with Console(flags) as console:
        console.project.variable_arguments = shared.variable_arguments(flags)
        init_backend(console)
        style = console.style
        console.print(style.bold("Initializing modules and provider plugins..."))
        with Downloads(console) as view:
            has_configuration = workflow.init(
                console.project,
                plugin_dirs=flags["plugin_dir"],
                upgrade=flags["upgrade"],
                with_backend=flags["backend"],
                with_modules=flags["get"],
                readonly=bool(flags["lockfile"]),
                say=view.say,
                progress=view.progress,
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
