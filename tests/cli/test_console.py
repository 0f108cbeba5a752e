"""`ordino console`"""

import os
import pty

import pytest
from support.project import finish

CONFIGURATION = """
    variable "name" { default = "web" }
    variable "secret" {
      default   = { hunter2 = "hunter2" }
      sensitive = true
    }
    locals { loud = upper(var.name) }
    resource "terraform_data" "a" {
      count = 2
      input = "${var.name}-${count.index}"
    }
    module "m" {
      source = "./m"
      given  = terraform_data.a[1].output
    }
"""
MODULE = 'variable "given" {}\noutput "back" { value = [var.given] }\n'
LATER = 'variable "unset" {}\nresource "terraform_data" "new" { count = 1 }\n'
ENTRIES = """local.loud
terraform_data.a[*].output
module.m
var.secret
var.unset
terraform_data.new[0]

type({ a = [1, null], b = tolist([{}]), c = toset(["x"]) })
"""


@pytest.mark.tools
@pytest.mark.parametrize(
    ("engine", "dialect", "more"),
    [("tofu", "opentofu", "[1,\n2]\n1 + \\\n2\nexit\n3\n"), ("terraform", "terraform", "")],
)
def test_the_answers_are_the_references(project, engine, dialect, more):
    project.env["ORDINO_DIALECT"] = dialect
    project.write({"main.tf": CONFIGURATION, "m/main.tf": MODULE}).init(engine)
    project.apply(engine=engine)
    project.write({"later.tf": LATER})
    ours, theirs = (
        project.run(each, "console", "-var", "name=db", stdin=ENTRIES + more).out
        for each in ("ordino", engine)
    )
    assert ours == theirs


def test_piped_input_stops_at_an_error(project):
    project.write('locals { bad = tonumber("x") }')
    assert "no local.absent" in project.ordino("console", stdin="local.absent\n1", status=1).text
    failed = project.ordino("console", stdin="try(local.bad, 1)\n", status=1)
    assert not failed.out
    assert "main.tf line 1" in failed.text


def test_a_type_shows_no_sensitive_key(project):
    project.write({"main.tf": CONFIGURATION, "m/main.tf": MODULE})
    assert project.ordino("console", stdin="type([var.secret])").out == "(sensitive value)\n"


def test_a_terminal_goes_on_after_an_error(project):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"nothing\n6 * 7\nexit\n")
    result = finish(project.start("ordino", "console", stdin=terminal), stdin=None)
    os.close(keyboard)
    os.close(terminal)
    assert "42" in result.out
    assert "Invalid reference" in result.err


@pytest.mark.tools
def test_a_providers_function_can_be_called(project):
    project.write('terraform {\n required_providers { time = { source = "hashicorp/time" } }\n}')
    project.init()
    entry = 'provider::time::rfc3339_parse("2020-01-02T00:00:00Z").day'
    assert project.ordino("console", stdin=entry).out == "2\n"
