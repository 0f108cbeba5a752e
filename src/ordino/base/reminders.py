"""Reminders of work that takes long, on one timer of the event loop.

Nearly all work ends before its reminder, and a timer for each piece would cost more than printing
its lines. All wait equally long, so they are due in the order in which they were set.
"""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


class Reminders(Generic[K]):
    def __init__(self, seconds: float, remind: Callable[[K], None]) -> None:
        self._seconds = seconds
        self._remind = remind
        self._due: dict[K, float] = {}
        self._timer: asyncio.TimerHandle | None = None

    def set(self, key: K) -> None:
        self._due.pop(key, None)
        self._due[key] = time.monotonic() + self._seconds
        if self._timer is None:
            self._wind()

    def cancel(self, key: K) -> None:
        self._due.pop(key, None)
        if not self._due:
            self.cancel_all()

    def cancel_all(self) -> None:
        self._due.clear()
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _wind(self) -> None:
        delay = next(iter(self._due.values())) - time.monotonic()
        self._timer = asyncio.get_running_loop().call_later(delay, self._ring)

    def _ring(self) -> None:
        now = time.monotonic()
        for key in [key for key, due in self._due.items() if due <= now]:
            del self._due[key]
            self._remind(key)
        self._timer = None
        if self._due:
            self._wind()
