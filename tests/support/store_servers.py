"""A real Consul, a real Kubernetes API server, and Azurite, each on ports of its own."""

import json
import os
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from support import clouds, tools

_PATIENCE = 300


def _free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def _trusting():
    clouds.authority().configure_trust(context := ssl.create_default_context())
    return context


@contextmanager
def _folder():
    """With the certificates of a server."""
    with tempfile.TemporaryDirectory(prefix="ordino-store-") as name:
        clouds.authority().cert_pem.write_to_path(Path(name, "authority.pem"))
        clouds.certificate().cert_chain_pems[0].write_to_path(Path(name, "server.pem"))
        clouds.certificate().private_key_pem.write_to_path(Path(name, "server.key"))
        yield Path(name)


@contextmanager
def _started(folder, program, arguments, probe, ready=200, **variables):
    """Waits until the URL `probe` answers with the status `ready`."""
    log, deadline = folder / f"{program}.log", time.monotonic() + _PATIENCE
    with (
        log.open("w") as output,
        subprocess.Popen(
            [tools.installed(f"stores/bin/{program}"), *arguments],
            cwd=folder,
            env=os.environ | variables,
            stdout=output,
            stderr=output,
        ) as server,
        httpx.Client(verify=_trusting(), headers={"Authorization": "Bearer root"}) as client,
    ):
        try:
            while True:
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                with suppress(httpx.HTTPError):
                    if ready in (None, client.get(probe).status_code):
                        break
                time.sleep(0.2)
            yield
        finally:
            server.kill()


class Consul(NamedTuple):
    address: str
    secure_address: str
    socket: Path


@contextmanager
def consul():
    """Its token is "root"."""
    http, https, server, lan = _free_ports(4)
    with _folder() as folder:
        config = {
            "ports": {"http": http, "https": https, "server": server, "serf_lan": lan}
            | dict.fromkeys(("serf_wan", "dns", "grpc"), -1),
            "addresses": {"http": f"127.0.0.1 unix://{folder}/socket"},
            "acl": {"enabled": True, "default_policy": "deny", "tokens": {"master": "root"}},
            "disable_update_check": True,
            "connect": {"enabled": False},
            "verify_incoming_https": True,
            "ca_file": "authority.pem",
            "cert_file": "server.pem",
            "key_file": "server.key",
        }
        (folder / "agent.json").write_text(json.dumps(config))
        arguments = ["agent", "-dev", "-bind=127.0.0.1", "-config-file=agent.json"]
        with _started(folder, "consul", arguments, f"http://127.0.0.1:{http}/v1/acl/policies"):
            yield Consul(f"127.0.0.1:{http}", f"127.0.0.1:{https}", folder / "socket")


class Cluster(NamedTuple):
    url: str
    kubeconfig: Path
    api: httpx.Client


@contextmanager
def kubernetes():
    """The token "root" may do anything, and so may the user "admin". "guest" may do nothing."""
    etcd, peers, url = (f"http://127.0.0.1:{port}" for port in _free_ports(3))
    url = url.replace("http:", "https:")
    with ExitStack() as stack:
        folder = stack.enter_context(_folder())
        (folder / "accounts.key").write_bytes(private_key_pem())
        (folder / "tokens").write_text("root,admin,1,system:masters\nguest,guest,2\n")
        kubeconfig = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "clusters": [
                {
                    "name": "test",
                    "cluster": {"server": url, "certificate-authority": "authority.pem"},
                }
            ],
            "users": [{"name": "admin", "user": {"token": "root"}}],
        }
        (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        store = f"""--unsafe-no-fsync --listen-client-urls {etcd} --advertise-client-urls {etcd}
            --listen-peer-urls {peers} --initial-advertise-peer-urls {peers}
            --initial-cluster default={peers}"""
        serve = f"""--etcd-servers {etcd} --secure-port {url.rpartition(":")[2]}
            --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none
            --tls-cert-file server.pem --tls-private-key-file server.key
            --client-ca-file authority.pem --token-auth-file tokens --authorization-mode RBAC
            --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer test
            --service-account-key-file accounts.key
            --service-account-signing-key-file accounts.key"""
        stack.enter_context(_started(folder, "etcd", store.split(), f"{etcd}/health"))
        ready = f"{url}/api/v1/namespaces/default"
        stack.enter_context(_started(folder, "kube-apiserver", serve.split(), ready))
        api = httpx.Client(
            base_url=url, verify=_trusting(), headers={"Authorization": "Bearer root"}
        )
        yield Cluster(url, folder / "kubeconfig", stack.enter_context(api))


def private_key_pem():
    return rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


@contextmanager
def azurite():
    (port,) = _free_ports(1)
    arguments = f"""--blobHost 127.0.0.1 --blobPort {port} --inMemoryPersistence --silent
        --disableTelemetry --skipApiVersionCheck --oauth basic --cert server.pem --key server.key"""
    script = tools.installed("azurite/node_modules/.bin/azurite-blob")
    accounts = {"AZURITE_ACCOUNTS": f"{clouds.ACCOUNT}:{clouds.ACCOUNT_KEY}"}
    with (
        _folder() as folder,
        _started(
            folder,
            "node",
            [script, *arguments.split()],
            f"https://127.0.0.1:{port}",
            None,
            **accounts,
        ),
    ):
        yield port


def azure_container(port, name):
    """A client that goes to Azurite directly. It needs the `cloud` fixture's authority."""
    from azure.storage.blob import ContainerClient

    key = {"account_name": clouds.ACCOUNT, "account_key": clouds.ACCOUNT_KEY}
    url = f"https://127.0.0.1:{port}/{clouds.ACCOUNT}"
    return ContainerClient(url, name, key, connection_verify=os.environ["SSL_CERT_FILE"])
