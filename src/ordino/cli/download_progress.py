"""What an installation prints: its lines, and on a terminal a bar for each download."""

import os
import sys
import threading
from typing import TYPE_CHECKING, Self

from ordino.cli.console import Console
from ordino.output.style import plain

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class Downloads:
    """Several threads may call it at once."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._is_live = (
            sys.stdout.isatty() and os.environ.get("TERM") != "dumb" and not console.stream
        )
        self._lock = threading.Lock()
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_live = False
            if self._bars:
                self._bars.stop()

    def say(self, line: str) -> None:
        with self._lock:
            self._console.tell(plain(line))

    def progress(self, name: str, done: int, total: int | None) -> None:
        with self._lock:
            if not self._is_live:
                return
            bars = self._bars = self._bars or self._start()
            if name not in self._tasks:
                self._tasks[name] = bars.add_task(plain(name))
            bars.update(self._tasks[name], completed=done, total=total, visible=done != total)

    def _start(self) -> "Progress":
        from rich import console, progress

        bars = progress.Progress(
            progress.TextColumn("  {task.description}", markup=False),
            progress.BarColumn(),
            progress.DownloadColumn(),
            progress.TransferSpeedColumn(),
            console=console.Console(no_color=not self._console.style.color),
            transient=True,
        )
        bars.start()
        return bars
