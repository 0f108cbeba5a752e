"""An order as a saved plan keeps it: its steps point to the plan's changes."""

from ordino.engine.changes import (
    Plan,
)
from ordino.engine.order import Edge, Fallback, Order, Step
from ordino.operations.planfile.plan_format import (
    SavedEdge,
    SavedFallback,
    SavedOrder,
    SavedStep,
)
from ordino.operations.planfile.review_format import (
    pack_range,
    unpack_range,
)


def pack_order(order: Order, plan: Plan) -> SavedOrder:
    index = {change.object: position for position, change in enumerate(plan.changes)}

    def pack(edge: Edge) -> SavedEdge:
        return SavedEdge(edge.before, edge.after, edge.rule, edge.reason, pack_range(edge.source))

    steps = [
        SavedStep(
            s.id,
            s.action,
            index[s.object] if s.change else None,
            s.wave,
            s.stores_create_first,
            s.timing,
        )
        for s in order.steps
    ]
    return SavedOrder(
        steps, [*map(pack, order.edges)], [*map(pack, order.dropped)], order.is_cyclic
    )


def unpack_order(saved: SavedOrder, plan: Plan) -> Order:
    def unpack(edge: SavedEdge) -> Edge:
        source = unpack_range(edge.source, plan.configuration.files)
        return Edge(edge.before, edge.after, edge.rule, edge.reason, source)

    def step(s: SavedStep) -> Step:
        change = None if s.change is None else plan.changes[s.change]
        return Step(s.id, s.action, change, s.wave, s.stores_create_first, s.timing)

    edges, dropped = tuple(map(unpack, saved.edges)), tuple(map(unpack, saved.dropped))
    return Order(tuple(map(step, saved.steps)), edges, saved.is_cyclic, dropped)


def pack_fallback(fallback: Fallback, plan: Plan) -> SavedFallback:
    harmful = [at for at, change in enumerate(plan.changes) if change.object in fallback.harmful]
    return SavedFallback(pack_order(fallback.order, plan), harmful)


def unpack_fallback(saved: SavedFallback, plan: Plan) -> Fallback:
    harmful = frozenset(plan.changes[at].object for at in saved.harmful)
    return Fallback(unpack_order(saved.order, plan), harmful)
