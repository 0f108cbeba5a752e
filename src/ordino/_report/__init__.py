"""Views of diagnostics, plans, states and progress. They decide nothing.

Text and JSON are returned without a final newline.
"""

from ordino._report.diagnostics import (
    diagnostic_json,
    render_diagnostic,
    render_diagnostics,
    validation_json,
)
from ordino._report.entries import PlanEntry
from ordino._report.hazard_text import (
    render_aftermath,
    render_answers,
    render_hazard,
    render_hazards,
    render_later,
    render_verdict,
)
from ordino._report.html import render_html
from ordino._report.markdown import render_markdown
from ordino._report.order_json import check_json, hazard_json, order_json
from ordino._report.order_text import render_order
from ordino._report.outputs import (
    outputs_json,
    raw_output,
    render_outputs,
    render_value,
    value_json,
)
from ordino._report.plan_json import plan_json
from ordino._report.plan_text import render_plan
from ordino._report.progress import LiveProgress, PlainProgress
from ordino._report.sarif import render_sarif
from ordino._report.state_json import state_json
from ordino._report.state_text import render_object, render_state
from ordino._report.stream import JsonStream
from ordino._report.style import Style, counted, plain, wrap
from ordino._report.summary import Summary, render_applied, summarize
from ordino._report.timings import render_timings, timings_json
from ordino._report.watcher import Watcher

__all__ = [
    "JsonStream",
    "LiveProgress",
    "PlainProgress",
    "PlanEntry",
    "Style",
    "Summary",
    "Watcher",
    "check_json",
    "counted",
    "diagnostic_json",
    "hazard_json",
    "order_json",
    "outputs_json",
    "plain",
    "plan_json",
    "raw_output",
    "render_aftermath",
    "render_answers",
    "render_applied",
    "render_diagnostic",
    "render_diagnostics",
    "render_hazard",
    "render_hazards",
    "render_html",
    "render_later",
    "render_markdown",
    "render_object",
    "render_order",
    "render_outputs",
    "render_plan",
    "render_sarif",
    "render_state",
    "render_timings",
    "render_value",
    "render_verdict",
    "state_json",
    "summarize",
    "timings_json",
    "validation_json",
    "value_json",
    "wrap",
]
