"""What a plan will do to one object or output, as plain values that need no schema."""

from enum import StrEnum

from msgspec import Struct

from ordino.base.addresses import Instance, ObjectAddress, ProviderAddress
from ordino.language.values import Path, Value


class Action(StrEnum):
    NO_OP = "no-op"
    CREATE = "create"
    READ = "read"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"
    FORGET = "forget"
    IMPORT = "import"
    """Only among what an apply has done. A change has `importing` beside its action."""


class Reason(StrEnum):
    """The values are those of `action_reason` in `show -json`."""

    TAINTED = "replace_because_tainted"
    REQUESTED = "replace_by_request"
    TRIGGERED = "replace_by_triggers"
    CANNOT_UPDATE = "replace_because_cannot_update"
    NO_BLOCK = "delete_because_no_resource_config"
    WRONG_REPETITION = "delete_because_wrong_repetition"
    COUNT_INDEX = "delete_because_count_index"
    EACH_KEY = "delete_because_each_key"
    NO_MODULE = "delete_because_no_module"
    NO_MOVE_TARGET = "delete_because_no_move_target"
    CONFIG_UNKNOWN = "read_because_config_unknown"
    DEPENDENCY_PENDING = "read_because_dependency_pending"
    CHECK_NESTED = "read_because_check_nested"
    DISABLED = "delete_because_enabled_false"


class Importing(Struct, frozen=True):
    """How the provider is told which existing object to adopt."""

    id: str | None = None
    identity: Value | None = None


class TakenAlong(Struct, frozen=True):
    """Of a replacement that a repair has planned, since the object goes with its parent.

    It has no destroy step. Its create first reads the old object, to see that it is really gone.
    """

    parent: Instance
    is_disposable: bool
    """Whether it may be destroyed if it is still there. Otherwise it is kept."""


class Change(Struct, frozen=True, kw_only=True):
    """`before` and `after` are null where there is no object, and mark what is sensitive."""

    address: Instance
    provider: ProviderAddress
    action: Action
    before: Value
    after: Value
    deposed: str | None = None
    previous_address: Instance | None = None
    """Set only if the object has moved."""
    create_first: bool = False
    """The direction of a replacement."""
    reason: Reason | None = None
    replace_paths: tuple[Path, ...] = ()
    private: bytes = b""
    before_identity: Value | None = None
    after_identity: Value | None = None
    importing: Importing | None = None
    """Set if `before` is an existing object that the state gains with this plan."""
    taken_along: TakenAlong | None = None

    @property
    def object(self) -> ObjectAddress:
        return ObjectAddress(self.address, self.deposed)


class OutputChange(Struct, frozen=True, kw_only=True):
    """Of a root output. A side that is sensitive is marked so as a whole."""

    name: str
    action: Action
    before: Value
    after: Value
