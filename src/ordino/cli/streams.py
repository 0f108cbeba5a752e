"""Standard streams on which a write never fails.

Printing must not abandon objects half made, as when Ctrl-C ends the `tee` after an apply.
"""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import click

_READER_IS_GONE = (errno.EPIPE, errno.EIO)


class _Outlet(io.FileIO):
    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as problem:
            if problem.errno not in _READER_IS_GONE:
                self.failure = problem
            return len(data)


def _outlet(stream: TextIO | None) -> _Outlet:
    return _Outlet(stream.fileno(), "w", closefd=False) if stream else _Outlet(os.devnull, "w")


def _as_text(outlet: _Outlet) -> TextIO:
    buffer = io.BufferedWriter(outlet)
    return io.TextIOWrapper(buffer, "utf-8", "backslashreplace", line_buffering=True)


@contextmanager
def steadfast_streams() -> Iterator[None]:
    """Output that was lost, as on a full disk, is an error only once the work is done."""
    out = _outlet(sys.stdout)
    sys.stdin = sys.stdin or io.StringIO()
    sys.stdout, sys.stderr = _as_text(out), _as_text(_outlet(sys.stderr))
    yield
    sys.stdout.flush()
    if out.failure:
        raise click.ClickException(f"The output could not be written: {out.failure.strerror}.")
