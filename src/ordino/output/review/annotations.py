"""A story as a remark on one line of a file, for SARIF and for GitLab's code quality."""

import hashlib

import msgspec

from ordino.base.diagnostics import Range
from ordino.hazards import Story, advice_text
from ordino.output.review.entries import PlanEntry
from ordino.output.review.telling import in_brief
from ordino.output.style import plain

NOT_CHECKED = "not-checked"


def source_of(story: Story) -> Range | None:
    own = (each.source for each in story.hazards)
    causes = (cause.source for each in story.hazards for cause in each.causes)
    return next(filter(None, (*own, *causes)), None)


def explanation(story: Story, entry: PlanEntry) -> str:
    told = in_brief(story)
    causes = "\n".join(
        f"{number}. {cause.text}" + (f" ({entry.place(cause.source)})" if cause.source else "")
        for number, cause in enumerate(told.causes, 1)
    )
    remarks = (f"{label}: {text}" for label, text in told.remarks)
    parts = " ".join(told.summaries), causes, *remarks, advice_text(told.cure)
    return "\n\n".join(filter(None, parts))


def fingerprint(*parts: str) -> str:
    return hashlib.sha256(msgspec.json.encode([plain(part) for part in parts])).hexdigest()
