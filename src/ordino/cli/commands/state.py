"""`ordino state`"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click
from msgspec import json

from ordino.base.addresses import ObjectAddress, parse_instance, parse_target
from ordino.cli import flags as shared
from ordino.cli.approval import confirm
from ordino.cli.console import Console
from ordino.cli.parsing import Group, setting, switch
from ordino.external.backends import StatePaths
from ordino.external.state import (
    Recovery,
    journal_text,
    parse_state,
    read_state_file,
)
from ordino.language.values import unmark_deep
from ordino.operations import state as operations
from ordino.output.compatible import render_object
from ordino.output.compatible.revealing import revealed_schema
from ordino.output.style import plain

_HARMLESS = "No real object is touched."
_dry_run = switch("-dry-run", "Only say what would be done.")
_auto_approve = switch("-auto-approve", "Do not ask for approval.")


@click.group(cls=Group, aliases={"ls": "list", "move": "mv", "remove": "rm"})
def state() -> None:
    """Look into the state, or edit it. No real object is touched."""


@state.command("list")
@click.argument("addresses", nargs=-1, metavar="[ADDRESS]...")
@setting("-id", "ID", "Only the objects with this id.")
@shared.state_file
@shared.variables
@shared.messages
def list_(**flags: Any) -> int:
    """List the instances in the state, or those within each ADDRESS."""
    with Console({**flags, "dated_backup": True}, is_data=True) as console:
        targets = [*map(parse_target, flags["addresses"])]
        if instances := operations.list_instances(console.project, targets, flags["id"]):
            console.print("\n".join(map(str, instances)))
    return console.status


@state.command()
@click.argument("addresses", nargs=-1, metavar="[ADDRESS]...")
@switch("-json", "Required: JSON is the only form.")
@setting("-id", "ID", "Only the objects with this id.")
@shared.state_file
@shared.variables
@shared.messages
def identities(**flags: Any) -> int:
    """Print the identity by which each instance can be imported."""
    if not flags["json"]:
        raise click.UsageError("state identities needs the -json flag.")
    with Console({**flags, "dated_backup": True}, is_data=True) as console:
        targets = [*map(parse_target, flags["addresses"])]
        found = operations.identities(console.project, targets, flags["id"])
        console.print(json.format(json.encode(found)))
    return console.status


@state.command()
@click.argument("address")
@shared.show_sensitive
@shared.state_file
@shared.variables
@shared.messages
def show(**flags: Any) -> int:
    """Show the attributes of one instance."""
    with Console({**flags, "dated_backup": True}, is_data=True) as console:
        address = ObjectAddress(parse_instance(flags["address"]))
        stored, value, schema = operations.typed_object(console.project, address)
        if flags["show_sensitive"]:
            value, schema = unmark_deep(value), revealed_schema(schema)
        console.print(render_object(address, stored, value, schema, console.style))
    return console.status


@state.command()
@click.argument("source")
@click.argument("destination")
@_dry_run
@shared.locking
@shared.state_writing
@setting("-backup-out", "FILE", "Keep the -state-out file as it was in this file.")
@shared.variables
@shared.messages
def mv(**flags: Any) -> int:
    """Give a resource, an instance or a module a new address.

    A `moved` block does the same within a plan, where others can review it. With -state-out, the
    objects move into that other state file.
    """
    with Console({**flags, "state_out": None, "dated_backup": True}) as console:
        source, destination = parse_target(flags["source"]), parse_target(flags["destination"])
        other = StatePaths(state=flags["state_out"], backup=flags["backup_out"], dated_backup=True)
        operations.move(
            console.project,
            source,
            destination,
            console.locking,
            into=other if other.state else None,
            dry_run=flags["dry_run"],
            say=console.print,
        )
    return console.status


@state.command()
@click.argument("addresses", nargs=-1, required=True, metavar="ADDRESS...")
@_dry_run
@shared.locking
@shared.state_file
@setting("-backup", "FILE", "Keep the state as it was in this file.")
@shared.variables
@shared.messages
def rm(**flags: Any) -> int:
    """Forget instances, and leave their objects as they are."""
    with Console({**flags, "dated_backup": True}) as console:
        targets = [*map(parse_target, flags["addresses"])]
        operations.remove(
            console.project, targets, console.locking, dry_run=flags["dry_run"], say=console.print
        )
    return console.status


@state.command()
@shared.variables
@shared.messages
def pull(**flags: Any) -> int:
    """Print the state as JSON, with its secrets."""
    with Console(flags, is_data=True) as console:
        if data := operations.pull(console.project):
            console.print(data.removesuffix(b"\n"))
    return console.status


@state.command()
@click.argument("file")
@switch("-force", "Write it even if it is older than the present state, or unrelated to it.")
@shared.locking
@shared.variables
@shared.messages
def push(**flags: Any) -> int:
    """Replace the state with that in FILE, or on standard input for -."""
    with Console(flags) as console:
        cipher = console.project.encryption.state
        if flags["file"] == "-":
            name = "Standard input"
            pushed = parse_state(cipher.open_given(sys.stdin.buffer.read(), name), name)
        else:
            pushed = read_state_file(Path(flags["file"]), cipher)
        operations.push(console.project, pushed, console.locking, force=flags["force"])
    return console.status


@state.command()
@click.argument("file", type=Path)
@shared.variables
@shared.messages
def journal(**flags: Any) -> int:
    """Print the entries of a journal in the clear, with their secrets."""
    with Console(flags, is_data=True) as console:
        console.print(journal_text(flags["file"], console.project.encryption.state))
    return console.status


@state.command("replace-provider")
@click.argument("old", metavar="FROM_PROVIDER")
@click.argument("new", metavar="TO_PROVIDER")
@_auto_approve
@shared.locking
@shared.state_file
@setting("-backup", "FILE", "Keep the state as it was in this file.")
@shared.variables
@shared.messages
def replace_provider(**flags: Any) -> int:
    """Hand all resources of one provider to another, such as its fork."""
    with Console({**flags, "dated_backup": True}) as console:
        question = "Do you want to make these changes?"
        operations.replace_provider(
            console.project,
            flags["old"],
            flags["new"],
            console.locking,
            confirm=partial(confirm, console, question, _HARMLESS, "auto-approve"),
            say=console.print,
        )
    return console.status


@state.command()
@_auto_approve
@shared.locking
@shared.state_file
@shared.variables
@shared.messages
def recover(**flags: Any) -> int:
    """Store what an interrupted apply has left in its journal.

    Any plan or apply does this too, unless somebody else has changed the state since. Then this
    command shows what can be merged and what conflicts, and asks. It never undoes their work.
    """

    def approve(recovery: Recovery) -> bool:
        console.print("\n".join(map(plain, recovery.describe().splitlines())))
        question = "Do you want to merge what does not conflict?"
        confirm(console, question, _HARMLESS, "auto-approve")
        return True

    with Console({**flags, "dated_backup": True}) as console:
        operations.recover(
            console.project, console.locking, approve_merge=approve, say=console.print
        )
    return console.status
