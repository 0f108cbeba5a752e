"""The cos backend, and the ways to sign in to Tencent Cloud."""

import hashlib
import json
import re
import time

import pytest
from support.cos_server import BUCKET, REGION, SETTINGS, action_of, api_error
from support.roots import root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import cos, decode_settings, read_record, service, tencent_account
from ordino.external.backends.lock import LockHeldError, new_lock
from ordino.external.backends.places import state_place
from ordino.external.state import open_store
from ordino.language.values import from_python

STATE = "a/b c/terraform.tfstate"
LOCK = f"{STATE}.tflock"
TAG = ("tencentcloud-terraform-lock", hashlib.md5(f"{BUCKET}:{LOCK}".encode()).hexdigest())
NO_KEYS = {"secret_id": "", "secret_key": ""}
ROLE = {"role_arn": "qcs::cam::uin/1:roleName/states", "session_name": "ci"}
BUSY = (503, b"")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(service, "_PAUSES", (0.001,) * 3)
    monkeypatch.setattr(cos, "_TAG_PAUSES", (0.001,))
    monkeypatch.setattr(tencent_account, "_THROTTLED_PAUSES", (0.001,))


@pytest.fixture
def opened(tencent, tmp_path):
    stores = []

    def open(workspace="default", env=None, **changes):
        settings = decode_settings("cos", from_python(SETTINGS | changes).entries)
        root = root_at(tmp_path, **env or {})
        stores.append(open_store(root, "cos", settings, workspace=workspace))
        return stores[-1]

    yield open
    for store in stores:
        store.close()


def save(store):
    with store.session("", version="1.0.0") as session:
        session.save(session.state)


def first(action, answer):
    """For `before` or `after`: the answer to the first such request."""
    answers = [answer]
    return lambda request: action_of(request) == action and answers and answers.pop()


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"prefix": "a//b/"}, "a/b/w/terraform.tfstate"),
        ({"prefix": "", "key": "x/é +%?#&.json"}, "w/x/é +%?#&.json"),
    ],
)
def test_object_names(opened, tencent, settings, name):
    with opened("w", **settings).session("", version="1.0.0") as session:
        session.save(session.state)
        assert (set(tencent.objects), tencent.tags) == ({name, f"{name}.tflock"}, set())
    assert set(tencent.objects) == {name}
    assert opened(**settings).backend.other_workspaces() == ["w"]


def test_workspaces_are_only_those_of_this_key_on_every_page(opened, tencent):
    names = [f"a/b c/a{n}/other.tfstate" for n in range(1000)]
    names += ["a/b c/w/terraform.tfstate", "a/b cd/terraform.tfstate", STATE]
    tencent.objects = dict.fromkeys(names, (b"", {}))
    assert opened().backend.other_workspaces() == ["w"]


def test_encryption_and_acl(opened, tencent):
    save(opened())
    assert {"AES256", "private"} < set(tencent.objects[STATE][1].values())
    opened(encrypt=False, acl="public-read").backend.put(b"")
    md5 = hashlib.md5(b"").hexdigest()
    assert tencent.objects[STATE][1] == {"x-cos-acl": "public-read", "x-cos-meta-md5": md5}


def test_other_hosts(opened, tencent):
    save(opened(accelerate=True, domain="api.test"))
    endpoint = f"https://cos-internal.{REGION}.tencentcos.cn"
    assert opened(env={"TENCENTCLOUD_ENDPOINT": endpoint}).read().lineage
    assert {request.headers["Host"].removeprefix(BUCKET) for request in tencent.requests} == {
        ".cos.accelerate.myqcloud.com",
        f".cos-internal.{REGION}.tencentcos.cn",
        "tag.api.test",
    }


def test_what_is_no_empty_state(opened, tencent):
    with pytest.raises(DiagnosticError, match="NoSuchBucket"):
        opened(bucket="absent-1").read()
    tencent.objects[STATE] = b"", {"x-cos-meta-md5": "0" * 32}
    with pytest.raises(DiagnosticError, match="does not match the MD5"):
        opened().read()
    tencent.before = lambda request: (404, b"Not found")
    with pytest.raises(DiagnosticError, match="404, is not one of COS"):
        opened().read()


