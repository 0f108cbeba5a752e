"""One order over several root modules.

Each root is planned by itself, with its own providers, and its state is written as it would be
alone. Only the order and the hazards are worked out together, on one plan in which the roots are
modules.

    links        which root reads which
    planner      plans each root against the planned outputs of those that it reads
    root_job     one root's part in that
    forecast     the same, as far as it goes, for plans that other runs have saved
    merging      from the roots' plans to the estate's, and back
    applier      runs the estate's order, and hands each step to its root
    root_order   the order of whole roots, for those who apply them one by one

The names here are those that a plan of one root needs too. The others come from their own files.
"""

from ordino.engine.estate.links import (
    StateIndex,
    read_roots,
    remote_states,
    stored_reads,
    unlinked_states,
)
from ordino.engine.estate.merging import merged_inputs, merged_plan, root_plans, shown_plans
from ordino.engine.estate.outputs import planned_outputs, stored_outputs
from ordino.engine.estate.root_order import root_waves
from ordino.engine.estate.states import local_object, merged_state, root_states
from ordino.engine.estate.telling import RootDiagnostics, in_estate

__all__ = [
    "RootDiagnostics",
    "StateIndex",
    "in_estate",
    "local_object",
    "merged_inputs",
    "merged_plan",
    "merged_state",
    "planned_outputs",
    "read_roots",
    "remote_states",
    "root_plans",
    "root_states",
    "root_waves",
    "shown_plans",
    "stored_outputs",
    "stored_reads",
    "unlinked_states",
]
