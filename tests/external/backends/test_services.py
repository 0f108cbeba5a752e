"""Each backend against what its service may do."""

import io
import json
import ssl
import time
from contextlib import closing
from email.utils import formatdate

import pytest
from support import state_servers
from support.roots import root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import decode_settings
from ordino.external.backends.http import _asked_pause
from ordino.external.backends.lock import new_lock
from ordino.external.state import State, StoredOutput, open_store
from ordino.language.values import from_python, string

STORES = "gcs azurerm kubernetes"
VERSION = {"version": "1.0.0"}


def state(text):
    return State(outputs={"o": StoredOutput(string(text))})


def save(store, text, **options):
    with store.session("test", **VERSION, **options) as session:
        session.save(state(text))


def stored(place):
    return place.open().read().outputs["o"].value.data


def test_a_lock_left_behind_needs_its_id(project, place, *, on="http s3"):
    project.write(place.block).ordino("init")
    place.open().backend.acquire(lock := new_lock("test", "1.0.0", ""))
    assert f"ordino force-unlock {lock.id}" in project.ordino("plan", status=1).text
    with pytest.raises(DiagnosticError, match="Failed to unlock"):
        place.open().backend.force_unlock("another")
    assert "No approval" in project.ordino("force-unlock", lock.id, stdin="no\n", status=1).text
    project.ordino("force-unlock", "-force", lock.id)
    save(place.open(), "free")


def test_the_loser_of_a_lock_overwrites_nothing(place, *, on=f"http s3-file s3-table {STORES}"):
    loser = place.open()
    with pytest.raises(DiagnosticError, match="lock was lost"), loser.session("", **VERSION) as s:
        place.open().backend.force_unlock(loser.backend.lock.id)
        save(place.open(), "theirs")
        s.save(state("ours"))
    assert stored(place) == "theirs"


def test_nor_does_it_take_the_new_holders_lock(place, *, on="http s3 azurerm kubernetes"):
    loser, lock = place.open(), new_lock("test", "1.0.0", "")
    with pytest.raises(DiagnosticError, match="lock was lost"), loser.session("", **VERSION) as s:
        place.open().backend.force_unlock(loser.backend.lock.id)
        place.open().backend.acquire(lock)
        s.save(state("ours"))
    with pytest.raises(DiagnosticError, match=lock.id):
        save(place.open(), "third")


def test_a_lock_whose_answer_was_lost_is_still_ours(place, *, on="http s3"):
    store, lock = place.open(), new_lock("test", "1.0.0", "")
    store.backend.acquire(lock)
    with store.backend.hold(lock):
        store.backend.put(b"{}")
    assert store.backend.fetch() == b"{}"


def test_pg_does_not_write_once_its_connection_has_ended(place, postgres_url, *, on="pg"):
    import psycopg

    save(place.open(), "first")
    with (
        psycopg.connect(postgres_url) as admin,
        pytest.raises(DiagnosticError, match="lock was lost"),
        place.open().session("doomed", **VERSION) as session,
    ):
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE application_name LIKE 'Ordino doomed%'"
        )
        session.save(state("second"))
    assert stored(place) == "first"


def test_http_retries_what_may_pass(place, server, *, on="http"):
    statuses = iter([503, 429])
    server.fault = lambda method: method == "POST" and next(statuses, None)
    save(place.open(), "kept")
    assert stored(place) == "kept"


@pytest.mark.parametrize(("status", "attempts"), [(500, 3), (403, 1), (302, 1)])
def test_http_failures_show_no_credentials(place, server, status, attempts, *, on="http"):
    server.fault = lambda method: method == "POST" and status
    address = server.url.replace("//", "//u:hush@") + "?token=hush"
    with pytest.raises(DiagnosticError, match=f"answered with {status}") as caught:
        save(place.open(address=address, username="u", password="hush"), "x")
    posts = [headers for method, headers in server.requests if method == "POST"]
    assert [each["Authorization"] for each in posts] == ["Basic dTpodXNo"] * attempts
    assert "hush" not in str(caught.value)
    assert not server.lock


