"""After an interrupt a test starts nothing new, and still destroys what it has made."""

import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from ordino.base.system.interrupts import on_interrupt
from ordino.operations.event_loop import EventLoop

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interruption:
    def __init__(self, announce: Callable[[], None]) -> None:
        self.has_come = False
        self._announce = announce
        self._is_announced = False
        self._react: Callable[[], None] = lambda: None

    def heeded(self) -> AbstractContextManager[None]:
        return on_interrupt(self._come, _SIGNALS)

    def _come(self) -> None:
        self.has_come = True
        self._react()

    def announce(self) -> None:
        """Not from the signal handler, which may have cut into another write."""
        if self.has_come and not self._is_announced:
            self._is_announced = True
            self._announce()

    @contextmanager
    def watching(self, loop: EventLoop, *, stops_it: bool) -> Iterator[None]:
        """Steps that are running may finish, so that the state has all that must be destroyed."""

        def react() -> None:
            self.announce()
            if stops_it:
                loop.stop.set()

        loop.signals = ()
        self._react = lambda: loop.call_from_any_thread(react)
        if self.has_come:
            react()
        try:
            yield
        finally:
            self._react = lambda: None
            self.announce()
