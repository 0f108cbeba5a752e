"""The gcs backend, and the ways to sign in to Google."""

import base64
import io
import json
import zipfile

import pytest
from support import store_servers
from support.roots import root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import service
from ordino.external.backends.lock import new_lock
from ordino.external.state import open_store

KEY = base64.b64encode(bytes(range(32))).decode()
OAUTH = "https://oauth2.google.test/google/token"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(service, "_PAUSES", (0.001,) * 3)


def save(store):
    with store.session("", version="1.0.0") as session:
        session.save(session.state)


@pytest.mark.parametrize("prefix", ["a/b", "/a/b/", "a//b"])
def test_object_names(place, gcs, prefix, *, on="gcs"):
    with place.open("w", prefix=prefix).session("", version="1.0.0") as session:
        session.save(session.state)
        assert set(gcs.buckets[place.settings["bucket"]]) == {"a/b/w.tflock", "a/b/w.tfstate"}
    assert place.open(prefix=prefix).backend.other_workspaces() == ["w"]
    assert place.open(prefix="a").backend.other_workspaces() == []


def test_a_request_whose_answer_was_lost_is_sent_again(place, gcs, *, on="gcs"):
    answers = iter([503, None, None] * 20)
    gcs.lose = lambda request: request.method != "GET" and next(answers)
    save(place.open())
    assert list(gcs.buckets[place.settings["bucket"]]) == ["a/b c/default.tfstate"]


def test_a_failed_request_for_the_lock_leaves_none(place, gcs, *, on="gcs"):
    gcs.lose = lambda request: request.method == "POST" and 503
    with pytest.raises(DiagnosticError, match=r"503 Service Unavailable \(Try again"):
        save(place.open())
    assert gcs.buckets[place.settings["bucket"]] == {}


def test_unlocking_spares_a_lock_taken_meanwhile(place, gcs, *, on="gcs"):
    backend, where = place.open().backend, (place.settings["bucket"], "a/b c/default.tflock")
    backend.acquire(lock := new_lock("test", "1.0.0", ""))
    gcs.lose = lambda request: request.method == "GET" and not gcs.add(*where, b"theirs")
    backend.release(lock)
    assert gcs.buckets[where[0]][where[1]].content == b"theirs"


def test_a_missing_bucket_is_no_empty_state(place, *, on="gcs"):
    with pytest.raises(DiagnosticError, match="no bucket absent"):
        place.open(bucket="absent").read()


def test_encryption_keys(place, gcs, tmp_path, *, on="gcs"):
    (tmp_path / "key").write_bytes(f"\ufeff{KEY}\r\n".encode())
    save(place.open(encryption_key=KEY))
    assert place.open(encryption_key=str(tmp_path / "key")).read().lineage
    with pytest.raises(DiagnosticError, match="customer-supplied"):
        place.open().read()
    save(place.open("w", kms_encryption_key="projects/p/k"))
    assert gcs.buckets[place.settings["bucket"]]["a/b c/w.tfstate"].kms_key == "projects/p/k"


@pytest.fixture(scope="module")
def account_key():
    key = {"private_key": store_servers.private_key_pem().decode(), "token_uri": OAUTH}
    return json.dumps({"type": "service_account", "client_email": "ci@google.test", **key})


@pytest.fixture
def token_sent(cloud, tmp_path):
    def read(settings=None, **variables):
        settings = {"bucket": "b", "universe_domain": "google.test"} | (settings or {})
        store = open_store(root_at(tmp_path, **variables), "gcs", settings)
        try:
            assert store.backend.fetch() == b""
        finally:
            store.close()
        return cloud.asked("/b/b/o")[-1].headers["Authorization"].removeprefix("Bearer ")

    return read


def test_a_key_from_wherever_terraform_looks(token_sent, cloud, account_key, tmp_path):
    (tmp_path / "key.json").write_bytes(f"\ufeff{account_key}\r\n".encode())
    (tmp_path / "application_default_credentials.json").write_text(account_key)
    assert token_sent({"credentials": account_key}) == "from-oauth"
    assert token_sent({"credentials": "~/key.json"}, HOME=str(tmp_path)) == "from-oauth"
    assert token_sent(GOOGLE_BACKEND_CREDENTIALS="key.json", GOOGLE_CREDENTIALS="-") == "from-oauth"
    assert token_sent(GOOGLE_APPLICATION_CREDENTIALS="key.json") == "from-oauth"
    assert token_sent(CLOUDSDK_CONFIG=".") == "from-oauth"
    assert len(cloud.asked("/google/token")) == 5
    assert token_sent({"credentials": account_key}, GOOGLE_OAUTH_ACCESS_TOKEN="given\n") == "given"


