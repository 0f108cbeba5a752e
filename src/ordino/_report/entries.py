"""What the Markdown, SARIF and HTML reports share: the plans they cover, and the verdict."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import dedent

from msgspec import Struct

from ordino._diagnostics import Range, SourceFile
from ordino._hazards import Hazard, Level, Review
from ordino._report.style import counted, plain

INCOMPLETE = "Planning failed, so this plan is incomplete and may hide other hazards."


class PlanEntry(Struct, frozen=True):
    """A plan file with its review, or the reason why it has none."""

    name: str
    """Of the plan file. Like `directory`, it is relative to the repository's root."""
    directory: str
    """Of the root module."""
    review: Review | None = None
    problem: str | None = None

    @property
    def hazards(self) -> tuple[Hazard, ...]:
        return self.review.hazards if self.review else ()

    @property
    def failure(self) -> str | None:
        """Why this plan cannot be called clean, whatever its hazards."""
        if self.problem or not self.review:
            return self.problem or "This plan could not be read."
        return INCOMPLETE if self.review.plan.errored else None

    def path(self, file: SourceFile) -> str:
        return posixpath.normpath(posixpath.join(self.directory, file.name))

    def place(self, source: Range) -> str:
        return f"{self.path(source.file)}:{source.line}"


class Verdict(Struct, frozen=True):
    level: Level | None
    """The gravest thing left open, where a plan that was not checked counts as an error."""
    headline: str
    coverage: str

    @classmethod
    def of(cls, entries: Sequence[PlanEntry]) -> "Verdict":
        reviews = [entry.review for entry in entries if entry.review]
        hazards = Counter(status(hazard) for entry in entries for hazard in entry.hazards)
        failed = sum(entry.failure is not None for entry in entries)
        unread = len(entries) - len(reviews) + sum(bool(e.review and e.problem) for e in entries)
        grave = [counted(hazards[kind], kind) for kind in ("error", "warning") if hazards[kind]]
        if unread:
            grave.append(f"{counted(unread, 'plan')} could not be checked")
        if failed > unread:
            grave.append(f"{counted(failed - unread, 'plan')} failed")
        mild = [f"{hazards[kind]} {kind}" for kind in ("repaired", "allowed") if hazards[kind]]
        clean = "no open hazards" if mild else "no hazards"
        if hazards["note"]:
            mild.append(counted(hazards["note"], "note"))
        level = Level.ERROR if failed or hazards["error"] else Level.WARNING if grave else None
        changed = counted(sum(review.changed_objects for review in reviews), "changed object")
        return cls(
            level,
            ", ".join((grave or [clean]) + mild),
            f"{sum(review.without_facts for review in reviews)} of {changed} had no facts.",
        )


def status(hazard: Hazard) -> str:
    """`repaired`, `allowed`, or else its severity."""
    if hazard.repaired:
        return "repaired"
    return hazard.severity.value if hazard.allowed is None else "allowed"


def passages(text: str) -> Iterator[tuple[bool, str]]:
    """The paragraphs and the runs of indented code in a cure, each with whether it is code."""
    lines = plain(text).split("\n")
    is_code = False

    def kind(line: str) -> bool:
        nonlocal is_code
        is_code = line.startswith("  ") if line.strip() else is_code
        return is_code

    for code, run in groupby(lines, kind):
        passage = "\n".join(run)
        parts = [dedent(passage).strip("\n")] if code else passage.split("\n\n")
        yield from ((code, part) for part in parts if part.strip())
