"""The operations on the state alone. None of them touches a real object.

Those that edit it report through `say` while they hold the lock, so that the user learns of a saved
edit even if the lock cannot then be released.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from msgspec import Raw

from ordino.base.addresses import Instance, ObjectAddress, ProviderSource, Target
from ordino.base.diagnostics import did_you_mean, error
from ordino.external.backends import StatePaths
from ordino.external.state import (
    Approver,
    State,
    StoredObject,
    dump_state,
    edits,
    in_flight_warning,
)
from ordino.language.schema import ResourceSchema
from ordino.language.values import Value, from_json
from ordino.operations.locking import Locking, locked_state
from ordino.operations.project import Project
from ordino.operations.typed_state import typed_objects
from ordino.output.style import plain

Say = Callable[[str], None]


def existing_state(project: Project) -> State:
    state, journal = project.store.read(), project.store.find_journal()
    if journal and journal.in_flight and not journal.is_running:
        project.diagnostics.add(in_flight_warning(journal.in_flight))
    if not state.lineage and not state.objects:
        raise error("No state file was found", "There is none until the first `ordino apply`.")
    return state


def list_instances(project: Project, targets: Sequence[Target], id: str | None) -> list[Instance]:
    return _listed(existing_state(project), targets, id)


def _listed(state: State, targets: Sequence[Target], id: str | None) -> list[Instance]:
    """Those within the targets, or all without any. With `id`, only those that have it."""
    instances = edits.select(state, targets)
    if id is None:
        return instances
    stored = ((each, state.objects.get(ObjectAddress(each))) for each in instances)
    return [each for each, found in stored if found and _id_of(found) == id]


def identities(project: Project, targets: Sequence[Target], id: str | None) -> dict[str, Raw]:
    """The JSON of each, for the instances whose providers give them one."""
    state = existing_state(project)
    found = ((each, state.objects.get(ObjectAddress(each))) for each in _listed(state, targets, id))
    return {str(each): Raw(kept.identity) for each, kept in found if kept and kept.identity}


def _id_of(stored: StoredObject) -> object:
    if not isinstance(stored.attributes, bytes):
        return stored.attributes.get("id")
    found = from_json(stored.attributes).entries.get("id")
    return found.data if found else None


def typed_object(
    project: Project, address: ObjectAddress
) -> tuple[StoredObject, Value, ResourceSchema]:
    state = existing_state(project)
    if address not in state.objects:
        hint = did_you_mean(str(address), map(str, state.objects))
        raise error("No instance found", f"The state has no {address}.{hint}")
    values, schemas = typed_objects(project, state, [address])
    (schema,) = schemas.values()
    return state.objects[address], values[address], schema


def move(
    project: Project,
    source: Target,
    destination: Target,
    locking: Locking,
    *,
    into: StatePaths | None,
    dry_run: bool,
    say: Say,
) -> None:
    """Within the project's state, or from it `into` another state file."""
    with ExitStack() as held:
        sessions = [held.enter_context(locked_state(project, "state-mv", locking))]
        if into:
            other = project.with_paths(into)
            if other.store.backend.identity != project.store.backend.identity:
                sessions.append(held.enter_context(locked_state(other, "state-mv", locking)))
        moves = edits.move(sessions[0].state, source, destination, sessions[-1].state)
        verb = "Would move" if dry_run else "Move"
        for each in moves:
            say(f'{verb} "{each.source}" to "{each.destination}"')
        if not dry_run:
            # The destination first: an object in two states is better than one in neither.
            for session in reversed(sessions):
                session.save(session.state)
            say(f"Successfully moved {len(moves)} object(s).")


def remove(
    project: Project, targets: Sequence[Target], locking: Locking, *, dry_run: bool, say: Say
) -> None:
    with locked_state(project, "state-rm", locking) as session:
        removed = edits.remove(session.state, targets)
        if not dry_run:
            session.save(session.state)
        for instance in removed:
            say(f"{'Would remove' if dry_run else 'Removed'} {instance}")
        if not dry_run:
            say(f"Successfully removed {len(removed)} resource instance(s).")


def set_taint(
    project: Project,
    instance: Instance,
    locking: Locking,
    *,
    tainted: bool,
    allow_missing: bool,
    say: Say,
) -> None:
    edit = edits.taint if tainted else edits.untaint
    with locked_state(project, "taint" if tainted else "untaint", locking) as session:
        if edit(session.state, instance, allow_missing=allow_missing):
            session.save(session.state)
            result = "marked as tainted" if tainted else "successfully untainted"
            say(f"Resource instance {instance} has been {result}.")
        else:
            project.diagnostics.warn("No such resource instance", f"The state has no {instance}.")


def pull(project: Project) -> bytes | None:
    """The state's JSON, with what a journal adds. None if there is no state yet."""
    state = project.store.read()
    return dump_state(state) if state.lineage or state.objects else None


def push(project: Project, pushed: State, locking: Locking, *, force: bool) -> None:
    if pushed == State():
        raise error("Unreadable state", "What was given to push is empty.")
    with locked_state(project, "state-push", locking) as session:
        if not force and not session.has_recovered(pushed):
            edits.check_push(session.state, pushed)
        session.overwrite(pushed)


def replace_provider(
    project: Project,
    old_text: str,
    new_text: str,
    locking: Locking,
    *,
    confirm: Callable[[], None],
    say: Say,
) -> None:
    """`confirm` is called once the changes have been told, and raises to refuse them."""
    old, new = (_parse_provider(text, project.dialect.registry) for text in (old_text, new_text))
    with locked_state(project, "state-replace-provider", locking) as session:
        if changed := edits.replace_provider(session.state, old, new):
            say(f"From {old}\n  to {new}\n\nChanging {len(changed)} resources:\n")
            say("".join(f"  {resource}\n" for resource in changed))
            confirm()
            session.save(session.state)
            say(f"Successfully replaced provider for {len(changed)} resources.")
        else:
            say("No matching resources found.")


def _parse_provider(text: str, registry: str) -> ProviderSource:
    found = re.fullmatch(r"(?:(?:([\w.:-]+)/)?([a-z0-9-]+)/)?([a-z0-9-]+)", text.lower())
    if not found:
        detail = f"{text!r} is not like hashicorp/aws or registry.terraform.io/hashicorp/aws."
        raise error("Invalid provider address", detail)
    return ProviderSource(found[1] or registry, found[2] or "hashicorp", found[3])


def recover(project: Project, locking: Locking, *, approve_merge: Approver, say: Say) -> None:
    """Any session stores a journal that was left behind. Only this one may also merge it."""
    with project.store.session(
        "state-recover",
        version=project.dialect.version,
        lock=locking.enabled,
        lock_timeout=locking.timeout,
        approve_merge=approve_merge,
    ) as session:
        if session.in_flight:
            project.diagnostics.add(in_flight_warning(session.in_flight))
        if (recovery := session.recovery) is None:
            say("There is nothing to recover.")
        else:
            say(f"Recovered {len(recovery.changes)} change(s).")
            if recovery.conflicts:
                say(f"The journal is kept as {plain(str(recovery.set_aside_as))}.")


def force_unlock(project: Project, lock_id: str, *, confirm: Callable[[str], None]) -> None:
    """`confirm` is told the risk, and raises to refuse it."""
    backend = project.store.backend
    if backend.lock_outlives_holder:
        confirm(f"If its holder is still running, two runs could then change {backend.name}.")
    backend.force_unlock(lock_id)
