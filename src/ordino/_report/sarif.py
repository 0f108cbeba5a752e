"""Hazards as SARIF 2.1.0, for code scanning. It has lines, and no snippets of them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

import msgspec

from ordino import __version__
from ordino._diagnostics import Range
from ordino._hazards import Code, Hazard, Level
from ordino._report.entries import PlanEntry, Verdict, status
from ordino._report.json_values import Json
from ordino._report.style import plain

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_NOT_CHECKED = "not-checked"
_RULES = {code.value: code.heading for code in Code} | {
    _NOT_CHECKED: "the plan failed, or could not be read"
}


def render_sarif(entries: Sequence[PlanEntry], fail_on: Level) -> bytes:
    """Whatever fails the check has the level `error`, so that code scanning agrees with it."""
    verdict = Verdict.of(entries)
    notifications = [
        {"level": "note", "message": _message(f"Ordino: {verdict.headline}. {verdict.coverage}")},
        *(
            {"level": "warning", "message": _message(f"{entry.name}: {notice}")}
            for entry in entries
            if entry.review
            for notice in entry.review.notices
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


def _results(entry: PlanEntry, fail_on: Level) -> Iterator[Json]:
    # A result as well as a failed invocation, since viewers show a run without results as clean.
    if entry.failure:
        yield {
            "ruleId": _NOT_CHECKED,
            "level": "error",
            "message": _message(f"{entry.name}: {entry.failure}"),
            "locations": [{"physicalLocation": _physical(entry, None)}],
            "partialFingerprints": _fingerprints(_NOT_CHECKED, entry.name),
        }
    for hazard in entry.hazards:
        yield _result(hazard, entry, fail_on)


def _result(hazard: Hazard, entry: PlanEntry, fail_on: Level) -> Json:
    located = [cause for cause in hazard.causes if cause.source]
    source = hazard.source or (located[0].source if located else None)
    level = hazard.severity if hazard.is_open_at(Level.NOTE) else Level.NOTE
    result = {
        "ruleId": hazard.code,
        "level": Level.ERROR if hazard.is_open_at(fail_on) else level,
        "message": _message(_explanation(hazard, entry)),
        "locations": [
            {
                "physicalLocation": _physical(entry, source),
                "logicalLocations": [
                    {"fullyQualifiedName": plain(address), "kind": "resource"}
                    for address in dict.fromkeys(hazard.addresses)
                ],
            }
        ],
        "relatedLocations": [
            {
                "id": number,
                "physicalLocation": _physical(entry, cause.source),
                "message": _message(cause.text),
            }
            for number, cause in enumerate(located, 1)
        ],
        "partialFingerprints": _fingerprints(hazard.code, entry.name, *hazard.addresses),
        "properties": {
            "plan": plain(entry.name),
            "severity": hazard.severity,
            "status": status(hazard),
        },
    }
    if hazard.allowed is not None:
        return result | {
            "suppressions": [{"kind": "external", "justification": plain(hazard.allowed)}]
        }
    return result


def _explanation(hazard: Hazard, entry: PlanEntry) -> str:
    causes = "\n".join(
        f"{number}. {cause.text}" + (f" ({entry.place(cause.source)})" if cause.source else "")
        for number, cause in enumerate(hazard.causes, 1)
    )
    label = "Repaired" if hazard.repaired else "In the safe order"
    repair = hazard.repair and f"{label}: {hazard.repair}"
    allowed = hazard.allowed and f"Allowed: {hazard.allowed}"
    return "\n\n".join(filter(None, (hazard.summary, causes, repair, allowed, hazard.cure)))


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
    digest = hashlib.sha256(msgspec.json.encode([plain(part) for part in parts]))
    return {"ordinoHazard/v1": digest.hexdigest()}
