"""How a failed installation reaches the user."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ordino.base.diagnostics import Range, error

_USER_INFO = re.compile(r"(?<=://)(?!git@)[^/\s]+@")
_PARAMETER = re.compile(r"(?<=[?&])(?!(?:ref|depth|archive|region)=)([\w.-]+=)[^&\s'\"]+")


class DownloadError(Exception):
    """Whole sentences on what went wrong. The caller knows what was being installed."""


def redacted(text: str) -> str:
    """Without the parts of its URLs that may be passwords, keys or signed grants."""
    return _PARAMETER.sub(r"\1***", _USER_INFO.sub("***@", text))


@contextmanager
def explained(summary: str, what: str, subject: Range | None = None) -> Iterator[None]:
    try:
        yield
    except DownloadError as failure:
        raise error(summary, f"{what}: {redacted(str(failure))}", subject) from None
    except OSError as failure:
        place = f" ({failure.filename})" if failure.filename else ""
        detail = f"{what}: {failure.strerror or failure}{place}. Correct that, and try again."
        raise error(summary, detail, subject) from None
