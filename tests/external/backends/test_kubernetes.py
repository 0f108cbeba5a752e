"""The kubernetes backend against a real API server, and how it reads a kubeconfig."""

import base64
import json
import random
from contextlib import closing
from itertools import count

import pytest
from support import clouds
from support.roots import root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import kubeconfig, kubernetes
from ordino.external.state import State, StoredOutput, open_store
from ordino.language.values import string

SECRETS = "/api/v1/namespaces/default/secrets"
VERSION = "client.authentication.k8s.io/v1"


def noise(size):
    return base64.b64encode(random.Random(size).randbytes(size)).decode()


def save(store, text):
    with store.session("", version="1.0.0") as session:
        session.save(State(outputs={"o": StoredOutput(string(text))}))


def secrets(cluster, place):
    start = f"tfstate-default-{place.settings['secret_suffix']}"
    names = (each["metadata"]["name"] for each in cluster.api.get(SECRETS).json()["items"])
    return [name.removeprefix(start) for name in names if name.startswith(start)]


def test_a_large_state_is_in_terraforms_parts(project, place, cluster, *, on="kubernetes"):
    place.settings["labels"] = {"team": "a"}
    save(place.open(), noise(2_500_000))
    assert secrets(cluster, place) == ["", "-part-1", "-part-2"]
    project.write(
        {"main.tf": place.block + 'output "o" { value = file("o") }', "o": noise(1_500_000)}
    )
    project.terraform("init")
    assert project.terraform("output", "-raw", "o").out == noise(2_500_000)
    project.apply(engine="terraform")
    assert place.open().read().outputs["o"].value.data == noise(1_500_000)
    save(place.open(), "small")
    assert secrets(cluster, place) == [""]


def test_a_kill_at_any_write_leaves_one_whole_state(
    place, cluster, monkeypatch, *, on="kubernetes"
):
    monkeypatch.setattr(kubernetes, "_LARGEST_SECRET", 1000)
    seen = set()

    def write(*arguments, usual=kubernetes.KubernetesBackend._write):
        if next(writes) == last:
            raise KeyboardInterrupt
        usual(*arguments)

    for last in range(7):
        save(place.open(), old := noise(2000 + last))
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(kubernetes.KubernetesBackend, "_write", write)
            writes = count()
            save(place.open(), new := noise(3000 + last))
        seen.add(found := [old, new].index(place.open().read().outputs["o"].value.data))
        with place.open().session("", version=""):
            pass
        if found:
            assert secrets(cluster, place) == ["", "-part-1", "-part-2", "-part-3"]
    assert seen == {0, 1}


def test_what_others_put_on_the_secret_stays(place, cluster, *, on="kubernetes"):
    save(place.open(), "first")
    url = f"{SECRETS}/tfstate-default-{place.settings['secret_suffix']}"
    secret = cluster.api.get(url).json()
    secret["metadata"]["annotations"]["owner"] = "us"
    cluster.api.put(url, json=secret).raise_for_status()
    save(place.open(), "second")
    assert cluster.api.get(url).json()["metadata"]["annotations"] == {
        "encoding": "gzip",
        "owner": "us",
    }


def test_refusals(place, *, on="kubernetes"):
    with pytest.raises(DiagnosticError, match='namespaces "absent" not found'):
        save(place.open(namespace="absent"), "")
    with pytest.raises(DiagnosticError, match='User "guest" cannot get'):
        place.open(token="guest").read()


def test_a_client_certificate(place, cluster, *, on="kubernetes"):
    issued = clouds.authority().issue_cert("client.test", common_name="ci")
    settings = {
        "config_path": "",
        "host": cluster.url,
        "cluster_ca_certificate": clouds.authority().cert_pem.bytes().decode(),
        "client_certificate": issued.cert_chain_pems[0].bytes().decode(),
        "client_key": issued.private_key_pem.bytes().decode(),
    }
    with pytest.raises(DiagnosticError, match='User "ci" cannot get'):
        place.open(**settings).read()


