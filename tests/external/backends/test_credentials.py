"""Where the s3 backend's credentials come from. Metadata services are off in every test."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.roots import root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.state import open_store

ROLE = """<AssumeRoleResponse><AssumeRoleResult><Credentials>
<AccessKeyId>role</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>
"""
SSO = {"accessKeyId": "sso", "secretAccessKey": "s", "sessionToken": "t", "expiration": 10**13}


def keys(profile, id):
    return f"[{profile}]\naws_access_key_id = {id}\naws_secret_access_key = hush\n"


@pytest.fixture
def key_id(project, monkeypatch):
    """Writes files to an empty home, and gives the key that a backend would sign with."""
    monkeypatch.setenv("HOME", str(project.path))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")

    def find(files, **settings):
        settings |= {"bucket": "b", "key": "k", "skip_metadata_api_check": True}
        backend = open_store(root_at(project.write(files).path), "s3", settings).backend
        return backend._bucket.client._get_credentials().access_key

    return find


@pytest.fixture
def issuer():
    """The URL of a mock STS and SSO."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self, text):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(text.encode())

        def do_GET(self):
            self.answer(json.dumps({"roleCredentials": SSO}))

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(ROLE.replace("role", "role" * ("=base/" in self.headers["Authorization"])))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_order_of_the_chain(key_id, monkeypatch):
    assert key_id({".aws/config": keys("default", "config") + keys("profile p", "p")}) == "config"
    assert key_id({".aws/credentials": keys("default", "usual")}) == "usual"
    assert key_id({"own": keys("default", "own")}, shared_credentials_file="~/own") == "own"
    monkeypatch.setenv("AWS_PROFILE", "p")
    assert key_id({}) == "p"
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "environment")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hush")
    assert key_id({}) == "environment"
    assert key_id({}, profile="default") == "usual"
    assert key_id({}, access_key="block", secret_key="hush") == "block"
    with pytest.raises(DiagnosticError, match="absent"):
        key_id({}, profile="absent")


def test_of_several_files_the_later_wins(key_id):
    files = {"a": keys("p", "early") + keys("q", "only")}
    files["b"] = "\ufeff" + keys("p", "late").replace("\n", "\r\n")
    paths = {"shared_credentials_files": ["~/a", "$HOME/b", "~/missing"]}
    assert [key_id(files, profile=name, **paths) for name in "pq"] == ["late", "only"]
    with pytest.raises(DiagnosticError, match="/b is not a valid") as caught:
        key_id({"b": "hush"}, **paths)
    assert "hush" not in str(caught.value)


def test_a_profiles_role_is_assumed_at_the_sts_endpoint(key_id, issuer):
    role = "[profile p]\nrole_arn = arn:aws:iam::123456789012:role/r\nsource_profile = base\n"
    files, paths = {"a": role, "b": keys("profile base", "base")}, ["~/a", "~/b"]
    found = key_id(files, profile="p", shared_config_files=paths, endpoints={"sts": issuer})
    assert found == "role"


def test_sso_is_asked_at_its_endpoint(key_id, issuer, project, monkeypatch):
    cache = project / "cache"
    monkeypatch.setattr("botocore.credentials.SSOProvider._SSO_TOKEN_CACHE_DIR", str(cache))
    profile = f"[default]\nsso_start_url = {issuer}\nsso_region = us-east-1\n"
    profile += "sso_account_id = 123456789012\nsso_role_name = r\n"
    token = json.dumps({"accessToken": "t", "expiresAt": "2999-01-01T00:00:00Z"})
    name = hashlib.sha1(issuer.encode()).hexdigest()
    files = {".aws/config": profile, f"cache/{name}.json": token}
    assert key_id(files, endpoints={"sso": issuer}) == "sso"


def test_a_profile_of_aws_login(key_id):
    import hashlib

    import trustme

    access = {"accessKeyId": "login", "secretAccessKey": "hush", "sessionToken": "t"}
    access |= {"accountId": "1", "expiresAt": "2999-01-01T00:00:00Z"}
    key = trustme.CA().private_key_pem.bytes().decode()
    token = {"accessToken": access, "refreshToken": "r", "clientId": "c", "dpopKey": key}
    cached = f".aws/login/cache/{hashlib.sha256(b'me').hexdigest()}.json"
    files = {".aws/config": "[default]\nlogin_session = me\n", cached: json.dumps(token)}
    assert key_id(files) == "login"
