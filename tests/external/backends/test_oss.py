"""The oss backend, and the ways to sign in to Alibaba Cloud."""

import hashlib
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support import clouds
from support.oss_server import ACCESS_KEY, SECRET_KEY, oss_error, table_error
from support.project import Project
from support.roots import root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import alibaba, alibaba_rows, alibaba_table, read_record, service
from ordino.external.backends import oss as oss_backend
from ordino.external.backends.lock import LockHeldError, LockLostError, new_lock
from ordino.external.state import open_store

ENGINES = {"tofu": "opentofu", "terraform": "terraform"}
STATE = "a/b c/terraform.tfstate"
ROW = f"states/{STATE}"
ROLE = "acs:ram::1:role/state"
NO_KEY = {"access_key": "", "secret_key": ""}
COUNTED = """
variable "n" { default = 1 }
resource "terraform_data" "a" { count = var.n }
output "n" { value = var.n }
"""


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(service, "_PAUSES", (0.001,) * 3)
    monkeypatch.setattr(alibaba_table, "_PAUSES", (0.001,) * 3)
    monkeypatch.setattr(oss_backend, "_DIGEST_PATIENCE", 0)


def save(store):
    with store.session("", version="1.0.0") as session:
        session.save(session.state)


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "a/b c/w/terraform.tfstate"),
        ({"prefix": "a//b/", "key": "x/é+%?.json"}, "a/b/w/x/é+%?.json"),
        ({"prefix": ""}, "w/terraform.tfstate"),
    ],
)
def test_names(place, oss, settings, name, *, on="oss"):
    with place.open("w", **settings).session("", version="1.0.0") as session:
        session.save(session.state)
        assert json.loads(oss.rows[f"states/{name}"]["Info"])["Path"] == f"states/{name}"
    digest = hashlib.md5(oss.objects[name]).hexdigest()
    assert oss.rows == {f"states/{name}-md5": {"Digest": digest}}
    assert place.open(**settings).backend.other_workspaces() == ["w"]


def test_workspaces(place, oss, *, on="oss"):
    oss.objects["a/b c/of-another-root/other.tfstate"] = b"{}"
    for name in ("b", "a", "a+1", "default"):
        save(place.open(name))
    with (store := place.open("a")).session("", version="1.0.0"):
        store.backend.delete()
    assert place.open("b").backend.other_workspaces() == ["a+1", "b"]
    assert store.backend.fetch() == b""


def test_one_of_many_gets_the_lock(place, *, on="oss"):
    def attempt(backend):
        try:
            backend.acquire(lock := new_lock("test", "1.0.0", ""))
        except LockHeldError:
            return None
        return lock.id

    backends = [place.open().backend for _ in range(8)]
    with ThreadPoolExecutor(len(backends)) as pool:
        (id,) = filter(None, pool.map(attempt, backends))
    with pytest.raises(DiagnosticError, match=f"locked with the ID '{id}'"):
        backends[0].force_unlock("1")
    backends[0].force_unlock(id)
    with pytest.raises(DiagnosticError, match="is not locked"):
        backends[0].force_unlock(id)


def test_without_a_table_there_is_no_lock(place, oss, *, on="oss"):
    save(place.open(tablestore_table=""))
    assert STATE in oss.objects
    assert not any(each.method == "POST" for each in oss.requests)


def test_lost_answers_and_busy_rows(place, oss, *, on="oss"):
    lost, busy = iter([(503, b""), None] * 50), iter([table_error(409, "OTSRowOperationConflict")])
    oss.before = lambda request: request.method == "POST" and next(busy, None)
    oss.after = lambda request: next(lost)
    save(place.open())
    assert (list(oss.objects), list(oss.rows)) == ([STATE], [f"{ROW}-md5"])


def test_a_failed_request_for_the_lock_leaves_none(place, oss, *, on="oss"):
    oss.after = lambda request: request.path == "/PutRow" and (503, b"")
    with pytest.raises(DiagnosticError, match="503"):
        save(place.open())
    assert oss.rows == {}


def test_a_lock_taken_meanwhile_is_spared_and_stops_writes(place, oss, *, on="oss"):
    backend, theirs = place.open().backend, {ROW: {"Info": '{"ID": "theirs"}'}}
    with backend.hold(new_lock("test", "1.0.0", "")):
        oss.after = lambda request: oss.rows.update(theirs)
    assert oss.requests[-1].path == "/DeleteRow" and oss.rows == theirs
    oss.rows.clear()
    with backend.hold(new_lock("test", "1.0.0", "")), pytest.raises(LockLostError):
        backend.put(b"{}")
    assert oss.objects == {}


def test_the_digest(place, oss, *, on="oss"):
    backend = place.open().backend
    backend.put(b"1")
    oss.before = lambda request: request.path == "/PutRow" and (503, b"")
    backend.put(b"2")
    assert backend.fetch() == b"2"
    oss.rows[f"{ROW}-md5"] = {"Digest": "0" * 32}
    with pytest.raises(DiagnosticError, match=f"Digest to {hashlib.md5(b'2').hexdigest()}"):
        backend.fetch()
    oss.before = lambda request: request.method == "POST" and table_error(403, "OTSAuthFailed")
    assert backend.fetch() == b"2"


