"""Python's limit on recursion, which all threads share."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_FRAMES = 20_000
"""What the most deeply nested expression that we accept needs."""
_changing = threading.Lock()


def allow_deep_expressions() -> None:
    with _changing:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))


@contextmanager
def extra_frames(count: int) -> Iterator[None]:
    """Only for a while, since the limit also keeps the decoders that are written in C safe."""
    _add(count)
    try:
        yield
    finally:
        _add(-count)


def _add(count: int) -> None:
    with _changing:
        sys.setrecursionlimit(sys.getrecursionlimit() + count)
