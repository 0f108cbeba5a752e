"""Hazards in GitLab's code quality format, which a merge request shows beside the lines."""

from collections.abc import Iterator, Sequence

import msgspec

from ordino.hazards import FailOn, Status, stories_of
from ordino.output.json_values import Json
from ordino.output.review.annotations import NOT_CHECKED, explanation, fingerprint, source_of
from ordino.output.review.entries import PlanEntry
from ordino.output.style import plain


def render_code_quality(entries: Sequence[PlanEntry], fail_on: FailOn) -> bytes:
    return msgspec.json.encode([found for entry in entries for found in _findings(entry, fail_on)])


def _findings(entry: PlanEntry, fail_on: FailOn) -> Iterator[Json]:
    if entry.failure:
        yield {
            "check_name": NOT_CHECKED,
            "description": plain(f"{entry.name}: {entry.failure}"),
            "fingerprint": fingerprint(NOT_CHECKED, entry.name),
            "severity": "blocker",
            "location": {"path": plain(entry.name), "lines": {"begin": 1}},
        }
    for story in stories_of(entry.hazards):
        source, code = source_of(story), story.lead.code
        mild = "minor" if story.status is Status.WARNING else "info"
        yield {
            "check_name": code,
            "description": plain(explanation(story, entry)),
            "fingerprint": fingerprint(code, entry.name, *map(str, story.addresses)),
            "severity": "critical" if any(map(fail_on.is_met_by, story.hazards)) else mild,
            "location": {
                "path": plain(entry.path(source.file) if source else entry.name),
                "lines": {"begin": source.line if source else 1},
            },
        }