@pytest.fixture
def asked(cloud, tmp_path):
    """Reads a state twice with this user in the kubeconfig. Gives the headers that were sent."""

    def asked(user, cluster=None, variables=None, **settings):
        file = {
            "current-context": "ours",
            "contexts": [{"name": "ours", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": "https://ci.test"} | (cluster or {})}],
            "users": [{"name": "u", "user": user}],
        }
        (tmp_path / "kube").mkdir(exist_ok=True)
        (tmp_path / "kube/config").write_bytes(f"\ufeff{json.dumps(file)}\r\n".encode())
        root = root_at(tmp_path, **{"KUBE_CONFIG_PATHS": "absent:kube/config"} | (variables or {}))
        with closing(open_store(root, "kubernetes", {"secret_suffix": "a"} | settings)) as store:
            store.read()
            store.read()
        return [request.headers for request in cloud.requests[-2:]]

    return asked


def plugin(path, year):
    """Its token tells what it was given, and how often it has run."""
    grant = {"status": {"token": "%s", "expirationTimestamp": f"{year}-01-01T00:00:00Z"}}
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"""#!/bin/sh
        echo "$KUBERNETES_EXEC_INFO" >> runs
        printf '{json.dumps(grant)}' "$1$A$B$(grep -c . runs)"
    """)
    path.chmod(0o755)


@pytest.mark.parametrize(("year", "second"), [(2999, "Bearer xab1"), (2001, "Bearer xab2")])
def test_a_plugin_runs_again_when_its_token_has_expired(asked, tmp_path, year, second):
    plugin(tmp_path / "kube/plugin", year)
    run = {"apiVersion": VERSION, "command": "./plugin", "args": ["x"], "provideClusterInfo": True}
    sent = asked({"exec": run | {"env": [{"name": "A", "value": "a"}]}}, variables={"B": "b"})
    assert [each["Authorization"] for each in sent] == ["Bearer xab1", second]
    told = json.loads((tmp_path / "runs").read_text().splitlines()[0])
    assert (told["apiVersion"], told["spec"]["cluster"]["server"]) == (VERSION, "https://ci.test")


def test_the_exec_block(project, cloud):
    plugin(project / "plugin", 2999)
    block = 'exec {\napi_version = "v"\ncommand = "./plugin"\nenv = { A = "a" }\n}\n'
    text = 'terraform {\nbackend "kubernetes" {\nsecret_suffix = "a"\nhost = "ci.test"\n%s}\n}\n'
    project.write(text % block).ordino("init")
    assert cloud.requests[-1].headers["Authorization"].startswith("Bearer a")
    assert "only one" in project.write(text % (block * 2)).ordino("init", status=1).text


def test_the_users_of_a_kubeconfig(asked, tmp_path):
    assert asked({"username": "a", "password": "b"})[0]["Authorization"] == "Basic YTpi"
    (tmp_path / "kube/token").write_text("from-file\n")
    assert asked({"tokenFile": "token"})[0]["Authorization"] == "Bearer from-file"
    assert asked({"tokenFile": "token"}, token="given")[0]["Authorization"] == "Bearer given"
    sent = asked({"token": "t", "as": "other", "as-groups": ["a", "b"]})[0]
    assert (sent["Impersonate-User"], sent.get_all("Impersonate-Group")) == ("other", ["a", "b"])


def test_the_first_kubeconfig_wins(asked, cloud, tmp_path):
    (tmp_path / "first").write_text("""
        current-context: first
        contexts: [{name: first, context: {cluster: c, user: v}}]
        users: [{name: v, user: {token: v}}]
    """)
    files = {"config_paths": ["first", "kube/config"]}
    assert asked({"token": "u"}, **files)[0]["Authorization"] == "Bearer v"
    for choice in ({"config_context": "ours"}, {"config_context_auth_info": "u"}):
        assert asked({"token": "u"}, **files, **choice)[0]["Authorization"] == "Bearer u"


def test_a_clusters_own_proxy_and_name(asked, cloud):
    cloud.routes["other.test"] = cloud.routes["ci.test"]
    cluster = {"server": "https://other.test", "proxy-url": cloud.environment["HTTPS_PROXY"]}
    with pytest.raises(DiagnosticError, match="CERTIFICATE_VERIFY_FAILED"):
        asked({}, cluster)
    assert asked({}, cluster | {"insecure-skip-tls-verify": True})[0]["Host"] == "other.test"
    direct = {"server": f"https://localhost:{cloud.routes['ci.test']}"}
    assert asked({}, direct | {"tls-server-name": "ci.test"})[0]["Host"].startswith("localhost")


@pytest.mark.parametrize("settings", [{}, {"in_cluster_config": True}])
def test_in_a_pod(asked, cloud, tmp_path, monkeypatch, settings):
    monkeypatch.setattr(kubeconfig, "_SERVICE_ACCOUNT", str(tmp_path))
    clouds.authority().cert_pem.write_to_path(tmp_path / "ca.crt")
    (tmp_path / "token").write_text("of-the-pod")
    pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBE_CONFIG_PATHS": "", "SSL_CERT_FILE": ""}
    pod["KUBERNETES_SERVICE_PORT"] = str(cloud.routes["ci.test"])
    assert asked({}, variables=pod, **settings)[0]["Authorization"] == "Bearer of-the-pod"


@pytest.mark.parametrize(
    ("user", "settings", "words"),
    [
        ({"exec": {"apiVersion": VERSION, "command": "./absent"}}, {}, "cannot be started"),
        ({"exec": {"apiVersion": VERSION, "command": "false"}}, {}, "the status 1"),
        (
            {"exec": {"apiVersion": VERSION, "command": "echo", "args": ["hush"]}},
            {},
            "did not print",
        ),
        ({"auth-provider": {"name": "oidc"}}, {}, "does not support"),
        ({"client-key-data": "hush!"}, {}, "user 'u' is wrong"),
        ("hush", {}, "not a kubeconfig"),
        ({}, {"config_context": "absent"}, "no context 'absent'"),
    ],
)
def test_a_bad_kubeconfig(asked, user, settings, words):
    with pytest.raises(DiagnosticError, match=words) as caught:
        asked(user, **settings)
    assert "hush" not in str(caught.value)
