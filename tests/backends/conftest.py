import json
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from support import state_servers

from ordino._state import open_backend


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
        backend = open_backend(self.kind, settings, self._directory, workspace=workspace)
        return self.opened.enter_context(closing(backend))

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
    """Its parameter is local, http, pg, s3 (with both locks), s3-file or s3-table."""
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
    else:
        settings = _s3_settings(request, kind)
    made = Place(kind.partition("-")[0], settings, Path(tmp_path, "onlooker"))
    with made.opened:
        yield made


def pytest_generate_tests(metafunc):
    """A test that takes a `place` names the kinds with a last parameter: `*, on="http pg"`."""
    if "place" in metafunc.fixturenames:
        marks = {"pg": [pytest.mark.tools], "s3": [pytest.mark.tools, pytest.mark.aws]}
        kinds = metafunc.function.__kwdefaults__["on"].split()
        params = [pytest.param(kind, marks=marks.get(kind[:2], [])) for kind in kinds]
        metafunc.parametrize("place", params, indirect=True)
