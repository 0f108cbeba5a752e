"""Whether every name in a fact, curated or derived, is in the provider's real schema."""

from collections.abc import Iterator, Mapping

from ordino.hazards.evidence.built_in_facts import built_in_types, curated_entry, derived_entry
from ordino.hazards.evidence.type_facts import TypeFacts
from ordino.language.schema import ResourceSchema
from ordino.language.values import DYNAMIC, ListType, MapType, ObjectType, SetType, Type
from scripts.derive_facts.data import labels
from scripts.derive_facts.samples import arguments


def has_path(type: Type, path: str) -> bool:
    """A name may also pass through a list without an index, as links are written."""
    step, _, rest = path.partition(".")
    match type:
        case _ if not path or type is DYNAMIC:
            return True
        case ObjectType(attributes):
            return step in attributes and has_path(attributes[step], rest)
        case ListType(element) | SetType(element):
            return has_path(element, rest if step == "*" or step.isdecimal() else path)
        case MapType(element):
            return has_path(element, rest)
    return False


def _paths(facts: TypeFacts) -> Iterator[str]:
    for claim in facts.claims or ():
        yield from (*claim.attributes, *claim.scope, *claim.when, *claim.when_either)
        yield from filter(None, [claim.takes_over_if])
    yield from (link.argument for link in facts.links)
    yield from facts.holds_data_unless


def _wrong(name: str, facts: TypeFacts, schemas: Mapping[str, ResourceSchema]) -> Iterator[str]:
    block, provider = schemas[name].block, name.partition("_")[0]
    yield from (f"{name}.{path}" for path in _paths(facts) if not has_path(block.type, path))
    yield from (f"{name}.{each}" for each in {*(facts.in_place or ())} - {*arguments(block)})
    for link in facts.links:
        for target in (each for each in link.to if each.startswith(f"{provider}_")):
            if target not in schemas or not has_path(schemas[target].block.type, link.by or ""):
                yield f"{target}.{link.by or 'id'}, to which {name}.{link.argument} points"


def wrong_names(provider: str, schemas: Mapping[str, ResourceSchema]) -> Iterator[str]:
    """A type that the schema lacks must be listed as documented, and can name no attribute."""
    documented = labels().get(provider, {}).get("documented", ())
    for name in sorted(each for each in built_in_types() if each.startswith(f"{provider}_")):
        for entry in filter(None, (derived_entry(name), curated_entry(name))):
            if name in schemas:
                yield from _wrong(name, entry.facts, schemas)
            elif name not in documented or any(_paths(entry.facts)) or entry.facts.in_place:
                yield name
