"""What is known of each resource type: derived facts, corrected by ours, then by the project's."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ordino.hazards.evidence.built_in_facts import curated_entry, derived_entry
from ordino.hazards.evidence.facts_format import FIELDS, Entry, read_entries
from ordino.hazards.evidence.type_facts import TypeFacts
from ordino.language.hcl import read_source

_NOTHING = TypeFacts()


class Knowledge(Struct, frozen=True):
    facts: TypeFacts
    origins: Mapping[str, tuple[str, ...]]
    """For each field that is known, where it came from. Only `links` can have several."""


class Facts:
    def __init__(self, files: Sequence[str] = ()) -> None:
        self._own = [read_entries(read_source(Path(name), name).text, name) for name in files]
        self._known: dict[str, Knowledge | None] = {}

    def about(self, type_name: str) -> Knowledge | None:
        """None if nothing is known, which an empty entry also says."""
        if type_name not in self._known:
            own = (file.get(type_name) for file in self._own)
            entries = (derived_entry(type_name), curated_entry(type_name), *own)
            self._known[type_name] = _combined(entry for entry in entries if entry)
        return self._known[type_name]

    def of(self, type_name: str) -> TypeFacts | None:
        known = self.about(type_name)
        return known.facts if known else None

    def can_judge(self, type_name: str) -> bool:
        """What changes in place, all that is known of many types, shows no hazard (law 8)."""
        known = self.about(type_name)
        return known is not None and known.origins.keys() != {"in_place"}

    def may_hold_data(self, type_name: str) -> bool:
        facts = self.of(type_name)
        return facts is None or facts.holds_data is not False


def _combined(entries: Iterable[Entry]) -> Knowledge | None:
    """Each entry corrects those before it field by field, and their links argument by argument."""
    facts, origins = _NOTHING, dict[str, tuple[str, ...]]()
    for entry in entries:
        facts = replace(facts, **{name: getattr(_NOTHING, name) for name in entry.withdrawn})
        corrected = {link.argument for link in entry.facts.links}
        kept = tuple(link for link in facts.links if link.argument not in corrected)
        given = {name: getattr(entry.facts, name) for name in entry.origins}
        given["links"] = (*entry.facts.links, *kept)
        given["docs"] = (*entry.facts.docs, *(() if entry.withdrawn == FIELDS else facts.docs))
        facts = replace(facts, **given)
        if "in_place" not in entry.origins and "claims" in entry.origins:
            facts = without_names_in_place(facts)
        for name, origin in entry.origins.items():
            origins[name] = (origin, *(origins[name] if name == "links" and kept else ()))
    known = {n: origins[n] for n in FIELDS if getattr(facts, n) != getattr(_NOTHING, n)}
    return Knowledge(facts, known) if known else None


def without_names_in_place(facts: TypeFacts) -> TypeFacts:
    """Two objects with different names are two, even where a name can be updated."""
    if not facts.in_place:
        return facts
    naming = {name for claim in facts.claims or () for name in (*claim.attributes, *claim.scope)}
    return replace(facts, in_place=tuple(name for name in facts.in_place if name not in naming))
