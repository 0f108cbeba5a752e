"""What the three views of progress share: which objects are being worked on, and since when."""

import time
from abc import ABC, abstractmethod
from typing import Self

from msgspec import Struct

from ordino.base.addresses import ObjectAddress
from ordino.base.reminders import Reminders
from ordino.engine.changes import Acting, Action, Event, Phase
from ordino.language.values import Value


class Words(Struct, frozen=True):
    doing: str
    noun: str


WORDS = {
    Action.CREATE: Words("Creating", "Creation"),
    Action.UPDATE: Words("Modifying", "Modifications"),
    Action.DELETE: Words("Destroying", "Destruction"),
    Action.READ: Words("Reading", "Read"),
    Action.FORGET: Words("Removing", "Removal"),
}
LEASE_WORDS = {"open": "Opening", "renew": "Renewing", "close": "Closing"}


class Running(Struct, frozen=True):
    started: Acting
    since: float

    @property
    def seconds(self) -> int:
        return round(time.monotonic() - self.since)


class Watcher(ABC):
    """An observer. While it is entered, it is reminded of each step that is taking long."""

    reminder_interval = 10.0

    def __init__(self) -> None:
        self._running: dict[tuple[ObjectAddress, Action], Running] = {}
        self._reminders: Reminders[tuple[ObjectAddress, Action]] | None = None

    def __enter__(self) -> Self:
        self._reminders = Reminders(self.reminder_interval, self._remind)
        return self

    def __exit__(self, *failure: object) -> None:
        if self._reminders:
            self._reminders.cancel_all()
        self._reminders = None
        self._running.clear()

    def __call__(self, event: Event) -> None:
        seconds = 0
        if isinstance(event, Acting):
            key = event.address, event.action
            if event.phase is Phase.STARTED:
                self._running[key] = Running(event, time.monotonic())
                self._remind_later(key)
            elif running := self._running.pop(key, None):
                seconds = running.seconds
                if self._reminders:
                    self._reminders.cancel(key)
        self._show(event, seconds)

    def _remind_later(self, key: tuple[ObjectAddress, Action]) -> None:
        if self._reminders:
            self._reminders.set(key)

    def _remind(self, key: tuple[ObjectAddress, Action]) -> None:
        self._still(self._running[key])
        self._remind_later(key)

    @abstractmethod
    def log(self, text: str) -> None:
        """Say something else, without disturbing the display."""

    @abstractmethod
    def _show(self, event: Event, seconds: int) -> None:
        """`seconds` is how long it took, if the event ends a step."""

    @abstractmethod
    def _still(self, running: Running) -> None: ...


def duration(seconds: int) -> str:
    """`45s`, `1m10s`, `2h0m5s`"""
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes}m{seconds}s"
    return f"{minutes}m{seconds}s" if minutes else f"{seconds}s"


def identifier(value: Value) -> tuple[str, str] | None:
    """The attribute that best tells which object this is, and its text, unless it is sensitive."""
    if isinstance(value.data, dict) and not value.marks:
        for name in ("id", "name"):
            part = value.entries.get(name)
            if part and not part.marks and isinstance(part.data, str) and part.data:
                return name, part.data
    return None
