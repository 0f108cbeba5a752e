"""What a plan will do, and the events of doing it."""

from ordino._changes.change import Action, Change, OutputChange, Reason
from ordino._changes.events import (
    Acting,
    Event,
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
    "Change",
    "Event",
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
