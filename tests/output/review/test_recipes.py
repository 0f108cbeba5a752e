"""action.yml and the recipes in docs/ci.md."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support import tools
from support.project import command

pytestmark = pytest.mark.tools

ACTION = yaml.safe_load((tools.ROOT / "action.yml").read_text())
GITHUB, GITLAB, ATLANTIS, WAVES = re.findall(
    r"```yaml\n(.*?)```", (tools.ROOT / "docs/ci.md").read_text(), re.DOTALL
)
GITLAB_JOB = yaml.safe_load(GITLAB)["plan"]
ATLANTIS_STEP = yaml.safe_load(ATLANTIS)["workflows"]["ordino"]["plan"]["steps"][-1]["run"]


def lint(program, *arguments, **options):
    command = [tools.installed(f"linters/bin/{program}"), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def test_actionlint_accepts_the_action_and_its_recipe(project):
    """It reads only the metadata of an action, so the steps go into a workflow as well."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"check": job}}
    project.write(
        {
            ".git/HEAD": "",
            ".github/workflows/recipe.yml": GITHUB.replace("OWNER/ordino@REF", "./"),
            ".github/workflows/waves.yml": WAVES,
            ".github/workflows/steps.yml": yaml.safe_dump(steps),
        }
    )
    shutil.copy(tools.ROOT / "action.yml", project.path)
    lint("actionlint", f"-shellcheck={tools.installed('linters/bin/shellcheck')}", cwd=project.path)


def test_no_expression_is_pasted_into_a_script():
    steps = ACTION["runs"]["steps"] + yaml.safe_load(GITHUB)["jobs"]["plan"]["steps"]
    assert not [step for step in steps if "${{" in step.get("run", "")]


def test_shellcheck_accepts_the_other_recipes():
    for script in (*GITLAB_JOB["script"], *GITLAB_JOB["after_script"], ATLANTIS_STEP):
        lint("shellcheck", "--shell=sh", "-", input=script)


CLEAN = 'resource "terraform_data" "a" {}\n'
UNKNOWN_KEYS = CLEAN + 'resource "terraform_data" "b" { for_each = toset([terraform_data.a.id]) }'


@pytest.fixture
def shell(project, tmp_path):
    """Runs a script in the project, with `ordino` where the recipes install it."""
    ordino = tmp_path / "ordino/bin/ordino"
    ordino.parent.mkdir(parents=True)
    ordino.write_text(f'#!/bin/sh\nexec {shlex.join(command("ordino"))} "$@"\n')
    ordino.chmod(0o755)
    programs = ordino, tools.terraform(), tools.installed("linters/bin/jq")
    path = os.pathsep.join([*(str(each.parent) for each in programs), os.environ["PATH"]])

    def run(script, **variables):
        env = os.environ | {"PATH": path} | {name: str(v) for name, v in variables.items()}
        bash = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(bash, cwd=project.path, env=env, capture_output=True, text=True)

    return run


@pytest.fixture
def action(shell, tmp_path):
    def run(plans):
        output, summary = tmp_path / "output", tmp_path / "summary"
        result = shell(
            ACTION["runs"]["steps"][-1]["run"],
            PLANS=plans,
            FAIL_ON="error",
            RUNNER_TEMP=tmp_path,
            GITHUB_OUTPUT=output,
            GITHUB_STEP_SUMMARY=summary,
        )
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        assert outputs["status"] == str(result.returncode)
        markdown = Path(outputs["markdown"]).read_text()
        assert summary.read_text().endswith(markdown)
        return result.returncode, markdown, json.loads(Path(outputs["sarif"]).read_text())

    return run


def test_the_action_checks_a_monorepo(project, action):
    odd = "stacks/a $(touch run)"
    project.write({f"{odd}/main.tf": CLEAN, "stacks/b/main.tf": UNKNOWN_KEYS, ".git/HEAD": ""})
    project.terraform(f"-chdir={odd}", "plan", "-out=tfplan")
    project.terraform("-chdir=stacks/b", "plan", "-out=tfplan", status=1)

    status, markdown, _ = action(f"{odd}/tfplan\r\n\n")
    assert (status, markdown.splitlines()[0]) == (0, "## ✅ Ordino: no hazards")
    status, markdown, sarif = action("stacks/*/tfplan")
    assert status != 0
    assert f"`{odd}/tfplan`" in markdown
    assert "`stacks/b/main.tf:2`" in markdown
    assert "unknown-keys" in [result["ruleId"] for result in sarif["runs"][0]["results"]]
    status, markdown, _ = action("-json; touch run")
    assert (status, markdown.splitlines()[0]) == (1, "## ❌ Ordino: 1 plan could not be checked")
    assert not (project / "run").exists()


@pytest.mark.parametrize("source", [CLEAN, UNKNOWN_KEYS], ids=["clean", "failed"])
def test_gitlab_and_atlantis_check_even_a_failed_plan(project, shell, source):
    project.write(source)
    fails = source == UNKNOWN_KEYS
    gitlab = shell(GITLAB_JOB["script"][-1].replace("/tmp/ordino/bin/", ""))
    # As in Atlantis's image, the program has its version in its name, and there is no other.
    programs = project.path.with_name("ordino") / "bin"
    (programs / "terraform1.15.5").symlink_to(tools.terraform())
    (programs / "terraform").symlink_to(shutil.which("false"))
    atlantis = shell(
        ATLANTIS_STEP,
        PLANFILE=project / "default.tfplan",
        ATLANTIS_TERRAFORM_DISTRIBUTION="terraform",
        ATLANTIS_TERRAFORM_VERSION="1.15.5",
    )
    for result in (gitlab, atlantis):
        assert (result.returncode != 0, "unknown-keys" in result.stdout) == (fails, fails)
    assert ("unknown-keys" in (project / "ordino.md").read_text()) == fails
    assert (project / "ordino.html").exists()
    assert (project / "default.tfplan").exists() != fails


def test_the_waves_apply_an_estate(project, shell, tmp_path):
    shutil.copytree(tools.ROOT / "examples/estate", project.path, dirs_exist_ok=True)
    jobs, output = yaml.safe_load(WAVES)["jobs"], tmp_path / "output"
    assert shell(jobs["order"]["steps"][-1]["run"], GITHUB_OUTPUT=output).returncode == 0
    waves = [json.loads(line.partition("=")[2]) for line in output.read_text().splitlines()]
    assert [[job["root"] for job in wave] for wave in waves] == [["identity"], ["storage"]]
    for (job,) in waves:
        assert shell(jobs["wave2"]["steps"][-1]["run"], FLAGS=job["flags"]).returncode == 0
    project.ordino("plan", "-recursive", "-detailed-exitcode")
