"""Folders of several root modules, and a quick way to run `ordino` on them."""

import io
import json
from contextlib import chdir, redirect_stderr, redirect_stdout

from ordino.cli.entry import ordino
from support.project import Project, Result


def reading(root):
    return f"""
        data "terraform_remote_state" "{root}" {{
          backend = "local"
          config  = {{ path = "../{root}/terraform.tfstate" }}
        }}
    """


def output_of(root, name):
    return f"data.terraform_remote_state.{root}.outputs.{name}"


class Estate(Project):
    """`quick` runs in this process, which saves the start of one."""

    def roots(self, **texts):
        return self.write({f"{root}/main.tf": text for root, text in texts.items()})

    def root(self, name):
        return Project(self / name)

    def edit(self, name, old, new):
        file = self / (name if "." in name else f"{name}/main.tf")
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
        return self

    def quick(self, *arguments, status=0, at="."):
        out, err = io.StringIO(), io.StringIO()
        with chdir(self / at), redirect_stdout(out), redirect_stderr(err):
            found = ordino.main([*map(str, arguments)], standalone_mode=False) or 0
        assert status in (None, found), f"{arguments}\n{out.getvalue()}\n{err.getvalue()}"
        return Result(found, out.getvalue(), err.getvalue())

    def applied(self, *arguments, **options):
        return self.quick("apply", "-recursive", "-auto-approve", *arguments, **options)

    def steps(self, *arguments):
        order = self.quick("order", "-json", *(arguments or ["-recursive"])).json
        steps = (step for step in order["steps"] if step["address"])
        return [f"{step['action']} {step['root']}:{step['address']}" for step in steps]

    def input_of(self, root, address):
        return self.root(root).objects[address]["attributes"]["input"]["value"]

    def outputs(self, root):
        state = json.loads((self / root / "terraform.tfstate").read_text())
        return {name: each["value"] for name, each in state["outputs"].items()}

    def assert_settled(self):
        """Each root by itself, as any tool would take it."""
        for file in self.path.glob("*/main.tf"):
            self.quick("plan", "-detailed-exitcode", at=file.parent.name)


BASE = """
    variable "owner" { default = "old" }
    resource "terraform_data" "role" {
      for_each = toset([var.owner])
      input    = each.key
    }
    output "owner" { value = one([for role in terraform_data.role : role.id]) }
"""
APP = f"""{reading("base")}
    resource "terraform_data" "database" {{ input = {output_of("base", "owner")} }}
"""
