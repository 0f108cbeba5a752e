"""`ordino order -json`, which docs/json.md describes."""

import msgspec

from ordino._diagnostics import Range
from ordino._dialect import Dialect
from ordino._order import Edge, Order, Step, StepAction
from ordino._report.json_values import Json

FORMAT_VERSION = "1.0"


def order_json(order: Order, dialect: Dialect) -> bytes:
    return msgspec.json.encode(
        {
            "format_version": FORMAT_VERSION,
            "dialect": dialect.name,
            "steps": [_step(step) for step in order.steps],
            "edges": [_edge(edge, order) for edge in order.edges],
            "dropped_edges": [_edge(edge, order) for edge in order.dropped],
            "hazards": [],
        }
    )


def source_json(source: Range | None) -> Json | None:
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
        "source": source_json(edge.source),
    }