def test_a_tag_that_was_left_can_be_removed(opened, tencent):
    tencent.tags.add(TAG)
    with pytest.raises(DiagnosticError, match=f"force-unlock {TAG[1]}"):
        save(opened())
    assert (tencent.objects, tencent.tags) == ({}, {TAG})
    opened().backend.force_unlock(TAG[1])
    save(opened())
    with pytest.raises(DiagnosticError, match="is not locked"):
        opened().backend.force_unlock(TAG[1])


def test_a_run_whose_lock_was_removed_writes_nothing(opened, tencent):
    with (
        pytest.raises(DiagnosticError, match="lock was lost"),
        opened().session("", version="1.0.0") as session,
    ):
        with pytest.raises(DiagnosticError) as held:
            save(opened())
        tencent.tags.add(TAG)
        opened().backend.force_unlock(re.findall(r"force-unlock (\w+)", str(held.value))[0])
        opened().backend.acquire(new_lock("test", "1.0.0", ""))
        session.save(session.state)
    assert list(tencent.objects) == [LOCK]


def test_a_lock_taken_just_before_the_tag_is_seen(opened, tencent):
    def overtake(request):
        if action_of(request) == "CreateTag":
            tencent.objects[LOCK] = b"theirs", {}

    tencent.before = overtake
    with pytest.raises(LockHeldError):
        opened().backend.acquire(new_lock("test", "1.0.0", ""))
    assert (tencent.objects[LOCK][0], tencent.tags) == (b"theirs", set())


@pytest.mark.parametrize("action", ["PUT", "DELETE", "DeleteTag"])
def test_a_lost_answer_leaves_no_lock(opened, tencent, action):
    tencent.has_versions, tencent.after = False, first(action, BUSY)
    save(opened())
    assert (list(tencent.objects), tencent.tags) == ([STATE], set())


def test_a_failed_request_for_the_lock_leaves_none(opened, tencent):
    tencent.after = lambda request: request.method == "PUT" and BUSY
    with pytest.raises(DiagnosticError, match="503"):
        save(opened())
    assert (tencent.objects, tencent.tags) == ({}, set())


def test_unlocking_spares_a_lock_taken_meanwhile(opened, tencent):
    def overtake(request):
        if request.method == "DELETE" and len(tencent.asked("DELETE")) == 1:
            tencent.objects[LOCK] = b"theirs", {}
            return BUSY
        return None

    tencent.after = overtake
    save(opened())
    assert tencent.objects[LOCK][0] == b"theirs"


def test_only_throttling_is_tried_again(opened, tencent):
    tencent.before = first("CreateTag", api_error("RequestLimitExceeded"))
    save(opened())
    tencent.before = first("CreateTag", api_error("UnauthorizedOperation"))
    with pytest.raises(DiagnosticError, match=r"UnauthorizedOperation.*CreateTag.*rights"):
        save(opened())


def test_keys_from_variables_and_profiles(opened, tencent, tmp_path):
    keys = {"SECRET_ID": "borrowed", "SECRET_KEY": "hush-role\n", "SECURITY_TOKEN": "hush-token"}
    env = {f"TENCENTCLOUD_{name}": text for name, text in (keys | {"REGION": REGION}).items()}
    save(opened(env=env, region="", **NO_KEYS))
    assert set(tencent.signers) == {"borrowed"}

    (folder := tmp_path / ".tccli").mkdir()
    own = {"secretId": "own", "secretKey": "hush", "expiresAt": 1}
    (folder / "default.credential").write_bytes(f"\ufeff{json.dumps(own)}\r\n".encode())
    opened(env={"HOME": str(tmp_path)}, **NO_KEYS).read()
    assert tencent.signers[-1] == "own"
    role = {"role-arn": "qcs::role", "role-session-name": "ci"}
    (folder / "ci.credential").write_text(json.dumps(own | role))
    opened(shared_credentials_dir=".tccli", profile="ci", **NO_KEYS).read()
    assert tencent.signers[-2:] == ["own", "borrowed"]
    (folder / "ci.credential").write_text("hush")
    with pytest.raises(DiagnosticError, match=r"ci\.credential is not the JSON"):
        opened(shared_credentials_dir=".tccli", profile="ci", **NO_KEYS)


