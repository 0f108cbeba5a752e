"""From a backend's name and settings to the backend."""

import os
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from ordino._diagnostics import error
from ordino._state.backend import Backend
from ordino._state.format import parse_state
from ordino._state.local import LocalBackend
from ordino._state.selection import DEFAULT_WORKSPACE, checked_workspace, selected_workspace
from ordino._state.settings import Settings, decode_settings, invalid, schema_of
from ordino._values import MapType, ObjectType, Value

_STATE_NAME = "terraform.tfstate"


def open_backend(
    type: str,
    settings: Settings,
    data_directory: Path,
    *,
    workspace: str | None = None,
    state: str | Path | None = None,
    state_out: str | Path | None = None,
    backup: str | Path | None = None,
    dated_backup: bool = False,
    environ: Mapping[str, str] = os.environ,
) -> Backend:
    """`state`, `state_out` and `backup` are the flags of those names; a backup of "-" is none.

    The `state` commands ask for a `dated_backup`, which has a name of its own and is always made.
    They alone can work on a file in a directory whose backend is remote.
    """
    schema_of(type)
    workspace = checked_workspace(workspace or selected_workspace(data_directory, environ))
    backend: Backend
    if type == "local" or (state and dated_backup):
        backend = _open_local(settings, workspace, state, state_out, backup, dated_backup)
    elif state or state_out or backup not in (None, "-"):
        raise error(
            "Option needs the local backend",
            f"-state, -state-out and -backup name files, and this state is in the {type} backend."
            " Leave them out. `ordino state pull` prints a copy of the state.",
        )
    else:
        backend = _open_remote(type, settings, workspace, environ)
        backend.keep_journal_in(data_directory / "journals")
    if directory := environ.get("ORDINO_JOURNAL_DIR"):
        backend.keep_journal_in(Path(directory))
    return backend


def _open_remote(
    type: str, settings: Settings, workspace: str, environ: Mapping[str, str]
) -> Backend:
    # Each brings a library that is slow to import.
    if type == "http":
        from ordino._state.http import HttpBackend

        return HttpBackend(settings, workspace, environ)
    if type == "s3":
        from ordino._state.s3 import S3Backend

        return S3Backend(settings, workspace, environ)
    try:
        from ordino._state.pg import PgBackend
    except ImportError:
        detail = "The pg backend needs psycopg. Install it with: pip install 'ordino[pg]'"
        raise error("Missing PostgreSQL driver", detail) from None
    return PgBackend(settings, workspace, environ)


def _open_local(
    settings: Settings,
    workspace: str,
    state: str | Path | None,
    state_out: str | Path | None,
    backup: str | Path | None,
    dated_backup: bool,
) -> Backend:
    for name in ("path", "workspace_dir"):
        if settings.get(name) == "" or "\0" in settings.get(name, ""):
            raise invalid(f'The local backend\'s "{name}" must be a path that is not empty.')
    workspaces = Path(settings.get("workspace_dir", "terraform.tfstate.d"))
    is_default = workspace == DEFAULT_WORKSPACE
    own = settings.get("path", _STATE_NAME) if is_default else workspaces / workspace / _STATE_NAME
    source = Path(state or own)
    path = Path(state_out or source)
    backup_path: Path | None
    if backup and str(backup) != "-":
        backup_path = Path(backup)
    elif dated_backup:
        backup_path = Path(f"{path}.{int(time.time())}.backup")
    else:
        backup_path = None if backup else Path(f"{path}.backup")
    if backup_path and os.path.realpath(backup_path) == os.path.realpath(path):
        raise error("Invalid backup path", f"{path} cannot be its own backup. Name another file.")
    apart = os.path.realpath(source) != os.path.realpath(path)
    return LocalBackend(path, backup_path, LocalBackend(source) if apart else None, workspaces)


def read_outputs(backend: str, config: Value, workspace: str) -> dict[str, Value] | None:
    """The root outputs of another state, for `terraform_remote_state`; None if there is none."""
    if not (config.is_null or isinstance(config.type, ObjectType | MapType)):
        raise invalid(
            'The config must be an object, such as { path = "../network/terraform.tfstate" }.'
        )
    settings = decode_settings(backend, config.data or {})
    opened = open_backend(backend, settings, Path(), workspace=workspace or DEFAULT_WORKSPACE)
    with closing(opened):
        data = opened.fetch()
    if not data.strip():
        return None
    return {name: output.value for name, output in parse_state(data, opened.name).outputs.items()}
