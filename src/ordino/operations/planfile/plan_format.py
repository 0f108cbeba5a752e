"""The layout of a saved plan, as plain data. docs/architecture.md has the rules for changing it."""

from typing import Any

from msgspec import Struct

from ordino.engine.changes import Action, PlanMode, Reason
from ordino.engine.order import DestroyTiming, Rule, StepAction
from ordino.language.values import Marks, Path
from ordino.operations.project_settings import OrderMode

MAGIC = b"ordino plan "
VERSION = 1

SavedRange = tuple[str, int, int]


class SavedValue(Struct, array_like=True):
    packed: bytes
    """In the providers' msgpack form."""
    marks: list[tuple[Path, Marks]]


class SavedChange(Struct, omit_defaults=True):
    address: str
    provider: str
    action: Action
    before: SavedValue | None
    """None where the value is null."""
    after: SavedValue | None
    deposed: str | None = None
    previous_address: str | None = None
    create_first: bool = False
    reason: Reason | None = None
    replace_paths: tuple[Path, ...] = ()
    private: bytes = b""
    before_identity: SavedValue | None = None
    after_identity: SavedValue | None = None
    import_id: str | None = None
    import_identity: SavedValue | None = None
    taken_along: tuple[str, bool] | None = None


class SavedStep(Struct, array_like=True):
    id: str
    action: StepAction
    change: int | None
    wave: int
    stores_create_first: bool
    timing: DestroyTiming | None = None


class SavedEdge(Struct, array_like=True):
    before: int
    after: int
    rule: Rule
    reason: str
    source: SavedRange | None


class SavedOrder(Struct):
    steps: list[SavedStep]
    edges: list[SavedEdge]
    dropped: list[SavedEdge]
    is_cyclic: bool


class SavedFallback(Struct):
    order: SavedOrder
    harmful: list[int]
    """By their positions among the changes."""


class SavedOptions(Struct):
    mode: PlanMode
    refresh: bool
    targets: list[str]
    excludes: list[str]
    replace: list[str]


class SavedPlan(Struct, kw_only=True):
    dialect: str
    reference_version: str
    files: dict[str, str]
    provider_sources: list[tuple[str, str, str]]
    provider_versions: list[tuple[tuple[str, str, str], str]]
    schemas: list[tuple[tuple[str, str, str], str, str, dict[str, Any]]]
    options: SavedOptions
    variables: dict[str, SavedValue]
    timestamp: str
    start_directory: str
    workspace: str
    previous_state: bytes
    prior_state: bytes
    changes: list[SavedChange]
    drift: list[SavedChange]
    outputs: list[tuple[str, Action, SavedValue, SavedValue]]
    relevant_attributes: list[tuple[str, Path]]
    errored: bool
    order_mode: OrderMode
    order: SavedOrder
    review: bytes
    module_directories: list[tuple[tuple[str, ...], str]] = []
    fallback: SavedFallback | None = None
    planned_reads: list[tuple[str, str, SavedValue]] = []
    is_left_out: bool = False
    backend: tuple[str, dict[str, Any]] | None = None
    """Its type and its settings."""
    encrypts_state: bool = False
