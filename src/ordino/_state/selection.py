"""Which backend and workspace a directory uses, in the files that the references read too."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Raw, Struct, json

from ordino._addresses import quote
from ordino._diagnostics import error
from ordino._dialect import DIALECTS
from ordino._state.files import explained, replace_file
from ordino._state.settings import Settings, block_hash, decode_settings
from ordino._values import from_json

DEFAULT_WORKSPACE = "default"
_RECORD, _MARKER = "terraform.tfstate", "environment"
_RECORD_FORMAT = 3


class BackendRecord(Struct, frozen=True):
    """What the last init settled on: the block's settings with those of -backend-config."""

    type: str
    config: Raw = Raw(b"{}")
    hash: int = 0

    @property
    def settings(self) -> Settings:
        given = from_json(bytes(self.config)).data
        return decode_settings(self.type, given if isinstance(given, Mapping) else {})

    def is_for(self, kind: str, written: Settings) -> bool:
        """Whether the block is still as it was at that init."""
        return kind == self.type and (
            any(self.hash == block_hash(kind, written, dialect) for dialect in DIALECTS)
            or written == self.settings
        )


class _File(Struct):
    version: int = _RECORD_FORMAT
    backend: BackendRecord | None = None


def read_record(data_directory: Path) -> BackendRecord | None:
    path = data_directory / _RECORD
    try:
        record = json.decode(path.read_text("utf-8-sig").strip() or "{}", type=_File).backend
        if record:
            from_json(bytes(record.config))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, RecursionError) as problem:
        detail = f"{path} cannot be read: {problem}. Run `ordino init -reconfigure`."
        raise error("Unreadable backend settings", detail) from None
    return record if record and record.type else None


def write_record(data_directory: Path, record: BackendRecord | None) -> None:
    path = data_directory / _RECORD
    with explained("Failed to record the backend", f"write {path}"):
        if record is None:
            path.unlink(missing_ok=True)
        else:
            data_directory.mkdir(parents=True, exist_ok=True)
            replace_file(path, json.format(json.encode(_File(backend=record))) + b"\n")


def new_record(kind: str, written: Settings, settings: Settings, dialect: str) -> BackendRecord:
    return BackendRecord(kind, Raw(json.encode(settings)), block_hash(kind, written, dialect))


def checked_workspace(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.~$&+:=@-]+", name) or name in (".", ".."):
        raise error(
            "Invalid workspace name",
            f"{quote(name)} cannot name a workspace. Use letters, digits, dashes and underscores.",
        )
    return name


def selected_workspace(data_directory: Path, environ: Mapping[str, str] = os.environ) -> str:
    marker, name = data_directory / _MARKER, environ.get("TF_WORKSPACE", "")
    if not name and marker.exists():
        with explained("Unreadable workspace selection", f"read {marker}"):
            name = marker.read_text("utf-8-sig", errors="replace").strip()
    return checked_workspace(name or DEFAULT_WORKSPACE)


def select_workspace(data_directory: Path, name: str) -> None:
    with explained("Failed to select the workspace", f"write {data_directory / _MARKER}"):
        data_directory.mkdir(parents=True, exist_ok=True)
        replace_file(data_directory / _MARKER, name.encode())
