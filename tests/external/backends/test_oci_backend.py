"""The oci backend, and the ways to sign in to Oracle Cloud."""

import base64
import hashlib
import json
import re
import subprocess
from contextlib import ExitStack, closing

import pytest
from support import clouds, oracle_server
from support.oracle_server import OVERRIDE, PLACE, USER, pem, refusal
from support.project import Project
from support.roots import root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import oracle_bucket, read_record, service, state_place
from ordino.external.backends.lock import new_lock
from ordino.external.backends.oracle_regions import endpoint
from ordino.external.state import open_store

STATE, LOCK = "terraform.tfstate", "terraform.tfstate.lock"
KEY_ID = "/".join(USER.values())
NO_CREDENTIALS = dict.fromkeys([*USER, "private_key_path", "region"])
OWN_KEY = {
    "sse_customer_key": base64.b64encode(bytes(32)).decode(),
    "sse_customer_key_sha256": base64.b64encode(hashlib.sha256(bytes(32)).digest()).decode(),
}
PROFILES = """
[DEFAULT]
# user = nobody
user=u
tenancy = t
fingerprint = f
key_file = ~/locked.pem
pass_phrase = a=b%
region = eu-paris-1
[other]
user = o
[session]
tenancy = t
fingerprint = f
key_file = ~/oracle.pem
security_token_file = ~/token"""
COUNTED = """
variable "n" { default = 1 }
resource "terraform_data" "a" { count = var.n }
output "n" { value = var.n }
"""


@pytest.fixture
def opened(oracle, tmp_path, monkeypatch):
    """Opens a store. A setting that is None is left out."""
    monkeypatch.setattr(service, "_PAUSES", (0.001,) * 3)
    monkeypatch.setattr(oracle_bucket, "_CLASH_PAUSES", (0.001,) * 3)
    monkeypatch.setenv("HOME", str(tmp_path))
    with ExitStack() as stack:

        def open(workspace="default", env=None, **changes):
            settings = {n: v for n, v in (oracle.settings | changes).items() if v is not None}
            root = root_at(tmp_path, **env or {})
            store = open_store(root, "oci", settings, workspace=workspace)
            return stack.enter_context(closing(store))

        yield open


def save(store):
    with store.session("", version="1.0.0") as session:
        session.save(session.state)


def write_profiles(home):
    (home / ".oci").mkdir()
    (home / ".oci/config").write_bytes(("\ufeff" + PROFILES[1:].replace("\n", "\r\n")).encode())
    (home / "locked.pem").write_text(pem("a=b%"))
    (home / "token").write_text("first\n")


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, f"tf-state-env/w/{STATE}"),
        ({"workspace_key_prefix": ""}, f"w/{STATE}"),
        ({"workspace_key_prefix": "a b/", "key": "é/#?%+"}, "a b/w/é/#?%+"),
        ({"env": {"OCI_key": "k", "key": "no", "workspace_key_prefix": "p"}}, "p/w/k"),
    ],
)
def test_object_names(oracle, opened, settings, name):
    with opened("w", **settings).session("", version="1.0.0") as session:
        session.save(session.state)
        assert set(oracle.objects) == {name, f"{name}.lock"}
    assert opened(**settings).backend.other_workspaces() == ["w"]


def test_workspaces_are_listed_from_every_page(oracle, opened):
    oracle.page_size = 2
    for name in ("a/k", "a/k.lock", "b/not-k", "c/deeper/k", "d/k", "default/k", "e/k"):
        oracle.add(f"tf-state-env/{name}", b"{}")
    assert opened(key="k").backend.other_workspaces() == ["a", "d", "e"]


def test_a_request_that_was_lost_or_clashed_is_sent_again(oracle, opened):
    answers = iter([refusal(503, "Busy"), refusal(409, "ConcurrentObjectUpdate"), None] * 9)
    oracle.lose = lambda request: request.method != "GET" and next(answers)
    save(opened())
    assert list(oracle.objects) == [STATE]


def test_a_failed_request_for_the_lock_leaves_none(oracle, opened):
    oracle.lose = lambda request: request.method == "PUT" and refusal(503, "Busy")
    with pytest.raises(DiagnosticError, match=r"503 Service Unavailable \(The code is Busy"):
        save(opened())
    assert oracle.objects == {}


def test_unlocking_spares_a_lock_taken_meanwhile(oracle, opened):
    (backend := opened().backend).acquire(lock := new_lock("test", "1.0.0", ""))
    oracle.lose = lambda request: request.method == "GET" and oracle.add(LOCK, b"theirs")
    backend.release(lock)
    assert oracle.objects[LOCK].content == b"theirs"
    with pytest.raises(DiagnosticError, match="names no holder"):
        backend.force_unlock(lock.id)


