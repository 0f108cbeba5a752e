"""`ordino.api`, as docs/python.md shows it."""

import re
import shutil
from pathlib import Path

import pytest
from support import tools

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
        f for f in (tools.ROOT / "tests/foreign/plans").glob("*/*.tfplan") if f.stem != "failed"
    )
    plan = api.read_plan(file, tmp_path)
    assert plan.steps
    with pytest.raises(api.Error, match="Another tool's plan"):
        api.apply(plan)
