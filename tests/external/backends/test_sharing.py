"""Several tools, and several runs of one, on the same state."""

import json
import re
import signal
import subprocess
import sys

import pytest
from support.project import Project, finish

from ordino.base.diagnostics import DiagnosticError

COUNTED = """
variable "n" { default = 1 }
resource "terraform_data" "a" {
  count = var.n
  input = "<${terraform.workspace}>"
}
output "n" { value = var.n }
"""
EVERYWHERE = "local http pg s3-file s3-table gcs azurerm consul kubernetes cos oss"
LOCKED = "Error acquiring the state lock"


def assert_excludes_ordino(project, engine, place):
    """The reference holds the lock while it waits for approval."""
    waiting = project.start(engine, "apply", "-no-color", "-var=n=9", stderr=subprocess.STDOUT)
    assert any("Only 'yes'" in line for line in waiting.stdout)
    try:
        with (
            pytest.raises(DiagnosticError, match=LOCKED) as held,
            place.open().session("", version=""),
        ):
            pass
        assert "Who:" in str(held.value) and "Created:" in str(held.value)
    finally:
        finish(waiting, 1, "no\n")


@pytest.mark.tools
@pytest.mark.parametrize("engine", ["tofu", "terraform"])
def test_taking_turns(project, place, engine, *, on=EVERYWHERE):
    project.env["ORDINO_DIALECT"] = "opentofu" if engine == "tofu" else engine
    project.write(f'terraform {{\nbackend "{place.kind}" {{}}\n}}\n{COUNTED}')
    project.ordino("init", *place.flags)  # The reference then needs no init of its own.
    assert_excludes_ordino(project, engine, place)
    with place.open().session("", version="1.0.0") as session:
        if place.kind == "pg":  # There, a state that does not exist yet has another lock.
            assert LOCKED in project.run(engine, "plan", status=1).text
        session.save(session.state)
        assert LOCKED in project.run(engine, "plan", status=1).text
    for n, (writer, reader) in enumerate([("ordino", engine), (engine, "ordino")], 1):
        project.apply(f"-var=n={n}", engine=writer)
        project.run(reader, "plan", "-detailed-exitcode", f"-var=n={n}")
    if place.kind == "pg":
        assert_excludes_ordino(project, engine, place)
    assert len(place.names()) == 2


@pytest.mark.tools
def test_workspaces_are_shared(
    project, place, *, on="local pg s3 gcs azurerm consul kubernetes cos"
):
    project.write(f'terraform {{\nbackend "{place.kind}" {{}}\n}}\n{COUNTED}')
    project.tofu("init", *place.flags)
    project.ordino("workspace", "new", "ours")
    project.apply()
    project.tofu("plan", "-detailed-exitcode")
    project.tofu("workspace", "new", "theirs")
    assert project.ordino("workspace", "list").out == "  default\n  ours\n* theirs\n\n"
    assert "not empty" in project.ordino("workspace", "delete", "ours", status=1).text
    project.ordino("workspace", "delete", "-force", "ours")
    assert place.open().backend.other_workspaces() == ["theirs"]


def test_reconfiguring_keeps_the_selected_workspace(project, place, *, on="local"):
    project.write(place.block).ordino("init")
    project.ordino("workspace", "new", "live")
    project.ordino("init", "-reconfigure")
    assert project.ordino("workspace", "show").out == "live\n"


def test_eight_racing_runs_lose_no_update(project, place, *, on=f"{EVERYWHERE} oci"):
    project.write(place.block + 'resource "terraform_data" "a" { count = 8 }').ordino("init")
    flags = ("apply", "-auto-approve", "-lock-timeout=4m")
    runs = [
        project.copy(f"copy{i}").start("ordino", *flags, f"-target=terraform_data.a[{i}]")
        for i in range(8)
    ]
    for run in runs:
        finish(run)
    assert place.names() == [f"terraform_data.a[{i}]" for i in range(8)]