def test_the_loser_of_a_lock_writes_nothing(oracle, opened):
    loser, other, lock = opened(), opened().backend, new_lock("test", "1.0.0", "")
    with (
        pytest.raises(DiagnosticError, match="lock was lost"),
        loser.session("", version="1.0.0") as session,
    ):
        other.force_unlock(loser.backend.lock.id)
        other.acquire(lock)
        session.save(session.state)
    assert list(oracle.objects) == [LOCK]
    with pytest.raises(DiagnosticError, match=f"locked with the ID '{lock.id}'"):
        other.force_unlock("another")


def test_a_missing_bucket_is_no_empty_state(opened):
    with pytest.raises(DiagnosticError, match="BucketNotFound"):
        opened(bucket="absent").read()


def test_encryption_keys(oracle, opened):
    save(opened(**OWN_KEY))
    assert opened(**OWN_KEY).read().lineage
    with pytest.raises(DiagnosticError, match="WrongCustomerKey"):
        opened().read()
    save(opened(key="k", kms_key_id="ocid1.key.k"))
    assert oracle.objects["k"].kms_key == "ocid1.key.k"


def test_each_place_for_credentials(oracle, opened, tmp_path):
    def signer(env=None, **settings):
        opened(env=env, **NO_CREDENTIALS | settings).read()
        return oracle.signers[-1]

    for prefix in ("OCI_", "TF_VAR_", ""):
        assert signer({prefix + n: v for n, v in oracle.settings.items()}) == KEY_ID
    inline = {"private_key": pem("hush").replace("\n", "\\n") + "OCI_API_KEY"}
    assert signer(**USER, **PLACE, **inline, private_key_password="hush") == KEY_ID
    write_profiles(tmp_path)
    assert signer() == "t/u/f"
    assert signer(**oracle.settings) == KEY_ID
    assert signer(config_file_profile="other") == "t/o/f"
    assert signer(config_file_profile="session") == "ST$first"
    assert signer({"HOME": str(tmp_path / "no"), "OCI_HOME_OVERRIDE": str(tmp_path)}) == "t/u/f"
    (tmp_path / ".oci/config").rename(tmp_path / "moved")
    assert signer({"OCI_CONFIG_FILE": "moved"}) == "t/u/f"


def test_an_unknown_key_is_refused(opened):
    store = opened()
    oracle_server.known_key.cache_clear()
    with pytest.raises(DiagnosticError, match=r"401 Unauthorized.*Check the credentials"):
        store.read()


def test_a_refreshed_token_is_used(oracle, opened, tmp_path):
    write_profiles(tmp_path)
    store = opened(auth="securitytoken", config_file_profile="session")
    store.backend.fetch()
    (tmp_path / "token").write_text("second")
    store.backend.fetch()
    assert oracle.signers[-2:] == ["ST$first", "ST$second"]


def test_a_private_authority(oracle, opened, tmp_path):
    clouds.authority().cert_pem.write_to_path(tmp_path / "ca.pem")
    with clouds.serving(oracle, clouds.server_context()) as server:
        env = {"OCI_CLIENT_HOST_OVERRIDES": f"a=b;{OVERRIDE}127.0.0.1:{server.server_port}"}
        with pytest.raises(DiagnosticError, match="CERTIFICATE_VERIFY_FAILED"):
            opened(env=env).read()
        for trust in ({"custom_cert_location": "ca.pem"}, {"OCI_accept_local_certs": "true"}):
            assert opened(env=env | trust).backend.fetch() == b""


def test_each_realm_has_its_domain():
    assert endpoint("eu-paris-1", root_at()).endswith("/objectstorage.eu-paris-1.oraclecloud.com")
    assert endpoint("eu-madrid-2", root_at()).endswith(".eu-madrid-2.oraclecloud.eu")


def test_a_reader_may_spell_the_whole_key_out():
    def place(workspace, **settings):
        return state_place(root_at(), "oci", PLACE | settings, workspace)

    assert place("w") == place("default", key=f"tf-state-env/w/{STATE}", **USER)
    assert place("w") != place("w", workspace_key_prefix="")
    assert place("default") == place("default", key=STATE) != place("default", region="eu-paris-1")


