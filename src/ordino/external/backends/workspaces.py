"""Workspace names, and the selected one in the file that Terraform and OpenTofu read too."""

import re
from pathlib import Path

from ordino.base.addresses import quote
from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.base.system.private_files import explained, replace_file

DEFAULT_WORKSPACE = "default"
_SELECTION = "environment"


def checked_workspace(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.~$&+:=@-]+", name) or name in (".", ".."):
        raise error(
            "Invalid workspace name",
            f"{quote(name)} cannot name a workspace. Use letters, digits, dashes and underscores.",
        )
    return name


def selected_workspace(root: Root) -> str:
    file, name = root.data_directory / _SELECTION, root.variable("TF_WORKSPACE")
    if not name and file.exists():
        with explained("Unreadable workspace selection", f"read {file}"):
            name = file.read_text("utf-8-sig", errors="replace").strip()
    return checked_workspace(name or DEFAULT_WORKSPACE)


def select_workspace(data_directory: Path, name: str) -> None:
    with explained("Failed to select the workspace", f"write {data_directory / _SELECTION}"):
        data_directory.mkdir(parents=True, exist_ok=True)
        replace_file(data_directory / _SELECTION, name.encode())
