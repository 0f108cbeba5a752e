import json
from pathlib import Path

import pytest
from support import tools
from support.fake_provider import SOURCE

from ordino.base.addresses import Mode, ProviderSource
from ordino.base.diagnostics import DiagnosticError, Severity
from ordino.external.providers import Problem, RemoteObject
from ordino.language.schema import Nesting
from ordino.language.values import from_python, null, object_of, string, to_json, type_to_json


def real(name):
    return ProviderSource("registry.opentofu.org", "hashicorp", name)


def test_an_objects_life_in_protocol_6(folder):
    async def story(providers):
        provider = await providers.start(SOURCE)
        schema = provider.schema.resource(Mode.MANAGED, "fake_thing")
        attributes = schema.block.attributes
        assert (schema.version, schema.identity.version) == (1, 1)
        assert attributes["secret"].write_only and attributes["secret"].nested is None
        assert attributes["settings"].nested.block.attributes["token"].sensitive
        assert {name: a.nested.nesting for name, a in attributes.items() if a.nested} == {
            "settings": Nesting.SINGLE,
            "rules": Nesting.LIST,
            "members": Nesting.SET,
            "labels": Nesting.MAP,
        }

        region = folder.value(provider.schema.configuration, region="old")
        assert await provider.validate_configuration(region) == ()
        assert await provider.configure(region) == (
            Problem(Severity.WARNING, "Old region for 1.11.5", "", ("region",)),
        )
        bad = folder.value(schema.block, name="a", secret="s", rules=[{"port": 0, "id": None}])
        assert await provider.validate(Mode.MANAGED, "fake_thing", bad) == (
            Problem(Severity.ERROR, "Invalid port", "", ("rules", 0, "port")),
        )

        rules = [{"port": 80, "id": None}]
        made = (
            await folder.create(provider, "fake_thing", name="a", secret="s", rules=rules)
        ).object
        assert to_json(made.value.entries["rules"]) == b'[{"id":"id-80","port":80}]'
        assert made.private == b'["planned", true]'
        assert made.identity == from_python({"name": "a"})
        assert (await provider.read("fake_thing", made)).object == made

        renamed = object_of({**made.value.entries, "name": string("b")})
        answer = await provider.plan("fake_thing", made, renamed, renamed)
        assert (answer.requires_replace, answer.object.identity) == ((("name",),), made.identity)

        old = await provider.upgrade("fake_thing", 0, b'{"title": "t"}')
        assert old.object.value.entries["name"] == string("t")
        old = await provider.upgrade_identity("fake_thing", 0, b'{"title": "t"}')
        assert old.object.value == from_python({"name": "t"})

        echo = folder.value(provider.schema.resource(Mode.DATA, "fake_echo").block, text="ab")
        answer = await provider.read_data("fake_echo", echo)
        assert answer.object.value.entries["echo"] == string("abab")

    folder.install_fake()
    folder.run(story)


def test_nonsense_is_explained_and_the_provider_stays_usable(folder):
    faults = {
        "garbage": "is not a message of the protocol",
        "not-msgpack": "does not fit its own schema",
        "wrong-type": "does not fit its own schema",
        "raise": "no such luck",
    }

    async def story(providers):
        provider = await providers.start(SOURCE)
        for fault, words in faults.items():
            with pytest.raises(DiagnosticError, match=f"example.com/test/fake.*{words}"):
                await folder.create(provider, "fake_thing", name="a", misbehave=fault)
        answer = await folder.create(provider, "fake_thing", name="a", misbehave="json")
        assert answer.object.value.entries["id"] == string("from-json")

        block = provider.schema.resource(Mode.MANAGED, "fake_thing").block
        config = folder.value(block, name="a", misbehave="plan:defer")
        answer = await provider.plan("fake_thing", RemoteObject(null(block.type)), config, config)
        assert "did not allow deferrals" in answer.problems[0].summary

    folder.install_fake()
    folder.run(story)


def test_an_invalid_schema_is_explained(folder):
    async def story(providers):
        (await providers.schema(SOURCE)).resource(Mode.MANAGED, "fake_thing")

    folder.install_fake(bad_type=True)
    with pytest.raises(DiagnosticError, match="invalid schema for fake_thing"):
        folder.run(story)


@pytest.mark.tools
def test_an_objects_life_in_protocol_5(folder):
    async def story(providers):
        provider = await providers.start(real("local"))
        assert await provider.configure(provider.schema.configuration.empty_value()) == ()
        block = provider.schema.resource(Mode.MANAGED, "local_file").block
        bad = folder.value(block, filename="f", content="x", file_permission="rwx")
        problems = await provider.validate(Mode.MANAGED, "local_file", bad)
        assert [problem.path for problem in problems] == [("file_permission",)]

        made = (await folder.create(provider, "local_file", filename="f", content="é")).object
        assert Path("f").read_text() == "é"
        stored = to_json(made.value, block.type)
        assert (await provider.upgrade("local_file", 0, stored)).object.value == made.value
        assert (await provider.read("local_file", made)).object.value == made.value

        source = folder.value(provider.schema.resource(Mode.DATA, "local_file").block, filename="f")
        assert await provider.validate(Mode.DATA, "local_file", source) == ()
        answer = await provider.read_data("local_file", source)
        assert answer.object.value.entries["content"] == string("é")

        nothing = null(block.type)
        planned = await provider.plan("local_file", made, nothing, nothing)
        gone = await provider.apply("local_file", made.value, planned.object, nothing)
        assert gone.object.value.is_null and not Path("f").exists()
        await providers.stop_all()

    folder.install({real("local"): []}, tools.launchers())
    folder.run(story)


def described(block):
    """What `providers schema -json` says of a block, in one form for it and for our own."""
    flags = ("required", "optional", "computed", "sensitive", "write_only", "deprecated")
    if isinstance(block, dict):
        return {
            name: (found["type"], [flag for flag in flags if found.get(flag)])
            for name, found in block.get("attributes", {}).items()
        } | {
            name: (
                b["nesting_mode"],
                b.get("min_items", 0),
                b.get("max_items", 0),
                described(b["block"]),
            )
            for name, b in block.get("block_types", {}).items()
        }
    return {
        name: (type_to_json(found.type), [flag for flag in flags if getattr(found, flag)])
        for name, found in block.attributes.items()
    } | {
        name: (b.nesting, b.min_items, b.max_items, described(b.block))
        for name, b in block.blocks.items()
    }


@pytest.mark.tools
@pytest.mark.parametrize("name", ["tls", pytest.param("aws", marks=pytest.mark.aws)])
def test_schemas_are_those_that_the_reference_reads(folder, name):
    Path("main.tf").write_text(f'provider "{name}" {{}}')
    folder.install({real(name): []}, tools.launchers())
    reference = json.loads(folder.tofu("providers", "schema", "-json"))["provider_schemas"]
    reference = reference[str(real(name))]
    folder.run(lambda providers: providers.schema(real(name)))
    cached = folder.run(lambda providers: providers.schema(real(name)))
    assert described(cached.configuration) == described(reference["provider"]["block"])
    for mode, key in [(Mode.MANAGED, "resource_schemas"), (Mode.DATA, "data_source_schemas")]:
        assert set(cached.type_names(mode)) == set(reference[key])
        for type_name, expected in reference[key].items():
            schema = cached.resource(mode, type_name)
            assert schema.version == expected["version"]
            assert described(schema.block) == described(expected["block"])
