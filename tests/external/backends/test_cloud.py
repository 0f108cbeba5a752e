"""The `cloud` block and the `remote` backend. Every block here names a server on this machine."""

import json
import os
import signal
from contextlib import closing

import pytest
import trustme
from support.project import Project, finish
from support.registry import Answer, zipped
from support.roots import root_at
from support.tfe_server import Tfe, refusal

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import tfe_api
from ordino.external.state import open_store, parse_state

COUNTED = """
variable "n" { default = 1 }
resource "terraform_data" "a" { count = var.n }
output "where" { value = [terraform.workspace, var.n + 0] }
"""
LOCKED = "Error acquiring the state lock"
REMOTE = 'backend "remote"'


@pytest.fixture
def tfe(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Tfe(authority) as server:
        (tmp_path / "rc").write_text(f'credentials "{server.host}" {{ token = "ann" }}')
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        monkeypatch.setenv("TF_CLI_CONFIG_FILE", str(tmp_path / "rc"))
        monkeypatch.setenv("TF_CLOUD_HOSTNAME", server.host)
        monkeypatch.setattr(tfe_api, "_PAUSES", (0, 0))
        yield server


def block(tfe, chosen, kind="cloud"):
    settings = f'hostname = "{tfe.host}"\norganization = "acme"\nworkspaces {{\n{chosen}\n}}'
    return {"backend.tf": f"terraform {{\n{kind} {{\n{settings}\n}}\n}}\n"}


@pytest.fixture
def opened(tfe, tmp_path):
    def open_it(kind="cloud", workspace="default", **changes):
        settings = {"hostname": tfe.host, "organization": "acme", "workspaces": {"name": "app"}}
        return closing(open_store(root_at(tmp_path), kind, settings | changes, workspace=workspace))

    return open_it


def session(store, **options):
    return store.session("test", version="1.15.5", **options)


def state(value, lineage="one", serial=1):
    content = {"version": 4, "lineage": lineage, "serial": serial, "resources": []}
    outputs = {"n": {"value": value, "type": "number"}}
    return parse_state(json.dumps(content | {"outputs": outputs}).encode(), "state")


@pytest.mark.tools
@pytest.mark.parametrize(
    ("engine", "kind", "chosen", "workspace"),
    [
        ("terraform", "cloud", 'tags = ["z", "a"]', "app-1"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("terraform", "cloud", 'name = "app-1"', "app-1"),
                ("terraform", "cloud", 'tags = { z = "1", a = "2" }', "app-1"),
                ("terraform", REMOTE, 'name = "app-1"', "default"),
                ("terraform", REMOTE, 'prefix = "app-"', "1"),
                ("tofu", "cloud", 'tags = ["z", "a"]', "app-1"),
                ("tofu", REMOTE, 'prefix = "app-"', "1"),
            ]
        ),
    ],
)
def test_taking_turns(project, tfe, engine, kind, chosen, workspace):
    space = tfe.add("app-1", tags={"z": "1", "a": "2"})
    project.env["ORDINO_DIALECT"] = "opentofu" if engine == "tofu" else engine
    project.write(COUNTED).write(block(tfe, chosen, kind))
    theirs = project.copy("theirs")
    theirs.run(engine, "init")
    project.ordino("init")  # From here on, each works in the folder that the other has set up.
    records = [(each / ".terraform/terraform.tfstate").read_text() for each in (project, theirs)]
    assert len({json.loads(record)["backend"]["hash"] for record in records}) == 1
    project.apply(engine=engine)
    theirs.ordino("plan", "-detailed-exitcode")
    theirs.apply("-var=n=2")
    project.run(engine, "plan", "-detailed-exitcode", "-var=n=2")
    assert project.run(engine, "output", "-json", "where").json == [workspace, 2]

    waiting = project.start(engine, "apply", "-no-color")
    assert any("Only 'yes'" in line for line in waiting.stdout)
    assert "ordino force-unlock acme/app-1" in theirs.ordino("plan", status=1).text
    finish(waiting, 1, "no\n")
    waiting = theirs.start("ordino", "apply")
    assert any("Only 'yes'" in line for line in waiting.stdout)
    assert LOCKED in project.run(engine, "plan", status=1).text
    finish(waiting, 1, "no\n")
    assert space.holder is None


