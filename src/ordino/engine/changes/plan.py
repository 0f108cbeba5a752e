"""A whole plan, before it is put in order."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from ordino.base.addresses import (
    BlockAddress,
    Instance,
    Mode,
    ModuleInstance,
    ObjectAddress,
    ProviderSource,
    Resource,
    Target,
)
from ordino.base.diagnostics import Diagnostic
from ordino.base.estate_addresses import root_of
from ordino.engine.changes.change import Action, Change, OutputChange, TakenAlong
from ordino.engine.scope import Inputs
from ordino.external.state import State
from ordino.language.config import Configuration
from ordino.language.schema import ResourceSchema
from ordino.language.values import Origin, Path, Value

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


class Rearrangement(Struct, frozen=True, kw_only=True):
    """How a repair has a plan made again."""

    moves: Mapping[Instance, Instance] = {}
    """State entries to move all at once, after those of `moved` blocks."""
    remade: frozenset[Instance] = frozenset()
    """To be replaced, even if an update would do."""
    triggered: Mapping[Instance, bool] = {}
    """Whether `replace_triggered_by` fires, whatever becomes of what it watches."""
    taken_along: Mapping[Instance, TakenAlong] = {}
    """To be replaced, since they go with their parents."""


class UnknownKeys(Struct, frozen=True):
    """A `count` or `for_each` that cannot be known yet."""

    module: ModuleInstance
    subject: Resource | str
    """A resource, or the name of a module call."""
    origins: frozenset[Origin]
    diagnostic: Diagnostic


class PlannedRead(Struct, frozen=True):
    """A `terraform_remote_state` that has been given the planned outputs of another root."""

    root: str
    value: Value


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
    at_risk: tuple[ObjectAddress, ...] = ()
    """What a later round may destroy or replace."""
    errored: bool = False
    planned_reads: Mapping[Instance, PlannedRead] = {}
    parts: Mapping[str, "Plan"] = {}
    """Only in an estate: the plan of each root, before any repair of the order."""
    is_left_out: bool = False
    """Of a part that no target reaches. It only shows what its state holds, and is not applied."""

    @classmethod
    def empty(
        cls,
        configuration: Configuration,
        options: PlanOptions,
        inputs: Inputs,
        state: State,
        *,
        errored: bool,
    ) -> "Plan":
        return cls(
            configuration=configuration,
            options=options,
            inputs=inputs,
            previous_state=state,
            prior_state=state,
            changes=(),
            outputs=(),
            drift=(),
            relevant_attributes=(),
            schemas={},
            errored=errored,
        )

    def schema(self, instance: Instance, source: ProviderSource) -> ResourceSchema | None:
        """Two roots may have different versions of a provider."""
        owner = self.parts[root_of(instance)] if self.parts else self
        return owner.schemas.get((source, instance.resource.mode, instance.resource.type))

    @property
    def variables(self) -> Mapping[str, Value]:
        return self.inputs.variables

    @property
    def lasting_variables(self) -> Mapping[str, Value]:
        """Those that may be saved: an ephemeral one only if it has its default."""
        declared = self.configuration.root_module.variables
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
