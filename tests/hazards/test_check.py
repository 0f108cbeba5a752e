"""`ordino check`, and the other commands that read OpenTofu's plans."""

import json

import pytest
from support.project import Project
from support.stories import block, codes, edited, hazards, item, with_facts

from ordino import api

pytestmark = pytest.mark.tools


def renamed(project):
    edited(project, item("a", "input = 7"), item("b", "input = 7"), "tofu")
    project.tofu("plan", "-out=tfplan")
    return project


def test_a_plan_is_all_that_is_needed(project, tmp_path):
    plan, empty = renamed(project) / "tfplan", Project(tmp_path / "empty")
    empty.env = {"PATH": ""}
    assert "Hazards: 1 warning." in empty.ordino("check", plan).out
    empty.ordino("check", "-fail-on=warning", plan, status=2)
    empty.ordino("check", "-fail-on=warning", "-allow-hazard=all", plan)
    assert "2 steps" in empty.ordino("order", plan).out
    assert "block is gone" in empty.ordino("why", f"-plan={plan}", "terraform_data.a").out
    assert list(empty.path.iterdir()) == []
    assert "OpenTofu" in project.ordino("apply", "tfplan", status=1).err


def test_show_json_is_read_with_the_working_directory(project, tmp_path):
    text = renamed(project).tofu("show", "-json", "tfplan").out
    assert codes(hazards(project.write({"plan.json": text}), "plan.json")) == [
        "rename-without-moved"
    ]
    result = Project(tmp_path / "empty").ordino("check", project / "plan.json", status=1)
    assert "Configuration needed" in result.text


def test_many_plans_make_one_report(project, tmp_path):
    renamed(project)
    clean = Project(tmp_path / "clean").write(item("a"))
    clean.tofu("plan", "-out=tfplan")
    root = Project(tmp_path).write({".git/HEAD": "", "notes": "no plan"})
    plans = ["project/tfplan", "clean/tfplan"]
    text = root.ordino("check", "-fail-on=warning", *plans, status=2).text
    assert "(project/main.tf:1)" in text
    assert "clean/tfplan" not in text
    assert text.endswith("Hazards: 1 warning.")
    report = root.ordino("check", "-json", "notes", *plans, status=1).json
    assert [bool(plan["problem"]) for plan in report["plans"]] == [True, False, False]
    assert [hazard["plan"] for hazard in report["hazards"]] == ["project/tfplan"]


ALLOW = '[[allow]]\nhazard = "all"\naddress = "terraform_data.a"\nreason = "Agreed."\n'


def test_each_plan_has_the_settings_of_its_own_stack(project, tmp_path, monkeypatch):
    renamed(project)
    lenient = project.copy("lenient").write({".ordino.toml": ALLOW})
    with_facts(project, "holds_data = true").write(
        {"out/tfplan": (project / "tfplan").read_bytes()}
    )
    root = Project(tmp_path).write({".git/HEAD": "", "main.tf": "", ".ordino.toml": ALLOW})
    (strict,), (allowed,) = hazards(project, "tfplan"), hazards(lenient, "tfplan")
    assert (strict["severity"], allowed["severity"]) == ("error", "warning")
    assert hazards(root, "project/tfplan", "lenient/tfplan") == [strict, allowed]
    root.ordino("check", "project/out/tfplan", status=2)
    assert root.ordino("order", "-json", "project/tfplan").json == (
        project.ordino("order", "-json", "tfplan").json
    )
    assert root.ordino("why", "-plan=project/tfplan", "terraform_data.a").out == (
        project.ordino("why", "-plan=tfplan", "terraform_data.a").out
    )
    assert "nothing to edit" in project.ordino("fix", "-plan=../lenient/tfplan").out
    assert "Edited 1 file" in root.ordino("fix", "-auto-approve", "-plan=project/out/tfplan").out
    assert "moved" in (project / "main.tf").read_text()
    monkeypatch.chdir(root.path)
    assert [each.severity for each in api.read_plan("project/tfplan").hazards] == ["error"]


def test_an_own_plan_has_its_stacks_allowances(project, tmp_path):
    edited(project, item("a", "input = 7"), item("b", "input = 7")).ordino("plan", "-out=tfplan")
    command = "check", "-fail-on=warning", "project/tfplan"
    Project(tmp_path).ordino(*command, status=2)
    project.write({".ordino.toml": ALLOW})
    assert "Agreed." in Project(tmp_path).ordino(*command).text


def test_a_plan_without_its_module_has_the_working_directorys_settings(project, tmp_path):
    kept = Project(tmp_path / "kept").write({"tfplan": (renamed(project) / "tfplan").read_bytes()})
    elsewhere = with_facts(Project(tmp_path / "elsewhere"), "holds_data = true")
    assert [each["severity"] for each in hazards(elsewhere, kept / "tfplan")] == ["error"]


def test_a_plan_that_failed_is_never_clean(project):
    project.write(item("a") + item("b", "for_each = toset([terraform_data.a.id])"))
    project.tofu("plan", "-out=keys", status=1)
    text = project.ordino("check", "-allow-hazard=all", "keys", status=2).text
    assert "terraform_data.a will be created, so its id is known only after apply" in text
    assert "tofu apply -target=terraform_data.a" in text
    refusal = block("precondition", "condition = terraform_data.a.input", 'error_message = "No."')
    project.write(item("a", "input = false") + item("b", block("lifecycle", refusal)))
    project.tofu("plan", "-out=failed", status=1)
    assert "not known, as the plan failed" in project.ordino("check", "failed", status=1).text
    assert "Incomplete plan" in project.ordino("fix", "-plan=failed", status=1).text


def reports(project, plan, address):
    found = [project.ordino("check", *form, plan).out for form in ([], ["-json"], ["-sarif"])]
    found.append(project.ordino("order", "-markdown", "-html=page.html", plan).out)
    found.append(project.ordino("why", f"-plan={plan}", address).out)
    found.append(project.ordino("fix", f"-plan={plan}", address, stdin="no\n", status=1).out)
    return [*found, (project / "page.html").read_text()]


@pytest.mark.parametrize("engine", ["ordino", "tofu"])
def test_a_renamed_password_shows_nowhere(project, engine):
    def story(name):
        lines = "length = 24", "special = false", 'keepers = { seed = sensitive("hush-hush") }'
        password = block(f'resource "random_password" "{name}"', *lines)
        return password + item(f"{name}_user", f"triggers_replace = random_password.{name}.result")

    project.write(story("old")).init(engine)
    project.apply(engine=engine)
    secret = project.objects["random_password.old"]["attributes"]["result"]
    shown = project.write(story("new")).run(engine, "plan", "-out=p").out
    assert codes(hazards(project, "p")) == ["rename-without-moved"] * 2
    for text in [shown, *reports(project, "p", "terraform_data.new_user")]:
        assert secret not in text
        assert "hush-hush" not in text


def test_keys_stay_text(project):
    key = "</script>|\x1b[31m'$(x)\n\"${y}  z"
    literal = json.dumps(key).replace("${", "$${")
    after = item("a", f"for_each = toset([{literal}])", "input = 7")
    edited(project, item("a", "count = 1", "input = 7"), after, "tofu").tofu("plan", "-out=p")
    for text in reports(project, "p", "terraform_data.a"):
        assert "\x1b" not in text
    assert "</script>|" not in (project / "page.html").read_text()
    project.ordino("fix", "-plan=p", "-auto-approve")
    assert "0 to add, 0 to change, 0 to destroy" in project.tofu("plan", "-no-color").text
