"""The order as one page that makes no request. html_page/ has the page; this gives it its data."""

import base64
import hashlib
from collections.abc import Sequence
from html import escape
from string import Template

import msgspec
from msgspec.structs import replace

from ordino.base.addresses import key_text, path_text
from ordino.base.diagnostics import Diagnostic, Range
from ordino.engine.changes import Action
from ordino.engine.order import DestroyTiming, Edge, Order, Step
from ordino.hazards import Review, Story, judge, stories_of
from ordino.output.json_values import Json
from ordino.output.review.entries import PlanEntry, passages
from ordino.output.review.telling import Telling, in_brief, in_full, is_abridged
from ordino.output.review.verdict_text import coverage, headline
from ordino.output.style import one_line, plain

_SCRIPTS = ("layout.js", "names.js", "board.js", "panel.js", "address_bar.js", "page.js")
_CREATE_FIRST: dict[DestroyTiming | None, str] = {
    DestroyTiming.LAST_AS_ASKED: "its block sets create_before_destroy",
    DestroyTiming.LAST_AS_INHERITED: "a block that depends on it sets create_before_destroy",
    DestroyTiming.LAST_AS_STORED: "the state records create_before_destroy",
    DestroyTiming.LAST_BY_REPAIR: "Ordino has repaired the order",
}


def render_html(review: Review, title: str, errors: Sequence[Diagnostic] = ()) -> str:
    entry = PlanEntry(title, ".", review)
    verdict = judge([review])
    is_repaired = review.order.edges != review.reference_order.edges or any(
        hazard.repaired for hazard in review.hazards
    )
    runs, other = ("safe", "reference") if is_repaired else ("reference", "safe")
    supposed = (replace(h, repaired=h.repairable and not is_repaired) for h in review.hazards)
    is_same = review.safe_order == review.reference_order
    data = {
        "engine": one_line(review.engine),
        "orders": {
            "reference": _order(review.reference_order),
            "safe": None if is_same else _order(review.safe_order),
        },
        "verdicts": {
            runs: _verdict(review),
            other: _verdict(replace(review, hazards=tuple(supposed))),
        },
        "runs": runs,
        "failed": review.plan.errored,
        "errors": [_error(each) for each in errors],
        "later": entry.later_losses,
        "atRisk": [one_line(str(at)) for at in review.plan.at_risk],
        "notices": [plain(text) for text in (entry.failure, *review.notices) if text],
    }
    style = _asset("page.css")
    script = "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("page.html")).substitute(
        title=escape(one_line(title)),
        level=verdict.level or "clean",
        headline=headline(verdict).capitalize(),
        coverage=escape(coverage(verdict)),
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

    return (files("ordino.output.review") / "html_page" / name).read_text(encoding="utf-8")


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
    instance, is_replaced = step.object.instance, step.change.action is Action.REPLACE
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
        "createFirst": _CREATE_FIRST.get(step.timing) if is_replaced else None,
    }


def _edge(edge: Edge) -> Json:
    return {
        "before": edge.before,
        "after": edge.after,
        "rule": edge.rule,
        "reason": one_line(edge.reason),
        "source": _place(edge.source),
    }


def _verdict(review: Review) -> Json:
    """Hazards describe Terraform's order, so whether one is repaired depends on the view."""
    verdict = judge([review])
    return {
        "level": verdict.level or "clean",
        "headline": headline(verdict).capitalize(),
        "hazards": [_story(story) for story in stories_of(review.hazards)],
    }


def _story(story: Story) -> Json:
    return {
        "key": f"{story.lead.code} {story.addresses[0] if story.addresses else ''}",
        "codes": list(story.by_code),
        "heading": story.lead.code.heading,
        "status": story.status,
        "addresses": [one_line(str(address)) for address in story.addresses],
        "brief": _telling(in_brief(story)),
        "full": [_telling(told) for told in in_full(story)] if is_abridged(story) else [],
    }


def _telling(told: Telling) -> Json:
    return {
        "summary": plain(" ".join(told.summaries)),
        "source": _place(told.source),
        "causes": [{"text": plain(c.text), "source": _place(c.source)} for c in told.causes],
        "remarks": [{"label": plain(label), "text": plain(text)} for label, text in told.remarks],
        "cure": [{"code": is_code, "text": text} for is_code, text in passages(told.cure)],
    }


def _error(diagnostic: Diagnostic) -> Json:
    return {
        "summary": plain(diagnostic.summary),
        "detail": plain(diagnostic.detail),
        "source": _place(diagnostic.subject),
    }


def _place(source: Range | None) -> str | None:
    return one_line(str(source)) if source else None
