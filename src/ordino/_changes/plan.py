"""A whole plan, before it is put in order."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from ordino._addresses import (
    BlockAddress,
    Instance,
    Mode,
    ModuleInstance,
    ProviderSource,
    Resource,
    Target,
)
from ordino._changes.change import Action, Change, OutputChange
from ordino._config import Configuration
from ordino._diagnostics import Diagnostic
from ordino._schema import ResourceSchema
from ordino._scope import Inputs
from ordino._state import State
from ordino._values import Origin, Path, Value

Schemas = Mapping[tuple[ProviderSource, Mode, str], ResourceSchema]
"""The schemas of the resource types and data sources in use."""


class PlanMode(StrEnum):
    NORMAL = "normal"
    DESTROY = "destroy"
    REFRESH_ONLY = "refresh-only"


class PlanOptions(Struct, frozen=True, kw_only=True):
    mode: PlanMode = PlanMode.NORMAL
    refresh: bool = True
    targets: tuple[Target, ...] = ()
    excludes: tuple[Target, ...] = ()
    replace: tuple[Instance, ...] = ()
    adopt: Mapping[Instance, str | None] = {}
    """Makes a refresh-only plan import just these, by an id or else by their import blocks."""


class UnknownKeys(Struct, frozen=True):
    """A `count` or `for_each` that cannot be known yet."""

    module: ModuleInstance
    subject: Resource | str
    """A resource, or the name of a module call."""
    origins: frozenset[Origin]
    diagnostic: Diagnostic


class Plan(Struct, frozen=True, kw_only=True):
    configuration: Configuration
    options: PlanOptions
    inputs: Inputs
    previous_state: State
    """As it was stored, with schemas upgraded and moves made."""
    prior_state: State
    """After the refresh. It has the data sources that were read, and the checks' results."""
    changes: tuple[Change, ...]
    """In address order, with the unchanged objects. A read that is done is not among them."""
    outputs: tuple[OutputChange, ...]
    drift: tuple[Change, ...]
    """From the previous state to the prior one."""
    relevant_attributes: tuple[tuple[Instance, Path], ...]
    """What the changed objects and outputs refer to. Drift elsewhere is not worth showing."""
    schemas: Schemas
    unknown_keys: tuple[UnknownKeys, ...] = ()
    unplanned: frozenset[BlockAddress] = frozenset()
    """The blocks that were not reached, for an error or for unknown keys."""
    errored: bool = False

    @property
    def variables(self) -> Mapping[str, Value]:
        return self.inputs.variables

    @property
    def lasting_variables(self) -> Mapping[str, Value]:
        """Those that may be saved: an ephemeral one only if it has its default."""
        declared = self.configuration.root.variables
        return {
            name: value
            for name, value in self.variables.items()
            if not ((block := declared.get(name)) and block.ephemeral and value != block.default)
        }

    @property
    def timestamp(self) -> str:
        return self.inputs.timestamp

    @property
    def has_changes(self) -> bool:
        """Whether there is anything to apply, as `-detailed-exitcode` reports it."""
        if self.options.mode is PlanMode.REFRESH_ONLY and self.drift:
            return True
        return any(o.action is not Action.NO_OP for o in self.outputs) or any(
            change.action is not Action.NO_OP or change.previous_address or change.importing
            for change in self.changes
        )
