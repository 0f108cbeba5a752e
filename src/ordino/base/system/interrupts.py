"""The first interrupt lets a run save and unlock. The second ends it, whatever it waits for."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from msgspec import Struct

_SECOND_INTERRUPT_MESSAGE = (
    b"\nInterrupted twice: ending now. What was finished is kept. Run `ordino state recover`,"
    b" which also says how to remove a lock that was left behind.\n"
)
_SHOW_CURSOR = b"\x1b[?25h"
"""The live display hides it."""


def _end_at_once(*_: object) -> None:
    # Unwinding would wait for the backend. The journal is made to survive this.
    with suppress(OSError):
        os.write(2, _SECOND_INTERRUPT_MESSAGE)
        if os.isatty(1):
            os.write(1, _SHOW_CURSOR)
    os._exit(1)


class _FirstInterrupt(Struct, frozen=True):
    react: Callable[[], object]
    signals: list[signal.Signals]

    def __call__(self, *_: object) -> None:
        for each in self.signals:
            if each is not signal.SIGHUP:  # A terminal that closes may send two.
                signal.signal(each, _end_at_once)
        self.react()


@contextmanager
def on_interrupt(react: Callable[[], object], signals: Iterable[signal.Signals]) -> Iterator[None]:
    """`react` runs as a signal handler. Uses of this nest, and share one count of interrupts."""
    if threading.current_thread() is not threading.main_thread():  # Only that one gets signals.
        signals = ()
    earlier = {n: handler for n in signals if (handler := signal.getsignal(n)) is not _end_at_once}
    for each in earlier:
        signal.signal(each, _FirstInterrupt(react, list(earlier)))
    try:
        yield
    finally:
        for each, handler in earlier.items():
            is_nested = isinstance(handler, _FirstInterrupt)
            if not (is_nested and signal.getsignal(each) is _end_at_once):
                signal.signal(each, handler)


def termination_as_interrupt() -> AbstractContextManager[None]:
    """So that a cancelled job or a closed terminal leaves no lock behind."""
    usual = (signal.SIG_DFL, signal.default_int_handler)
    fatal = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    return on_interrupt(
        _raise_interrupt, [each for each in fatal if signal.getsignal(each) in usual]
    )


def _raise_interrupt() -> None:
    raise KeyboardInterrupt
