"""One pull-request comment on any number of plans. What matters least is left out first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from ordino._diagnostics import Range, SourceFile
from ordino._hazards import Hazard, Level
from ordino._order import Edge, StepAction
from ordino._report.entries import PlanEntry, Verdict, passages, status
from ordino._report.markdown_text import code, fenced, prose
from ordino._report.order_text import render_order
from ordino._report.style import Style, counted

# GitHub takes 65,536 characters. Counting bytes is safe however it counts those, and the rest is
# room for the closing note and for what a pipeline adds.
_MOST_BYTES = 64_000
_LONGEST_ORDER = 20_000
_LONGEST_HAZARD = 12_000
_MOST_CAUSES = 20
_MOST_ADDRESSES = 10
_MOST_NOTICES = 10
_MOST_STEPS_IN_FULL = 100
_MARKS = {Level.ERROR: "❌", Level.WARNING: "⚠️", None: "✅"}


class _Rank(IntEnum):
    ERROR = 0
    WARNING = 1
    CLEAN_PLAN = 2
    REMARK = 3
    ORDER = 4


_RANKS: dict[str | None, _Rank] = {"error": _Rank.ERROR, "warning": _Rank.WARNING}


class _Piece(Struct, eq=False):
    noun: str
    rank: _Rank
    text: str
    under: "_Piece | None" = None

    @property
    def size(self) -> int:
        return len(self.text.encode()) + len("\n\n")


def render_markdown(entries: Sequence[PlanEntry]) -> str:
    verdict = Verdict.of(entries)
    scope = f"{len(entries)} plans. " if len(entries) != 1 else ""
    top = f"## {_MARKS[verdict.level]} Ordino: {verdict.headline}\n\n{scope}{verdict.coverage}"
    sections = [list(_section(entry, is_alone=len(entries) == 1)) for entry in entries]
    sections.sort(key=lambda section: section[0].rank)
    pieces = [piece for section in sections for piece in section]
    kept = _fitting(pieces, _MOST_BYTES - len(top.encode()))
    blocks = [top, *(piece.text for piece in pieces if piece in kept)]
    if left_out := Counter(piece.noun for piece in pieces if piece not in kept):
        what = ", ".join(counted(count, noun) for noun, count in left_out.items())
        blocks.append(
            f"---\n\n**Left out to fit in one comment:** {what}. The verdict counts everything. "
            "`ordino check` and `ordino order` print the rest."
        )
    return "\n\n".join(blocks)


def _fitting(pieces: list[_Piece], room: int) -> set[_Piece]:
    kept: set[_Piece] = set()
    for piece in sorted(pieces, key=lambda piece: piece.rank):
        if piece.size <= room and (piece.under is None or piece.under in kept):
            kept.add(piece)
            room -= piece.size
    return kept


def _section(entry: PlanEntry, *, is_alone: bool) -> Iterator[_Piece]:
    verdict, review = Verdict.of([entry]), entry.review
    name = code(entry.name)
    lines = [f"### {name}" if is_alone else f"### {_MARKS[verdict.level]} {name}"]
    if review:
        own = "" if is_alone else f"{verdict.headline.capitalize()}. {verdict.coverage} "
        lines.append(f"{own}The order is that of {prose(review.engine)}.")
    if entry.problem:
        lines += ["**This plan could not be checked.**", fenced(entry.problem)]
    elif entry.failure:
        lines.append(f"**{entry.failure}**")
    if review:
        lines += [f"> {prose(notice)}" for notice in review.notices[:_MOST_NOTICES]]
        if len(review.notices) > _MOST_NOTICES:
            lines.append(f"> And {len(review.notices) - _MOST_NOTICES} more.")
    heading = _Piece("plan", _RANKS.get(verdict.level, _Rank.CLEAN_PLAN), "\n\n".join(lines))
    yield heading
    for hazard in entry.hazards:
        rank = _RANKS.get(status(hazard), _Rank.REMARK)
        yield _Piece("hazard", rank, _hazard(hazard, entry), heading)
    if order := _order(entry):
        yield _Piece("order", _Rank.ORDER, order, heading)


def _hazard(hazard: Hazard, entry: PlanEntry) -> str:
    def at(source: Range | None) -> str:
        return f" ({code(entry.place(source))})" if source else ""

    addresses = [code(address) for address in hazard.addresses[:_MOST_ADDRESSES]]
    if len(hazard.addresses) > _MOST_ADDRESSES:
        addresses.append(f"and {len(hazard.addresses) - _MOST_ADDRESSES} more")
    causes = [prose(cause.text) + at(cause.source) for cause in hazard.causes]
    if len(causes) > _MOST_CAUSES:
        causes[_MOST_CAUSES - 1 : -1] = [f"And {len(causes) - _MOST_CAUSES} more, up to:"]
    blocks = [
        f"#### {status(hazard).capitalize()}: {prose(hazard.code.heading)} ({code(hazard.code)})",
        ", ".join(addresses) + at(hazard.source),
        prose(hazard.summary),
    ]
    if causes:
        blocks += ["**Why**", "\n".join(f"{n}. {cause}" for n, cause in enumerate(causes, 1))]
    if hazard.repair:
        label = "Repaired" if hazard.repaired else "In the safe order"
        blocks.append(f"**{label}:** {prose(hazard.repair)}")
    if hazard.allowed is not None:
        blocks.append(f"**Allowed:** {prose(hazard.allowed)}")
    if hazard.cure:
        blocks.append("**Cure**")
        blocks += [(fenced if is_code else prose)(text) for is_code, text in passages(hazard.cure)]
    if sum(map(len, blocks)) > _LONGEST_HAZARD:
        while sum(map(len, blocks)) > _LONGEST_HAZARD:
            blocks.pop()
        blocks.append("**This is cut short.** `ordino check` prints all of it.")
    return "\n\n".join(blocks)


def _order(entry: PlanEntry) -> str | None:
    review = entry.review
    if not review or entry.failure or review.order.is_cyclic:
        return None
    order = review.order
    count = sum(step.action is not StepAction.JOIN for step in order.steps)
    if not count:
        return None

    @cache
    def renamed(file: SourceFile) -> SourceFile:
        return SourceFile(entry.path(file), file.text)

    def rooted(edge: Edge) -> Edge:
        source = edge.source
        return replace(edge, source=source and replace(source, file=renamed(source.file)))

    order = replace(
        order, edges=tuple(map(rooted, order.edges)), dropped=tuple(map(rooted, order.dropped))
    )
    dialect = review.plan.configuration.dialect
    text = render_order(order, dialect, Style(), in_full=count <= _MOST_STEPS_IN_FULL)
    return (
        f"<details><summary>The order: {counted(count, 'step')}</summary>\n\n"
        f"{fenced(text, _LONGEST_ORDER)}\n\n</details>"
    )
