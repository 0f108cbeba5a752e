"""Several tools, and several runs of one, on the same state."""

import subprocess

import pytest
from support.project import Project, finish

from ordino._diagnostics import DiagnosticError

COUNTED = """
variable "n" { default = 1 }
resource "terraform_data" "a" {
  count = var.n
  input = "<${terraform.workspace}>"
}
output "n" { value = var.n }
"""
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
def test_taking_turns(project, place, engine, *, on="local http pg s3-file s3-table"):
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
def test_workspaces_are_shared(project, place, *, on="local pg s3"):
    project.write(f'terraform {{\nbackend "{place.kind}" {{}}\n}}\n{COUNTED}')
    project.tofu("init", *place.flags)
    project.ordino("workspace", "new", "ours")
    project.apply()
    project.tofu("plan", "-detailed-exitcode")
    project.tofu("workspace", "new", "theirs")
    assert project.ordino("workspace", "list").out == "  default\n  ours\n* theirs\n\n"
    assert "not empty" in project.ordino("workspace", "delete", "ours", status=1).text
    project.ordino("workspace", "delete", "-force", "ours")
    assert place.open().other_workspaces() == ["theirs"]


def test_eight_racing_runs_lose_no_update(project, place, *, on="local http pg s3-file s3-table"):
    project.write(place.block + 'resource "terraform_data" "a" { count = 8 }').ordino("init")
    flags = ("apply", "-auto-approve", "-lock-timeout=4m")
    runs = [
        project.copy(f"copy{i}").start("ordino", *flags, f"-target=terraform_data.a[{i}]")
        for i in range(8)
    ]
    for run in runs:
        finish(run)
    assert place.names() == [f"terraform_data.a[{i}]" for i in range(8)]


def test_migration_and_remote_state(project, place, tmp_path, *, on="http pg s3"):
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
