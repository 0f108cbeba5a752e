"""Terragrunt drives Ordino through two units, of which one needs the other's output."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import tools
from support.project import PATIENCE

STACK = {
    "network/terragrunt.hcl": 'inputs = { name = "shop" }',
    "network/main.tf": """
        variable "name" {}
        resource "terraform_data" "network" { input = "${var.name}-net" }
        output "id" { value = terraform_data.network.output }
    """,
    "app/terragrunt.hcl": """
        terraform { source = "../modules//app" }
        dependency "network" {
          config_path  = "../network"
          mock_outputs = { id = "mock" }
        }
        inputs = { networks = [dependency.network.outputs.id] }
        remote_state {
          backend  = "local"
          generate = { path = "backend.tf", if_exists = "overwrite" }
          config   = { path = "${get_terragrunt_dir()}/app.tfstate" }
        }
    """,
    "modules/app/main.tf": """
        variable "networks" { type = list(string) }
        resource "terraform_data" "app" { input = "app in ${var.networks[0]}" }
        output "place" { value = terraform_data.app.output }
    """,
}


@pytest.mark.tools
def test_a_stack_is_planned_applied_and_destroyed(project):
    def terragrunt(*arguments):
        done = subprocess.run(
            [tools.installed("terragrunt/bin/terragrunt"), "run", "--all", "--", *arguments],
            cwd=project.path,
            env={
                **os.environ,
                "TG_TF_PATH": str(Path(sys.executable).with_name("ordino")),
                "TG_NON_INTERACTIVE": "true",
                "TG_NO_COLOR": "true",
            },
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def state():
        return json.loads((project / "app/app.tfstate").read_text())

    project.write(STACK)
    assert "app in mock" in terragrunt("plan")
    assert "ordino" in terragrunt("apply")
    assert state()["outputs"]["place"]["value"] == "app in shop-net"
    terragrunt("plan", "-detailed-exitcode")
    terragrunt("destroy")
    assert state()["resources"] == []
