"""What Ordino adds below Terraform's diff. With no hazard, that is at most three lines."""

from ordino.hazards import Review, judge
from ordino.output.review.hazard_text import render_hazards, render_later
from ordino.output.review.order_text import render_order, render_order_in_a_line, size_of
from ordino.output.review.verdict_text import render_verdict
from ordino.output.style import Style

_MOST_STEPS = 5
_MOST_HAZARDS = 20


def render_below_diff(
    review: Review,
    style: Style,
    *,
    verbose: bool = False,
    is_partial: bool = False,
    beside_errors: bool = False,
) -> str:
    plan, order, parts = review.plan, review.order, []
    if order.steps and not plan.errored:
        # The steps are worth their room only if they are few, and there is a hazard to see in them.
        if verbose or (review.hazards and size_of(order) <= _MOST_STEPS):
            parts.append(render_order(order, plan.configuration.dialect, style, in_full=False))
        else:
            parts.append(render_order_in_a_line(order, plan.configuration.dialect, style))
    if is_partial:
        parts.append(render_later(review, style))
    if review.hazards:
        most = None if verbose else _MOST_HAZARDS
        parts.append(
            render_hazards(review, style, verbose=verbose, most=most, beside_errors=beside_errors)
        )
    text, verdict = "\n\n".join(parts), judge([review])
    is_in_doubt = (verdict.without_facts or verdict.unjudged_states) and not plan.errored
    if review.hazards or is_in_doubt:
        gap = "\n\n" if "\n" in text else "\n"
        return f"{text}{gap}{render_verdict(verdict, style)}".lstrip("\n")
    return text
