"""Hazards as SARIF 2.1.0, for code scanning. It has lines, and no snippets of them."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from urllib.parse import quote

import msgspec

from ordino import __version__
from ordino.base.diagnostics import Range
from ordino.hazards import Code, FailOn, Level, Status, Story, judge, stories_of
from ordino.output.json_values import Json
from ordino.output.review.annotations import NOT_CHECKED, explanation, fingerprint, source_of
from ordino.output.review.entries import PlanEntry
from ordino.output.review.verdict_text import coverage, headline
from ordino.output.style import plain

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_MOST_RELATED = 100
_AT_RISK = "at-risk"
_RULES = {code.value: code.heading for code in Code} | {
    NOT_CHECKED: "the plan failed, or could not be read",
    _AT_RISK: "a later round may destroy or replace objects",
}


def render_sarif(entries: Sequence[PlanEntry], fail_on: FailOn) -> bytes:
    """Whatever fails the check has the level `error`, so that code scanning agrees with it."""
    verdict = judge([entry.review for entry in entries])
    notifications = [
        {
            "level": "note",
            "message": _message(f"Ordino: {headline(verdict)}. {coverage(verdict)}".rstrip()),
        },
        *(
            {"level": "warning", "message": _message(f"{entry.name}: {notice}")}
            for entry in entries
            if entry.review
            for notice in entry.review.notices
        ),
        *(
            {"level": "note", "message": _message(f"{entry.name}: {explanation(story, entry)}")}
            for entry in entries
            for story in stories_of(entry.hazards)
            if story.status is Status.ALLOWED
        ),
    ]
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "Ordino", "version": __version__, "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": not any(entry.failure for entry in entries),
                "toolExecutionNotifications": notifications,
            }
        ],
        "results": [result for entry in entries for result in _results(entry, fail_on)],
    }
    return msgspec.json.encode({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _results(entry: PlanEntry, fail_on: FailOn) -> Iterator[Json]:
    # A result as well as a failed invocation, since viewers show a run without results as clean.
    if entry.failure:
        yield {
            "ruleId": NOT_CHECKED,
            "level": "error",
            "message": _message(f"{entry.name}: {entry.failure}"),
            "locations": [{"physicalLocation": _physical(entry, None)}],
            "partialFingerprints": _fingerprints(NOT_CHECKED, entry.name),
        }
    if entry.review and entry.later_losses:
        addresses = [plain(str(at)) for at in entry.review.plan.at_risk]
        logical = [{"fullyQualifiedName": each, "kind": "resource"} for each in addresses]
        yield {
            "ruleId": _AT_RISK,
            "level": "note",
            "message": _message("\n".join([entry.later_losses, *addresses])),
            "locations": [
                {"physicalLocation": _physical(entry, None), "logicalLocations": logical}
            ],
            "partialFingerprints": _fingerprints(_AT_RISK, entry.name),
        }
    for story in stories_of(entry.hazards):
        # GitHub ignores a result's `suppressions`, and closes an alert only once it is gone.
        if story.status is not Status.ALLOWED:
            yield _result(story, entry, fail_on)


def _result(story: Story, entry: PlanEntry, fail_on: FailOn) -> Json:
    located = dict.fromkeys(c for each in story.hazards for c in each.causes if c.source)
    mild = Level.WARNING if story.status is Status.WARNING else Level.NOTE
    addresses = [plain(str(address)) for address in story.addresses]
    return {
        "ruleId": story.lead.code,
        "level": Level.ERROR if any(map(fail_on.is_met_by, story.hazards)) else mild,
        "message": _message(explanation(story, entry)),
        "locations": [
            {
                "physicalLocation": _physical(entry, source_of(story)),
                "logicalLocations": [
                    {"fullyQualifiedName": address, "kind": "resource"} for address in addresses
                ],
            }
        ],
        "relatedLocations": [
            {
                "id": number,
                "physicalLocation": _physical(entry, cause.source),
                "message": _message(cause.text),
            }
            for number, cause in enumerate(islice(located, _MOST_RELATED), 1)
        ],
        "partialFingerprints": _fingerprints(story.lead.code, entry.name, *addresses),
        "properties": {
            "plan": plain(entry.name),
            "codes": list(story.by_code),
            "severity": min((each.severity for each in story.hazards), key=list(Level).index),
            "status": story.status,
        },
    }


def _physical(entry: PlanEntry, source: Range | None) -> Json:
    """Code scanning refuses a result without a location, so the plan file stands in for one."""
    uri = quote(entry.path(source.file) if source else entry.name, errors="surrogateescape")
    return {
        "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": source.line if source else 1},
    }


def _message(text: str) -> Json:
    """Even in SARIF's plain text, `{0}` is a placeholder and `[text](target)` a link."""
    text = re.sub(r"[{}]", r"\g<0>\g<0>", plain(text))
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text}


def _fingerprints(*parts: str) -> Json:
    return {"ordinoHazard/v1": fingerprint(*parts)}
