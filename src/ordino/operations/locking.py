"""Taking the state's lock, as `-lock` and `-lock-timeout` say."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from ordino.external.state import Session, in_flight_warning
from ordino.operations.project import Project


class Locking(Struct, frozen=True):
    enabled: bool = True
    timeout: float = 0.0


@contextmanager
def locked_state(project: Project, name: str, locking: Locking) -> Iterator[Session]:
    with project.store.session(
        name, version=project.dialect.version, lock=locking.enabled, lock_timeout=locking.timeout
    ) as session:
        if session.in_flight:
            project.diagnostics.add(in_flight_warning(session.in_flight))
        yield session
