"""Whether a destroy comes before or after the changes around it, and why.

    FIRST       destroy the old subnet, create the new one, update the server that uses it
    otherwise   create the new subnet, update the server, destroy the old one

The second is called create-first. `language.graph.CreateFirst` has the chain of references along
which a block inherits it.
"""

from collections.abc import Mapping
from enum import StrEnum

from ordino.base.addresses import ObjectAddress
from ordino.engine.changes import Action, Change
from ordino.external.state import StoredObject
from ordino.language.config import Configuration


class DestroyTiming(StrEnum):
    FIRST = "first"
    FIRST_BY_REPAIR = "first-by-repair"
    LAST_AS_ASKED = "last-as-asked"
    """A replacement whose block sets `create_before_destroy`."""
    LAST_AS_INHERITED = "last-as-inherited"
    """A replacement in a block that such a block depends on."""
    LAST_AS_STORED = "last-as-stored"
    """The state has the flag, which is all that counts for an object that has lost its block."""
    LAST_AS_DEPOSED = "last-as-deposed"
    LAST_BY_REPAIR = "last-by-repair"

    @property
    def is_last(self) -> bool:
        return self not in (DestroyTiming.FIRST, DestroyTiming.FIRST_BY_REPAIR)

    @property
    def is_repair(self) -> bool:
        return self in (DestroyTiming.FIRST_BY_REPAIR, DestroyTiming.LAST_BY_REPAIR)

    def repaired(self, is_last: bool | None) -> "DestroyTiming":
        if is_last in (None, self.is_last):
            return self
        return DestroyTiming.LAST_BY_REPAIR if is_last else DestroyTiming.FIRST_BY_REPAIR


def destroy_timing(
    change: Change, stored: Mapping[ObjectAddress, StoredObject], configuration: Configuration
) -> DestroyTiming:
    """As Terraform and OpenTofu have it, before any repair."""
    if change.deposed:
        return DestroyTiming.LAST_AS_DEPOSED
    if change.create_first:
        block = configuration.block(change.address.block)
        is_asked_for = block is not None and block.lifecycle.create_before_destroy
        return DestroyTiming.LAST_AS_ASKED if is_asked_for else DestroyTiming.LAST_AS_INHERITED
    current = stored.get(change.object)
    dialect = configuration.of(change.address.module.path).dialect
    counts = change.action is not Action.REPLACE or dialect.replaces_by_stored_flag
    is_stored = counts and current is not None and current.create_before_destroy
    return DestroyTiming.LAST_AS_STORED if is_stored else DestroyTiming.FIRST
