"""The state: its model and format, and the `Store` that keeps it in a backend with a journal."""

from ordino.external.state.edits import move, remove, select, taint, untaint
from ordino.external.state.encryption import CLEAR, Cipher, Encryption, is_encrypted
from ordino.external.state.format import parse_state
from ordino.external.state.journal import Journal
from ordino.external.state.model import (
    CheckResult,
    CheckStatus,
    ObjectCheck,
    State,
    StoredObject,
    StoredOutput,
)
from ordino.external.state.opening import open_store, read_outputs, read_state_file
from ordino.external.state.recovery import InFlightStep, Recovery, in_flight_warning, journal_text
from ordino.external.state.sensitive import decode_sensitive, encode_sensitive
from ordino.external.state.session import Approver, Session
from ordino.external.state.store import Store
from ordino.external.state.writing import dump_state

__all__ = [
    "CLEAR",
    "Approver",
    "CheckResult",
    "CheckStatus",
    "Cipher",
    "Encryption",
    "InFlightStep",
    "Journal",
    "ObjectCheck",
    "Recovery",
    "Session",
    "State",
    "Store",
    "StoredObject",
    "StoredOutput",
    "decode_sensitive",
    "dump_state",
    "encode_sensitive",
    "in_flight_warning",
    "is_encrypted",
    "journal_text",
    "move",
    "open_store",
    "parse_state",
    "read_outputs",
    "read_state_file",
    "remove",
    "select",
    "taint",
    "untaint",
]
