"""Speaks up when a destroy drags on, which is mostly because something still holds its object."""

from ordino.base.addresses import ObjectAddress
from ordino.base.reminders import Reminders
from ordino.engine.changes import Acting, Action, Event, Phase
from ordino.hazards import Holders
from ordino.operations.event_loop import Watcher

PATIENCE_SECONDS = 30.0
_MOST_REMARKS = 10


class DestroyWatch:
    """An observer that passes every event on."""

    def __init__(self, watcher: Watcher, holders: Holders) -> None:
        self._watcher = watcher
        self._holders = holders
        self._reminders = Reminders(PATIENCE_SECONDS, self._remark)
        self._remarks = 0

    def __call__(self, event: Event) -> None:
        self._holders(event)
        self._watcher(event)
        if isinstance(event, Acting) and event.action is Action.DELETE:
            if event.phase is Phase.STARTED:
                self._reminders.set(event.address)
            else:
                self._reminders.cancel(event.address)

    def _remark(self, address: ObjectAddress) -> None:
        self._remarks += 1
        if self._remarks <= _MOST_REMARKS:
            self._watcher.log(f"{address}: this destroy is slow. {self._holders.explain(address)}")