@pytest.mark.parametrize("kind", ["cloud", pytest.param(REMOTE, marks=pytest.mark.slow)])
def test_a_killed_apply_loses_nothing(project, tfe, kind):
    project.write(block(tfe, 'name = "app"', kind)).write("""
        resource "terraform_data" "a" { count = 20 }
        resource "terraform_data" "last" {
          depends_on = [terraform_data.a]
          provisioner "local-exec" { command = "test -e go || sleep 100" }
        }
    """).ordino("init")
    with project.start("ordino", "apply", "-auto-approve", start_new_session=True) as run:
        assert any("local-exec" in line for line in run.stdout)
        os.killpg(run.pid, signal.SIGKILL)
    assert "force-unlock acme/app" in project.ordino("plan", status=1).text
    project.ordino("force-unlock", "-force", "acme/app")
    assert "1 added" in project.write({"go": ""}).apply().out
    assert [len(each["instances"]) for each in tfe.state("app")["resources"]] == [20, 1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["cloud", REMOTE])
def test_eight_racing_runs_of_one_user_lose_no_update(project, tfe, kind):
    project.write(block(tfe, 'name = "app"', kind)).write(COUNTED).ordino("init")
    flags = ("apply", "-auto-approve", "-lock-timeout=4m", "-var=n=8")
    runs = [
        project.copy(f"copy{i}").start("ordino", *flags, f"-target=terraform_data.a[{i}]")
        for i in range(8)
    ]
    for run in runs:
        finish(run)
    assert len(tfe.state("app")["resources"][0]["instances"]) == 8


def test_a_workspace_that_runs_remotely_is_planned_only_if_the_user_says_so(project, tfe):
    space = tfe.add("app", "remote")
    project.env |= {"TF_CLOUD_ORGANIZATION": "acme", "TF_WORKSPACE": "app"}
    project.write("terraform {\ncloud {}\n}\n" + COUNTED).ordino("init")
    assert "TF_FORCE_LOCAL_BACKEND=1" in project.apply(status=1).text
    assert space.latest is None
    project.apply(env={"TF_FORCE_LOCAL_BACKEND": "1"})
    assert project.ordino("output", "-json", "where").json == ["app", 1]
    project.ordino("state", "rm", "-ignore-remote-version", "terraform_data.a")
    assert (space.mode, tfe.state("app")["resources"]) == ("remote", [])


@pytest.mark.slow
def test_moving_in_and_out_with_workspaces(project, tfe):
    project.write(COUNTED).apply()
    lineage = project.state["lineage"]
    project.ordino("workspace", "new", "two")
    project.apply("-var=n=2")
    project.write(block(tfe, 'prefix = "app-"', REMOTE))
    assert "needs a name" in project.ordino("init", "-input=false", status=1).text
    assert not tfe.spaces
    project.ordino("init", stdin="one\nyes\nyes\n")
    assert tfe.state("app-one")["lineage"] == lineage
    tfe.add("other-app-x")
    assert project.ordino("workspace", "list").out == "  one\n* two\n\n"

    project.write(block(tfe, 'tags = { team = "web" }')).ordino("init")
    assert project.ordino("workspace", "list").out == "  app-one\n* app-two\n\n"
    project.env["TF_CLOUD_PROJECT"] = "Web shop"
    project.ordino("workspace", "new", "three")
    assert tfe.spaces["three"].project == tfe.projects["Web shop"]
    del project.env["TF_CLOUD_PROJECT"]
    project.ordino("workspace", "select", "default", status=1)
    project.ordino("workspace", "select", "app-one")
    project.ordino("workspace", "delete", "three")
    assert "not empty" in project.ordino("workspace", "delete", "app-two", status=1).text
    assert "403" in project.ordino("workspace", "delete", "-force", "app-two", status=1).text
    assert "three" not in tfe.spaces and tfe.spaces["app-two"].holder is None

    project.write(block(tfe, 'name = "app-two"')).ordino("init")
    assert project.ordino("output", "-json", "where").json == ["two", 2]
    project.write({"backend.tf": None}).ordino("init", status=1)
    project.ordino("init", "-force-copy")
    assert project.ordino("output", "-json", "where").json == ["two", 2]


def test_migration_remote_state_and_the_backend_s_own_registry(project, tfe, tmp_path):
    project.write(COUNTED).apply()
    tfe.routes["/m.zip"] = zipped({"main.tf": ""})
    tfe.add_module("m", "1.0.0", "/m.zip")
    settings = f'hostname = "{tfe.host}"\r\norganization = "acme"\r\nworkspaces {{ name = "app" }}'
    project.write({"backend.tf": f"terraform {{\n{REMOTE} {{}}\n}}", "settings": settings})
    project.write({"m.tf": 'module "m" { source = "localterraform.com/test/m/any" }'})
    project.ordino("init", "-backend-config=settings", "-force-copy")
    assert ("/m/test/m/any/versions", "Bearer ann") in tfe.requests
    reader = Project(tmp_path / "reader").write(f"""
        data "terraform_remote_state" "it" {{
          backend = "remote"
          config  = {{ hostname = "{tfe.host}", organization = "acme", workspaces = {{ name = "app" }} }}
        }}
        output "it" {{ value = data.terraform_remote_state.it.outputs.where }}
    """)  # noqa: E501
    reader.apply()
    assert reader.state["outputs"]["it"]["value"] == ["default", 1]


