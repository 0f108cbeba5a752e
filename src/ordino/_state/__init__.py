"""The state: its model and stored format, backends with their locks, and the journal."""

from ordino._state.backend import Backend, Session
from ordino._state.edits import Move, move, remove, select, taint, untaint
from ordino._state.format import dump_state, parse_state
from ordino._state.journal import Journal, StartedStep
from ordino._state.model import (
    CheckResult,
    CheckStatus,
    ObjectCheck,
    State,
    StoredObject,
    StoredOutput,
)
from ordino._state.opening import open_backend, read_outputs
from ordino._state.sensitive import decode_sensitive, encode_sensitive

__all__ = [
    "Backend",
    "CheckResult",
    "CheckStatus",
    "Journal",
    "Move",
    "ObjectCheck",
    "Session",
    "StartedStep",
    "State",
    "StoredObject",
    "StoredOutput",
    "decode_sensitive",
    "dump_state",
    "encode_sensitive",
    "move",
    "open_backend",
    "parse_state",
    "read_outputs",
    "remove",
    "select",
    "taint",
    "untaint",
]