def test_http_with_certificates_on_both_sides(tmp_path):
    import trustme

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode, client = ssl.CERT_REQUIRED, authority.issue_cert("client")
    with state_servers.http_server(context) as server:
        settings = {"address": server.url, "retry_max": 0}
        settings["client_certificate_pem"] = client.cert_chain_pems[0].bytes().decode()
        settings["client_private_key_pem"] = client.private_key_pem.bytes().decode()
        with pytest.raises(DiagnosticError, match="CERTIFICATE_VERIFY_FAILED"):
            open_store(root_at(tmp_path), "http", settings).read()
        settings["client_ca_certificate_pem"] = authority.cert_pem.bytes().decode()
        save(open_store(root_at(tmp_path), "http", settings), "private")
        assert b"private" in server.state


def test_s3_refuses_a_state_that_is_not_the_last_written(place, aws, monkeypatch, *, on="s3"):
    monkeypatch.setattr("ordino.external.backends.s3._DIGEST_PATIENCE", 0)
    save(place.open(), "first")
    aws("s3").put_object(Bucket="states", Key="a/state", Body=b'{"version": 4}')
    with pytest.raises(DiagnosticError, match="states/a/state-md5"):
        place.open().read()


def test_s3_with_a_role_encryption_and_tags(place, aws, *, on="s3-file"):
    role = {"role_arn": "arn:aws:iam::123456789012:role/r", "duration": "1h", "tags": {"a": "b"}}
    more = {"assume_role": role, "encrypt": True, "state_tags": {"a b": "c+d"}}
    save(store := place.open(**more, allowed_account_ids=["123456789012"]), "x")
    assert store.backend._bucket.client._get_credentials().access_key.startswith("ASIA")
    where = {"Bucket": "states", "Key": "a/state"}
    assert aws("s3").head_object(**where)["ServerSideEncryption"] == "AES256"
    assert aws("s3").get_object_tagging(**where)["TagSet"] == [{"Key": "a b", "Value": "c+d"}]
    with pytest.raises(DiagnosticError, match="account 123456789012"):
        place.open(forbidden_account_ids=["123456789012"])
    with pytest.raises(DiagnosticError, match="NoSuchBucket"):
        place.open(bucket="missing").read()


def test_s3_lists_workspaces_over_several_pages(place, aws, *, on="s3-file"):
    for key in ("env:/a/a/state", "env:/a/other", "env:/b/a/state.tflock", "env:/c/a/state"):
        aws("s3").put_object(Bucket="states", Key=key, Body=b"")
    store = place.open()
    store.backend._bucket.client.meta.events.register(
        "provide-client-params.s3.ListObjectsV2", lambda params, **_: params | {"MaxKeys": 1}
    )
    assert store.backend.other_workspaces() == ["a", "c"]


def test_a_state_past_the_limit_is_not_read(
    place, monkeypatch, *, on=f"http pg s3-file {STORES} consul"
):
    save(place.open(), "x" * (1 << 20))
    monkeypatch.setattr("ordino.base.system.private_files._LARGEST_MIB", 1)
    with pytest.raises(DiagnosticError, match="larger than 1 MiB"):
        place.open().read()


def test_http_follows_a_redirect_that_keeps_the_method(place, server, *, on="http"):
    statuses = iter([307, 308])
    server.fault = lambda method: method == "POST" and next(statuses, None)
    save(place.open(username="u", password="hush"), "kept")
    assert {headers["Authorization"] for _, headers in server.requests} == {"Basic dTpodXNo"}
    assert stored(place) == "kept"


def test_http_takes_both_forms_of_retry_after(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1e9)
    headers = ["7", formatdate(1e9 + 20, usegmt=True), formatdate(0, usegmt=True), "soon", ""]
    assert [_asked_pause(header, 2) for header in headers] == [7, 20, 0, 2, 2]


