import os

import pytest
from hazards.live import servers
from support import state_servers


@pytest.fixture(scope="module")
def postgres_url():
    with state_servers.postgres() as url:
        yield url


@pytest.fixture
def postgres(postgres_url):
    return servers.emptied_postgres(postgres_url)


@pytest.fixture
def vault(tmp_path, monkeypatch):
    # The user's own settings would lead to the user's own Vault.
    for name in [name for name in os.environ if name.startswith("VAULT_")]:
        monkeypatch.delenv(name)
    with servers.new_vault(tmp_path / "vault.log") as environment:
        yield environment


@pytest.fixture
def scene(story, project, request):
    """A project in which the story's first half is applied, and its edit is made."""
    project.env |= request.getfixturevalue(story.server) | {"ORDINO_DIALECT": "opentofu"}
    story.set_the_scene(project)
    return project
