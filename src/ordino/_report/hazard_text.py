"""Hazards, rounds, answers and failures for a terminal."""

import posixpath
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ordino._hazards import Aftermath, Answer, Cause, Code, Hazard, Level, Review
from ordino._report.hazard_digest import condensed, without_repeats
from ordino._report.style import Style, counted, one_line, plain

_WIDTH = 100
_MOST_HAZARDS = 20
_MOST_LISTED = 10


def _prose(text: str, first: str = "  ", rest: str = "  ") -> Iterator[str]:
    """A line that starts with two spaces is code, and stays whole so that it can be pasted."""
    for number, line in enumerate(plain(text).split("\n")):
        if line.startswith("  "):
            yield rest + line
        else:
            yield textwrap.fill(
                line,
                _WIDTH,
                initial_indent=rest if number else first,
                subsequent_indent=rest,
                break_long_words=False,
                break_on_hyphens=False,
            )


def _chain(causes: Iterable[Cause], directory: str = "") -> Iterator[str]:
    for cause in causes:
        place = posixpath.normpath(posixpath.join(directory, str(cause.source)))
        text = f"{cause.text} ({place})" if cause.source else cause.text
        yield from _prose(one_line(text), "    - ", "      ")


def render_hazard(hazard: Hazard, style: Style, *, directory: str = "") -> str:
    is_settled = hazard.repaired or hazard.allowed is not None
    paint = {Level.ERROR: style.red, Level.WARNING: style.yellow, Level.NOTE: style.cyan}
    status = "repaired" if hazard.repaired else "allowed" if hazard.allowed else hazard.severity
    label = (style.green if is_settled else paint[hazard.severity])(
        "Note:" if hazard.severity is Level.NOTE else "Hazard:"
    )
    lines = [f"{style.bold(f'{label} {hazard.code.heading}')} [{hazard.code}, {status}]"]
    lines += [*_prose(hazard.summary), *_chain(hazard.causes, directory)]
    remarks = {
        "Repair" if hazard.repaired else "With the safe order": hazard.repair,
        "Allowed": None if hazard.repaired else hazard.allowed,
        "Lasting cure" if hazard.repaired else "Cure": hazard.cure,
    }
    lines += [
        line for title, text in remarks.items() if text for line in _prose(f"{title}: {text}")
    ]
    return "\n".join(lines)


def render_hazards(
    review: Review, style: Style, *, in_full: bool, beside_errors: bool = False, directory: str = ""
) -> str:
    """The gravest come last, where the eye lands. `beside_errors`: a cycle is spelled out there."""
    hazards = condensed(review.hazards, most_merged=None if in_full else _MOST_LISTED)
    left_out = 0 if in_full else max(len(hazards) - _MOST_HAZARDS, 0)
    parts = [f"There are {left_out} more. `ordino check` lists them all."] * bool(left_out)
    for each in without_repeats(hazards[left_out:]):
        shown = replace(each, causes=()) if beside_errors and each.code is Code.CYCLE else each
        parts.append(render_hazard(shown, style, directory=directory))
    return "\n\n".join([*parts, *(plain(f"Notice: {notice}") for notice in review.notices)])


def render_verdict(review: Review, style: Style) -> str:
    grave = [each for each in review.hazards if each.severity is not Level.NOTE]
    counts = {
        "error": sum(each.is_open_at(Level.ERROR) for each in grave),
        "warning": sum(
            e.is_open_at(Level.WARNING) and not e.is_open_at(Level.ERROR) for e in grave
        ),
    }
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    settled = {
        "repaired": sum(each.repaired for each in grave),
        "allowed": sum(each.allowed is not None and not each.repaired for each in grave),
    }
    parts += [f"{count} {word}" for word, count in settled.items() if count]
    verdict = ", ".join(parts) or (
        "not known, as the plan failed" if review.plan.errored else "none"
    )
    changed = counted(review.changed_objects, "changed object")
    return f"{style.bold('Hazards:')} {verdict}. {review.without_facts} of {changed} had no facts."


def render_later(review: Review, style: Style) -> str:
    """What a partial plan leaves for its next round."""
    lines = [f"{style.bold('This is one round of several.')} These are planned once it is applied:"]
    lines += _listing(sorted(map(str, review.plan.unplanned)))
    if review.at_risk:
        lines += ["A later round may destroy or replace:", *_listing(review.at_risk)]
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
                *(_prose(answer.advice) if answer.advice else ()),
            ]
        )
        for answer in answers
    )


def render_aftermath(after: Aftermath, style: Style) -> str:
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
    for _, holding in after.failed:
        if holding:
            lines += _prose(holding, "", "")
    first = "mend the cause, and " if after.failed else ""
    lines.append(f"Next: {first}run {style.bold('ordino plan')} to see what is left.")
    return "\n".join(lines)
