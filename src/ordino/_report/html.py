"""The order as one page that makes no request. html_page/ has the page; this gives it its data."""

import base64
import hashlib
from html import escape
from string import Template

import msgspec

from ordino._addresses import key_text, path_text
from ordino._diagnostics import Range
from ordino._hazards import Hazard, Review
from ordino._order import Edge, Order, Step
from ordino._report.entries import PlanEntry, Verdict, passages, status
from ordino._report.json_values import Json
from ordino._report.style import one_line, plain

_SCRIPTS = ("layout.js", "board.js", "panel.js", "page.js")


def render_html(review: Review, title: str) -> str:
    entry = PlanEntry(title, ".", review)
    verdict = Verdict.of([entry])
    is_repaired = review.order.edges != review.reference_order.edges or any(
        hazard.repaired for hazard in review.hazards
    )
    data = {
        "engine": one_line(review.engine),
        "orders": {"reference": _order(review.reference_order), "safe": _order(review.safe_order)},
        "runs": "safe" if is_repaired else "reference",
        "hazards": [_hazard(hazard) for hazard in review.hazards],
        "failed": review.plan.errored,
        "notices": [plain(text) for text in (entry.failure, *review.notices) if text],
    }
    style = _asset("page.css")
    script = "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("page.html")).substitute(
        title=escape(one_line(title)),
        level=verdict.level or "clean",
        headline=verdict.headline.capitalize(),
        coverage=verdict.coverage,
        reference=review.plan.configuration.dialect.title,
        style=style,
        style_hash=_digest(style),
        script=script,
        script_hash=_digest(script),
        # Without a "<", no text can end the element or open a comment in it.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    from importlib.resources import files

    return (files("ordino._report") / "html_page" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _order(order: Order) -> Json:
    return {
        "steps": [_step(step) for step in order.steps],
        "edges": [_edge(edge) for edge in order.edges],
        "dropped": [_edge(edge) for edge in order.dropped],
        "cyclic": order.is_cyclic,
    }


def _step(step: Step) -> Json:
    fields = {"id": step.id, "action": step.action, "wave": step.wave}
    if not step.change:
        return fields
    instance = step.object.instance
    return fields | {
        "address": str(instance),
        "object": one_line(str(step.object)),
        "block": str(instance.block),
        "module": path_text(instance.module.path),
        "type": str(instance.resource).removesuffix(f".{instance.resource.name}"),
        "name": instance.resource.name,
        "key": key_text(instance.key),
        "moduleKeys": "".join(key_text(key) for _, key in instance.module.steps),
        "change": step.change.action,
        "deposed": step.object.deposed is not None,
    }


def _edge(edge: Edge) -> Json:
    return {
        "before": edge.before,
        "after": edge.after,
        "rule": edge.rule,
        "reason": one_line(edge.reason),
        "source": _place(edge.source),
    }


def _hazard(hazard: Hazard) -> Json:
    return {
        "code": hazard.code,
        "heading": hazard.code.heading,
        "severity": hazard.severity,
        "status": status(hazard),
        "addresses": [one_line(address) for address in hazard.addresses],
        "summary": plain(hazard.summary),
        "causes": [{"text": plain(c.text), "source": _place(c.source)} for c in hazard.causes],
        "cure": [{"code": is_code, "text": text} for is_code, text in passages(hazard.cure)],
        "source": _place(hazard.source),
        "repair": hazard.repair and plain(hazard.repair),
        "allowed": hazard.allowed and plain(hazard.allowed),
    }


def _place(source: Range | None) -> str | None:
    return one_line(str(source)) if source else None
