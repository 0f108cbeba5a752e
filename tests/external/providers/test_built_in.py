import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ordino.base.addresses import BUILT_IN, Mode
from ordino.external.providers import RemoteObject
from ordino.language.values import from_python, object_of, string, to_json

CHANGES = [
    ({"input": "a"}, {"input": "a"}),
    ({"input": "a"}, {"input": "b"}),
    ({"input": 1}, {"input": "1"}),
    ({"input": 1}, {"input": True}),
    ({"input": "a"}, {}),
    ({}, {"input": {"a": [1]}}),
    ({"triggers_replace": [1]}, {"triggers_replace": [2]}),
    ({"input": "a"}, {"input": "a", "triggers_replace": "x"}),
]


@pytest.mark.tools
def test_changes_are_planned_as_in_the_reference(folder):
    def configure(side):
        blocks = {f"r{index}": change[side] for index, change in enumerate(CHANGES)}
        Path("main.tf.json").write_text(json.dumps({"resource": {"terraform_data": blocks}}))

    configure(0)
    folder.tofu("apply", "-auto-approve")
    configure(1)
    folder.tofu("plan", "-out=plan")
    stored = json.loads(Path("terraform.tfstate").read_text())["resources"]
    planned = json.loads(folder.tofu("show", "-json", "plan"))["resource_changes"]

    async def story(providers):
        provider = await providers.start(BUILT_IN)
        block = provider.schema.resource(Mode.MANAGED, "terraform_data").block
        for (_, after), resource, reference in zip(CHANGES, stored, planned, strict=True):
            attributes = json.dumps(resource["instances"][0]["attributes"]).encode()
            prior = (await provider.upgrade("terraform_data", 0, attributes)).object
            config = folder.value(block, **after)
            kept = {name: prior.value.entries[name] for name in ("id", "output")}
            proposed = object_of({**config.entries, **kept})
            answer = await provider.plan("terraform_data", prior, proposed, config)
            unknown = {k for k, v in answer.object.value.entries.items() if not v.is_known}
            change = reference["change"]
            assert unknown == {k for k, v in change["after_unknown"].items() if v is True}
            assert list(map(list, answer.requires_replace)) == change.get("replace_paths", [])

    folder.run(story)


def test_a_create_copies_the_input_and_makes_an_id(folder):
    async def story(providers):
        return await folder.create(await providers.start(BUILT_IN), "terraform_data", input=[1])

    made = folder.run(story).object.value.entries
    assert made["output"] == from_python([1])
    assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", made["id"].data)


@pytest.mark.parametrize("attributes", [b'{"id": []}', b"{", {"id": "flat"}])
def test_unreadable_attributes_are_a_problem(folder, attributes):
    async def story(providers):
        return await (await providers.start(BUILT_IN)).upgrade("terraform_data", 0, attributes)

    answer = folder.run(story)
    assert [problem.summary for problem in answer.problems] == ["Invalid resource state"]
    assert answer.object == RemoteObject(answer.object.value) and answer.object.value.is_null


def read_remote(folder, **given):
    def read_outputs(backend, settings, workspace, reader):
        found = {"asked": string(f"{backend} {to_json(settings).decode()}")}
        return found if workspace == "default" else None

    async def story(providers):
        provider = await providers.start(BUILT_IN)
        block = provider.schema.resource(Mode.DATA, "terraform_remote_state").block
        config = folder.value(block, backend="local", **given)
        return await provider.read_data("terraform_remote_state", config)

    return folder.run(story, read_outputs=read_outputs)


def test_remote_outputs_override_the_defaults(folder):
    answer = read_remote(folder, config={"path": "x"}, defaults={"asked": 1, "other": 2})
    expected = {"asked": 'local {"path":"x"}', "other": 2}
    assert answer.object.value.entries["outputs"] == from_python(expected)


@pytest.mark.parametrize(
    ("given", "summary"),
    [
        ({"workspace": "other"}, "Unable to find remote state"),
        ({"config": "x"}, "Invalid backend configuration"),
        ({"defaults": [1]}, "Invalid default values"),
    ],
)
def test_remote_state_problems(folder, given, summary):
    assert [problem.summary for problem in read_remote(folder, **given).problems] == [summary]


def test_it_needs_neither_init_nor_the_plugin_protocol(folder):
    script = """
import asyncio, sys
from pathlib import Path
from ordino.base.addresses import BUILT_IN
from ordino.base.dialect import TERRAFORM
from ordino.base.root import Root
from ordino.external.install.lockfile import check_locked
from ordino.external.providers import Providers

async def main():
    check_locked({BUILT_IN: []}, Path("lock"))
    async with Providers(Root(Path(), {}), TERRAFORM) as providers:
        await providers.start(BUILT_IN)
        await providers.stop_all()

asyncio.run(main())
print([name for name in sys.modules if name.startswith(("hpack", "google.protobuf"))])
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"[]\n"
    assert list(Path().iterdir()) == []