def test_pg_keeps_its_lock_while_idle_and_writes_durably(place, postgres_url, *, on="pg"):
    options = "&options=-cidle_session_timeout%3D500%20-csynchronous_commit%3Doff"
    store = place.open(conn_str=postgres_url + options)
    with store.session("test", **VERSION) as session:
        time.sleep(0.7)
        session.save(state("kept"))
        assert store.backend._run("SHOW synchronous_commit") == [("on",)]
    assert stored(place) == "kept"


def refuse(client, operation, status, code, times=1):
    """Answers the first requests in the service's place, as moto never would."""
    from botocore.awsrequest import AWSResponse
    from urllib3 import HTTPResponse

    body = f"<Error><Code>{code}</Code></Error>"
    if client.meta.service_model.protocol == "json":
        body = json.dumps({"__type": code})
    raw = (HTTPResponse(io.BytesIO(body.encode()), preload_content=False) for _ in range(times))
    answers = (AWSResponse("", status, {}, each) for each in raw)
    client.meta.events.register(f"before-send.*.{operation}", lambda **_: next(answers, None))


def test_s3_and_dynamodb_conflicts_are_retried(place, *, on="s3"):
    store = place.open()
    refuse(store.backend._bucket.client, "PutObject", 409, "ConditionalRequestConflict", times=4)
    refuse(store.backend._bucket.client, "DeleteObject", 409, "ConditionalRequestConflict")
    refuse(store.backend._table._client, "PutItem", 400, "TransactionConflictException")
    save(store, "first")
    # A lock that is gone by the time we ask who holds it, and a store without conditional deletes.
    refuse(store.backend._bucket.client, "PutObject", 412, "PreconditionFailed")
    refuse(store.backend._bucket.client, "DeleteObject", 501, "NotImplemented")
    save(store, "second")
    save(place.open(), "third")
    assert stored(place) == "third"


def test_s3_leaves_no_lock_when_a_failed_request_got_through(place, *, on="s3-file"):
    def lose(**_):
        raise TimeoutError

    store = place.open()
    store.backend._bucket.client.meta.events.register("after-call.s3.PutObject", lose)
    with pytest.raises(DiagnosticError, match="Could not lock"):
        save(store, "never")
    save(place.open(), "free")


def test_s3_unlocking_spares_a_lock_taken_meanwhile(place, aws, *, on="s3-file"):
    store, where = place.open(), {"Bucket": "states", "Key": "a/state.tflock"}

    def overtake(**_):
        aws("s3").put_object(**where, Body=b"theirs")

    store.backend._bucket.client.meta.events.register("before-send.s3.DeleteObject", overtake)
    save(store, "ours")
    assert aws("s3").get_object(**where)["Body"].read() == b"theirs"


def test_s3_goes_on_without_the_rights_that_terraform_does_without(place, *, on="s3-table"):
    backend = (store := place.open()).backend
    refuse(backend._bucket.client, "ListObjectsV2", 403, "AccessDenied")
    assert backend.workspaces() == ["default"]
    for operation in ("GetItem", "DeleteItem"):
        refuse(backend._table._client, operation, 400, "AccessDeniedException", times=99)
    with pytest.raises(DiagnosticError, match="Error releasing the state lock"):
        save(store, "written")
    assert store.read().outputs["o"].value.data == "written"


@pytest.mark.parametrize(
    "form",
    [
        "{url}&search_path=a,+b&statement_timeout=7s&binary_parameters=yes",
        "{url}&options=-c+search_path=a,\\+b+-c+statement_timeout%3D7s",
        "{pairs} search_path = 'a, b' statement_timeout=7s",
    ],
)
def test_pg_hands_unknown_parameters_to_the_server(place, postgres_url, form, *, on="pg"):
    from psycopg.conninfo import make_conninfo

    pairs = make_conninfo(postgres_url, user="test")
    store = place.open(conn_str=form.format(url=postgres_url, pairs=pairs))
    save(store, "kept")
    shown = [store.backend._run(f"SHOW {name}") for name in ("search_path", "statement_timeout")]
    assert (shown, stored(place)) == ([[("a, b",)], [("7s",)]], "kept")


