"""action.yml and the recipes in docs/ci.md."""

import re
import shutil
import subprocess

import pytest
import yaml
from support import tools

pytestmark = pytest.mark.tools

ACTION = yaml.safe_load((tools.ROOT / "action.yml").read_text())
GITHUB, GITLAB, ATLANTIS = re.findall(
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
