import json
import os
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest
from support import (
    clouds,
    cos_server,
    gcs_server,
    oracle_server,
    oss_server,
    state_servers,
    store_servers,
)
from support.roots import root_at

from ordino.external.state import open_store


class Place:
    """Somewhere to keep a state."""

    def __init__(self, kind, settings, directory):
        self.kind, self.settings, self._directory = kind, settings, directory
        self.opened = ExitStack()

    @property
    def block(self):
        lines = "".join(f"{name} = {json.dumps(v)}\n" for name, v in self.settings.items())
        return f'terraform {{\nbackend "{self.kind}" {{\n{lines}}}\n}}\n'

    @property
    def flags(self):
        texts = {n: v if isinstance(v, str) else json.dumps(v) for n, v in self.settings.items()}
        return [f"-backend-config={name}={text}" for name, text in texts.items()]

    def open(self, workspace="default", **changes):
        settings = self.settings | changes
        store = open_store(root_at(self._directory), self.kind, settings, workspace=workspace)
        return self.opened.enter_context(closing(store))

    def names(self, workspace="default"):
        return sorted(map(str, self.open(workspace).read().objects))


@pytest.fixture
def server():
    with state_servers.http_server() as running:
        yield running


@pytest.fixture(scope="session")
def postgres_url():
    with state_servers.postgres() as url:
        yield url


@pytest.fixture
def aws(moto):
    from botocore.session import Session

    return Session().create_client


@pytest.fixture(scope="session")
def consul():
    with store_servers.consul() as agent:
        yield agent


@pytest.fixture(scope="session")
def cluster():
    with store_servers.kubernetes() as running:
        yield running


@pytest.fixture(scope="session")
def azurite_port():
    with store_servers.azurite() as port:
        yield port


@pytest.fixture
def gcs():
    with clouds.serving(storage := gcs_server.Storage()) as server:
        storage.url = server.url
        yield storage


@pytest.fixture
def oracle(monkeypatch, tmp_path):
    with oracle_server.running(monkeypatch, tmp_path) as storage:
        yield storage


@pytest.fixture
def oss():
    with clouds.serving(alibaba := oss_server.Alibaba()) as server:
        alibaba.url = server.url
        yield alibaba


@pytest.fixture
def cloud(monkeypatch):
    """The services at which one signs in, behind a proxy that leads nowhere else."""
    with clouds.running() as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def tencent(monkeypatch, tmp_path):
    with cos_server.running(monkeypatch, tmp_path) as running:
        yield running


def _cos_settings(request):
    request.getfixturevalue("tencent")
    return dict(cos_server.SETTINGS)


def _gcs_settings(request):
    """$ORDINO_TEST_GCS may give the URL of another emulator, such as Google's storage-testbench."""
    url = os.environ.get("ORDINO_TEST_GCS") or request.getfixturevalue("gcs").url
    bucket = f"b{uuid.uuid4().hex}"
    httpx.post(f"{url}/storage/v1/b?project=test", json={"name": bucket}).raise_for_status()
    settings = {"bucket": bucket, "prefix": "a/b c", "access_token": "test"}
    return settings | {"storage_custom_endpoint": f"{url}/storage/v1/"}


def _azurerm_settings(request):
    port, container = request.getfixturevalue("azurite_port"), f"c{uuid.uuid4().hex}"
    request.getfixturevalue("cloud").routes[clouds.BLOB_HOST] = port
    store_servers.azure_container(port, container).create_container()
    settings = {"storage_account_name": clouds.ACCOUNT, "container_name": container}
    settings |= {"key": "a/b.tfstate", "access_key": clouds.ACCOUNT_KEY}
    return settings | {"metadata_host": clouds.MANAGER_HOST}


def _consul_settings(request):
    address = request.getfixturevalue("consul").address
    return {"address": address, "access_token": "root", "path": f"a/{uuid.uuid4().hex}"}


def _kubernetes_settings(request):
    kubeconfig = str(request.getfixturevalue("cluster").kubeconfig)
    return {"config_path": kubeconfig, "secret_suffix": f"s{uuid.uuid4().hex}"}


def _oss_settings(request):
    url = request.getfixturevalue("oss").url
    settings = dict.fromkeys(("endpoint", "tablestore_endpoint", "sts_endpoint"), url)
    settings |= {"access_key": oss_server.ACCESS_KEY, "secret_key": oss_server.SECRET_KEY}
    return settings | {"bucket": "states", "prefix": "a/b c", "tablestore_table": "locks"}


_SETTINGS = {
    "oss": _oss_settings,
    "gcs": _gcs_settings,
    "azurerm": _azurerm_settings,
    "oci": lambda request: dict(request.getfixturevalue("oracle").settings),
    "cos": _cos_settings,
    "consul": _consul_settings,
    "kubernetes": _kubernetes_settings,
}


def _s3_settings(request, kind):
    client, url = request.getfixturevalue("aws"), request.getfixturevalue("moto")
    client("s3").create_bucket(Bucket="states")
    settings = {"bucket": "states", "key": "a/state", "use_path_style": True}
    settings |= {"endpoints": dict.fromkeys(("s3", "dynamodb", "sts", "iam"), url)}
    settings |= {"skip_metadata_api_check": True, "use_lockfile": kind != "s3-table"}
    if kind != "s3-file":
        settings["dynamodb_table"] = "locks"
        client("dynamodb").create_table(
            TableName="locks",
            KeySchema=[{"AttributeName": "LockID", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "LockID", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
    return settings


@pytest.fixture
def place(request, tmp_path):
    """Its parameter is a backend's type, or s3-file or s3-table for one of s3's two locks."""
    kind = request.param
    if kind == "local":
        settings = {"path": str(tmp_path / "state"), "workspace_dir": str(tmp_path / "spaces")}
    elif kind == "http":
        url = request.getfixturevalue("server").url
        settings = dict.fromkeys(("address", "lock_address", "unlock_address"), url)
        settings["retry_wait_min"] = 0
    elif kind == "pg":
        settings = {"conn_str": request.getfixturevalue("postgres_url")}
        settings["schema_name"] = f"s {uuid.uuid4().hex}"
    elif kind in _SETTINGS:
        settings = _SETTINGS[kind](request)
    else:
        settings = _s3_settings(request, kind)
    made = Place(kind.partition("-")[0], settings, Path(tmp_path, "onlooker"))
    with made.opened:
        yield made


def pytest_generate_tests(metafunc):
    """A test that takes a `place` names the kinds with a last parameter: `*, on="http pg"`."""
    if "place" in metafunc.fixturenames:
        marks = {"pg": [pytest.mark.tools], "s3": [pytest.mark.tools, pytest.mark.aws]}
        marks |= dict.fromkeys(("azurerm", "consul", "kubernetes"), (pytest.mark.slow,))
        marks["oci"] = [pytest.mark.slow]
        marks["cos"] = [pytest.mark.slow]
        if not metafunc.module.__name__.endswith("test_oss"):
            marks["oss"] = [pytest.mark.slow]
        kinds = metafunc.function.__kwdefaults__["on"].split()
        params = [pytest.param(kind, marks=marks.get(kind.split("-")[0], [])) for kind in kinds]
        metafunc.parametrize("place", params, indirect=True)
