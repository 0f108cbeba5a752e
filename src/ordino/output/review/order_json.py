"""`ordino order -json` and `ordino check -json`, which docs/json.md describes."""

from collections.abc import Sequence

import msgspec

from ordino.base.diagnostics import Range
from ordino.base.estate_addresses import local, root_of
from ordino.engine.estate import unlinked_states
from ordino.engine.order import Edge, Order, Step, StepAction
from ordino.hazards import Hazard, Review, advice_text
from ordino.output.compatible.plan_json import describe_at_risk
from ordino.output.json_values import Json, address_json
from ordino.output.review.entries import PlanEntry
from ordino.output.review.root_order import jobs_of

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
            **_estate(review),
        }
    )


def check_json(entries: Sequence[PlanEntry]) -> bytes:
    plans = [
        {"plan": e.name, "directory": e.directory, "problem": e.problem, **_findings(e.review)}
        for e in entries
        if not e.plans
    ]
    hazards = [{**hazard, "plan": plan["plan"]} for plan in plans for hazard in plan.pop("hazards")]
    together: Json = {}
    for entry in entries:
        together |= _estate(entry.review)
        if entry.plans and entry.review:
            hazards += [{**hazard_json(h), "plan": entry.plans[h.roots[0]]} for h in entry.hazards]
            together["notices"] = entry.review.notices
    return msgspec.json.encode(
        {"format_version": FORMAT_VERSION, "plans": plans, "hazards": hazards, **together}
    )


def _estate(review: Review | None) -> Json:
    if not (review and review.plan.parts):
        return {}
    outside = [address_json(at) for at in unlinked_states(review.plan)]
    return {"root_order": jobs_of(review), "unjudged_states": outside}


def _findings(review: Review | None) -> Json:
    if review is None:
        return {"errored": True, "hazards": []}
    return {
        "dialect": review.plan.configuration.dialect.name,
        "errored": review.plan.errored,
        "later": sorted(map(str, review.plan.unplanned)),
        "at_risk": describe_at_risk(review.plan),
        "changed_objects": review.changed_objects,
        "without_facts": review.without_facts,
        "unjudged_types": review.unjudged_types,
        "notices": review.notices,
        "hazards": [hazard_json(hazard) for hazard in review.hazards],
    }


def hazard_json(hazard: Hazard) -> Json:
    each = [*map(root_of, hazard.addresses)]
    roots = {"root": each[0], "roots": each} if any(each) else {}
    return {
        "code": hazard.code,
        "severity": hazard.severity,
        "repaired": hazard.repaired,
        "repairable": hazard.repairable,
        "allowed": hazard.allowed,
        "addresses": [str(local(at)) for at in hazard.addresses],
        **roots,
        "summary": hazard.summary,
        "causes": [{"text": each.text, "source": _source(each.source)} for each in hazard.causes],
        "repair": hazard.repair,
        "cure": advice_text(hazard.cure),
        "source": _source(hazard.source),
    }


def _source(source: Range | None) -> Json | None:
    return {"file": source.file.name, "line": source.line} if source else None


def _step(step: Step) -> Json:
    address = None if step.action is StepAction.JOIN else step.object
    return {
        "id": step.id,
        "action": step.action,
        **(address_json(address.instance) if address else {"address": None}),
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
