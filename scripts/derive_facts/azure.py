"""Rules for the Azure provider.

Before it creates an object it asks whether that exists. The stand-in says yes, and the refusal
gives the object's id, with the markers of the arguments that it is made of:

    /subscriptions/…/resourceGroups/zq7xa/providers/Microsoft.Network/virtualNetworks/zq11xa
"""

import re

from msgspec import Struct

from ordino.hazards.evidence.type_facts import Claim, Link, Relation, SecondCreate
from scripts.derive_facts.samples import MARKER
from scripts.derive_facts.subject import Rule, Subject

_REFUSAL = re.compile(r'with the ID "(/[^"]+)" already exists', re.I)
_GROUP = "resource_group_name"


class _Id(Struct, frozen=True):
    text: str
    parts: dict[str, str]
    """For each argument in it, the id up to the end of its value."""


def _end_in(text: str, value: str) -> int | None:
    """Where a value ends in an id: as its marker, or else as a whole segment."""
    marker = MARKER.search(value)
    last = re.escape(value.rpartition("/")[2] or value)
    found = re.search(f"{marker[0]}a" if marker else rf"(?<=[/|;]){last}(?=[/|;]|$)", text, re.I)
    return found.end() if found else None


def _id_of(subject: Subject) -> _Id | None:
    """None if an argument that may be part of it is not found there."""
    if subject.answers is None:
        return None
    fixed = {"name", *subject.answers.replacement.replaces}.intersection(subject.arguments)
    found = []
    for attempt in subject.answers.attempts:
        if refusal := _REFUSAL.search(attempt.failure):
            text = refusal[1]
            given = {n: v for n, v in attempt.texts.items() if n in fixed or MARKER.search(v)}
            parts = {n: text[:end] for n, value in given.items() if (end := _end_in(text, value))}
            missing = {n for n in fixed if n == "name" or subject.is_required(n)} - parts.keys()
            ends_in_a_part = text in parts.values()
            if not parts or "name" in missing or (missing - {"location"} and not ends_in_a_part):
                return None
            found.append(_Id(text, parts))
    agree = all(each.parts.keys() == found[0].parts.keys() for each in found)
    return found[0] if found and agree else None


def by_refusal(subject: Subject) -> tuple[Claim, ...] | None:
    if (found := _id_of(subject)) is None:
        return None
    names = tuple(sorted(found.parts, key=lambda name: len(found.parts[name])))
    return (Claim(attributes=names, ignore_case=names, second_create=SecondCreate.REFUSED),)


def _kind(text: str) -> str:
    """Such as microsoft.network/virtualnetworks/subnets."""
    namespace, *rest = text.lower().rpartition("/providers/")[2].split("/")
    return "/".join([namespace, *rest[::2]])


_types_by_kind: dict[str, list[str]] = {}


def _types_of(subject: Subject, kind: str) -> tuple[str, ...]:
    if not _types_by_kind:
        for sibling in subject.siblings.values():
            if (found := _id_of(sibling)) and found.parts.get("name") == found.text:
                _types_by_kind.setdefault(_kind(found.text), []).append(sibling.name)
    return tuple(name for name in _types_by_kind.get(kind, ()) if name != subject.name)


def by_nesting(subject: Subject) -> tuple[Link, ...] | None:
    """An object lives inside the nearest one whose id its own begins with.

    A resource group is only in use, as the provider refuses to delete one that is not empty.
    """
    found = _id_of(subject)
    if found is None or "|" in found.text or ";" in found.text:
        return None
    links = []
    parents = found.parts.keys() - {"name", _GROUP}
    if parent := max(parents, key=lambda name: len(found.parts[name]), default=None):
        by = "name" if parent.endswith("_name") else None
        to = _types_of(subject, _kind(found.parts[parent]))
        if to and (by or parent.endswith("_id")):
            links.append(Link(argument=parent, to=to, by=by, relation=Relation.INSIDE))
    if _GROUP in found.parts:
        to = ("azurerm_resource_group",)
        links.append(Link(argument=_GROUP, to=to, by="name", relation=Relation.USES))
    return tuple(links) or None


RULES = (
    Rule("claims", "refused second create", by_refusal),
    Rule("links", "id in its parent's", by_nesting),
)
