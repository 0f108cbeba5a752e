"""The state: its model and stored format, backends with their locks, and the journal."""

from ordino._state.backend import Backend
from ordino._state.edits import (
    Move,
    check_push,
    move,
    remove,
    replace_provider,
    select,
    taint,
    untaint,
)
from ordino._state.files import make_private
from ordino._state.format import dump_state, parse_state, read_state_file
from ordino._state.interrupts import on_interrupt
from ordino._state.journal import Journal
from ordino._state.model import (
    CheckResult,
    CheckStatus,
    ObjectCheck,
    State,
    StoredObject,
    StoredOutput,
)
from ordino._state.opening import open_backend, read_outputs
from ordino._state.recovery import Recovery, StartedStep, in_flight_warning
from ordino._state.selection import (
    DEFAULT_WORKSPACE,
    checked_workspace,
    new_record,
    read_record,
    select_workspace,
    selected_workspace,
    write_record,
)
from ordino._state.sensitive import decode_sensitive, encode_sensitive
from ordino._state.session import Session
from ordino._state.settings import Settings, decode_settings, schema_of

__all__ = [
    "DEFAULT_WORKSPACE",
    "Backend",
    "CheckResult",
    "CheckStatus",
    "Journal",
    "Move",
    "ObjectCheck",
    "Recovery",
    "Session",
    "Settings",
    "StartedStep",
    "State",
    "StoredObject",
    "StoredOutput",
    "check_push",
    "checked_workspace",
    "decode_sensitive",
    "decode_settings",
    "dump_state",
    "encode_sensitive",
    "in_flight_warning",
    "make_private",
    "move",
    "new_record",
    "on_interrupt",
    "open_backend",
    "parse_state",
    "read_outputs",
    "read_record",
    "read_state_file",
    "remove",
    "replace_provider",
    "schema_of",
    "select",
    "select_workspace",
    "selected_workspace",
    "taint",
    "untaint",
    "write_record",
]
