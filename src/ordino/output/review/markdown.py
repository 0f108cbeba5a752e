"""One pull-request comment on any number of plans. What matters least is left out first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.diagnostics import Range, SourceFile
from ordino.engine.order import Edge, StepAction
from ordino.hazards import Level, Story, judge, stories_of
from ordino.output.review.entries import PlanEntry, passages
from ordino.output.review.markdown_text import code, fenced, prose
from ordino.output.review.order_text import render_order
from ordino.output.review.root_order import render_root_order
from ordino.output.review.telling import Telling, in_brief, in_full, is_abridged
from ordino.output.review.verdict_text import coverage, headline
from ordino.output.style import Style, counted, one_line

# GitHub takes 65,536 characters. Counting bytes is safe however it counts those, and the rest is
# room for the closing note and for what a pipeline adds.
_MOST_BYTES = 64_000
_LONGEST_ORDER = 20_000
_LONGEST_HAZARD = 12_000
_ROOM_FOR_TAGS = 100
_MOST_NOTICES = 10
_ADDRESSES_A_PIECE = 100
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
    verdict = judge([entry.review for entry in entries])
    count = sum(not entry.plans for entry in entries)
    scope = f"{count} plans. " if count != 1 else ""
    title = f"## {_MARKS[verdict.level]} Ordino: {headline(verdict)}"
    top = f"{title}\n\n{scope}{prose(coverage(verdict))}".rstrip()
    for entry in entries:
        if entry.review and (root_order := render_root_order(entry.review)):
            top += f"\n\n{fenced(root_order, _LONGEST_HAZARD)}"
    entries = [
        e
        for e in entries
        if not e.plans or e.hazards or (e.review and e.review.notices) or len(entries) == 1
    ]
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
    verdict, review = judge([entry.review]), entry.review
    name = code(entry.name)
    lines = [f"### {name}" if is_alone else f"### {_MARKS[verdict.level]} {name}"]
    if review:
        own = [] if is_alone else [f"{headline(verdict).capitalize()}.", prose(coverage(verdict))]
        lines.append(
            " ".join(filter(None, [*own, f"The order is that of {prose(review.engine)}."]))
        )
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
    for story in stories_of(entry.hazards):
        rank = _RANKS.get(story.status, _Rank.REMARK)
        yield _Piece("hazard", rank, _story(story, entry), heading)
    for text in _at_risk(entry):
        yield _Piece("list of objects at risk", max(heading.rank, _Rank.WARNING), text, heading)
    if order := _order(entry):
        yield _Piece("order", _Rank.ORDER, order, heading)


def _at_risk(entry: PlanEntry) -> Iterator[str]:
    """In several pieces, so that a list too long for one comment is not left out as a whole."""
    lines = [one_line(str(at)) for at in entry.review.plan.at_risk] if entry.review else []
    for start in range(0, len(lines), _ADDRESSES_A_PIECE):
        block = fenced("\n".join(lines[start : start + _ADDRESSES_A_PIECE]), _MOST_BYTES)
        yield block if start else f"**{entry.later_losses}**\n\n{block}"


def _story(story: Story, entry: PlanEntry) -> str:
    codes = ", ".join(map(code, story.by_code))
    title = f"#### {story.status.capitalize()}: {prose(story.lead.code.heading)} ({codes})"
    blocks = [title, *_telling(in_brief(story), entry)]
    if is_abridged(story):
        whole = [block for told in in_full(story) for block in _telling(told, entry)]
        if sum(map(len, blocks + whole)) <= _LONGEST_HAZARD:
            blocks += ["<details><summary>Every cause and cure</summary>", *whole, "</details>"]
        else:
            blocks.append("This is in brief. `ordino check -verbose` has every cause and cure.")
    if sum(map(len, blocks)) > _LONGEST_HAZARD + _ROOM_FOR_TAGS:
        while sum(map(len, blocks)) > _LONGEST_HAZARD:
            blocks.pop()
        blocks.append("**This is cut short.** `ordino check -verbose` prints all of it.")
    return "\n\n".join(blocks)


def _telling(told: Telling, entry: PlanEntry) -> Iterator[str]:
    def at(source: Range | None) -> str:
        return f" ({code(entry.place(source))})" if source else ""

    yield prose(" ".join(told.summaries)) + at(told.source)
    if told.causes:
        causes = (prose(cause.text) + at(cause.source) for cause in told.causes)
        yield "\n".join(f"{n}. {cause}" for n, cause in enumerate(causes, 1))
    yield from (f"**{prose(label)}:** {prose(text)}" for label, text in told.remarks)
    if told.cure:
        yield "**Cure**"
        yield from ((fenced if is_code else prose)(text) for is_code, text in passages(told.cure))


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
