"""What Terraform and OpenTofu print too: the diff, the JSON and the event stream.

These names are for text. The JSON is imported from its own files.
"""

from ordino.output.compatible.outputs import (
    outputs_json,
    raw_output,
    render_outputs,
    render_value,
    value_json,
)
from ordino.output.compatible.plan_text import render_plan
from ordino.output.compatible.state_text import render_object, render_state
from ordino.output.compatible.summary import Summary, render_applied, summarize

__all__ = [
    "Summary",
    "outputs_json",
    "raw_output",
    "render_applied",
    "render_object",
    "render_outputs",
    "render_plan",
    "render_state",
    "render_value",
    "summarize",
    "value_json",
]
