"""A plan's order and hazards as text, JSON, Markdown, SARIF and HTML.

These names are what `plan` needs. The other formats are imported from their own files.
"""

from ordino.output.review.below_diff import render_below_diff
from ordino.output.review.entries import PlanEntry
from ordino.output.review.hazard_text import (
    render_answers,
    render_failed_apply,
    render_hazards,
    render_later,
)
from ordino.output.review.order_json import check_json, hazard_json, order_json
from ordino.output.review.order_text import render_order
from ordino.output.review.root_order import matrix_json, render_root_order
from ordino.output.review.verdict_text import render_verdict

__all__ = [
    "PlanEntry",
    "check_json",
    "hazard_json",
    "matrix_json",
    "order_json",
    "render_answers",
    "render_below_diff",
    "render_failed_apply",
    "render_hazards",
    "render_later",
    "render_order",
    "render_root_order",
    "render_verdict",
]
