"""The claims of Vault, Consul and Kubernetes on the real thing. `scripts/try_claims` runs this."""

import os

import pytest
from hazards.live import servers
from hazards.live.claim_trials import Samples, contradictions
from support import tools


def test_vault_does_what_the_claims_say(project, vault):
    project.env |= vault
    found = contradictions(project, Samples("vault"), tools.launchers())
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("provider", "server"), [("consul", servers.new_consul), ("kubernetes", servers.new_kubernetes)]
)
def test_the_server_does_what_the_claims_say(project, tmp_path, monkeypatch, provider, server):
    # The user's own settings would lead to the user's own servers.
    for name in [name for name in os.environ if name.startswith(("CONSUL_", "KUBE", "ETCD_"))]:
        monkeypatch.delenv(name)
    with server(tmp_path) as environment:
        project.env |= environment
        plugins = tools.installed(f"{provider}/plugins")
        found = contradictions(project, Samples(provider), plugins)
    assert not found, "\n".join(found)
