"""Refreshes the state and compares it with the configuration."""

from ordino.engine.plan.destroy_targets import doomed_objects
from ordino.engine.plan.move_statements import check_moves
from ordino.engine.plan.other_roots import OtherRoots, is_remote_state, with_outputs
from ordino.engine.plan.output_changes import output_change
from ordino.engine.plan.planner import Planner
from ordino.engine.plan.validation import validate

__all__ = [
    "OtherRoots",
    "Planner",
    "check_moves",
    "doomed_objects",
    "is_remote_state",
    "output_change",
    "validate",
    "with_outputs",
]
