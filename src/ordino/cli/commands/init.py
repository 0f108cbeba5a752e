"""`ordino init`"""

from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.backend_flags import backend_flags, init_backend
from ordino.cli.console import Console
from ordino.cli.download_progress import Downloads
from ordino.cli.estate_flags import each_project, estate_flags
from ordino.cli.parsing import Command, refused, setting, switch
from ordino.external.install.download import redacted
from ordino.operations.init import initialization
from ordino.operations.init.installation import start_from_module
from ordino.operations.project import Project


@click.command(cls=Command)
@setting("-plugin-dir", "DIR", "Take providers from this directory alone.", multiple=True)
@switch("-upgrade", "Take the newest versions allowed, whatever the lock file has.")
@switch("-backend", "Do not look at the state.", default=True)
@switch("-input", "Never ask whether to copy a state.", default=True)
@switch("-get", "Download no modules.", default=True)
@setting("-lockfile", "readonly", "Never change the lock file.", type=click.Choice(["readonly"]))
@setting("-from-module", "SOURCE", "First copy this module into the empty directory.")
@refused("-enable-pluggable-state-storage-experiment", "Use a backend block.")
@refused("-create-default-workspace", "It is for state_store. Use a backend block.")
@shared.json_events
@shared.test_directory
@shared.variables
@backend_flags
@estate_flags
@shared.locking
@shared.messages
def init(**flags: Any) -> int:
    """Install the modules and providers that the configuration needs.

    Providers come from their registries or from mirrors, and their versions go into
    .terraform.lock.hcl. A folder that Terraform or OpenTofu has initialized needs no second init,
    and neither does one that uses only terraform_data and local modules.
    """
    if flags["upgrade"] and flags["lockfile"]:
        raise click.UsageError("Give -upgrade or -lockfile=readonly, not both.")
    shared.at_most_one("from_module", "recursive")
    with Console(flags, streams=flags["json"]) as console:
        if source := flags["from_module"]:
            with Downloads(console) as view:
                view.say(f"Copying configuration from {redacted(source)}...")
                start_from_module(console.project, source, view.progress)
            del console.project  # The files that came may have settings, and decide the dialect.
        style, has_configuration = console.style, False
        for project in each_project(console):
            with project.diagnostics.catching():
                has_configuration |= _init(console, project)
        console.diagnostics.raise_errors()
        console.report()
        if has_configuration:
            success = style.bold(style.green("\nOrdino has been successfully initialized!"))
            console.tell(success, "output_init_success_message")
            advice = "Run `ordino plan` to see what would change, and in which order."
            console.tell(advice, "output_init_success_cli_message")
        else:
            empty = "\nOrdino initialized in an empty directory! Add a .tf file to begin."
            console.tell(empty, "output_init_empty_message")
    return console.status


def _init(console: Console, project: Project) -> bool:
    flags = console.flags
    init_backend(console, project)
    title = console.style.bold("Initializing modules and provider plugins...")
    console.tell(title, "initializing_provider_plugin_message")
    with Downloads(console) as view:
        return initialization.init(
            project,
            plugin_dirs=flags["plugin_dir"],
            upgrade=flags["upgrade"],
            with_backend=flags["backend"],
            with_modules=flags["get"],
            readonly=bool(flags["lockfile"]),
            say=view.say,
            progress=view.progress,
            test_directory=flags["test_directory"],
        )
