"""`ordino.api`, as docs/python.md shows it."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import tools
from support.project import Project

from ordino import api

EXAMPLE = tools.ROOT / "examples" / "firewall"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "firewall")


def test_the_documented_example_runs(folder, monkeypatch, capsys):
    (example,) = re.findall(
        r"```python\n(.*?)```", (tools.ROOT / "docs/python.md").read_text(), re.S
    )
    api.apply(api.plan(folder))
    monkeypatch.chdir(folder.parent)
    exec(example, {})
    printed = capsys.readouterr().out
    assert "destroy-in-use" in printed
    assert "{'networks': ['office']}" in printed
    assert Path.cwd() == folder.parent


@pytest.mark.parametrize(
    ("order", "actions"), [("safe", ["update", "destroy"]), ("terraform", ["destroy", "update"])]
)
def test_the_order_can_be_chosen(folder, order, actions):
    api.apply(api.plan(folder))
    plan = api.plan(folder, variables={"networks": ["office"]}, order=order)
    assert [step.action for step in plan.steps] == actions
    assert [wait.step for wait in plan.steps[1].waits] == [plan.steps[0].id]
    assert [(h.code, h.repaired) for h in plan.hazards] == [("destroy-in-use", order == "safe")]


def test_a_saved_plan_is_applied_once(folder):
    api.plan(folder).save(folder / "tfplan")
    saved = api.read_plan(folder / "tfplan", folder)
    assert len(saved.to_json()["resource_changes"]) == 3
    assert api.apply(saved) == {"networks": ["lab", "office"]}
    with pytest.raises(api.Error, match="stale"):
        api.apply(saved)
    assert not api.plan(folder).has_changes


def test_problems_are_raised_with_their_place(folder):
    with pytest.raises(api.Error, match='Did you mean "networks"'):
        api.plan(folder, variables={"network": []})
    (folder / "bad.tf").write_text('output "x" { value = local.nothing }')
    with pytest.raises(api.Error, match=r"bad\.tf line 1"):
        api.plan(folder)


def test_another_tools_plan_is_explained_and_never_applied(tmp_path):
    file = min(
        f
        for f in (tools.ROOT / "tests/engine/foreign/plans").glob("*/*.tfplan")
        if f.stem != "failed"
    )
    plan = api.read_plan(file, tmp_path)
    assert plan.steps
    with pytest.raises(api.Error, match="Another tool's plan"):
        api.apply(plan)


MEETING = """
variable "other" {}
module "inner" { source = "./inner" }
resource "terraform_data" "meeting" {
  input = {
    name     = trimspace(file("name.txt"))
    files    = fileset(".", "*.txt")
    rendered = module.inner.text
    place    = basename(abspath(path.root))
  }
  provisioner "local-exec" {
    # Neither ends before the other has begun.
    command = "touch here; timeout 60 sh -c 'until [ -e ../${var.other}/here ]; do sleep .1; done'"
  }
}
output "seen" { value = terraform_data.meeting.output }
"""


def test_two_roots_are_planned_and_applied_at_once(tmp_path, monkeypatch):
    for name, other in ("ab", "ba"):
        Project(tmp_path / name).write(
            {
                "main.tf": MEETING,
                "name.txt": name,
                f"only-{name}.txt": "",
                "terraform.tfvars": f'other = "{other}"',
                "inner/main.tf": 'output "text" { value = templatefile("${path.module}/t", {}) }',
                "inner/t": f"inside {name}",
            }
        )
    monkeypatch.chdir(elsewhere := Project(tmp_path / "elsewhere").path)
    with ThreadPoolExecutor() as pool:
        plans = list(pool.map(api.plan, [tmp_path / "a", tmp_path / "b"]))
        outputs = list(pool.map(api.apply, plans))
    for name, output in zip("ab", outputs, strict=True):
        assert output["seen"] == {
            "name": name,
            "files": ["name.txt", f"only-{name}.txt"],
            "rendered": f"inside {name}",
            "place": name,
        }
        assert not api.plan(tmp_path / name).has_changes
    assert list(elsewhere.iterdir()) == []


@pytest.mark.tools
def test_each_roots_providers_work_in_its_directory(tmp_path, monkeypatch):
    roots = [Project(tmp_path / name) for name in "ab"]
    for root in roots:
        root.write(f'''resource "local_file" "f" {{
          filename = "made.txt"
          content  = "{root.path.name}"
        }}''')
        root.ordino("init", f"-plugin-dir={tools.launchers()}")
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda root: api.apply(api.plan(root.path)), roots))
    assert [(root / "made.txt").read_text() for root in roots] == ["a", "b"]


ROUNDS = """
resource "terraform_data" "first" {}
resource "terraform_data" "second" { for_each = toset([terraform_data.first.id]) }
output "made" { value = length(terraform_data.second) }
"""


def test_later_rounds_are_applied_when_approved(project):
    seen = []

    def approve(later):
        seen.extend(step.address.partition("[")[0] for step in later.steps)
        return True

    plan = api.plan(project.write(ROUNDS).path, allow_partial=True)
    assert api.apply(plan, approve_round=approve) == {"made": 1}
    assert seen == ["terraform_data.second"]


def test_a_round_that_is_not_approved_is_left(project):
    plan = api.plan(project.write(ROUNDS).path, allow_partial=True)
    with pytest.raises(api.Error, match="not approved"):
        api.apply(plan, approve_round=lambda later: False)
    assert list(project.objects) == ["terraform_data.first"]
