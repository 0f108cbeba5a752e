"""From a backend's name and settings to the backend."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from ordino._addresses import quote
from ordino._diagnostics import did_you_mean, error
from ordino._state.backend import Backend
from ordino._state.files import explained
from ordino._state.format import parse_state
from ordino._state.local import LocalBackend
from ordino._values import STRING, ConversionError, MapType, ObjectType, Value, convert

_DEFAULT_WORKSPACE = "default"
_STATE_NAME = "terraform.tfstate"
_LOCAL_DEFAULTS = {"path": _STATE_NAME, "workspace_dir": "terraform.tfstate.d"}


def open_backend(
    type: str,
    settings: Mapping[str, Value],
    data_directory: Path,
    *,
    state: str | Path | None = None,
    state_out: str | Path | None = None,
    backup: str | Path | None = None,
    dated_backup: bool = False,
    environ: Mapping[str, str] = os.environ,
) -> Backend:
    """`state`, `state_out` and `backup` are the flags of those names; a backup of "-" is none.

    The `state` commands ask for a `dated_backup`, which has a name of its own and is always made.
    """
    configured = _local_settings(type, settings)["path"]
    _refuse_workspace(data_directory, environ)
    source = Path(state or configured)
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
    return LocalBackend(path, backup_path, LocalBackend(source) if apart else None)


def read_outputs(backend: str, config: Value, workspace: str) -> dict[str, Value] | None:
    """The root outputs of another state, for `terraform_remote_state`; None if there is none."""
    if not (config.is_null or isinstance(config.type, ObjectType | MapType)):
        raise error(
            "Invalid backend configuration",
            'The config must be an object, such as { path = "../network/terraform.tfstate" }.',
        )
    settings = _local_settings(backend, config.data or {})
    path = Path(settings["path"])
    if workspace not in ("", _DEFAULT_WORKSPACE):
        path = Path(settings["workspace_dir"], workspace, _STATE_NAME)
    data = LocalBackend(path).fetch()
    if not data.strip():
        return None
    return {name: output.value for name, output in parse_state(data, str(path)).outputs.items()}


def _local_settings(backend: str, settings: Mapping[str, Value]) -> dict[str, str]:
    if backend != "local":
        raise error(
            "Unsupported backend",
            f'Ordino does not support the backend {quote(backend)} yet, only "local". To work on a'
            ' copy of the state, write it to a file with "state pull" in Terraform or OpenTofu,'
            " and give that file as the local backend's path.",
        )
    found = dict(_LOCAL_DEFAULTS)
    for name, value in settings.items():
        if name not in found:
            raise error(
                "Invalid backend configuration",
                f'The local backend has no setting {quote(name)}, only "path" and'
                f' "workspace_dir".{did_you_mean(name, found)}',
            )
        if not value.is_null:
            found[name] = _path_setting(name, value)
    return found


def _path_setting(name: str, value: Value) -> str:
    try:
        text = convert(value, STRING).data
    except ConversionError:
        text = None
    if not isinstance(text, str) or not text or "\0" in text:
        raise error(
            "Invalid backend configuration",
            f"The local backend's {quote(name)} must be a path, as a string that is not empty.",
        )
    return text


def _refuse_workspace(data_directory: Path, environ: Mapping[str, str]) -> None:
    marker = data_directory / "environment"
    name, cure = environ.get("TF_WORKSPACE", ""), "Unset TF_WORKSPACE"
    if not name and marker.exists():
        with explained("Unreadable workspace selection", f"read {marker}"):
            name = marker.read_text("utf-8-sig", errors="replace").strip()
        cure = f"Delete {marker}"
    if name not in ("", _DEFAULT_WORKSPACE):
        raise error(
            "Unsupported workspace",
            f"The workspace {quote(name)} is selected, and Ordino supports only the default one so"
            f" far. {cure} to use that, or use Terraform or OpenTofu for this workspace.",
        )
