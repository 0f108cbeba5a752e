"""Keeps every test away from the user's settings, caches, credentials and clouds."""

import os
import signal
import socket
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import moto_server  # noqa: E402
from support.project import Project  # noqa: E402

_USERS_OWN = (
    *("TF_", "TOFU_", "TERRAFORM_", "ORDINO_", "AWS_", "XDG_", "PG", "NO_COLOR", "KUBE", "CONSUL_"),
    *("GOOGLE_", "CLOUDSDK_", "STORAGE_EMULATOR_", "ARM_", "AZURE", "MSI_", "IDENTITY_", "IMDS_"),
    *("ACTIONS_ID_TOKEN_", "SYSTEM_ACCESSTOKEN", "SYSTEM_OIDC"),
    "OCI_",
    "TENCENTCLOUD_",
    *("ALICLOUD_", "ALIBABA_CLOUD_", "OSS_ENDPOINT"),
)
_AS_STARTED = dict(os.environ)


def pytest_configure(config):
    """A hook, not a fixture, so that it also covers imports and fixtures of every scope."""
    patch, home = pytest.MonkeyPatch(), tempfile.TemporaryDirectory(prefix="ordino-home-")
    # Held but not listening: a test that forgets the `moto` fixture is refused on this machine.
    nowhere = socket.socket()
    nowhere.bind(("127.0.0.1", 0))
    for cleanup in (patch.undo, home.cleanup, nowhere.close):
        config.add_cleanup(cleanup)

    # A shell ignores it in background jobs, which the commands that tests interrupt would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    for name in list(os.environ):
        if name.startswith(_USERS_OWN) and not name.startswith("ORDINO_TEST_"):
            patch.delenv(name)
    # Or each of the hundreds of commands that tests start would compile Ordino again.
    patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for name, value in {
        "HOME": home.name,
        "XDG_CACHE_HOME": str(Path(home.name, ".cache")),
        "XDG_DATA_DIRS": str(Path(home.name, "share")),
        "CHECKPOINT_DISABLE": "1",
        # So a test that forgets its mirror cannot reach a public registry.
        **dict.fromkeys(
            ("HTTPS_PROXY", "https_proxy"), f"http://127.0.0.1:{nowhere.getsockname()[1]}"
        ),
        "NO_PROXY": "127.0.0.1,localhost",
        "no_proxy": "127.0.0.1,localhost",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{nowhere.getsockname()[1]}",
        # In place of Google's and Azure's metadata addresses, and of the machine's Consul agent.
        "NO_GCE_CHECK": "true",
        **dict.fromkeys(
            ("GCE_METADATA_HOST", "GCE_METADATA_IP", "CONSUL_HTTP_ADDR"),
            f"127.0.0.1:{nowhere.getsockname()[1]}",
        ),
        "AZURE_POD_IDENTITY_AUTHORITY_HOST": f"http://127.0.0.1:{nowhere.getsockname()[1]}",
    }.items():
        patch.setenv(name, value)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """A worker of xdist starts with the environment already changed."""
    node.workerinput["environment"] = _AS_STARTED


@pytest.fixture
def users_environment(pytestconfig):
    """For pip, which needs the user's own index and proxy."""
    return getattr(pytestconfig, "workerinput", {}).get("environment", _AS_STARTED)


@pytest.fixture
def project(tmp_path):
    """An empty working directory in which to run `ordino` and the references."""
    return Project(tmp_path / "project")


@pytest.fixture(scope="session")
def moto_url(tmp_path_factory):
    """One mock AWS for the whole run, for fixtures that outlive a test."""
    with moto_server.running(tmp_path_factory.mktemp("moto") / "log") as url:
        yield url


@pytest.fixture
def moto(moto_url, monkeypatch):
    """The URL of an empty mock AWS, at which the provider and boto3 are pointed."""
    moto_server.reset(moto_url)
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    return moto_url
