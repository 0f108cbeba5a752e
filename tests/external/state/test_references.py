"""Taking turns on one state file with OpenTofu and Terraform."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support import tools

from ordino.base.diagnostics import DiagnosticError
from ordino.external.state import dump_state, parse_state

pytestmark = [pytest.mark.tools, pytest.mark.usefixtures("store")]
both = pytest.mark.parametrize("tool", [tools.tofu, tools.terraform])

STATE = Path("terraform.tfstate")
CONFIGURATION = """
resource "terraform_data" "a" {
  for_each = toset(["<é&>", "b"])
  input    = { secret = sensitive("s"), list = [1 / 3, 1e30], none = {} }
  lifecycle {
    create_before_destroy = true
    postcondition {
      condition     = self.id != ""
      error_message = "No id."
    }
  }
}
resource "terraform_data" "b" {
  count      = 11
  depends_on = [terraform_data.a]
}
output "o" {
  value     = { set = toset(["b", "a"]), third = 1 / 3, none = null }
  sensitive = true
}
"""


def start(tool, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    environment = os.environ | {"CHECKPOINT_DISABLE": "1"}
    return subprocess.Popen([tool(), *arguments, "-no-color"], text=True, env=environment, **pipes)


def run(tool, *arguments):
    process = start(tool, *arguments)
    return process.communicate()[0], process.returncode


@pytest.fixture(autouse=True)
def configuration(store):
    Path("main.tf").write_text(CONFIGURATION)


def without_terraforms_own(data):
    """OpenTofu has no identities, and both write check results in no particular order."""
    document = json.loads(data, parse_float=str)
    for resource in document["resources"]:
        for instance in resource["instances"]:
            instance.pop("identity_schema_version", None)
    for check in document["check_results"]:
        check["objects"].sort(key=str)
    return document


@both
def test_their_state_is_written_back_as_it_was(tool):
    assert run(tool, "apply", "-auto-approve")[1] == 0
    theirs = STATE.read_bytes()
    ours = dump_state(parse_state(theirs, "state"))
    assert without_terraforms_own(ours) == without_terraforms_own(theirs)
    if tool is tools.terraform:
        assert ours.split(b"check_results")[0] == theirs.split(b"check_results")[0]
    STATE.write_bytes(ours)
    assert run(tool, "plan", "-detailed-exitcode")[1] == 0


@both
def test_our_lock_keeps_them_out(tool, store):
    with store.session("OperationTypeApply", version="1.0.0"):
        output, code = run(tool, "plan")
    assert code == 1
    assert "Error acquiring the state lock" in output
    assert f"Ordino, process {os.getpid()}" in output


@both
def test_their_lock_keeps_us_out(tool, store):
    with start(tool, "apply") as waiting:
        assert any("Do you want to perform" in line for line in waiting.stdout)
        refusal = pytest.raises(DiagnosticError, match=r"(?s)OperationTypeApply.*Who.*Created")
        with refusal, store.session("plan", version="1.0.0"):
            pass
        waiting.communicate("no\n")
