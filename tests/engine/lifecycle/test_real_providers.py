"""Objects pass between the references and a handler with no change in either direction."""

import asyncio
import json
import os
import subprocess
from pathlib import Path

import pytest
from support import tools
from support.roots import root_at

from ordino.base.addresses import ObjectAddress, ProviderAddress, ProviderSource, parse_instance
from ordino.base.diagnostics import Diagnostics
from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.engine.changes import Action
from ordino.engine.lifecycle import Handler
from ordino.external.install.providers.provider_installer import install
from ordino.external.providers import Providers
from ordino.external.state import State, dump_state, parse_state
from ordino.language.values import convert, from_python, object_of

pytestmark = pytest.mark.tools

STATE = Path("terraform.tfstate")
RESOURCES = {
    "random_password.a": {"length": 12, "keepers": {"k": "<v>"}},
    "tls_private_key.a": {"algorithm": "ED25519"},
    "local_sensitive_file.a": {"filename": "../out.txt", "content": "secret"},
    "time_offset.a": {"offset_days": 1},
}


async def with_each_handler(dialect, work):
    sources = {
        name: ProviderSource(dialect.registry, "hashicorp", name.split("_")[0])
        for name in RESOURCES
    }
    root = root_at(Path("../ours").resolve())
    root.directory.mkdir(exist_ok=True)
    wanted = dict.fromkeys(sources.values(), ())
    install(root, wanted, plugin_dirs=[tools.launchers()], say=print, dialect=dialect)
    async with Providers(root, dialect) as providers:
        for name, arguments in RESOURCES.items():
            address, provider = parse_instance(name), await providers.start(sources[name])
            assert await provider.configure(provider.schema.configuration.empty_value()) == ()
            schema = provider.schema.resource(address.resource.mode, address.resource.type)
            types = schema.block.type.attributes
            given = {k: convert(from_python(v), types[k]) for k, v in arguments.items()}
            config = object_of({**schema.block.empty_value().entries, **given})
            source = ProviderAddress(sources[name])
            handler = Handler(provider, source, address, schema, Diagnostics(), lambda path: None)
            await work(handler, ObjectAddress(address), config)


@pytest.mark.parametrize(
    ("tool", "dialect"), [(tools.tofu, OPENTOFU), (tools.terraform, TERRAFORM)]
)
def test_taking_turns(tool, dialect, tmp_path, monkeypatch):
    def theirs(*arguments):
        environment = os.environ | {"CHECKPOINT_DISABLE": "1"}
        done = subprocess.run([tool(), *arguments], capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stdout + done.stderr
        return parse_state(STATE.read_bytes(), "theirs")

    async def create(handler, address, config):
        change = await handler.replan(await handler.plan(None, config), None, config)
        outcome = await handler.apply(change, config)
        assert outcome.errors == ()
        ours.objects[address] = handler.store(outcome.object)

    async def keep_and_destroy(handler, address, config):
        current = await handler.refresh(await handler.load(rewritten.objects[address]))
        assert (await handler.plan(current, config)).action is Action.NO_OP
        outcome = await handler.destroy(await handler.plan_destroy(current))
        assert (outcome.object, outcome.errors) == (None, ())

    def comparable(stored):
        paths = sorted(json.loads(stored.sensitive_attributes), key=str)
        return stored.attributes, stored.schema_version, stored.private, paths

    (tmp_path / "theirs").mkdir()
    monkeypatch.chdir(tmp_path / "theirs")
    blocks = {name.split(".")[0]: {"a": arguments} for name, arguments in RESOURCES.items()}
    Path("main.tf.json").write_text(json.dumps({"resource": blocks}))
    ours = State(lineage="ours", serial=1, terraform_version=dialect.version)
    asyncio.run(with_each_handler(dialect, create))
    STATE.write_bytes(dump_state(ours))
    theirs("init", f"-plugin-dir={tools.launchers()}")
    theirs("plan", "-detailed-exitcode", "-refresh=false")
    rewritten = theirs("apply", "-auto-approve")
    for address, stored in ours.objects.items():
        assert comparable(rewritten.objects[address]) == comparable(stored)
    asyncio.run(with_each_handler(dialect, keep_and_destroy))
    assert not Path("../out.txt").exists()
