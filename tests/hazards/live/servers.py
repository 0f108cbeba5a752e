"""Real servers on loopback. Each gives the environment by which its provider and client find it."""

import json
import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

import psycopg
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from psycopg.sql import SQL, Identifier
from support import tools
from support.project import PATIENCE

_VAULT_IS_READY = "Development mode should NOT"


def _path_with(program):
    return f"{tools.installed(program).parent}{os.pathsep}{os.environ['PATH']}"


def emptied_postgres(url):
    """One server is shared, since a new one takes longer to make than a story takes to play."""
    with psycopg.connect(url, autocommit=True) as session:
        databases = "select datname from pg_database where not datistemplate and datname != %s"
        for (name,) in session.execute(databases, [session.info.dbname]).fetchall():
            session.execute(SQL("drop database {} with (force)").format(Identifier(name)))
        roles = "select rolname from pg_roles where not rolsuper and rolname !~ '^pg_'"
        for (name,) in session.execute(roles).fetchall():
            session.execute(SQL("drop owned by {0}; drop role {0}").format(Identifier(name)))
    address = urlsplit(url)
    return {
        "PATH": _path_with("env/bin/psql"),
        "PGHOST": address.hostname,
        "PGPORT": str(address.port),
        "PGUSER": address.username,
        "PGDATABASE": address.path.lstrip("/"),
        "PGSSLMODE": "disable",
    }


@contextmanager
def new_vault(log):
    address = f"127.0.0.1:{_two_free_ports()}"
    command = [tools.installed("live/bin/vault"), "server", "-dev", "-dev-no-store-token"]
    command += ["-dev-root-token-id=root", f"-dev-listen-address={address}"]
    with _running(command, log, lambda: _VAULT_IS_READY in log.read_text()):
        yield {
            "PATH": _path_with("live/bin/vault"),
            "VAULT_ADDR": f"http://{address}",
            "VAULT_TOKEN": "root",
        }


@contextmanager
def new_consul(folder):
    consul = tools.installed("consul/bin/consul")
    ports = dict(zip(("http", "server", "serf_lan"), _free_ports(3), strict=True))
    settings = {
        "disable_update_check": True,
        "ports": ports | dict.fromkeys(("dns", "grpc", "serf_wan"), -1),
        "acl": {"enabled": True, "default_policy": "deny", "tokens": {"master": "root"}},
    }
    (file := folder / "consul.json").write_text(json.dumps(settings))
    command = [consul, "agent", "-dev", "-bind=127.0.0.1", f"-config-file={file}"]
    environment = {"CONSUL_HTTP_ADDR": f"127.0.0.1:{ports['http']}", "CONSUL_HTTP_TOKEN": "root"}
    probe = [consul, "acl", "policy", "list"]
    with _running(command, folder / "consul.log", lambda: _succeeds(probe, environment)):
        yield environment


@contextmanager
def new_kubernetes(folder):
    """The API server and the controllers that a create waits for. With no kubelet, no pod runs."""
    programs = tools.installed("kubernetes/bin")
    client, peer, api = _free_ports(3)
    store, key, config = f"http://127.0.0.1:{client}", folder / "accounts.key", folder / "config"
    key.write_bytes(
        ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
    )
    (folder / "tokens").write_text("root,admin,1,system:masters\n")
    cluster = {
        "server": f"https://127.0.0.1:{api}",
        "certificate-authority": str(folder / "apiserver.crt"),
    }
    settings = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": "root"}}],
    }
    config.write_text(json.dumps(settings))
    environment = {"KUBECONFIG": str(config), "KUBE_CONFIG_PATH": str(config)}
    etcd = [f"--data-dir={folder}/etcd", "--unsafe-no-fsync", f"--listen-client-urls={store}"]
    etcd += [f"--advertise-client-urls={store}", f"--listen-peer-urls=http://127.0.0.1:{peer}"]
    server = [f"--etcd-servers={store}", f"--cert-dir={folder}", f"--secure-port={api}"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"]
    server += ["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"]
    server += [f"--token-auth-file={folder}/tokens", "--service-account-issuer=test"]
    server += [f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"]
    controllers = [f"--kubeconfig={config}", "--leader-elect=false", "--secure-port=0"]
    controllers += ["--controllers=serviceaccount,resourcequota,persistentvolume-binder"]

    def has(*words):
        return lambda: _succeeds([programs / "kubectl", "get", *words], environment)

    with ExitStack() as stack:
        for name, flags, is_ready in [
            ("etcd", etcd, lambda: True),
            ("kube-apiserver", server, has("--raw=/readyz")),
            ("kube-controller-manager", controllers, has("serviceaccount", "default")),
        ]:
            log = folder / f"{name}.log"
            stack.enter_context(_running([programs / name, *flags], log, is_ready))
        yield environment


@contextmanager
def _running(command, log, is_ready):
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while not is_ready():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield
        finally:
            server.kill()


def _succeeds(command, environment):
    return not subprocess.run(command, env=os.environ | environment, capture_output=True).returncode


def _free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def _two_free_ports():
    """The first of them. Vault takes the next one for its cluster."""
    while True:
        with socket.socket() as first, socket.socket() as second, suppress(OSError, OverflowError):
            first.bind(("127.0.0.1", 0))
            port = first.getsockname()[1]
            second.bind(("127.0.0.1", port + 1))
            return port
