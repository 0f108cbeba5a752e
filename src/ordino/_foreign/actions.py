"""What the two tools' actions and reasons mean, under the names that `show -json` gives them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from ordino._addresses import quote
from ordino._changes import Action, Change, Reason
from ordino._foreign.model import UnfamiliarError
from ordino._values import null

_Key = TypeVar("_Key")
_Meaning = TypeVar("_Meaning")

Verbs = tuple[str, ...]
OPEN: Verbs = ("open",)
"""Of an ephemeral resource, which only passes waits on and has no step."""

ACTIONS: Mapping[Verbs, Action] = {
    ("no-op",): Action.NO_OP,
    ("create",): Action.CREATE,
    ("read",): Action.READ,
    ("update",): Action.UPDATE,
    ("delete",): Action.DELETE,
    ("forget",): Action.FORGET,
    ("delete", "create"): Action.REPLACE,
    ("create", "delete"): Action.REPLACE,
    ("create", "forget"): Action.REPLACE,
    ("forget", "create"): Action.REPLACE,
}
REASONS: Mapping[str, Reason | None] = {
    "": None,
    # Ordino's own plans have no such reasons, and no order depends on them.
    "read_because_check_nested": None,
    "delete_because_enabled_false": None,
    "forgot_because_lifecycle_destroy_in_state": None,
    "forgot_because_lifecycle_destroy_in_config": None,
    **{reason.value: reason for reason in Reason},
}


def meaning(table: Mapping[_Key, _Meaning], key: _Key, what: str) -> _Meaning:
    if key not in table:
        shown = key if isinstance(key, int) else quote(str(key))
        raise UnfamiliarError(f"has {what} that Ordino does not know ({shown})")
    return table[key]


def changes_of(verbs: Verbs, change: Change) -> Iterator[Change]:
    """A replacement that forgets the old object destroys nothing, and so is two changes."""
    if change.previous_address == change.address:
        change = replace(change, previous_address=None)
    if change.action is Action.REPLACE and "forget" in verbs:
        yield replace(change, action=Action.FORGET, after=null(), after_identity=None)
        yield replace(
            change, action=Action.CREATE, before=null(), before_identity=None, previous_address=None
        )
    else:
        yield replace(change, create_first=verbs == ("create", "delete"))


def in_address_order(changes: Iterable[Change]) -> tuple[Change, ...]:
    return tuple(sorted(changes, key=lambda change: change.object.sort_key()))


def omissions(changes: Sequence[Change], *, deferred: int, invocations: int) -> Iterator[str]:
    """Notices of what a plan does that its order does not show exactly."""
    forgotten = {c.address for c in changes if c.action is Action.FORGET and not c.deposed}
    for change in changes:
        if change.action is Action.CREATE and change.address in forgotten:
            yield (
                f"{change.address} is replaced and its old object is forgotten. "
                "It is shown as a forget and a create, each ordered by the usual rules."
            )
    if deferred:
        yield f"Changes that are deferred to a later plan ({deferred}) are not in the order."
    if invocations:
        yield f"The actions that the plan invokes ({invocations}) are not in the order."


def deposed_key(text: str) -> str | None:
    """Raises ValueError."""
    if text and not (text.isascii() and text.isalnum()):
        raise ValueError("the key of a deposed object in it is not valid")
    return text or None
