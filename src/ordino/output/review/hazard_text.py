"""Hazards, rounds, answers and failures for a terminal."""

import posixpath
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ordino.base.diagnostics import Range
from ordino.hazards import (
    Advice,
    Answer,
    Cause,
    Code,
    FailedApply,
    Review,
    Status,
    Story,
    stories_of,
)
from ordino.output.review.entries import passages
from ordino.output.review.telling import Telling, in_brief, in_full, is_abridged
from ordino.output.style import Style, one_line, plain

_WIDTH = 100
_MOST_LISTED = 10


def _prose(text: str, first: str = "  ", rest: str = "  ") -> str:
    return textwrap.fill(
        plain(text),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _advice(advice: Advice, title: str = "") -> Iterator[str]:
    """Code is never wrapped, so that it can be pasted."""
    for is_code, text in passages(advice):
        yield textwrap.indent(text, "    ") if is_code else _prose(title + text)
        title = ""


def _placed(text: str, source: Range | None, directory: str) -> str:
    place = posixpath.normpath(posixpath.join(directory, str(source)))
    return f"{text} ({place})" if source else text


def _chain(causes: Iterable[Cause], directory: str = "") -> Iterator[str]:
    for cause in causes:
        yield _prose(one_line(_placed(cause.text, cause.source, directory)), "    - ", "      ")


def _heading(story: Story, style: Style) -> str:
    paints = {Status.ERROR: style.red, Status.WARNING: style.yellow, Status.NOTE: style.cyan}
    label = paints.get(story.status, style.green)(
        "Note:" if story.status is Status.NOTE else "Hazard:"
    )
    tags = ", ".join([*story.by_code, story.status])
    return f"{style.bold(f'{label} {story.lead.code.heading}')} [{tags}]"


def _telling(told: Telling, cure_title: str, directory: str) -> Iterator[str]:
    first, *further = told.summaries
    yield from map(_prose, [_placed(first, told.source, directory), *further])
    yield from _chain(told.causes, directory)
    yield from (_prose(f"{label}: {text}") for label, text in told.remarks)
    yield from _advice(told.cure, cure_title)


def render_story(story: Story, style: Style, *, verbose: bool, directory: str = "") -> str:
    title = "Lasting cure: " if story.status is Status.REPAIRED else "Cure: "
    tellings = in_full(story) if verbose else [in_brief(story)]
    lines = (line for told in tellings for line in _telling(told, title, directory))
    return "\n".join([_heading(story, style), *lines])


def render_hazards(
    review: Review,
    style: Style,
    *,
    verbose: bool,
    most: int | None = None,
    beside_errors: bool = False,
    directory: str = "",
) -> str:
    """The gravest come last, where the eye lands. `beside_errors`: a cycle is spelled out there."""
    stories = stories_of(review.hazards)
    shown = stories[:most]
    parts = []
    if left_out := len(stories) - len(shown):
        parts.append(f"There are {left_out} more. `ordino check` lists them all.")
    for story in sorted(shown, key=lambda each: -each.rank):
        is_told = beside_errors and story.lead.code is Code.CYCLE
        own = Story((replace(story.lead, causes=()),)) if is_told else story
        parts.append(render_story(own, style, verbose=verbose, directory=directory))
    if not verbose and any(map(is_abridged, shown)):
        parts[-1] += "\n" + style.dim("  This is in brief. -verbose has every cause and cure.")
    return "\n\n".join([*parts, *(plain(f"Notice: {notice}") for notice in review.notices)])


def render_later(review: Review, style: Style) -> str:
    """What a partial plan leaves for its next round."""
    lines = [f"{style.bold('This is one round of several.')} These are planned once it is applied:"]
    lines += _listing(sorted(map(str, review.plan.unplanned)))
    if at_risk := review.plan.at_risk:
        lines += [
            "A later round may destroy or replace:",
            *(f"  {one_line(str(at))}" for at in at_risk),
        ]
    return "\n".join(lines)


def _listing(things: Sequence[object]) -> list[str]:
    lines = [f"  {one_line(str(thing))}" for thing in things[:_MOST_LISTED]]
    return lines + [f"  and {len(things) - _MOST_LISTED} more"] * (len(things) > _MOST_LISTED)


def render_answers(answers: Iterable[Answer], style: Style) -> str:
    return "\n\n".join(
        "\n".join(
            [
                style.bold(one_line(answer.statement)),
                *_chain(answer.causes),
                *_advice(answer.advice),
            ]
        )
        for answer in answers
    )


def render_failed_apply(after: FailedApply, style: Style) -> str:
    counts = f"{len(after.finished)} finished, {len(after.failed)} failed"
    lines = [f"{style.bold('The apply stopped:')} {counts}, {len(after.not_run)} did not run."]
    waited = [
        f"{step}, which waited for {culprit}" if culprit else step
        for step, culprit in after.not_run
    ]
    sections: dict[str, Sequence[object]] = {
        "Finished, and in the state:": after.finished,
        "Failed:": [step for step, _ in after.failed],
        "Did not run:": waited,
        "Deposed (old objects that still exist, for the next apply to destroy):": after.deposed,
        "Tainted (made only in part, and replaced by the next apply):": after.tainted,
    }
    for title, things in sections.items():
        if things:
            lines += [title, *_listing(things)]
    lines += [_prose(cause, "", "") for _, causes in after.failed for cause in causes]
    first = "mend the cause, and " if after.failed else ""
    lines.append(f"Next: {first}run {style.bold('ordino plan')} to see what is left.")
    return "\n".join(lines)
