"""What Terraform and OpenTofu print too: the diff, the JSON and the event stream."""

from ordino.output.compatible.configuration_json import configuration_json
from ordino.output.compatible.event_stream import JsonStream
from ordino.output.compatible.outputs import (
    outputs_json,
    raw_output,
    render_outputs,
    render_value,
    value_json,
)
from ordino.output.compatible.plan_json import describe_at_risk, plan_json
from ordino.output.compatible.plan_text import render_plan
from ordino.output.compatible.state_json import state_json
from ordino.output.compatible.state_text import render_object, render_state
from ordino.output.compatible.summary import Summary, render_applied, summarize

__all__ = [
    "JsonStream",
    "Summary",
    "configuration_json",
    "describe_at_risk",
    "outputs_json",
    "plan_json",
    "raw_output",
    "render_applied",
    "render_object",
    "render_outputs",
    "render_plan",
    "render_state",
    "render_value",
    "state_json",
    "summarize",
    "value_json",
]
