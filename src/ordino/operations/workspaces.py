"""Listing, selecting, creating and deleting workspaces."""

from contextlib import AbstractContextManager
from pathlib import Path

from ordino.base.addresses import Mode
from ordino.base.diagnostics import did_you_mean, error
from ordino.external.backends import DEFAULT_WORKSPACE, checked_workspace, select_workspace
from ordino.external.state import Session, State, Store, in_flight_warning, read_state_file
from ordino.operations.locking import Locking
from ordino.operations.project import Project

_LISTED_OBJECTS = 20


def names(project: Project) -> list[str]:
    backend = project.store_of(DEFAULT_WORKSPACE).backend
    return [*filter(None, [backend.default_workspace]), *backend.other_workspaces()]


def select(project: Project, name: str, *, or_create: bool) -> bool:
    """Returns whether it had to be created."""
    _refuse_override(project, checked_workspace(name))
    is_default = name == project.store_of(DEFAULT_WORKSPACE).backend.default_workspace
    existing = [name] if is_default else names(project)
    if or_create and name not in existing:
        _create_and_select(project, name, Locking(), None)
        return True
    _require(name, existing)
    select_workspace(project.root.data_directory, name)
    return False


def create(project: Project, name: str, locking: Locking, copy_of: Path | None) -> None:
    """Also selects it. Its state is empty, or a copy of a state file."""
    _refuse_override(project, checked_workspace(name))
    if name in names(project):
        detail = f'Workspace "{name}" already exists. Use `ordino workspace select`.'
        raise error("The workspace exists", detail)
    first = (
        read_state_file(project.root.path(copy_of), project.encryption.state) if copy_of else None
    )
    _create_and_select(project, name, locking, first)


def delete(project: Project, name: str, locking: Locking, *, force: bool) -> None:
    _require(checked_workspace(name), names(project))
    if name == DEFAULT_WORKSPACE:
        raise error("Cannot delete the workspace", "The default workspace always exists.")
    if name == project.workspace:
        detail = f'Workspace "{name}" is your active workspace. Select another one first.'
        raise error("Cannot delete the workspace", detail)
    store = project.store_of(name)
    with _session(project, store, "workspace-delete", locking) as session:
        if session.in_flight:
            project.diagnostics.add(in_flight_warning(session.in_flight))
        managed = [a for a in session.state.objects if a.instance.resource.mode is Mode.MANAGED]
        if managed and not force:
            listed = "".join(f"\n  {address}" for address in managed[:_LISTED_OBJECTS])
            raise error(
                "Workspace is not empty",
                f'"{name}" has {len(managed)} object(s). Destroy them first, or add -force to'
                f" forget them. Among them:\n{listed}",
            )
        store.backend.delete()


def _create_and_select(project: Project, name: str, locking: Locking, first: State | None) -> None:
    store = project.store_of(name)
    store.backend.create(project.dialect.version)
    with _session(project, store, "workspace-new", locking) as session:
        # Somebody else may have been quicker, and their state must stay.
        if first and not session.state.lineage:
            session.overwrite(first)
        else:
            session.save(session.state)
    select_workspace(project.root.data_directory, name)


def _session(
    project: Project, store: Store, operation: str, locking: Locking
) -> AbstractContextManager[Session]:
    version = project.dialect.version
    return store.session(
        operation, version=version, lock=locking.enabled, lock_timeout=locking.timeout
    )


def _require(name: str, existing: list[str]) -> None:
    if name not in existing:
        raise error(
            "No such workspace",
            f'Workspace "{name}" doesn\'t exist.{did_you_mean(name, existing)} Create it with'
            " `ordino workspace new`.",
        )


def _refuse_override(project: Project, name: str) -> None:
    if project.root.variable("TF_WORKSPACE") not in ("", name):
        detail = "TF_WORKSPACE selects the workspace, whatever this command does. Unset it first."
        raise error("The workspace is overridden", detail)
