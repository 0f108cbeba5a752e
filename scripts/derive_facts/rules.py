"""Which rules apply to a provider. Of those for one field, the first that answers decides."""

from collections.abc import Sequence

from ordino.hazards.twins import ALWAYS_IN_PLACE
from ordino.language.schema import BlockSchema, ResourceSchema
from scripts.derive_facts import aws, azure, data, google
from scripts.derive_facts.providers import Release
from scripts.derive_facts.session import schemas_of
from scripts.derive_facts.subject import Rule, Subject
from scripts.derive_facts.survey import survey

_NAMES = ("name", "display_name", "title", "identifier", "email", "username", "path")
"""Two objects that differ in one of these are two, even where it can be updated."""
_OWN_RULES = {"aws": aws.RULES, "azurerm": azure.RULES, "google": google.RULES}


def by_plans(subject: Subject) -> tuple[str, ...] | None:
    """The list stands for all that can change, so it needs an answer for nearly every argument."""
    if subject.answers is None:
        return None
    tried = subject.answers.replacement
    if len(tried.untried) * 10 > len(subject.arguments) or not (tried.updates or tried.replaces):
        return None
    return tuple(name for name in tried.updates if name not in {*ALWAYS_IN_PLACE, *_NAMES})


def rules_for(release: Release) -> Sequence[Rule]:
    return (*_OWN_RULES.get(release.name, ()), *data.RULES, Rule("in_place", "plans", by_plans))


async def subjects_of(release: Release) -> dict[str, Subject]:
    schemas = await schemas_of(release)
    answers = await survey(release, schemas) if release.is_surveyed else {}
    documented = data.labels().get(release.name, {}).get("documented", ())
    subjects: dict[str, Subject] = {}
    for name in sorted({*schemas, *documented}):
        schema = schemas.get(name, ResourceSchema(BlockSchema()))
        subjects[name] = Subject(name, schema, answers.get(name), subjects)
    return subjects
