"""What happens during a plan or an apply, told to whoever shows progress."""

from collections.abc import Callable
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from ordino.base.addresses import Instance, ObjectAddress
from ordino.engine.changes.change import Action
from ordino.language.values import Value


class Phase(StrEnum):
    STARTED = "started"
    FINISHED = "finished"
    FAILED = "failed"


class Refreshing(Struct, frozen=True):
    phase: Phase
    address: ObjectAddress
    value: Value


class Adopting(Struct, frozen=True):
    """A provider is about to look for an object to import."""

    instance: Instance
    id: str | None


class Acting(Struct, frozen=True):
    """A provider is creating, updating, deleting or reading an object.

    `value` is the object before it started, or after it finished. A create is finished only
    when its provisioners are.
    """

    phase: Phase
    address: ObjectAddress
    action: Action
    value: Value


class Leasing(Struct, frozen=True):
    """A provider is opening, renewing or closing an ephemeral resource."""

    phase: Phase
    instance: Instance
    action: Literal["open", "renew", "close"]


class Provisioning(Struct, frozen=True):
    phase: Phase
    address: ObjectAddress
    provisioner: str


class ProvisionerOutput(Struct, frozen=True):
    address: ObjectAddress
    provisioner: str
    line: str


class Progress(Struct, frozen=True):
    """How many of an apply's steps are over. The first comes before any has started."""

    done: int
    total: int


Event = Refreshing | Adopting | Acting | Leasing | Provisioning | ProvisionerOutput | Progress
Observer = Callable[[Event], None]
