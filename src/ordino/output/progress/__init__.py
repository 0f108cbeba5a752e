"""What is being worked on, while it is."""

from ordino.output.progress.terminal import LiveProgress, PlainProgress
from ordino.output.progress.watcher import (
    LEASE_WORDS,
    WORDS,
    Running,
    Watcher,
    Words,
    duration,
    identifier,
)

__all__ = [
    "LEASE_WORDS",
    "WORDS",
    "LiveProgress",
    "PlainProgress",
    "Running",
    "Watcher",
    "Words",
    "duration",
    "identifier",
]
