"""What the gcs, azurerm, kubernetes and consul backends have in common."""

import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.roots import root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import decode_settings, read_record
from ordino.external.backends.lock import LockHeldError, new_lock
from ordino.external.state import open_store
from ordino.language.values import from_python

STORES = "gcs azurerm kubernetes consul cos"
ENGINES = {"tofu": "opentofu", "terraform": "terraform"}
RARE_SETTINGS = {
    "gcs": 'impersonate_service_account_delegates = ["b", "a"]',
    "azurerm": "snapshot = true\nuse_cli = false",
    "cos": 'encrypt = false\nkey = "k.tfstate"',
    "consul": 'gzip = true\ndatacenter = "dc1"',
    "kubernetes": """
        labels = { team = "a", b = "c" }
        exec {
          api_version = "client.authentication.k8s.io/v1beta1"
          command     = "never-run"
          args        = ["x"]
          env         = { A = "b" }
        }""",
}


def lock_of(result):
    return re.findall(r"ID: +(\S+)", result.text)[-1]


@pytest.mark.tools
@pytest.mark.parametrize("engine", ENGINES)
def test_the_record_of_init_is_the_same(project, place, engine, request, *, on=STORES):
    project.env["ORDINO_DIALECT"] = ENGINES[engine]
    if place.kind == "kubernetes":  # With this kubeconfig, both would refuse the exec block.
        place.settings |= {"config_path": "absent", "token": "root", "insecure": True}
        place.settings["host"] = request.getfixturevalue("cluster").url
    project.write(place.block.removesuffix("}\n}\n") + RARE_SETTINGS[place.kind] + "\n}\n}\n")
    theirs = project.copy("theirs")
    theirs.run(engine, "init")
    project.ordino("init")
    records = [read_record(each / ".terraform") for each in (project, theirs)]
    assert len({(each.hash, json.dumps(each.settings, sort_keys=True)) for each in records}) == 1
    project.run(engine, "plan")


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_each_removes_the_lock_of_the_other(project, place, engine, *, on=STORES):
    project.write(place.block + 'resource "terraform_data" "a" {}').run(engine, "init")
    for holder, remover in ((engine, "ordino"), ("ordino", engine)):
        with project.start(holder, "apply", "-no-color", stderr=subprocess.STDOUT) as waiting:
            assert any("Only 'yes'" in line for line in waiting.stdout)
            waiting.kill()
        id = lock_of(project.run(remover, "plan", "-no-color", status=1))
        with pytest.raises(DiagnosticError, match=f"locked with the ID '{id}'"):
            place.open().backend.force_unlock("1")
        project.run(remover, "force-unlock", "-force", id)
        with place.open().session("", version=""):
            pass
    with pytest.raises(DiagnosticError, match="is not locked"):
        place.open().backend.force_unlock(id)


@pytest.mark.slow
def test_a_kill_loses_nothing(project, place, *, on=STORES):
    project.write(place.block + 'resource "terraform_data" "a" { count = 300 }').ordino("init")
    with project.start("ordino", "apply", "-auto-approve", "-json", "-parallelism=1") as run:
        events = (json.loads(line) for line in run.stdout)
        ended = (e["hook"]["resource"]["addr"] for e in events if e["type"] == "apply_complete")
        done = {next(ended) for _ in range(100)}
        run.kill()
    assert run.returncode == -signal.SIGKILL
    assert done <= set(project.ordino("state", "list").out.split())
    if (planned := project.ordino("plan", status=None)).status:  # Consul's lock ends by itself.
        project.ordino("force-unlock", "-force", lock_of(planned))
    project.apply()
    assert len(place.names()) == 300