def test_a_token_that_expires_is_renewed(token_sent, cloud, account_key):
    cloud.token_seconds = 1
    token_sent({"credentials": account_key})
    assert len(cloud.asked("/google/token")) == 2


def test_workload_identity_federation_from_github(token_sent, cloud):
    federation = {
        "type": "external_account",
        "audience": "//iam.google.test/projects/1/locations/global/workloadIdentityPools/p",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": "https://sts.google.test/v1/token",
        "credential_source": {
            "url": "https://ci.test/github",
            "format": {"type": "json", "subject_token_field_name": "value"},
        },
    }
    assert token_sent(GOOGLE_CREDENTIALS=json.dumps(federation)) == "from-sts"
    assert cloud.asked("/v1/token")[0].form["subject_token"] == "from-github"
    federation["service_account_impersonation_url"] = (
        "https://iamcredentials.google.test/v1/projects/-/serviceAccounts/a@b:generateAccessToken"
    )
    assert token_sent(GOOGLE_CREDENTIALS=json.dumps(federation)) == "borrowed"


def test_impersonation(token_sent, cloud):
    settings = {"access_token": "own", "impersonate_service_account_delegates": ["between@b"]}
    assert token_sent(settings, GOOGLE_IMPERSONATE_SERVICE_ACCOUNT="state@b") == "borrowed"
    (asked,) = cloud.asked("/serviceAccounts/state@b:generateAccessToken")
    assert asked.headers["Authorization"] == "Bearer own"
    assert json.loads(asked.body)["delegates"] == ["projects/-/serviceAccounts/between@b"]


def test_the_machines_own_account(project, cloud):
    project.write("""
        terraform {
          backend "gcs" {
            bucket                  = "b"
            storage_custom_endpoint = "https://storage.google.test/storage/v1/"
          }
        }""")
    assert "gcloud auth application-default login" in project.ordino("init", status=1).text
    ours = dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP"), cloud.url.partition("//")[2])
    project.ordino("init", env=ours | {"NO_GCE_CHECK": ""})
    assert cloud.asked("/b/b/o")[-1].headers["Authorization"] == "Bearer from-metadata"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"credentials": "hush" * 900}, "neither JSON nor"),
        ({"credentials": '{"type": "service_account", "private_key": "hush"}'}, "not a whole file"),
        ({"credentials": '{"hush'}, "not a whole file"),
        ({"access_token": "hush\nhush"}, "HTTP cannot carry"),
        ({"access_token": "hush\nhush", "impersonate_service_account": "a@b"}, "HTTP cannot carry"),
        ({"access_token": "hush", "impersonate_service_account": "no@b"}, "may not act as"),
    ],
)
def test_bad_credentials(token_sent, cloud, settings, words):
    cloud.refusals["no@b:generateAccessToken"] = (403, {"error": {"message": "may not act as"}})
    with pytest.raises(DiagnosticError, match=words) as caught:
        token_sent(settings)
    assert "hush" not in str(caught.value)


def test_modules(project, gcs):
    def zipped(text):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("sub/main.tf", f"# {text}")
        return buffer.getvalue()

    def calls(**sources):
        start = "www.googleapis.com/storage/v1/modules"
        return "".join(
            f'module "{n}" {{ source = "{s.format(start)}" }}\n' for n, s in sources.items()
        )

    gcs.add("modules", "a.zip", zipped("zip"))
    pinned = gcs.add("modules", "c.zip", zipped("pinned")).generation
    for name in ("b/", "b/main.tf", "b/x/y.txt", "b/z.txt", "bb/main.tf"):
        gcs.add("modules", name, f"# {name}".encode())
    project.env["STORAGE_EMULATOR_HOST"] = gcs.url
    project.write(calls(a="gcs::https://{}/a.zip//sub", b="{}/b", c=f"{{}}/c.zip#{pinned}"))
    project.ordino("get")
    saved = project / ".terraform/modules"
    assert {str(p.relative_to(saved)): p.read_text() for p in saved.glob("*/**/*.t*")} == {
        "a/sub/main.tf": "# zip",
        "c/sub/main.tf": "# pinned",
        **{name: f"# {name}" for name in ("b/main.tf", "b/x/y.txt", "b/z.txt")},
    }
    project.write(calls(a="{}/c.zip#1"))
    assert "no object c.zip" in project.ordino("get", status=1).text
