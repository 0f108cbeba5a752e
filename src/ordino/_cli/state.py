"""`ordino state`, `taint` and `untaint`"""

import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from ordino import _state as states
from ordino._addresses import ObjectAddress, ProviderSource, parse_instance, parse_target
from ordino._cli import flags as shared
from ordino._cli.console import Console, Flags
from ordino._cli.parsing import Command, Group, setting, switch
from ordino._cli.unlocking import confirm
from ordino._diagnostics import did_you_mean, error
from ordino._report import plain, render_object
from ordino._values import from_json
from ordino._workflow import locked_state, typed_objects

_dry_run = switch("-dry-run", "Only say what would be done.")
_auto_approve = switch("-auto-approve", "Do not ask for approval.")
_allow_missing = switch("-allow-missing", "Succeed even if the state has no such instance.")


@click.group(cls=Group)
def state() -> None:
    """Look into the state, or edit it. No real object is touched."""


@state.command("list")
@click.argument("addresses", nargs=-1, metavar="[ADDRESS]...")
@setting("-id", "ID", "Only the objects with this id.")
@shared.state_file
@shared.no_color
def list_(**flags: Any) -> int:
    """List the instances in the state, or those within each ADDRESS."""
    with Console({**flags, "dated_backup": True}, is_data=True) as console:
        current = _existing_state(console)
        instances = states.select(current, [*map(parse_target, flags["addresses"])])
        if flags["id"] is not None:
            stored = ((each, current.objects.get(ObjectAddress(each))) for each in instances)
            instances = [each for each, found in stored if found and _id_of(found) == flags["id"]]
        if instances:
            console.print("\n".join(map(str, instances)))
    return console.status


def _existing_state(console: Console) -> states.State:
    backend = console.project.backend
    current, found = backend.read(), backend.find_journal()
    if found and found.in_flight and not found.live:
        console.diagnostics.add(states.in_flight_warning(found.in_flight))
    if not current.lineage and not current.objects:
        raise error("No state file was found", "There is none until the first `ordino apply`.")
    return current


def _id_of(stored: states.StoredObject) -> object:
    if not isinstance(stored.attributes, bytes):
        return stored.attributes.get("id")
    found = from_json(stored.attributes).entries.get("id")
    return found.data if found else None


@state.command()
@click.argument("address")
@shared.state_file
@shared.no_color
def show(**flags: Any) -> int:
    """Show the attributes of one instance."""
    with Console({**flags, "dated_backup": True}, is_data=True) as console:
        address, current = ObjectAddress(parse_instance(flags["address"])), _existing_state(console)
        if address not in current.objects:
            hint = did_you_mean(str(address), map(str, current.objects))
            raise error("No instance found", f"The state has no {address}.{hint}")
        values, schemas = typed_objects(console.project, current, [address])
        (schema,) = schemas.values()
        stored = current.objects[address]
        console.print(render_object(address, stored, values[address], schema, console.style))
    return console.status


@state.command()
@click.argument("source")
@click.argument("destination")
@_dry_run
@shared.locking
@shared.state_writing
@setting("-backup-out", "FILE", "Keep the -state-out file as it was in this file.")
@shared.no_color
def mv(**flags: Any) -> int:
    """Give a resource, an instance or a module a new address.

    A `moved` block does the same within a plan, where others can review it. With -state-out, the
    objects move into that other state file.
    """
    with (
        Console({**flags, "state_out": None, "dated_backup": True}) as console,
        ExitStack() as held,
    ):
        source, destination = parse_target(flags["source"]), parse_target(flags["destination"])
        sessions = [held.enter_context(locked_state(console.project, "state-mv", console.locking))]
        if flags["state_out"]:
            paths = {"state": flags["state_out"], "backup": flags["backup_out"]}
            other = Console({**paths, "dated_backup": True}).project
            if other.backend.identity != console.project.backend.identity:
                sessions.append(
                    held.enter_context(locked_state(other, "state-mv", console.locking))
                )
        moves = states.move(sessions[0].state, source, destination, sessions[-1].state)
        verb = "Would move" if flags["dry_run"] else "Move"
        for move in moves:
            console.print(f'{verb} "{move.source}" to "{move.destination}"')
        if not flags["dry_run"]:
            # The destination first: an object in two states is better than one in neither.
            for session in reversed(sessions):
                session.save(session.state)
            console.print(f"Successfully moved {len(moves)} object(s).")
    return console.status


@state.command()
@click.argument("addresses", nargs=-1, required=True, metavar="ADDRESS...")
@_dry_run
@shared.locking
@shared.state_file
@setting("-backup", "FILE", "Keep the state as it was in this file.")
@shared.no_color
def rm(**flags: Any) -> int:
    """Forget instances, and leave their objects as they are."""
    with (
        Console({**flags, "dated_backup": True}) as console,
        locked_state(console.project, "state-rm", console.locking) as session,
    ):
        removed = states.remove(session.state, [*map(parse_target, flags["addresses"])])
        if not flags["dry_run"]:
            session.save(session.state)
        for instance in removed:
            console.print(f"{'Would remove' if flags['dry_run'] else 'Removed'} {instance}")
        if not flags["dry_run"]:
            console.print(f"Successfully removed {len(removed)} resource instance(s).")
    return console.status


