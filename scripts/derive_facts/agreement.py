"""How often each rule says what the curated entries say."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ordino.hazards.evidence.built_in_facts import curated_entry
from ordino.hazards.evidence.facts_format import as_written
from ordino.hazards.evidence.type_facts import Claim, TypeFacts
from scripts.derive_facts.subject import Rule, Subject


def _claim_agrees(derived: Claim, curated: Sequence[Claim]) -> bool:
    """It is sound if two objects with that claim also clash by a curated one, and end alike."""
    return any(
        {name.partition(".")[0] for name in (*each.attributes, *each.scope)}
        <= {*derived.attributes, *derived.scope}
        and derived.second_create in (None, each.second_create)
        for each in curated
    )


def _is_narrower(derived: Sequence[Claim], curated: Sequence[Claim]) -> bool:
    """Then it misses a clash, such as that of a global name in two resource groups."""
    made_of = [
        [{name.partition(".")[0] for name in (*each.attributes, *each.scope)} for each in side]
        for side in (derived, curated)
    ]
    return any(names not in made_of[1] for names in made_of[0])


def _agrees(field: str, derived: Any, curated: TypeFacts) -> bool | None:
    """None if the curated entry does not say."""
    if field == "links":
        stated = {link.argument: link for link in curated.links}
        pairs = [(link, stated[link.argument]) for link in derived if link.argument in stated]
        alike = (a.relation is b.relation and (not b.to or {*a.to} & {*b.to}) for a, b in pairs)
        return all(alike) if pairs else None
    theirs = getattr(curated, field)
    if theirs is None:
        return None
    if field == "claims":
        return all(_claim_agrees(each, theirs) for each in derived) if derived else not theirs
    if field == "in_place":
        naming = {name for c in curated.claims or () for name in (*c.attributes, *c.scope)}
        return set(derived) - naming <= set(theirs)
    return bool(derived == theirs)


def agreement(rules: Sequence[Rule], subjects: Mapping[str, Subject]) -> Iterator[str]:
    for rule in rules:
        derived = {n: value for n, s in subjects.items() if (value := rule.derive(s)) is not None}
        curated = {n: entry.facts for n in derived if (entry := curated_entry(n))}
        verdicts = {n: _agrees(rule.field, derived[n], facts) for n, facts in curated.items()}
        wrong = [name for name, verdict in verdicts.items() if verdict is False]
        right = sum(verdict is True for verdict in verdicts.values())
        compared = f"agrees on {right} of {right + len(wrong)}"
        if rule.field == "claims":
            sound = (name for name, verdict in verdicts.items() if verdict)
            narrower = [n for n in sound if _is_narrower(derived[n], curated[n].claims or ())]
            compared += f", and is narrower on {len(narrower)} of those: {' '.join(narrower)}"
        yield f"  {rule.field}, {rule.name}: {len(derived)} types, {compared}"
        for name in wrong:
            ours, theirs = derived[name], getattr(curated[name], rule.field)
            if rule.field == "in_place":
                yield f"    {name}: also lists {', '.join(sorted({*ours} - {*theirs}))}"
            else:
                yield f"    {name}: {as_written(ours)}, curated {as_written(theirs)}"
