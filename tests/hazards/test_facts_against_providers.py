"""The built-in facts, and the script that derives them, held against the real providers.

Here are the providers with curated entries. `scripts/facts check` also takes the others, whose
names all come from their schemas.
"""

import asyncio

import pytest

from ordino.base.addresses import Mode
from ordino.external.providers.builtin import BuiltInProvider
from ordino.hazards.evidence.built_in_facts import built_in_types, curated_entry, derived_entry
from ordino.hazards.evidence.facts_format import as_written
from ordino.language.schema import BlockSchema, ResourceSchema
from ordino.language.values import STRING, ListType, ObjectType
from scripts.derive_facts.endpoint import local_endpoint
from scripts.derive_facts.names import has_path, wrong_names
from scripts.derive_facts.providers import releases
from scripts.derive_facts.rules import rules_for
from scripts.derive_facts.session import Session, provider_schema, schemas_of
from scripts.derive_facts.subject import Subject
from scripts.derive_facts.survey import ask_about
from scripts.derive_facts.writing import entry_for

PROVIDERS = {name.partition("_")[0] for name in built_in_types()}
CURATED = {name.partition("_")[0] for name in built_in_types() if curated_entry(name)}


def test_every_provider_with_facts_is_one_that_is_checked():
    assert PROVIDERS - releases().keys() == {"terraform"}


@pytest.mark.tools
@pytest.mark.parametrize("provider", sorted(CURATED - {"terraform"}))
def test_every_name_is_in_the_real_providers_schema(provider):
    schemas = asyncio.run(schemas_of(releases()[provider]))
    assert list(wrong_names(provider, schemas)) == []


def test_every_name_is_in_the_built_in_providers_schema():
    schema = BuiltInProvider.schema.resource(Mode.MANAGED, "terraform_data")
    assert list(wrong_names("terraform", {"terraform_data": schema})) == []


def test_a_wrong_name_is_found():
    assert list(wrong_names("terraform", {})) == ["terraform_data"]
    empty = {"terraform_data": ResourceSchema(BlockSchema())}
    assert list(wrong_names("terraform", empty)) == ["terraform_data.input"]
    rules = ObjectType({"rule": ListType(ObjectType({"port": STRING}))})
    assert all(has_path(rules, path) for path in ("rule", "rule.*.port", "rule.0.port"))
    assert not any(has_path(rules, path) for path in ("port", "rule.*.name", "rule.0.port.x"))


@pytest.mark.tools
@pytest.mark.parametrize(
    ("type_name", "attributes"),
    [
        ("azurerm_mssql_database", {"server_id", "name"}),
        ("google_sql_database", {"instance", "name"}),
        pytest.param("aws_eks_addon", {"cluster_name", "addon_name"}, marks=pytest.mark.aws),
    ],
)
def test_asking_the_provider_again_gives_what_is_shipped(type_name, attributes):
    release = releases()[type_name.partition("_")[0]]

    async def subject():
        schema = (await provider_schema(release)).resource(Mode.MANAGED, type_name)
        with local_endpoint() as endpoint:
            session = Session(release, endpoint)
            try:
                answers = await ask_about(session, type_name, schema.block)
            finally:
                await session.close()
        return Subject(type_name, schema, answers, {})

    rules = [rule for rule in rules_for(release) if rule.field != "links"]
    again = entry_for(asyncio.run(subject()), rules)
    shipped = as_written(derived_entry(type_name).facts)
    assert (again["claims"], again["in_place"]) == (shipped["claims"], shipped["in_place"])
    assert set(again["claims"][0]["attributes"]) == attributes
    assert again["claims"][0]["second_create"] == "refused"