def test_a_role_is_assumed_and_renewed(opened, tencent, monkeypatch):
    env = {"ARN": "qcs::role", "SESSION_NAME": "ci", "SESSION_DURATION": "900", "EXTERNAL_ID": "x"}
    env = {f"TENCENTCLOUD_ASSUME_ROLE_{name}": text for name, text in env.items()}
    save(store := opened(env=env))
    assert (tencent.signers[0], set(tencent.signers[1:])) == ("own", {"borrowed"})
    opened(env=env, assume_role={"session_name": "mine", "policy": "{ }"}).read()
    asked = {"RoleArn": "qcs::role", "DurationSeconds": 900, "ExternalId": "x"}
    assert [json.loads(request.body) for request in tencent.asked("AssumeRole")] == [
        asked | {"RoleSessionName": "ci"},
        asked | {"RoleSessionName": "mine", "Policy": "%7B+%7D"},
    ]
    later = time.time() + 800
    monkeypatch.setattr(time, "time", lambda: later)
    store.read()
    assert len(tencent.asked("AssumeRole")) == 3


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"bucket": ""}, 'needs "bucket"'),
        ({"region": ""}, 'needs "region"'),
        ({"bucket": "a/hush"}, "must be like"),
        ({"endpoint": "hush"}, "must be like"),
        ({"prefix": "./a"}, "plain folder"),
        ({"key": "a/"}, "plain name"),
        ({"acl": "hush"}, "public-read"),
        ({"secret_id": ""}, "needs both"),
        (NO_KEYS, "tccli configure"),
        (NO_KEYS | {"profile": "absent"}, "absent.credential cannot be read"),
        ({"cam_role_name": "a"}, "does not sign in with an instance's role"),
        ({"assume_role": {"role_arn": "a"}}, '"session_name"'),
        ({"assume_role": ROLE | {"session_duration": 43201}}, "43200 seconds"),
        ({"assume_role": ROLE, "secret_key": "hush!"}, "SignatureFailure.*AssumeRole"),
        ({"security_token": "hush"}, "SignatureDoesNotMatch.*Check the credentials"),
        ({"security_token": "hush\nhush"}, "HTTP cannot carry"),
    ],
)
def test_bad_settings(opened, settings, words):
    with pytest.raises(DiagnosticError, match=words) as caught:
        opened(**settings).read()
    assert "hush" not in str(caught.value)


def test_a_reader_with_other_keys_means_the_same_state():
    def place(**changes):
        return state_place(root_at(), "cos", SETTINGS | changes, "default")

    assert place() == place(secret_id="other", key="terraform.tfstate") != place(key="other")


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "dialect"), [("tofu", "opentofu"), ("terraform", "terraform")])
def test_a_role_and_the_tag_are_as_theirs(project, place, tencent, engine, dialect, *, on="cos"):
    project.env["ORDINO_DIALECT"] = dialect
    role = ROLE | {"session_duration": 900, "policy": '{"a": "b c"}'}
    lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in role.items())
    project.write(place.block.removesuffix("}\n}\n") + f"assume_role {{\n{lines}}}\n}}\n}}\n")
    theirs = project.copy("theirs")
    theirs.run(engine, "init")
    theirs.apply(engine=engine)
    stored = tencent.objects.pop(STATE)[1]
    project.ordino("init")
    project.apply()
    assert tencent.objects[STATE][1] | {"x-cos-meta-md5": ""} == stored | {"x-cos-meta-md5": ""}
    assert len({read_record(each / ".terraform").hash for each in (project, theirs)}) == 1
    for action in ("AssumeRole", "CreateTag"):
        bodies = [json.loads(request.body) for request in tencent.asked(action)]
        assert bodies[0] == bodies[-1]
    project.run(engine, "plan")
    theirs.ordino("plan")