def test_migration_and_remote_state(
    project, place, tmp_path, *, on="http pg s3 gcs azurerm consul kubernetes oci cos"
):
    project.write(COUNTED).apply()
    lineage = project.state["lineage"]
    project.write({"backend.tf": place.block})
    assert "Backend initialization required" in project.ordino("plan", status=1).text
    assert "-force-copy" in project.ordino("init", "-input=false", status=1).text
    project.ordino("init", stdin="yes\n")
    assert place.open().read().lineage == lineage
    assert not (project / "terraform.tfstate").exists()

    settings = place.block.split("{\n", 2)[2].removesuffix("}\n")
    reader = Project(tmp_path / "reader").write(f"""
        data "terraform_remote_state" "it" {{
          backend = "{place.kind}"
          config = {{\n{settings}
        }}
        output "n" {{ value = data.terraform_remote_state.it.outputs.n }}
    """)
    reader.apply()
    assert reader.state["outputs"]["n"]["value"] == 1

    project.write({"backend.tf": None})
    assert "Backend configuration changed" in project.ordino("init", status=1).text
    project.ordino("init", "-migrate-state", "-force-copy")
    assert (project.state["lineage"], list(project.objects)) == (lineage, ["terraform_data.a[0]"])


FILE = """
variable "n" { default = 1 }
resource "local_file" "f" {
  count    = var.n
  filename = "f.txt"
  content  = "the same each time"
}
"""
# Killed when it has done every step, before any snapshot.
DOOMED = """
import os, signal
from ordino.cli.entry import main
from ordino.external.state import session

def save(self, state, usual=session.Session.save):
    if self.journal.unsaved()[0]:
        os.kill(os.getpid(), signal.SIGKILL)
    usual(self, state)

session._SNAPSHOT_SECONDS, session.Session.save = 600, save
main()
"""


@pytest.mark.tools
@pytest.mark.parametrize("engine", ["tofu", "terraform"])
def test_an_overtaken_journal_drops_no_live_object(
    project, place, engine, *, on="local http pg s3"
):
    dialect = "opentofu" if engine == "tofu" else engine
    project.write({"main.tf": place.block + FILE, ".ordino.toml": f'dialect = "{dialect}"'})
    project.init()
    project.apply(engine=engine)
    doomed = [sys.executable, "-c", DOOMED, "apply", "-auto-approve", "-var=n=0"]
    assert subprocess.run(doomed, cwd=project.path, check=False).returncode == -signal.SIGKILL
    if place.kind in ("http", "s3"):
        id = re.findall(r"force-unlock (\S+)", project.ordino("plan", status=1).text)[0]
        project.ordino("force-unlock", "-force", id)
    assert "1 added" in project.apply(engine=engine).out

    assert "local_file.f[0] was removed" in project.ordino("plan", status=1).text
    assert "cannot be decided" in project.ordino("state", "recover", "-auto-approve").text
    assert place.names() == ["local_file.f[0]"]
    project.apply("-destroy")
    assert not (project / "f.txt").exists()
    assert b"ordino" not in place.open().backend.fetch()


@pytest.mark.slow
@pytest.mark.parametrize("after", [5, 60])
def test_a_kill_loses_no_finished_object(project, place, after, *, on="gcs oci oss cos"):
    project.write(place.block + COUNTED).ordino("init")
    flags = "-auto-approve", "-json", "-var=n=1000"
    apply, finished = project.start("ordino", "apply", *flags), set()
    while len(finished) < after:
        event = json.loads(apply.stdout.readline())
        if event["type"] == "apply_complete":
            finished.add(event["hook"]["resource"]["addr"])
    apply.kill()
    apply.communicate()
    refusal = project.ordino("plan", status=1).text
    assert LOCKED in refusal
    project.ordino("force-unlock", "-force", re.search(r"ID: +(\S+)", refusal)[1])
    project.ordino("plan")
    assert finished <= set(place.names())
    project.ordino("apply", *flags)
    assert len(place.names()) == 1000
