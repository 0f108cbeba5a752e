"""`login` and `logout`, always for a host on this machine."""

import base64
import hashlib
import json
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
import trustme
from support.project import finish
from support.tfe_server import Tfe


@pytest.fixture
def host(project, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    project.env |= {"SSL_CERT_FILE": str(tmp_path / "ca.pem"), "HOME": str(project.path)}
    with Tfe(authority) as server:
        yield server


FILE = ".terraform.d/credentials.tfrc.json"


def saved(project):
    return json.loads((project / FILE).read_bytes())["credentials"]


def test_a_pasted_token_is_checked_saved_and_forgotten(project, host):
    other = {"other.invalid": {"token": "x"}}
    project.write({FILE: "\ufeff" + json.dumps({"credentials": other})})
    assert "refused" in project.ordino("login", host.host, stdin="yes\nwrong\n", status=1).text
    done = project.ordino("login", host.host, stdin="yes\nbob\r\n")
    assert f"{host.url}/app/settings/tokens" in done.out and "bob" not in done.text
    assert saved(project) == other | {host.host: {"token": "bob"}}
    assert (project / FILE).stat().st_mode & 0o777 == 0o600
    project.ordino("logout", host.host)
    assert saved(project) == other


@pytest.mark.tools
def test_terraform_uses_the_token(project, host):
    host.add("app")
    project.ordino("login", host.host, stdin="yes\nann\n")
    project.write(f"""
        terraform {{
          cloud {{
            hostname     = "{host.host}"
            organization = "acme"
            workspaces {{ name = "app" }}
          }}
        }}
    """).terraform("init")


def test_the_browser_brings_back_a_code(project, host):
    service = {"client": "cli", "authz": "/authorize?x=1", "token": "/token", "scopes": ["a", "b"]}
    host.routes["/.well-known/terraform.json"]["login.v1"] = service
    forms = []
    host.routes["/token"] = lambda h: forms.append(h.body.decode()) or {"access_token": "ann"}
    run = project.start("ordino", "login", host.host, env={"BROWSER": ""})
    print("yes", file=run.stdin, flush=True)
    page = next(line for line in run.stdout if "/authorize" in line)
    asked = dict(parse_qsl(urlsplit(page.strip()).query))
    for state, status in (("stale", 400), (asked["state"], 200)):
        answer = {"state": state, "code": f"code-{status}"}
        assert (
            httpx.get(asked["redirect_uri"], params=answer, trust_env=False).status_code == status
        )
    finish(run)
    form = dict(parse_qsl(*forms))
    proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
    assert proof.decode() == asked["code_challenge"] + "="
    assert (form["code"], asked["scope"], asked["x"]) == ("code-200", "a b", "1")
    assert saved(project) == {host.host: {"token": "ann"}}


def test_a_helper_keeps_the_token_and_a_written_one_is_not_touched(project, host):
    helper = ".terraform.d/plugins/terraform-credentials-mine"
    script = (
        "#!/bin/sh\ncase $1 in store) cat >kept;; get) cat kept || echo {};; *) rm kept;; esac\n"
    )
    project.write({helper: script, ".terraformrc": 'credentials_helper "mine" {}'})
    (project / helper).chmod(0o755)
    project.ordino("login", host.host, stdin="yes\nann\n")
    assert (project / "kept").read_text() == '{"token":"ann"}'
    project.ordino("logout", host.host)
    assert not (project / "kept").exists() and not (project / FILE).exists()
    project.write({".terraformrc": f'credentials "{host.host}" {{ token = "x" }}'})
    assert ".terraformrc. Change it there" in project.ordino("logout", host.host, status=1).text
