import json

import pytest

from ordino.base.timings import ChainStep, Timings
from ordino.external.backends.table import BACKENDS
from ordino.output.style import Style
from ordino.output.timing_report import render_timings

# `slow` ends only after `quick` has, whatever the machine's speed.
RACE = """
resource "terraform_data" "quick" {}
resource "terraform_data" "signal" {
  depends_on = [terraform_data.quick]
  provisioner "local-exec" { command = "touch go" }
}
resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "until test -e go; do sleep 0.05; done" }
}
resource "terraform_data" "last" {
  depends_on = [terraform_data.quick, terraform_data.slow]
  provisioner "local-exec" { command = "sleep 1" }
}
"""


def test_an_apply_names_the_chain_that_decided_its_length(project):
    out = project.write(RACE).ordino("apply", "-auto-approve", "-json", "-timings").out
    event = json.loads(out.splitlines()[-1])
    assert event["type"] == "timings"
    chain, phases = event["timings"]["chain"], event["timings"]["phases"]
    assert [each["step"] for each in chain] == [
        "create terraform_data.slow",
        "create terraform_data.last",
    ]
    applying = next(each["seconds"] for each in phases if each["name"] == "applying")
    assert 1 <= sum(each["seconds"] + each["queued_seconds"] for each in chain) <= applying


def test_a_plan_shows_its_phases_only_on_request(project):
    assert "Timings" not in project.write(RACE).ordino("plan").out
    timings = project.ordino("plan", "-timings").out.partition("\nTimings")[2]
    assert "s  refreshing and planning\n" in timings and "chain" not in timings


def test_a_long_chain_names_its_slowest_steps():
    timings = Timings()
    timings.chain = [ChainStep(f"create a.b{n}", 0.0, 1.0) for n in range(100)]
    timings.chain[50] = ChainStep("create a.slow", 2.0, 60.0)
    assert render_timings(timings, Style()).endswith(
        "     1.00 s  create a.b10\n"
        "    39.00 s  (39 quicker steps)\n"
        "     2.00 s  (waiting for its turn within -parallelism)\n"
        "    60.00 s  create a.slow\n"
        "    49.00 s  (49 quicker steps)"
    )


@pytest.mark.parametrize("backend_type", [None, *BACKENDS])
def test_version_loads_neither_the_engine_nor_a_client_library(project, backend_type):
    project.write(f'terraform {{\nbackend "{backend_type}" {{}}\n}}' if backend_type else "")
    err = project.ordino("version", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    loaded = {line.rpartition(" ")[2] for line in err.splitlines()}
    assert "ordino.operations.project" in loaded
    assert not loaded & {"ordino.external.providers", "ordino.output", "ordino.hazards"}
    assert not {name.partition(".")[0] for name in loaded} & {
        "asyncio",
        "botocore",
        "httpx",
        "psycopg",
    }
