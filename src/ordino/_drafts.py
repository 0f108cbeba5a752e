"""Making a file or a directory out of sight."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A place to build what will be renamed to `path`, so that it is never seen half made."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".ordino-") as scratch:
        yield Path(scratch, path.name)