def test_one_of_many_gets_the_lock(place, *, on=f"{STORES} oci"):
    def attempt(backend):
        try:
            backend.acquire(lock := new_lock("test", "1.0.0", ""))
        except LockHeldError:
            return None
        return backend, lock

    backends = [place.open().backend for _ in range(8)]
    for _ in range(5):
        with ThreadPoolExecutor(len(backends)) as pool:
            ((winner, lock),) = filter(None, pool.map(attempt, backends))
        winner.release(lock)


def test_a_deleted_workspace_is_gone(place, *, on=f"{STORES} oci"):
    for name in ("b", "a", "a-1", "default"):
        with place.open(name).session("", version="1.0.0") as session:
            session.save(session.state)
    with (store := place.open("a")).session("", version="1.0.0"):
        store.backend.delete()
    assert place.open("b").backend.other_workspaces() == ["a-1", "b"]
    assert store.backend.fetch() == b""


AZURE = {"storage_account_name": "ordino", "container_name": "states", "key": "k"}
CLUSTER = {"secret_suffix": "a", "host": "https://127.0.0.1:1"}


@pytest.mark.parametrize(
    ("kind", "settings", "words"),
    [
        ("gcs", {"prefix": "a"}, 'needs "bucket"'),
        ("gcs", {"bucket": "b", "encryption_key": "hush"}, "32 bytes"),
        ("gcs", {"bucket": "b", "encryption_key": "hush", "kms_encryption_key": "k"}, "not both"),
        ("gcs", {"bucket": "b", "storage_custom_endpoint": "hush"}, "must be like"),
        ("azurerm", AZURE, '"resource_group_name" to look up the key'),
        ("azurerm", AZURE | {"storage_account_name": "a.b/hush"}, "small letters"),
        ("azurerm", AZURE | {"access_key": "hush!"}, "base64"),
        ("azurerm", AZURE | {"sas_token": "hush", "environment": "german"}, "usgovernment"),
        ("azurerm", AZURE | {"sas_token": "hush", "lookup_blob_endpoint": True}, "needs"),
        ("azurerm", AZURE | {"sas_token": "s", "customer_provided_key": "hush"}, "32 bytes"),
        ("consul", {"path": "/a"}, "plain key"),
        ("consul", {"path": "a", "address": "ftp://hush"}, "must be like"),
        ("consul", {"path": "a", "address": "me:hush@127.0.0.1"}, "must be like"),
        ("consul", {"path": "a", "key_file": "-----BEGIN\nhush"}, "cannot be read"),
        ("kubernetes", {"secret_suffix": "a"}, "names no cluster"),
        ("kubernetes", {"secret_suffix": "a", "config_path": "absent"}, "no kubeconfig at absent"),
        ("kubernetes", {"secret_suffix": "a", "in_cluster_config": True}, "only in a pod"),
        ("kubernetes", CLUSTER | {"secret_suffix": "My_App"}, "small letters"),
        ("kubernetes", CLUSTER | {"client_key": "hush"}, "together"),
        ("kubernetes", CLUSTER | {"client_key": "hush", "client_certificate": "hush"}, "PEM"),
        ("kubernetes", CLUSTER | {"cluster_ca_certificate": "hush"}, "PEM"),
        ("kubernetes", CLUSTER | {"proxy_url": "hush://a"}, "must be like"),
        ("kubernetes", CLUSTER | {"exec": {"command": "a"}}, 'needs "api_version"'),
        ("kubernetes", CLUSTER | {"exec": {"comand": "a"}}, 'Did you mean "command"'),
    ],
)
def test_bad_settings(tmp_path, kind, settings, words):
    with pytest.raises(DiagnosticError, match=words) as caught:
        open_store(root_at(tmp_path), kind, decode_settings(kind, from_python(settings).entries))
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("kind", "settings", "module"),
    [
        ("gcs", {"bucket": "b"}, "google.auth.transport.requests"),
        ("azurerm", AZURE, "azure.identity"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, kind, settings, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DiagnosticError, match=rf"pip install 'ordino\[{kind}\]'"):
        open_store(root_at(tmp_path), kind, settings)
