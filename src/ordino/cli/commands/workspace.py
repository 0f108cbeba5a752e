"""`ordino workspace`"""

from pathlib import Path
from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Group, setting, switch
from ordino.operations import workspaces
from ordino.output.style import plain


@click.group(cls=Group)
def workspace() -> None:
    """Keep several states for one configuration."""


@workspace.command("list")
@shared.variables
@shared.messages
def list_(**flags: Any) -> int:
    """List the workspaces, with a star at the selected one."""
    with Console(flags, is_data=True) as console:
        for name in workspaces.names(console.project):
            console.print(f"{'*' if name == console.project.workspace else ' '} {plain(name)}")
        console.print()
    return console.status


@workspace.command()
@shared.variables
@shared.messages
def show(**flags: Any) -> int:
    """Print the name of the selected workspace."""
    with Console(flags, is_data=True) as console:
        console.print(console.project.workspace)
    return console.status


@workspace.command()
@click.argument("name")
@switch("-or-create", "Create the workspace if it does not exist.")
@shared.variables
@shared.messages
def select(**flags: Any) -> int:
    """Use another workspace from now on."""
    with Console(flags) as console:
        name = flags["name"]
        is_new = workspaces.select(console.project, name, or_create=flags["or_create"])
        console.print(_created(name) if is_new else f'Switched to workspace "{name}".')
    return console.status


@workspace.command()
@click.argument("name")
@setting("-state", "FILE", "Start with a copy of this state file.")
@shared.locking
@shared.variables
@shared.messages
def new(**flags: Any) -> int:
    """Create a workspace, and select it."""
    with Console({**flags, "state": None}) as console:
        copy_of = Path(flags["state"]) if flags["state"] else None
        workspaces.create(console.project, flags["name"], console.locking, copy_of)
        console.print(_created(flags["name"]))
    return console.status


@workspace.command()
@click.argument("name")
@switch("-force", "Delete it even if it has objects, which nothing will manage afterwards.")
@shared.locking
@shared.variables
@shared.messages
def delete(**flags: Any) -> int:
    """Delete a workspace and its state."""
    with Console(flags) as console:
        name = flags["name"]
        workspaces.delete(console.project, name, console.locking, force=flags["force"])
        console.print(f'Deleted workspace "{name}"!')
    return console.status


def _created(name: str) -> str:
    return f'Created and switched to workspace "{name}"!'
