"""The consul backend against a real agent."""

import json
import time
from contextlib import ExitStack

import httpx
import pytest
from support import clouds

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import consul as consul_backend
from ordino.external.backends import consul_api

LARGE = """
output "o" {
  value = join("", flatten([for i in range(1000) : [for j in range(%d) : sha512("${i} ${j}")]]))
}"""


@pytest.fixture
def api(consul):
    headers = {"X-Consul-Token": "root"}
    with httpx.Client(base_url=f"http://{consul.address}/v1", headers=headers) as client:
        yield client


def keys(api, place):
    return api.get(f"kv/{place.settings['path']}?keys").json()


@pytest.mark.parametrize("gzip", [False, True])
def test_a_large_state_is_in_chunks(project, place, api, gzip, *, on="consul"):
    place.settings["gzip"] = gzip
    project.write(place.block + LARGE % 9).tofu("init")
    project.apply(engine="tofu")
    assert len(place.open().read().outputs["o"].value.data) == 9 * 128_000
    theirs = keys(api, place)
    project.write(place.block + LARGE % 10).apply()
    assert len(project.tofu("output", "-raw", "o").out) == 10 * 128_000
    ours = keys(api, place)
    assert set(theirs) & set(ours) == {place.settings["path"]}
    api.delete(f"kv/{ours[-1]}")
    with pytest.raises(DiagnosticError, match="chunks is missing"):
        place.open().read()


def test_no_chunk_outlives_its_state(place, api, *, on="consul"):
    backend = place.open().backend
    for data in (b"a" * 600_000, b"a" * 600_000, b"b" * (1 << 20), b"{}"):
        backend.put(data)
        assert backend.fetch() == data
    assert keys(api, place) == [place.settings["path"]]


def test_a_write_meanwhile_is_kept_even_without_locks(place, api, *, on="consul"):
    with (store := place.open(lock=False)).session("", version=""):
        place.open().backend.put(b"theirs")
        assert keys(api, place) == [place.settings["path"]]
        with pytest.raises(DiagnosticError, match="written it meanwhile"):
            store.backend.put(b"ours")


def test_the_loser_of_the_lock_leaves_the_new_holder_alone(place, api, monkeypatch, *, on="consul"):
    monkeypatch.setattr(consul_backend, "_RENEWAL_SECONDS", 600)
    winner, key = place.open(), f"kv/{place.settings['path']}/.lock"
    with ExitStack() as won:
        with (
            pytest.raises(DiagnosticError, match="somebody else holds"),
            place.open().session("", version="") as session,
        ):
            winner.backend.force_unlock(api.get(key).json()[0]["Session"])
            won.enter_context(winner.session("", version=""))
            session.save(session.state)
        assert api.get(key).json()[0]["Session"]


def test_the_lock_is_kept_and_taken_again(place, api, monkeypatch, *, on="consul"):
    monkeypatch.setattr(consul_backend, "_RENEWAL_SECONDS", 0.2)
    monkeypatch.setattr(consul_api, "LOCK_DELAY_SECONDS", 1)
    key = f"kv/{place.settings['path']}/.lock"
    with place.open().session("", version="1.0.0") as session:
        api.put(f"session/destroy/{api.get(key).json()[0]['Session']}")
        deadline = time.monotonic() + 120
        while not (holder := api.get(key).json()[0].get("Session")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert json.loads(api.get(f"{key}info?raw").content)["ID"] == holder
        session.save(session.state)
    assert keys(api, place) == [place.settings["path"]]
    assert api.get(f"session/info/{holder}").json() == []


def test_ways_to_reach_the_agent(place, consul, tmp_path, monkeypatch, *, on="consul"):
    place.open().backend.put(b"{}")
    assert place.open(address=f"unix://{consul.socket}").backend.fetch() == b"{}"
    clouds.authority().cert_pem.write_to_path(tmp_path / "authority")
    clouds.certificate().private_key_and_cert_chain_pem.write_to_path(tmp_path / "client")
    (tmp_path / "token").write_text("root\r\n")
    for name, value in {
        "CONSUL_HTTP_ADDR": consul.secure_address,
        "CONSUL_HTTP_SSL": "1",
        "CONSUL_HTTP_TOKEN_FILE": tmp_path / "token",
        **dict.fromkeys(("CONSUL_CLIENT_CERT", "CONSUL_CLIENT_KEY"), tmp_path / "client"),
    }.items():
        monkeypatch.setenv(name, str(value))
    unset = {"address": "", "access_token": ""}
    assert place.open(**unset, ca_file=str(tmp_path / "authority")).backend.fetch() == b"{}"
    with pytest.raises(DiagnosticError, match="CERTIFICATE_VERIFY_FAILED"):
        place.open(**unset).read()


def test_a_refused_token_is_not_shown(place, *, on="consul"):
    with pytest.raises(DiagnosticError, match=r"403.*needs to write keys") as caught:
        place.open(access_token="hush").read()
    assert "hush" not in str(caught.value)
