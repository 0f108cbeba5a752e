"""`ordino workspace`"""

import os
from pathlib import Path
from typing import Any

import click

from ordino import _state as states
from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.parsing import Group, setting, switch
from ordino._diagnostics import did_you_mean, error
from ordino._report import plain
from ordino._workflow import Project

_LISTED_OBJECTS = 20


@click.group(cls=Group)
def workspace() -> None:
    """Keep several states for one configuration."""


def _names(project: Project) -> list[str]:
    default = states.DEFAULT_WORKSPACE
    return [default, *project.backend_of(default).other_workspaces()]


def _require(name: str, names: list[str]) -> None:
    if name not in names:
        raise error(
            "No such workspace",
            f'Workspace "{name}" doesn\'t exist.{did_you_mean(name, names)} Create it with'
            " `ordino workspace new`.",
        )


def _refuse_override(name: str) -> None:
    if os.environ.get("TF_WORKSPACE", "") not in ("", name):
        detail = "TF_WORKSPACE selects the workspace, whatever this command does. Unset it first."
        raise error("The workspace is overridden", detail)


@workspace.command("list")
@shared.no_color
def list_(**flags: Any) -> int:
    """List the workspaces, with a star at the selected one."""
    with Console(flags, is_data=True) as console:
        for name in _names(console.project):
            console.print(f"{'*' if name == console.project.workspace else ' '} {plain(name)}")
        console.print()
    return console.status


@workspace.command()
@shared.no_color
def show(**flags: Any) -> int:
    """Print the name of the selected workspace."""
    with Console(flags, is_data=True) as console:
        console.print(console.project.workspace)
    return console.status


@workspace.command()
@click.argument("name")
@switch("-or-create", "Create the workspace if it does not exist.")
@shared.no_color
def select(**flags: Any) -> int:
    """Use another workspace from now on."""
    with Console({**flags, "lock": True, "lock_timeout": 0.0}) as console:
        project, name = console.project, states.checked_workspace(flags["name"])
        _refuse_override(name)
        names = [name] if name == states.DEFAULT_WORKSPACE else _names(project)
        if flags["or_create"] and name not in names:
            _create(console, name, None)
        else:
            _require(name, names)
            states.select_workspace(project.data_directory, name)
            console.print(f'Switched to workspace "{name}".')
    return console.status


@workspace.command()
@click.argument("name")
@setting("-state", "FILE", "Start with a copy of this state file.")
@shared.locking
@shared.no_color
def new(**flags: Any) -> int:
    """Create a workspace, and select it."""
    with Console({**flags, "state": None}) as console:
        name = states.checked_workspace(flags["name"])
        _refuse_override(name)
        if name in _names(console.project):
            detail = f'Workspace "{name}" already exists. Use `ordino workspace select`.'
            raise error("The workspace exists", detail)
        _create(
            console, name, states.read_state_file(Path(flags["state"])) if flags["state"] else None
        )
    return console.status


def _create(console: Console, name: str, first: states.State | None) -> None:
    project, locking = console.project, console.locking
    with project.backend_of(name).session(
        "workspace-new",
        version=project.dialect.version,
        lock=locking.enabled,
        lock_timeout=locking.timeout,
    ) as session:
        # Somebody else may have been quicker, and their state must stay.
        if first and not session.state.lineage:
            session.overwrite(first)
        else:
            session.save(session.state)
    states.select_workspace(project.data_directory, name)
    console.print(f'Created and switched to workspace "{name}"!')


@workspace.command()
@click.argument("name")
@switch("-force", "Delete it even if it has objects, which nothing will manage afterwards.")
@shared.locking
@shared.no_color
def delete(**flags: Any) -> int:
    """Delete a workspace and its state."""
    with Console(flags) as console:
        project, name = console.project, states.checked_workspace(flags["name"])
        _require(name, _names(project))
        if name == states.DEFAULT_WORKSPACE:
            raise error("Cannot delete the workspace", "The default workspace always exists.")
        if name == project.workspace:
            detail = f'Workspace "{name}" is your active workspace. Select another one first.'
            raise error("Cannot delete the workspace", detail)
        backend, locking = project.backend_of(name), console.locking
        with backend.session(
            "workspace-delete",
            version=project.dialect.version,
            lock=locking.enabled,
            lock_timeout=locking.timeout,
        ) as session:
            managed = [a for a in session.state.objects if a.instance.resource.mode == "managed"]
            if managed and not flags["force"]:
                listed = "".join(f"\n  {address}" for address in managed[:_LISTED_OBJECTS])
                raise error(
                    "Workspace is not empty",
                    f'"{name}" has {len(managed)} object(s). Destroy them first, or add -force to'
                    f" forget them. Among them:\n{listed}",
                )
            backend.delete()
        console.print(f'Deleted workspace "{name}"!')
    return console.status
