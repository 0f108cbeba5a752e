"""The order for a terminal: the steps, and under each what it waits for and why."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from ordino.base.dialect import Dialect
from ordino.engine.changes import Action
from ordino.engine.order import Edge, Order, Rule, Step, StepAction
from ordino.output.style import Style, counted, one_line

_MOST_UNFOLDED = 40
_MOST_ROWS = 100
_SIGNS = {
    StepAction.CREATE: Action.CREATE,
    StepAction.UPDATE: Action.UPDATE,
    StepAction.READ: Action.READ,
    StepAction.DESTROY: Action.DELETE,
    StepAction.FORGET: Action.FORGET,
    StepAction.IMPORT: Action.IMPORT,
}

_Waits = dict[str, dict[int, None]]
"""For each reason, the rows that are waited for."""


class _Row(Struct):
    label: str
    steps: list[Step]
    waits: _Waits = {}


def size_of(order: Order) -> int:
    return sum(step.action is not StepAction.JOIN for step in order.steps)


def _extent(order: Order, dialect: Dialect) -> str:
    waves = counted(max(step.wave for step in order.steps), "wave")
    return f"{counted(size_of(order), 'step')} in {waves}, {dialect.title} dialect"


def render_order_in_a_line(order: Order, dialect: Dialect, style: Style) -> str:
    dropped = f", {counted(len(order.dropped), 'wait')} given up" * bool(order.dropped)
    return f"{style.bold('Order:')} {_extent(order, dialect)}{dropped}. `ordino order` shows it."


def render_order(order: Order, dialect: Dialect, style: Style, *, in_full: bool) -> str:
    """Unless it is asked for in full, a large order folds instances into their blocks."""
    if not (count := size_of(order)):
        return f"Order: no steps ({dialect.title} dialect)."
    is_large = count > _MOST_UNFOLDED
    rows = _rows(order, folded=is_large and not in_full, with_joins=is_large and in_full)
    lines = [f"{style.bold('Order')} ({_extent(order, dialect)}):"]
    shown = rows if in_full else rows[:_MOST_ROWS]
    width = max(len(row.label) for row in shown)
    for wave, members in groupby(shown, lambda row: row.steps[0].wave):
        if in_full:
            lines.append(style.dim(f"Wave {wave}"))
        for row in members:
            lines.append(f"  {row.label:>{width}}.{_title(row, style)}")
            for reason, awaited in row.waits.items():
                after = _spans([rows[index].label for index in sorted(awaited)])
                lines.append(f"  {'':{width}}       {style.dim(f'after {after}:')} {reason}")
    if is_large and not in_full:
        more = f"And {len(rows) - len(shown)} more. " if len(shown) < len(rows) else ""
        lines.append(style.dim(f"  {more}`ordino order` lists every step."))
    for edge in order.dropped:
        awaited_step, step = order.steps[edge.before], order.steps[edge.after]
        lines.append(
            f"  To avoid a cycle between providers, {step} does not wait for {awaited_step}, "
            f"although {edge_text(edge)}."
        )
    return "\n".join(lines)


def edge_text(edge: Edge) -> str:
    return one_line(edge.reason + (f" ({edge.source})" if edge.source else ""))


def _rows(order: Order, *, folded: bool, with_joins: bool) -> list[_Row]:
    rows: list[_Row] = []
    row_of: dict[int, int] = {}
    found: dict[Hashable, int] = {}
    behind_join: dict[int, _Waits] = {}
    for position, step in enumerate(order.steps):
        if step.action is StepAction.JOIN and not with_joins:
            waits = behind_join[position] = {}
        else:
            key = (step.action, step.object.instance.block, step.wave) if folded else position
            if key not in found:
                found[key] = len(rows)
                rows.append(_Row(str(len(rows) + 1) if folded else step.id, []))
            row_of[position] = found[key]
            rows[found[key]].steps.append(step)
            waits = rows[found[key]].waits
        if folded and len(rows) > _MOST_ROWS and row_of.get(position, _MOST_ROWS) >= _MOST_ROWS:
            continue  # It is only counted.
        for edge in order.waits[position]:
            own = "" if edge.rule is Rule.JOIN and not with_joins else edge_text(edge)
            behind = behind_join.get(edge.before) or {"": {row_of[edge.before]: None}}
            for reason, awaited in behind.items():
                waits.setdefault("; ".join(filter(None, (own, reason))), {}).update(awaited)
    return rows


def _title(row: _Row, style: Style) -> str:
    step = row.steps[0]
    if step.action is StepAction.JOIN:
        return style.dim(f"    {step}")
    sign = style.symbol(_SIGNS[step.action])
    if len(row.steps) > 1:
        return f"{sign} {step.object.instance.block} ({len(row.steps)} instances)"
    is_old = step.action is StepAction.DESTROY and step.change and step.change.create_first
    return f"{sign} {step.object}" + (" (the old object)" if is_old else "")


def _spans(labels: Sequence[str]) -> str:
    """`1, 2, 5-9, j1`"""

    def runs() -> Iterator[list[str]]:
        def offset(pair: tuple[int, str]) -> object:
            return int(pair[1]) - pair[0] if pair[1].isdigit() else pair

        for _, run in groupby(enumerate(labels), offset):
            yield [label for _, label in run]

    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs())
