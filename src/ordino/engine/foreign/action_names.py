"""What the two tools' actions and reasons mean, under the names that `show -json` gives them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from ordino.base.addresses import Instance, quote
from ordino.engine.changes import Action, Change, Importing, Reason
from ordino.engine.foreign.foreign_plan import UnfamiliarError
from ordino.language.values import Value, null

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


def importing(given_id: str, identity: Value | None) -> Importing:
    """An import names its object by an id, or else by the identity that the object has."""
    return Importing(id=given_id) if given_id else Importing(identity=identity)


def requested_replacements(changes: Iterable[Change]) -> tuple[Instance, ...]:
    """Neither form of a plan records `-replace`, but each has the changes that it caused."""
    return tuple(change.address for change in changes if change.reason is Reason.REQUESTED)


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
