"""The locked states of all roots of an estate."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

from ordino.base.diagnostics import error
from ordino.engine.estate import StateIndex, merged_state, root_states
from ordino.external.state import Session, State
from ordino.operations.locking import Locking, locked_state
from ordino.operations.members import in_member, place_of
from ordino.operations.project import Project


class EstateSession:
    def __init__(self, sessions: Mapping[str, Session], places: Mapping[str, Hashable]) -> None:
        self.sessions = sessions
        self.index = StateIndex(places)

    @property
    def state(self) -> State:
        return merged_state({root: session.state for root, session in self.sessions.items()})

    def split(self, state: State) -> dict[str, State]:
        return root_states(state, {root: each.state for root, each in self.sessions.items()})

    def save(self, state: State) -> None:
        for root, own in self.split(state).items():
            if own.objects != self.sessions[root].state.objects:
                self.sessions[root].save(own)


@contextmanager
def locked_states(project: Project, name: str, locking: Locking) -> Iterator[EstateSession]:
    """All locks or none. All runs take them in one order, so two never wait for each other."""
    owners: dict[str, str] = {}
    for root, member in project.members.items():
        with in_member(root):
            backend = member.store.backend
        if (other := owners.setdefault(backend.location, root)) != root:
            detail = f"{other} and {root} both keep their state in {backend.name}. Leave one out."
            raise error("Two root modules share a state", detail)
    sessions = {}
    with ExitStack() as stack:
        for _, root in sorted(owners.items()):
            with in_member(root):
                sessions[root] = stack.enter_context(
                    locked_state(project.members[root], name, locking)
                )
        places = {root: place_of(member) for root, member in project.members.items()}
        yield EstateSession({root: sessions[root] for root in project.members}, places)
