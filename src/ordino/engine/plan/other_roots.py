"""What the plan of one root module is told of the others that are planned with it."""

from collections.abc import Callable, Collection, Mapping

from msgspec import Struct

from ordino.base.addresses import BlockAddress, Mode, Resource
from ordino.engine.changes import PlannedRead
from ordino.language.values import Value, null, object_of


class OtherRoots(Struct, frozen=True):
    outputs: Callable[[Value], tuple[str, Mapping[str, Value]] | None] = lambda _: None
    """From a remote state's arguments to the root that it reads, and that one's planned outputs."""
    put_off: Collection[BlockAddress] = ()
    """The data sources that have to wait for a change in another root."""

    def read(self, resource: Resource, arguments: Value) -> PlannedRead | None:
        found = self.outputs(arguments) if is_remote_state(resource) else None
        return PlannedRead(found[0], with_outputs(arguments, found[1])) if found else None


def is_remote_state(resource: Resource) -> bool:
    return resource.mode is Mode.DATA and resource.type == "terraform_remote_state"


def with_outputs(remote_state: Value, outputs: Mapping[str, Value]) -> Value:
    """What the data source gives, if the other state has these outputs."""
    defaults = remote_state.entries.get("defaults") or null()
    given = defaults.entries if isinstance(defaults.data, dict) else {}
    defaults = null() if defaults.is_null else defaults
    return object_of(
        {**remote_state.entries, "defaults": defaults, "outputs": object_of({**given, **outputs})}
    )
