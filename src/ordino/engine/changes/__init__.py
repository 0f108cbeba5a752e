"""What a plan will do, and the events of doing it."""

from ordino.engine.changes.change import Action, Change, Importing, OutputChange, Reason, TakenAlong
from ordino.engine.changes.events import (
    Acting,
    Adopting,
    Event,
    Leasing,
    Observer,
    Phase,
    Progress,
    ProvisionerOutput,
    Provisioning,
    Refreshing,
)
from ordino.engine.changes.plan import (
    Plan,
    PlanMode,
    PlannedRead,
    PlanOptions,
    Rearrangement,
    Schemas,
    UnknownKeys,
)

__all__ = [
    "Acting",
    "Action",
    "Adopting",
    "Change",
    "Event",
    "Importing",
    "Leasing",
    "Observer",
    "OutputChange",
    "Phase",
    "Plan",
    "PlanMode",
    "PlanOptions",
    "PlannedRead",
    "Progress",
    "ProvisionerOutput",
    "Provisioning",
    "Rearrangement",
    "Reason",
    "Refreshing",
    "Schemas",
    "TakenAlong",
    "UnknownKeys",
]
