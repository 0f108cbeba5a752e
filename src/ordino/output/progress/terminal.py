"""Progress for people: plain lines for a pipe, and a live display for a terminal."""

import asyncio
import time
from itertools import islice
from typing import TYPE_CHECKING, Self, TextIO

from ordino.engine.changes import (
    Acting,
    Adopting,
    Event,
    Leasing,
    Phase,
    Progress,
    ProvisionerOutput,
    Provisioning,
    Refreshing,
)
from ordino.language.values import Value
from ordino.output.progress.watcher import (
    LEASE_WORDS,
    WORDS,
    Running,
    Watcher,
    duration,
    identifier,
)
from ordino.output.style import Style, one_line

if TYPE_CHECKING:
    from rich.live import Live

_FRAME_SECONDS = 0.1
_MOST_RUNNING = 10
_BAR_WIDTH = 24


def _named(value: Value) -> str:
    named = identifier(value)
    return f"{named[0]}={one_line(named[1])}" if named else ""


def _suffix(value: Value) -> str:
    named = _named(value)
    return f" [{named}]" if named else ""


def _line(event: Event, seconds: int, style: Style) -> str | None:
    match event:
        case Refreshing(Phase.STARTED, address, value):
            return style.bold(f"{address}: Refreshing state...{_suffix(value)}")
        case Adopting(instance, id):
            named = f" [id={one_line(id)}]" if id else ""
            return style.bold(f"{instance}: Preparing import...{named}")
        case Acting(Phase.STARTED, address, action, value):
            return style.bold(f"{address}: {WORDS[action].doing}...{_suffix(value)}")
        case Acting(Phase.FINISHED, address, action, value):
            done = f"{WORDS[action].noun} complete after {duration(seconds)}"
            return style.bold(f"{address}: {done}{_suffix(value)}")
        case Acting(Phase.FAILED, address, action):
            return style.red(f"{address}: {WORDS[action].noun} errored after {duration(seconds)}")
        case Leasing(Phase.STARTED, instance, verb):
            return style.bold(f"{instance}: {LEASE_WORDS[verb]}...")
        case Leasing(Phase.FINISHED, instance, verb):
            return style.bold(f"{instance}: {LEASE_WORDS[verb]} complete")
        case Provisioning(Phase.STARTED, address, provisioner):
            return style.bold(f"{address}: Provisioning with '{provisioner}'...")
        case ProvisionerOutput(address, provisioner, line) if line.strip():
            return f"{style.bold(f'{address} ({provisioner}):')} {one_line(line.rstrip())}"
    return None


class PlainProgress(Watcher):
    def __init__(self, out: TextIO, style: Style) -> None:
        super().__init__()
        self._out = out
        self._style = style

    def log(self, text: str) -> None:
        self._out.write(text + "\n")
        self._out.flush()

    def _show(self, event: Event, seconds: int) -> None:
        if not isinstance(event, Progress) and (line := _line(event, seconds, self._style)):
            self.log(line)

    def _still(self, running: Running) -> None:
        step = running.started
        facts = ", ".join(
            filter(None, [_named(step.value), f"{duration(running.seconds)} elapsed"])
        )
        doing = WORDS[step.action].doing.lower()
        self.log(self._style.bold(f"{step.address}: Still {doing}... [{facts}]"))


class LiveProgress(Watcher):
    """Finished lines scroll. Below them are the count, the time and the steps that are running.

    An event only updates the counts. Drawing is done a few times a second, and a run that is
    over before the first frame never loads the library that draws.
    """

    def __init__(self, out: TextIO, style: Style) -> None:
        super().__init__()
        self._out = out
        self._style = style
        self._lines: list[str] = []
        self._progress: Progress | None = None
        self._refreshed = 0
        self._began = self._drawn = 0.0
        self._frame: asyncio.TimerHandle | None = None
        self._live: Live | None = None

    def __enter__(self) -> Self:
        super().__enter__()
        self._progress, self._refreshed = None, 0
        self._began = time.monotonic()
        self._next_frame()
        return self

    def __exit__(self, *failure: object) -> None:
        if self._frame:
            self._frame.cancel()
        if self._live:
            self._live.stop()
        self._frame = self._live = None
        self._flush()
        super().__exit__(*failure)

    def log(self, text: str) -> None:
        self._lines.append(text)
        self._flush()

    def _show(self, event: Event, seconds: int) -> None:
        if isinstance(event, Progress):
            self._progress = event
        elif isinstance(event, Refreshing) and event.phase is Phase.FINISHED:
            self._refreshed += 1
        starting = isinstance(event, Acting) and event.phase is Phase.STARTED
        if not starting and (line := _line(event, seconds, self._style)):
            self._lines.append(line)
        # A loop that is kept busy runs its timers late.
        if self._frame and time.monotonic() - self._drawn > 2 * _FRAME_SECONDS:
            self._frame.cancel()
            self._draw()

    def _still(self, running: Running) -> None:
        """Every frame shows it."""

    def _next_frame(self) -> None:
        self._drawn = time.monotonic()
        self._frame = asyncio.get_running_loop().call_later(_FRAME_SECONDS, self._draw)

    def _draw(self) -> None:
        if self._progress or self._refreshed or self._running:
            from rich.text import Text

            live = self._live = self._live or self._start()
            status = Text.from_ansi("\n".join(self._status()), no_wrap=True, overflow="ellipsis")
            live.update(status, refresh=not self._lines)
        self._flush()
        self._next_frame()

    def _start(self) -> "Live":
        from rich.console import Console
        from rich.live import Live

        console = Console(file=self._out, force_terminal=True)
        live = Live(console=console, auto_refresh=False, transient=True)
        live.start()
        return live

    def _flush(self) -> None:
        text = "".join([line + "\n" for line in self._lines])
        self._lines.clear()
        if self._live is None:
            self._out.write(text)
            self._out.flush()
        elif text:
            from rich.segment import Segment, Segments

            # As one segment, since measuring and wrapping each line would cost more than a step.
            self._live.console.print(Segments([Segment(text)]), crop=False)

    def _status(self) -> list[str]:
        style = self._style
        if self._progress:
            done, total = self._progress.done, self._progress.total
            full = _BAR_WIDTH * done // max(total, 1)
            bar = style.green("━" * full) + style.dim("─" * (_BAR_WIDTH - full))
            count = f"{bar} {style.bold(f'{done} of {total} done')}"
        else:
            count = style.bold(f"{self._refreshed} refreshed")
        elapsed = duration(round(time.monotonic() - self._began))
        lines = ["", f"{count}, {len(self._running)} running, {elapsed} elapsed"]
        for running in islice(self._running.values(), _MOST_RUNNING):
            step = running.started
            doing = style.dim(f"{WORDS[step.action].doing.lower()}, {duration(running.seconds)}")
            lines.append(f"{style.symbol(step.action)} {step.address}  {doing}")
        if len(self._running) > _MOST_RUNNING:
            lines.append(style.dim(f"    and {len(self._running) - _MOST_RUNNING} more"))
        return lines
