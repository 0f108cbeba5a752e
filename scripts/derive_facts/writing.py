"""A provider's file of derived facts: JSON with one line for each type, so that it diffs well."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ordino.hazards.evidence.built_in_facts import DERIVED
from ordino.hazards.evidence.facts import without_names_in_place
from ordino.hazards.evidence.facts_format import as_written
from ordino.hazards.evidence.type_facts import TypeFacts
from scripts.derive_facts.providers import Release
from scripts.derive_facts.subject import Rule, Subject


def entry_for(subject: Subject, rules: Sequence[Rule]) -> dict[str, Any] | None:
    facts: dict[str, Any] = {}
    sources = {}
    for rule in rules:
        if rule.field not in facts and (value := rule.derive(subject)) is not None:
            facts[rule.field], sources[rule.field] = value, rule.name
    return (
        as_written(without_names_in_place(TypeFacts(**facts))) | {"rules": sources}
        if facts
        else None
    )


def write(release: Release, rules: Sequence[Rule], subjects: Mapping[str, Subject]) -> int:
    lines = [
        f'"{name}":{json.dumps(entry, separators=(",", ":"))}'
        for name, subject in subjects.items()
        if (entry := entry_for(subject, rules))
    ]
    path = DERIVED / f"{release.name}.json"
    path.unlink(missing_ok=True)
    if lines:
        path.write_text(f'{{"provider":"{release}","types":{{\n' + ",\n".join(lines) + "\n}}\n")
    return len(lines)
