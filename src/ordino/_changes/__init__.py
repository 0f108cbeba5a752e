"""What a plan will do, and the events of doing it."""

from ordino._changes.change import Action, Change, Importing, OutputChange, Reason
from ordino._changes.events import (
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
from ordino._changes.plan import Plan, PlanMode, PlanOptions, Schemas, UnknownKeys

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
    "Progress",
    "ProvisionerOutput",
    "Provisioning",
    "Reason",
    "Refreshing",
    "Schemas",
    "UnknownKeys",
]