USUAL_HOST = {"OCI_CLIENT_HOST_OVERRIDES": ""}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"namespace": None}, 'needs "namespace"'),
        ({"bucket": "a/b"}, "only letters"),
        ({"key": "/a"}, "plain name"),
        ({"key": ""}, "plain name"),
        ({"workspace_key_prefix": "a//b"}, "plain name"),
        ({"region": None}, 'needs "region"'),
        ({"user_ocid": None}, '"user_ocid"'),
        ({"private_key": "hush"}, "not both"),
        ({"private_key": "hush", "private_key_path": None}, "not an RSA key"),
        ({"private_key_path": "-----BEGIN\nhush"}, "cannot be read"),
        ({"sse_customer_key": "hush"}, 'needs "sse_customer_key_sha256"'),
        ({"sse_customer_key": "hush", "kms_key_id": "k"}, "not both"),
        ({"config_file_profile": "absent"}, 'no profile "absent"'),
        ({"auth": "SecurityToken"}, 'needs "config_file_profile"'),
        ({"auth": "hush"}, '"auth" must be'),
        ({"auth": "instanceprincipal"}, 'not support auth = "InstancePrincipal"'),
        ({"env": {"OCI_auth": "ResourcePrincipal"}}, 'not support auth = "ResourcePrincipal"'),
        ({"env": {"OCI_use_obo_token": "true"}}, r"not support \$use_obo_token"),
        ({"env": {"domain_name_override": "a.test"}}, "not support .domain_name_override"),
        ({"env": USUAL_HOST | {"OCI_DEFAULT_REALM": "a.test"}}, "not support .OCI_DEFAULT_REALM"),
        ({"env": USUAL_HOST, "region": "iad"}, "full name"),
    ],
)
def test_bad_settings(opened, settings, words):
    with pytest.raises(DiagnosticError, match=words) as caught:
        opened(**settings)
    assert "hush" not in str(caught.value)


def test_taking_turns_with_terraform(project, place, oracle, *, on="oci"):
    project.env["ORDINO_DIALECT"] = "terraform"
    place.settings |= OWN_KEY | {"key": "a/b c.tfstate"}
    project.write(place.block + COUNTED)
    (theirs := project.copy("theirs")).terraform("init")
    project.ordino("init")
    records = [read_record(each / ".terraform") for each in (project, theirs)]
    assert len({(each.hash, json.dumps(each.settings, sort_keys=True)) for each in records}) == 1

    for n, (one, other) in enumerate([("ordino", "terraform"), ("terraform", "ordino")], 1):
        project.apply(f"-var=n={n}", engine=one)
        project.run(other, "plan", "-detailed-exitcode", f"-var=n={n}")
        with project.start(one, "apply", "-no-color", "-var=n=9", stderr=subprocess.STDOUT) as run:
            assert any("Only 'yes'" in line for line in run.stdout)
            run.kill()
        refused = project.run(other, "plan", "-no-color", status=1).text
        project.run(other, "force-unlock", "-force", re.findall(r" ID: +(\S+)", refused)[-1])
        assert list(oracle.objects) == ["a/b c.tfstate"]


@pytest.mark.parametrize("prefix", [None, ""])
def test_workspaces_are_shared_with_terraform(project, place, oracle, prefix, *, on="oci"):
    place.settings["workspace_key_prefix"] = prefix
    project.write(place.block + COUNTED).terraform("init")
    project.ordino("workspace", "new", "ours")
    project.apply()
    project.terraform("plan", "-detailed-exitcode")
    project.terraform("workspace", "new", "theirs")
    for engine in ("ordino", "terraform"):
        assert project.run(engine, "workspace", "list").out == "  default\n  ours\n* theirs\n\n"
    project.ordino("workspace", "delete", "-force", "ours")
    assert "ours" not in project.terraform("workspace", "list").out


@pytest.mark.slow
def test_terraform_signs_in_alike_with_a_session(oracle, tmp_path):
    write_profiles(tmp_path)
    (tmp_path / ".oci/config").write_text(PROFILES.replace("~", str(tmp_path)) + "\nregion = iad")
    (tmp_path / "token").write_text("first")
    settings = PLACE | {"auth": "SecurityToken", "config_file_profile": "session"}
    flags = [f"-backend-config={name}={value}" for name, value in settings.items()]
    for engine in ("terraform", "ordino"):
        project = Project(tmp_path / engine).write('terraform {\nbackend "oci" {}\n}')
        project.run(engine, "init", *flags, env={"OCI_HOME_OVERRIDE": str(tmp_path)})
        assert set(oracle.signers) == {"ST$first"}
        oracle.signers.clear()
