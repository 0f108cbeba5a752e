"""Standard streams that outlive their reader."""

import errno
import io
from typing import Any, TextIO

_READER_IS_GONE = (errno.EPIPE, errno.EIO)


class _Outlet(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as problem:
            if problem.errno not in _READER_IS_GONE:
                raise
            return len(data)


def steadfast(stream: TextIO) -> TextIO:
    """Printing must not abandon objects half made, as when Ctrl-C ends the `tee` after an apply."""
    outlet = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(outlet, "utf-8", "backslashreplace", line_buffering=True)
