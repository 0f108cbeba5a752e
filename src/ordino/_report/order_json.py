"""`ordino order -json` and `ordino check -json`, which docs/json.md describes."""

from collections.abc import Sequence

import msgspec

from ordino._diagnostics import Range
from ordino._hazards import Hazard, Review
from ordino._order import Edge, Order, Step, StepAction
from ordino._report.entries import PlanEntry
from ordino._report.json_values import Json

FORMAT_VERSION = "1.0"


def order_json(review: Review | None) -> bytes:
    """None stands for a plan that failed before there was anything to review."""
    order = review.order if review else Order()
    return msgspec.json.encode(
        {
            "format_version": FORMAT_VERSION,
            "steps": [_step(step) for step in order.steps],
            "edges": [_edge(edge, order) for edge in order.edges],
            "dropped_edges": [_edge(edge, order) for edge in order.dropped],
            **_findings(review),
        }
    )


def check_json(entries: Sequence[PlanEntry]) -> bytes:
    plans = [
        {"plan": e.name, "directory": e.directory, "problem": e.problem, **_findings(e.review)}
        for e in entries
    ]
    hazards = [{**hazard, "plan": plan["plan"]} for plan in plans for hazard in plan.pop("hazards")]
    return msgspec.json.encode(
        {"format_version": FORMAT_VERSION, "plans": plans, "hazards": hazards}
    )


def _findings(review: Review | None) -> Json:
    if review is None:
        return {"errored": True, "hazards": []}
    return {
        "dialect": review.plan.configuration.dialect.name,
        "errored": review.plan.errored,
        "later": sorted(map(str, review.plan.unplanned)),
        "changed_objects": review.changed_objects,
        "without_facts": review.without_facts,
        "notices": review.notices,
        "hazards": [hazard_json(hazard) for hazard in review.hazards],
    }


def hazard_json(hazard: Hazard) -> Json:
    return {
        "code": hazard.code,
        "severity": hazard.severity,
        "repaired": hazard.repaired,
        "repairable": hazard.repairable,
        "allowed": hazard.allowed,
        "addresses": hazard.addresses,
        "summary": hazard.summary,
        "causes": [{"text": each.text, "source": _source(each.source)} for each in hazard.causes],
        "repair": hazard.repair,
        "cure": hazard.cure,
        "source": _source(hazard.source),
    }


def _source(source: Range | None) -> Json | None:
    return {"file": source.file.name, "line": source.line} if source else None


def _step(step: Step) -> Json:
    address = None if step.action is StepAction.JOIN else step.object
    return {
        "id": step.id,
        "action": step.action,
        "address": str(address.instance) if address else None,
        "deposed": address.deposed if address else None,
        "wave": step.wave,
    }


def _edge(edge: Edge, order: Order) -> Json:
    return {
        "before": order.steps[edge.before].id,
        "after": order.steps[edge.after].id,
        "rule": edge.rule,
        "reason": edge.reason,
        "source": _source(edge.source),
    }
