"""Where a test's states are kept.

Terraform and OpenTofu hold them in memory, so a test that is killed leaves objects of which there
is no record. Here each is an ordinary local state with its journal, in a directory that is locked
while the test runs, and removed once all that it lists has been destroyed.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ordino.base.addresses import Mode, ObjectAddress
from ordino.base.diagnostics import DiagnosticError
from ordino.base.system.private_files import explained, replace_file
from ordino.external.state import State, dump_state
from ordino.operations.project import Project

_DIRECTORY = "ordino-tests"
_FAILURE = "Failed to keep the test's state"


def managed(state: State) -> list[ObjectAddress]:
    found = (at for at in state.objects if at.instance.resource.mode is Mode.MANAGED)
    return sorted(found, key=ObjectAddress.sort_key)


@contextmanager
def state_directory(project: Project) -> Iterator[Path]:
    parent = project.root.data_directory / _DIRECTORY
    with explained(_FAILURE, f"make a directory in {parent}"):
        parent.mkdir(parents=True, exist_ok=True)
        directory = parent / Path(tempfile.mkdtemp(dir=parent, prefix="")).name
    with _locked(directory, waits=True):
        try:
            yield directory
        finally:
            if not any(_with_objects(project, directory)):
                shutil.rmtree(directory, ignore_errors=True)


def warn_of_abandoned(project: Project) -> None:
    for directory in sorted((project.root.data_directory / _DIRECTORY).glob("*/")):
        with suppress(OSError), _locked(directory, waits=False):  # Or its test is still running.
            for path in _with_objects(project, directory):
                project.diagnostics.warn(
                    "An earlier test left objects behind",
                    "It was killed before it could destroy them. To list them, run:\n\n"
                    f"  ordino state list -state={path}\n\n"
                    f"Once they are destroyed, delete {directory}.",
                )


def keep(project: Project, state: State, path: Path) -> str:
    """Moves a state that could not be emptied to where a user will see it, and returns its name."""
    names = (f"errored_test{f'.{n}' if n else ''}.tfstate" for n in count())
    name = next(each for each in names if not project.root.path(each).exists())
    try:
        replace_file(project.root.path(name), dump_state(state))
        path.unlink()
    except OSError:
        return str(path)
    return name


@contextmanager
def _locked(directory: Path, *, waits: bool) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def _with_objects(project: Project, directory: Path) -> Iterator[Path]:
    for path in sorted(directory.glob("*.tfstate")):
        try:
            is_empty = not managed(project.on_state_file(path).store.read())
        except DiagnosticError:
            is_empty = False
        if not is_empty:
            yield path
