"""The places that can keep a state's bytes under a lock. `table` lists them."""

from ordino.external.backends.backend import Backend
from ordino.external.backends.local import LocalBackend, StatePaths
from ordino.external.backends.lock import LockHeldError, LockLostError, new_id, new_lock
from ordino.external.backends.places import state_place
from ordino.external.backends.record import new_record, read_record, write_record
from ordino.external.backends.settings import Settings, invalid
from ordino.external.backends.table import backend_class, decode_settings, written_values
from ordino.external.backends.workspaces import (
    DEFAULT_WORKSPACE,
    checked_workspace,
    select_workspace,
    selected_workspace,
)

__all__ = [
    "DEFAULT_WORKSPACE",
    "Backend",
    "LocalBackend",
    "LockHeldError",
    "LockLostError",
    "Settings",
    "StatePaths",
    "backend_class",
    "checked_workspace",
    "decode_settings",
    "invalid",
    "new_id",
    "new_lock",
    "new_record",
    "read_record",
    "select_workspace",
    "selected_workspace",
    "state_place",
    "write_record",
    "written_values",
]