@pytest.mark.tools
def test_pg_verifies_with_the_usual_authorities(tmp_path):
    import trustme

    (authority := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    with state_servers.postgres(authority.issue_cert("127.0.0.1")) as url:

        def read(query, **variables):
            settings = {"conn_str": url.replace("sslmode=disable", query)}
            with closing(open_store(root_at(tmp_path, **variables), "pg", settings)) as store:
                return store.read_saved()

        for query in ("sslmode=verify-full", "sslmode=verify-ca", "sslrootcert=system"):
            assert read(query, SSL_CERT_FILE="ca.pem") is None
            with pytest.raises(DiagnosticError, match="certificate verify failed"):
                read(query)


def test_s3_names_the_right_that_a_missing_state_needs(place, *, on="s3-file"):
    refuse((store := place.open()).backend._bucket.client, "GetObject", 403, "AccessDenied")
    with pytest.raises(DiagnosticError, match="s3:ListBucket"):
        store.read()


@pytest.mark.parametrize(
    ("kind", "settings", "words"),
    [
        ("swift", {}, 'backend "swift"'),
        ("http", {}, 'needs "address"'),
        ("http", {"address": "hush"}, "must be a URL"),
        ("http", {"address": "http://127.0.0.1", "retry_max": "hush"}, "to be a number"),
        ("http", {"address": "http://127.0.0.1", "headers": {"A": "hush\n"}}, "visible ASCII"),
        ("pg", {"conn_str": "hush"}, "must be like"),
        ("s3", {"bucket": "b", "key": "/k"}, "slash"),
        ("s3", {"bucket": "b", "key": "k", "secret_key": "hush"}, "together"),
        ("s3", {"assume_role": {"rol_arn": "hush"}}, 'Did you mean "role_arn"'),
    ],
)
def test_bad_settings(tmp_path, kind, settings, words):
    with pytest.raises(DiagnosticError, match=words) as caught:
        open_store(root_at(tmp_path), kind, decode_settings(kind, from_python(settings).entries))
    assert "hush" not in str(caught.value)


def test_pull_push_and_replace_provider(project):
    project.write('resource "terraform_data" "a" {}').apply()
    pulled = project.ordino("state", "pull").json
    assert pulled == project.state
    emptied = pulled | {"resources": []}
    for change in ({}, {"serial": 0}, {"lineage": "other", "serial": 99}):
        refused = project.ordino("state", "push", "-", stdin=json.dumps(emptied | change), status=1)
        assert "-force" in refused.text
    project.ordino(
        "state", "replace-provider", "terraform.io/builtin/terraform", "a/b", stdin="yes"
    )
    assert project.state["resources"][0]["provider"] == 'provider["registry.terraform.io/a/b"]'
    project.ordino("state", "push", "-force", "-", stdin=json.dumps(emptied))
    assert (project.objects, project.state["serial"]) == ({}, pulled["serial"] + 2)


def test_partial_settings_from_a_file_and_reconfigure(project):
    project.write('terraform {\nbackend "local" {}\n}\nresource "terraform_data" "a" {}')
    project.write({"dev.hcl": b'\xef\xbb\xbfpath = "dev"\r\n'})
    project.ordino("init", "-backend-config=dev.hcl")
    project.ordino("init")
    project.apply()
    assert "-reconfigure" in project.ordino("init", "-backend-config=path=prod", status=1).text
    project.ordino("init", "-backend-config=path=prod", "-reconfigure")
    project.ordino("plan", "-detailed-exitcode", status=2)
    assert (project / "dev").exists() and not (project / "prod").exists()
    assert (project / ".terraform/terraform.tfstate").stat().st_mode & 0o077 == 0
