"""Departures from Terraform's order, as data that `order_changes` takes."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import BlockAddress, ObjectAddress
from ordino.engine.changes import Action, Change
from ordino.engine.order.steps import StepAction

StepName = tuple[StepAction, ObjectAddress]
Dependence = tuple[ObjectAddress, BlockAddress]


class AddedWait(Struct, frozen=True):
    before: tuple[StepName, ...]
    after: tuple[StepName, ...]
    reason: str


class Adjustments(Struct, frozen=True, kw_only=True):
    flags: Mapping[ObjectAddress, bool] = {}
    """Destroys to order as create-first or not, whatever the state or the block says."""
    ignored: frozenset[Dependence] = frozenset()
    """Stored dependencies that do not count."""
    released: frozenset[Dependence] = frozenset()
    """Dependencies whose destroy does not wait for that of this dependent."""
    waits: tuple[AddedWait, ...] = ()
    postponed: frozenset[ObjectAddress] = frozenset()
    """Create-first replacements whose old object stays, deposed, until a later round."""

    @classmethod
    def merged(cls, parts: Iterable["Adjustments"]) -> "Adjustments":
        parts = list(parts)
        return cls(
            flags={at: flag for part in parts for at, flag in part.flags.items()},
            ignored=frozenset(each for part in parts for each in part.ignored),
            released=frozenset(each for part in parts for each in part.released),
            waits=tuple(each for part in parts for each in part.waits),
            postponed=frozenset(each for part in parts for each in part.postponed),
        )

    @property
    def objects(self) -> set[ObjectAddress]:
        """Those whose steps it orders anew."""
        return {
            *self.flags,
            *(at for at, _ in self.ignored | self.released),
            *(at for wait in self.waits for _, at in (*wait.before, *wait.after)),
        }

    def redirected(self, changes: Sequence[Change]) -> tuple[Change, ...]:
        """With each replacement in the direction that it will take."""
        if not self.flags:
            return tuple(changes)
        return tuple(
            replace(change, create_first=not change.create_first)
            if change.action is Action.REPLACE
            and self.flags.get(change.object, change.create_first) != change.create_first
            else change
            for change in changes
        )


NO_ADJUSTMENTS = Adjustments()