@pytest.mark.parametrize("answer", [(404, b"<html>"), oss_error(403, "AccessDenied")])
def test_a_refusal_is_no_empty_state(place, oss, answer, *, on="oss"):
    oss.before = lambda request: request.method == "GET" and answer
    with pytest.raises(DiagnosticError, match=f"answered {answer[0]}"):
        place.open().read()


def test_another_kind_of_server_gives_no_lock(place, oss, *, on="oss"):
    oss.before, backend = lambda request: (200, b"<html>"), place.open().backend
    with pytest.raises(DiagnosticError, match="not what TableStore gives"):
        backend.acquire(new_lock("test", "1.0.0", ""))
    with pytest.raises(DiagnosticError, match="not what this service gives"):
        backend.other_workspaces()


def test_a_damaged_row():
    row = alibaba_rows.encode({"LockID": b"a"}, {"Info": b"text"})
    assert alibaba_rows.column(row, "Info") == b"text"
    for damaged in (row.replace(b"text", b"next"), *(row[:n] for n in range(1, len(row) - 1))):
        with pytest.raises(service.ServiceError, match="damaged"):
            alibaba_rows.column(damaged, "Info")


@pytest.mark.parametrize(
    ("endpoint", "host", "signed"),
    [
        ("", "oss-cn-test.aliyuncs.com", "OSS4-HMAC-SHA256 Credential=id/.*/cn-test/oss/"),
        ("oss.alibaba.test", "oss.alibaba.test", "OSS id:"),
    ],
)
def test_addresses_from_the_environment(tmp_path, monkeypatch, endpoint, host, signed):
    def answer(request):
        sent.append(request)
        return httpx.Response(200, content=b"\n\0\x12\0")

    sent, client = [], httpx.Client(transport=httpx.MockTransport(answer))
    monkeypatch.setattr(alibaba, "http_client", lambda *_, **__: client)
    root = root_at(
        tmp_path,
        ALICLOUD_ACCESS_KEY="id",
        ALIBABA_CLOUD_ACCESS_KEY_SECRET="secret\n",
        ALICLOUD_REGION="cn-test",
        OSS_ENDPOINT=endpoint,
        ALICLOUD_TABLESTORE_ENDPOINT="mine.ots.alibaba.test",
    )
    open_store(root, "oss", {"bucket": "states", "tablestore_table": "locks"}).backend.fetch()
    assert sent[0].url == f"https://states.{host}/env%3A/terraform.tfstate"
    assert re.match(signed, sent[0].headers["Authorization"])
    assert sent[1].url == "https://mine.ots.alibaba.test/GetRow"
    assert sent[1].headers["x-ots-instancename"] == "mine"


def test_profiles(place, oss, tmp_path, *, on="oss"):
    oss.secrets["STS.own", "token"] = SECRET_KEY
    key = {"access_key_id": ACCESS_KEY, "access_key_secret": SECRET_KEY, "sts_token": "token"}
    profiles = [
        key | {"mode": "AK"},
        key | {"mode": "StsToken", "access_key_id": "STS.own"},
        key | {"mode": "RamRoleArn", "ram_role_arn": ROLE, "expired_seconds": 1000},
        {"mode": "EcsRamRole"},
    ]
    text = json.dumps({"profiles": [each | {"name": each["mode"]} for each in profiles]})
    (file := tmp_path / "config.json").write_bytes(f"\ufeff{text}\r\n".encode())
    settings = NO_KEY | {"shared_credentials_file": str(file)}
    for name, id in {"AK": ACCESS_KEY, "StsToken": "STS.own", "RamRoleArn": "STS.1"}.items():
        save(place.open(profile=name, **settings))
        assert oss.requests[-1].headers["x-ots-accesskeyid"] == id
    assert [(each["RoleArn"], each["DurationSeconds"]) for each in oss.roles] == [(ROLE, "1000")]
    for name, words in {"EcsRamRole": "mode 'EcsRamRole'", "absent": "no profile"}.items():
        with pytest.raises(DiagnosticError, match=words):
            place.open(profile=name, **settings)