@state.command()
@shared.no_color
def pull(**flags: Any) -> int:
    """Print the state as JSON, with its secrets."""
    with Console(flags, is_data=True) as console:
        current = console.project.backend.read()
        if current.lineage or current.objects:
            console.print(states.dump_state(current).removesuffix(b"\n"))
    return console.status


@state.command()
@click.argument("file")
@switch("-force", "Write it even if it is older than the present state, or unrelated to it.")
@shared.locking
@shared.no_color
def push(**flags: Any) -> int:
    """Replace the state with that in FILE, or on standard input for -."""
    with Console(flags) as console:
        if flags["file"] == "-":
            pushed = states.parse_state(sys.stdin.buffer.read(), "Standard input")
        else:
            pushed = states.read_state_file(Path(flags["file"]))
        if pushed == states.State():
            raise error("Unreadable state", "What was given to push is empty.")
        with locked_state(console.project, "state-push", console.locking) as session:
            if not flags["force"]:
                states.check_push(session.state, pushed)
            session.overwrite(pushed)
    return console.status


@state.command("replace-provider")
@click.argument("old", metavar="FROM_PROVIDER")
@click.argument("new", metavar="TO_PROVIDER")
@_auto_approve
@shared.locking
@shared.state_file
@setting("-backup", "FILE", "Keep the state as it was in this file.")
@shared.no_color
def replace_provider(**flags: Any) -> int:
    """Hand all resources of one provider to another, such as its fork."""
    with Console({**flags, "dated_backup": True}) as console:
        project = console.project
        old, new = (_source(flags[name], project.dialect.registry) for name in ("old", "new"))
        with locked_state(project, "state-replace-provider", console.locking) as session:
            if changed := states.replace_provider(session.state, old, new):
                console.print(f"From {old}\n  to {new}\n\nChanging {len(changed)} resources:\n")
                console.print("".join(f"  {resource}\n" for resource in changed))
                question = "Do you want to make these changes?"
                confirm(console, question, "No real object is touched.", "auto-approve")
                session.save(session.state)
                console.print(f"Successfully replaced provider for {len(changed)} resources.")
            else:
                console.print("No matching resources found.")
    return console.status


def _source(text: str, registry: str) -> ProviderSource:
    found = re.fullmatch(r"(?:(?:([\w.:-]+)/)?([a-z0-9-]+)/)?([a-z0-9-]+)", text.lower())
    if not found:
        detail = f"{text!r} is not like hashicorp/aws or registry.terraform.io/hashicorp/aws."
        raise error("Invalid provider address", detail)
    return ProviderSource(found[1] or registry, found[2] or "hashicorp", found[3])


@state.command()
@_auto_approve
@shared.locking
@shared.state_file
@shared.no_color
def recover(**flags: Any) -> int:
    """Store what an interrupted apply has left in its journal.

    Any plan or apply does this too, unless somebody else has changed the state since. Then this
    command shows what can be merged and what conflicts, and asks. It never undoes their work.
    """

    def approve(recovery: states.Recovery) -> bool:
        console.print("\n".join(map(plain, recovery.describe().splitlines())))
        question = "Do you want to merge what does not conflict?"
        confirm(console, question, "No real object is touched.", "auto-approve")
        return True

    with (
        Console({**flags, "dated_backup": True}) as console,
        console.project.backend.session(
            "state-recover",
            version=console.project.dialect.version,
            lock=flags["lock"],
            lock_timeout=flags["lock_timeout"],
            approve_merge=approve,
        ) as session,
    ):
        if session.interrupted:
            console.diagnostics.add(states.in_flight_warning(session.interrupted))
        if (done := session.recovery) is None:
            console.print("There is nothing to recover.")
        else:
            console.print(f"Recovered {len(done.changes)} change(s).")
            if done.conflicts:
                console.print(f"The journal is kept as {plain(str(done.set_aside_as))}.")
    return console.status


@click.command(cls=Command)
@click.argument("address")
@_allow_missing
@shared.locking
@shared.state_writing
@shared.no_color
def taint(**flags: Any) -> int:
    """Have the next plan replace an instance.

    `ordino apply -replace=ADDRESS` does the same, and shows the consequences first.
    """
    return _mark(flags, states.taint, "marked as tainted")


@click.command(cls=Command)
@click.argument("address")
@_allow_missing
@shared.locking
@shared.state_writing
@shared.no_color
def untaint(**flags: Any) -> int:
    """Keep an instance that was to be replaced as tainted."""
    return _mark(flags, states.untaint, "successfully untainted")


def _mark(flags: Flags, edit: Callable[..., bool], result: str) -> int:
    with (
        Console(flags) as console,
        locked_state(console.project, edit.__name__, console.locking) as session,
    ):
        instance = parse_instance(flags["address"])
        if edit(session.state, instance, allow_missing=flags["allow_missing"]):
            session.save(session.state)
            console.print(f"Resource instance {instance} has been {result}.")
        else:
            console.diagnostics.warn("No such resource instance", f"The state has no {instance}.")
    return console.status
