"""What the Markdown, SARIF and HTML reports share: the plans that they cover."""

import posixpath
from collections.abc import Iterator, Mapping
from itertools import groupby

from msgspec import Struct

from ordino.base.diagnostics import Range, SourceFile
from ordino.hazards import Advice, Hazard, Review
from ordino.output.compatible import summarize
from ordino.output.style import plain

INCOMPLETE = "Planning failed, so this plan is incomplete and may hide other hazards."


class PlanEntry(Struct, frozen=True):
    """A plan file with its review, or the reason why it has none."""

    name: str
    """Of the plan file. Like `directory`, it is relative to the repository's root."""
    directory: str
    """Of the root module."""
    review: Review | None = None
    problem: str | None = None
    plans: Mapping[str, str] = {}
    """If it stands for the plans of several roots, the name of each root's."""

    @property
    def hazards(self) -> tuple[Hazard, ...]:
        return self.review.hazards if self.review else ()

    @property
    def failure(self) -> str | None:
        """Why this plan cannot be called clean, whatever its hazards."""
        if self.problem or not self.review:
            return self.problem or "This plan could not be read."
        return INCOMPLETE if self.review.plan.errored else None

    @property
    def later_losses(self) -> str | None:
        """The sentence that leads to the objects which a later round may take."""
        if not (self.review and self.review.plan.at_risk):
            return None
        return (
            f"This is one round of several, with up to {summarize(self.review.plan).remove} to "
            "destroy. A later round may destroy or replace:"
        )

    def path(self, file: SourceFile) -> str:
        return posixpath.normpath(posixpath.join(self.directory, file.name))

    def place(self, source: Range) -> str:
        return f"{self.path(source.file)}:{source.line}"


def passages(advice: Advice) -> Iterator[tuple[bool, str]]:
    """Each with whether it is code. Adjacent code is one passage, to be pasted whole."""
    for is_code, parts in groupby(advice, lambda part: not isinstance(part, str)):
        texts = [plain(part if isinstance(part, str) else part.text.rstrip("\n")) for part in parts]
        yield from ((is_code, text) for text in (["\n".join(texts)] if is_code else texts))