def test_init_settles_on_one_of_the_tagged_workspaces(project, tfe):
    for name in "cab":
        tfe.add(name, tags={"web": ""})
    tfe.add("untagged")
    project.write(block(tfe, 'tags = ["web"]'))
    assert "workspace select" in project.ordino("init", "-input=false", status=1).text
    assert "No workspace is selected" in project.ordino("plan", status=1).text
    assert "1. a 2. b 3. c Answer" in project.ordino("init", stdin="3\n").text
    assert (project / ".terraform/environment").read_text() == "c"


def test_several_writes_under_one_lock_and_a_forced_push(tfe, opened):
    tfe.add("app")
    tfe.snapshot_interval = "300"
    with opened() as store:
        with session(store) as held:
            for n in range(3):
                held.save(state(n))
        with session(store, lock=False) as held:
            held.overwrite(state(7, lineage="another"))
        assert store.backend.snapshot_interval == 300
    assert (tfe.state("app")["lineage"], tfe.spaces["app"].holder) == ("another", None)


@pytest.mark.parametrize("step", ["actions/lock", "state-versions", "actions/unlock"])
@pytest.mark.parametrize("is_done", [True, False])
def test_a_request_or_its_answer_is_lost(tfe, opened, step, is_done):
    space, lost = tfe.add("app"), []

    def fault(request, act):
        if lost or not request.path.endswith(step):
            return act()
        lost.append(is_done and act())
        return refusal(503, "try again")

    tfe.fault = fault
    with opened() as store, session(store) as held:
        held.save(state(1))
    assert lost and space.holder is None
    assert tfe.state("app")["outputs"]["n"]["value"] == 1


def test_a_lock_that_the_same_user_has_taken_over_is_left_alone(tfe, opened):
    space = tfe.add("app")
    with opened() as store, session(store) as held:
        space.reason = "Locked by Terraform"
        with pytest.raises(DiagnosticError, match="lock was lost"):
            held.save(state(1))
    assert (space.holder, space.latest) == ("user-ann", None)


def test_force_unlock(tfe, opened):
    space = tfe.add("app")
    space.holder = "user-bob"
    with opened() as store, opened(token="admin") as admin:
        for id, message in [("other", "lock is acme/app"), ("acme/app", "has the right")]:
            with pytest.raises(DiagnosticError, match=message):
                store.backend.force_unlock(id)
        admin.backend.force_unlock("acme/app")
    assert space.holder is None


@pytest.mark.parametrize(
    ("path", "answer", "message"),
    [
        ("current-state-version", refusal(404, "not found"), "has the right"),
        ("current-state-version", Answer(200, b"<html>"), "does not follow the API"),
        ("workspaces/app", refusal(401, "no"), "ordino login"),
        ("/download/", refusal(500, "broken"), r"500 \(broken\)"),
    ],
)
def test_a_state_that_cannot_be_read_does_not_pass_for_empty(tfe, opened, path, answer, message):
    tfe.add("app")
    with opened() as store, session(store) as held:
        held.save(state(1))
    tfe.fault = lambda request, act: answer if path in request.path else act()
    with opened() as store, pytest.raises(DiagnosticError, match=message):
        store.read()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"organization": "other"}, 'no organization "other"'),
        ({"organization": ""}, "TF_CLOUD_ORGANIZATION"),
        ({"hostname": "https://127.0.0.1"}, "without https://"),
        ({"token": "a\nb"}, "no usable token"),
        ({"workspaces": {}}, "TF_WORKSPACE"),
        ({"workspaces": {"name": "a", "tags": ["b"]}}, "not both"),
        ({"workspaces": {"tags": "web"}}, "list of strings"),
        ({"workspaces": {"name": "../a"}}, "only letters"),
        ({"workspace": "other"}, 'only the workspace "app"'),
        ({"kind": "remote", "workspace": "other"}, "only the default workspace"),
        ({"kind": "remote", "workspaces": {}}, '"name" or else "prefix"'),
    ],
)
def test_bad_settings(opened, changes, message):
    with pytest.raises(DiagnosticError, match=message), opened(**changes) as store:
        store.read()
