"""Making a file or a directory out of sight."""

import os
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


def scratch_beside(draft: Path, purpose: str) -> Path:
    """Another name that is cleaned up with the draft."""
    return draft.with_name(f"{draft.name}.{purpose}")


def publish(draft: Path, path: Path) -> None:
    """Put a drafted directory or link in the place of whatever is at `path`."""
    if os.path.lexists(path):
        path.rename(scratch_beside(draft, "replaced"))
    draft.rename(path)


def write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_whole(path: Path, content: bytes) -> None:
    with draft_of(path) as draft:
        write_durably(draft, content)
        draft.replace(path)
