"""What a plugin prints: a log for those who ask, and its last lines in case it crashes."""

import re
import sys
from collections import deque
from contextlib import suppress

from ordino.base.root import Root

_LEVELS = ("trace", "debug", "info", "warn", "error", "off")
_LOG_LEVEL = re.compile(r'"@level":"(\w+)"|\[(TRACE|DEBUG|INFO|WARN|ERROR)\]')
_LONGEST_LINE = 1 << 20
_KEPT_LINES = 30


def log_level(root: Root) -> str:
    """As in Terraform and OpenTofu, a value that names no level asks for everything."""
    level = (root.variable("TF_LOG_PROVIDER") or root.variable("TF_LOG") or "off").lower()
    return level if level in _LEVELS else "trace"


def printable(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\t" else " " for char in text[:300])


class PluginOutput:
    def __init__(self, root: Root, name: str) -> None:
        self._log_file = root.path_variable("TF_LOG_PATH")
        self._name = name
        self._logged = _LEVELS[_LEVELS.index(log_level(root)) : -1]
        self._unfinished: dict[object, bytes] = {}
        self._recent: deque[str] = deque(maxlen=_KEPT_LINES)
        self._panicking = False

    def feed(self, stream: object, data: bytes) -> None:
        *lines, rest = (self._unfinished.get(stream, b"") + data).split(b"\n")
        self._unfinished[stream] = rest[:_LONGEST_LINE]
        for line in lines:
            self._take(line.decode(errors="replace"))

    def last_output(self) -> str:
        for stream in [stream for stream, rest in self._unfinished.items() if rest]:
            self.feed(stream, b"\n")
        return "\n".join(f"  {printable(line)}".rstrip() for line in self._recent).strip("\n")

    def _take(self, line: str) -> None:
        if not self._panicking and line.startswith(("panic: ", "fatal error: ")):
            self._panicking = True
            self._recent.clear()
        tag = _LOG_LEVEL.search(line)
        if (tag[tag.lastindex or 0].lower() if tag else "debug") in self._logged:
            self._log(f"provider.{self._name}: {line}\n")
        # A panic's cause is at its start. Log lines are left out, since they may hold secrets.
        if len(self._recent) < _KEPT_LINES if self._panicking else not tag:
            self._recent.append(line)

    def _log(self, line: str) -> None:
        with suppress(OSError):  # a log that cannot be written must not stop an apply
            if self._log_file:
                with self._log_file.open("a", encoding="utf-8") as file:
                    file.write(line)
            else:
                sys.stderr.write(line)
