import asyncio
import os
import subprocess
from pathlib import Path

import pytest
from support import fake_provider, tools
from support.roots import HERE

from ordino.base.addresses import Mode
from ordino.base.dialect import OPENTOFU
from ordino.external.install.providers.provider_installer import install
from ordino.external.providers import Providers, RemoteObject
from ordino.language.values import convert, from_python, null, object_of


class Folder:
    """A working directory with its own home, cache and mirror."""

    def __init__(self, root):
        self.home = root / "home"
        self.cache = root / "cache"
        self.mirror = root / "mirror"
        self.journal = root / "journal"
        self.data = Path(".terraform")
        self.lock = Path(".terraform.lock.hcl")

    def install(self, requirements, *plugin_dirs, upgrade=False):
        said = []
        install(
            HERE,
            requirements,
            plugin_dirs=plugin_dirs,
            dialect=OPENTOFU,
            upgrade=upgrade,
            say=said.append,
        )
        return "\n".join(said)

    def install_fake(self, **options):
        fake_provider.add(self.mirror, journal=self.journal, **options)
        self.install({fake_provider.SOURCE: []}, self.mirror)

    def run(self, story, **options):
        async def main():
            async with Providers(HERE, OPENTOFU, **options) as providers:
                return await story(providers)

        return asyncio.run(asyncio.wait_for(main(), 120))

    def calls(self, name):
        """The id of the fake plugin's process, for each such call that it got."""
        lines = self.journal.read_text().splitlines() if self.journal.exists() else []
        return [int(line.split()[0]) for line in lines if line.endswith(f" {name}")]

    @staticmethod
    def tofu(*arguments):
        done = subprocess.run([tools.tofu(), *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @staticmethod
    def value(block, **given):
        """A value for the block, in which only these attributes are set."""
        types = block.type.attributes
        values = {name: convert(from_python(data), types[name]) for name, data in given.items()}
        return object_of({**block.empty_value().entries, **values})

    async def create(self, provider, type_name, **given):
        block = provider.schema.resource(Mode.MANAGED, type_name).block
        config, nothing = self.value(block, **given), null(block.type)
        planned = await provider.plan(type_name, RemoteObject(nothing), config, config)
        assert planned.problems == ()
        return await provider.apply(type_name, nothing, planned.object, config)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("TF_", "XDG_", "TERRAFORM_"))]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("ORDINO_NO_CACHE", raising=False)
    folder = Folder(tmp_path)
    for directory in (folder.home, tmp_path / "work"):
        directory.mkdir()
    monkeypatch.setenv("HOME", str(folder.home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder.cache))
    monkeypatch.setenv("XDG_DATA_DIRS", str(tmp_path / "share"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("CHECKPOINT_DISABLE", "1")
    monkeypatch.chdir(tmp_path / "work")
    return folder