def test_a_role_is_renewed(place, oss, monkeypatch, *, on="oss"):
    monkeypatch.setattr(alibaba, "_RENEWAL_MARGIN", 900)
    role = {"role_arn": ROLE, "policy": '{"a": "* ~"}', "session_expiration": 900}
    place.open(assume_role=role).backend.fetch()
    assert [each["Policy"] for each in oss.roles] == [role["policy"]] * 2


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"bucket": ""}, 'needs "bucket"'),
        ({"bucket": "a/hush"}, "small letters"),
        ({"bucket": "absent"}, "NoSuchBucket"),
        ({"prefix": "/a"}, "cannot start"),
        ({"key": "a/"}, "slash"),
        ({"acl": "hush"}, "one of private"),
        ({"endpoint": ""}, '"region" like'),
        ({"endpoint": "me:hush@127.0.0.1"}, "must be like"),
        ({"tablestore_endpoint": ""}, 'needs "tablestore_endpoint"'),
        ({"tablestore_table": "absent"}, "OTSObjectNotExist"),
        ({"secret_key": ""}, "no whole key"),
        ({"security_token": "hush\nhush"}, "no key has"),
        ({"security_token": "hush"}, "SignatureDoesNotMatch"),
        ({"security_token": "hush", "assume_role_role_arn": ROLE}, "was not given"),
        ({"assume_role": {"role_arn": ROLE, "session_expiration": 1}}, "900 to 3600"),
        ({"assume_role": {"policy": "hush"}}, 'needs "role_arn"'),
        (NO_KEY | {"ecs_role_name": "a"}, 'cannot sign in with "ecs_role_name"'),
        (NO_KEY | {"profile": "a"}, "config.json cannot be read"),
    ],
)
def test_bad_settings(place, settings, words, *, on="oss"):
    with pytest.raises(DiagnosticError, match=words) as caught:
        place.open(**settings).read()
    assert "hush" not in str(caught.value)


def test_a_missing_extra_is_named(place, monkeypatch, *, on="oss"):
    monkeypatch.setitem(sys.modules, "alibabacloud_oss_v2", None)
    with pytest.raises(DiagnosticError, match=r"pip install 'ordino\[oss\]'"):
        place.open()


@pytest.mark.slow
def test_migration_and_remote_state(project, place, tmp_path, *, on="oss"):
    project.write(COUNTED).apply()
    lineage = project.state["lineage"]
    project.write({"backend.tf": place.block}).ordino("init", "-migrate-state", "-force-copy")
    assert place.open().read().lineage == lineage
    reader = Project(tmp_path / "reader").write(f"""
        data "terraform_remote_state" "it" {{
          backend = "oss"
          config  = {json.dumps(place.settings)}
        }}
        output "n" {{ value = data.terraform_remote_state.it.outputs.n }}
    """)
    reader.apply()
    assert reader.state["outputs"]["n"]["value"] == 1
    project.write({"backend.tf": None}).ordino("init", "-migrate-state", "-force-copy")
    assert (project.state["lineage"], list(project.objects)) == (lineage, ["terraform_data.a[0]"])


def assert_same_record(project, engine):
    project.env["ORDINO_DIALECT"] = ENGINES[engine]
    theirs = project.copy("theirs")
    theirs.run(engine, "init")
    project.ordino("init")
    ours, other = (read_record(each / ".terraform") for each in (project, theirs))
    assert (ours.hash, ours.settings) == (other.hash, other.settings)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_taking_turns(project, place, oss, engine, *, on="oss"):
    place.settings |= {"acl": "private", "encrypt": True}
    assert_same_record(project.write(place.block + COUNTED), engine)
    for n, (one, other) in enumerate([("ordino", engine), (engine, "ordino")], 1):
        with project.start(one, "apply", "-no-color", "-var=n=9", stderr=subprocess.STDOUT) as run:
            assert any("Only 'yes'" in line for line in run.stdout)
            run.kill()
        id = re.findall(r"ID: +(\S+)", project.run(other, "plan", "-no-color", status=1).text)[-1]
        project.run(other, "force-unlock", "-force", id)
        project.apply(f"-var=n={n}", engine=one)
        project.run(other, "plan", "-detailed-exitcode", f"-var=n={n}")
    names = ("x-oss-acl", "x-oss-server-side-encryption", "Content-Type")
    sent = {tuple(map(each.headers.get, names)) for each in oss.requests if each.method == "PUT"}
    assert sent == {("private", "AES256", "application/json")}
    project.ordino("workspace", "new", "ours")
    project.run(engine, "workspace", "new", "theirs")
    assert project.ordino("workspace", "list").out == "  default\n  ours\n* theirs\n\n"
    project.run(engine, "workspace", "delete", "ours")
    assert place.open().backend.other_workspaces() == ["theirs"]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_a_role_and_an_empty_prefix_mean_the_same(
    project, place, oss, tmp_path, engine, *, on="oss"
):
    clouds.authority().cert_pem.write_to_path(authority := tmp_path / "authority.pem")
    project.env["SSL_CERT_FILE"] = str(authority)
    role = f'assume_role {{\nrole_arn = "{ROLE}"\nsession_name = "s"\npolicy = "{{* ~}}"\n'
    role += "session_expiration = 900\n}\n"
    with clouds.serving(oss, clouds.server_context()) as sts:  # They reach STS only over TLS.
        place.settings |= {"sts_endpoint": sts.url.removeprefix("https://")}
        place.settings |= {"region": "cn-beijing", "prefix": ""}
        project.write(place.block.removesuffix("}\n}\n") + role + "}\n}\n" + COUNTED)
        assert_same_record(project, engine)
        project.apply(engine=engine)
        project.ordino("plan", "-detailed-exitcode")
    names = ("RoleArn", "RoleSessionName", "Policy", "DurationSeconds")
    assert {tuple(map(each.get, names)) for each in oss.roles} == {(ROLE, "s", "{* ~}", "900")}
