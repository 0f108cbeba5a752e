"""The flags, commands and variables of Terraform and OpenTofu that scripts and wrappers use."""

import json
import os
import re
import subprocess
import sys

import click
import pytest
from support import fake_provider

from ordino.cli.entry import ordino

SECRET = """
variable "n" { default = 1 }
resource "terraform_data" "a" { input = { word = sensitive("hush"), n = var.n } }
resource "terraform_data" "b" { input = terraform_data.a.id }
output "o" {
  value     = "hush"
  sensitive = true
}
"""
FAKE = """
terraform {
  required_providers {
    fake = { source = "example.com/test/fake" }
  }
}
resource "fake_thing" "a" { name = "a" }
"""


def commands(command=ordino, path=()):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), (*path, name))


@pytest.mark.tools
@pytest.mark.slow
@pytest.mark.parametrize("engine", ["tofu", "terraform"])
def test_each_flag_in_their_help_is_taken_or_refused_by_name(project, engine):
    ours, lacking = dict(commands()), {}
    for path, command in ours.items():
        told = project.run(engine, *path, "-help", status=None)
        usage = told.out + told.err
        if not re.search(rf"Usage: {engine} (\[global options\] )?{' '.join(path)}", usage):
            continue
        flags = {*re.findall(r"^ {1,4}(-[a-z][a-z-]+)", usage, re.M)} - {"-help"}
        lacking[path] = flags - {name for each in command.params for name in each.opts}
    assert len(lacking) > 30
    assert {path: flags for path, flags in lacking.items() if flags} == {}


def test_what_is_lacking_is_named(project):
    assert "Ordino has no -query" in project.ordino("validate", "-query", status=1).text
    assert 'Use "workspace"' in project.ordino("env", "list", status=1).text
    told = project.write(SECRET).ordino("plan", env={"TF_WARN_OUTPUT_ERRORS": "1"}).text
    assert "$TF_WARN_OUTPUT_ERRORS is set" in told


def test_sensitive_values_are_shown_only_on_request(project):
    applied = project.write(SECRET).apply("-show-sensitive").text
    assert 'word = "hush"' in applied and applied.endswith('o = "hush"')
    for command in (["output"], ["show", "-state"], ["state", "show", "terraform_data.a"]):
        assert "hush" in project.ordino(*command, "-show-sensitive").out
    assert "hush" not in project.ordino("output").out


def test_addresses_in_files(project):
    project.write({"main.tf": SECRET, "list": b"\xef\xbb\xbf# first\r\n\r\n terraform_data.b"})
    assert "1 to add" in project.ordino("plan", "-exclude-file=list").out
    assert "not both" in project.ordino("plan", "-exclude-file=list", "-target=a.b", status=1).text
    project.write({"list": "terraform_data.a\nnonsense\n"})
    assert "list:2" in project.ordino("plan", "-target-file=list", status=1).text
    assert "No targets" in project.write({"list": ""}).ordino("plan", "-target-file=list").text


def test_which_problems_are_printed(project, tmp_path):
    old = 'variable "v" { deprecated = "Stop." }'
    (tmp_path / "far").mkdir(), (tmp_path / "far/main.tf").write_text(old)
    sources = {"a": "./near", "b": "./near", "c": tmp_path / "far"}
    calls = "".join(f'module "{n}" {{\nsource = "{s}"\nv = 1\n}}\n' for n, s in sources.items())
    project.write({"main.tf": calls, "near/main.tf": old})

    def warnings(*flags):
        return project.ordino("get", *flags).out.count("Warning: Deprecated")

    assert warnings() == 2
    assert warnings("-consolidate-warnings=false", "-deprecation=module:local") == 2
    assert warnings("-deprecation=module:none") == 0
    project.write("locals {\na = var.x\nb = var.y\n}")
    assert (
        "1 more similar error" in project.ordino("validate", "-consolidate-errors", status=1).text
    )


@pytest.mark.tools
@pytest.mark.parametrize("engine", ["tofu", "terraform"])
@pytest.mark.slow
def test_their_saved_plan_is_shown_as_they_show_it(project, engine):
    real = 'resource "random_password" "p" {\nlength = 8\nkeepers = { n = var.n }\n}'
    project.write(SECRET + real).init(engine)
    project.apply(engine=engine)
    project.run(engine, "plan", "-out=saved", "-var=n=2")
    ours, theirs = (project.run(each, "show", "-json", "saved").json for each in ("ordino", engine))
    for part in ("resource_changes", "output_changes", "variables", "configuration"):
        assert ours[part] == theirs[part]
    shown = project.ordino("show", "-plan=saved").out
    assert "1 to add, 1 to change, 1 to destroy" in shown
    assert shown.count("hush") == project.run(engine, "show", "saved").out.count("hush")
    assert project.objects["random_password.p"]["attributes"]["result"] not in shown
    assert project.ordino("show", "-config", "-json").json == theirs["configuration"]


@pytest.mark.tools
@pytest.mark.slow
def test_modules_and_functions_are_listed_as_they_list_them(project):
    project.write({"main.tf": 'module "m" { source = "./m" }', "m/n/main.tf": ""})
    project.write({"m/main.tf": 'module "n" { source = "./n" }'})
    last = project.ordino("init", "-json").events[-2]
    assert (last["type"], last["message_code"]) == ("init_output", "output_init_success_message")
    assert project.ordino("modules").out == project.terraform("modules").out
    assert project.ordino("modules", "-json").json == project.terraform("modules", "-json").json

    def arities(engine):
        listed = project.run(engine, "metadata", "functions", "-json").json["function_signatures"]
        return {
            n: (len(f.get("parameters", ())), "variadic_parameter" in f) for n, f in listed.items()
        }

    ours, theirs = arities("ordino"), arities("terraform")
    assert ours.keys() == theirs.keys()
    assert {n: (ours[n], theirs[n]) for n in ours if ours[n] != theirs[n] and "::" not in n} == {}


def test_console_against_a_plan(project):
    project.write(SECRET).apply()
    asked = "[terraform_data.a.input.n, terraform_data.a.output]"
    told = project.ordino("console", "-plan", "-var=n=2", stdin=asked).out
    assert told.split() == ["[", '"2",', "(known", "after", "apply),", "]"]


def test_import_with_the_configuration_elsewhere(project):
    block = 'resource "terraform_data" "a" { input = file("${path.module}/text") }'
    project.write(
        {"sub/main.tf": 'module "m" { source = "./m" }', "sub/m/main.tf": block, "sub/m/text": ""}
    )
    project.ordino("import", "-config=sub", "module.m.terraform_data.a", "id")
    assert list(project.objects) == ["module.m.terraform_data.a"]


def test_init_from_a_module(project):
    start = project.copy("start").write(
        {"main.tofu": 'module "m" { source = "./m" }', "m/a.tf": ""}
    )
    assert "- m in m" in project.ordino("init", "-from-module=../start").out
    assert (project / "main.tofu").read_text() == (start / "main.tofu").read_text()
    assert "non-empty directory" in project.ordino("init", "-from-module=../start", status=1).text
    assert (
        "into itself"
        in project.ordino("-chdir=.terraform", "init", "-from-module=../", status=1).text
    )


def test_a_provider_that_runs_already_is_used_and_left_running(project, tmp_path_factory):
    command = [sys.executable, "-P", fake_provider.SERVER, "{}"]
    environment = os.environ | {"PLUGIN_UNIX_SOCKET_DIR": str(tmp_path_factory.mktemp("s"))}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as provider:
        try:
            address = {"Network": "unix", "String": provider.stdout.readline().split("|")[3]}
            how = {"Protocol": "grpc", "ProtocolVersion": 6, "Pid": provider.pid, "Addr": address}
            project.env["TF_REATTACH_PROVIDERS"] = json.dumps({"example.com/test/fake": how})
            project.write(FAKE).ordino("init")
            assert "1 added" in project.apply().out
            assert list(project.ordino("state", "identities", "-json").json) == ["fake_thing.a"]
            assert provider.poll() is None and not (project / ".terraform.lock.hcl").exists()
        finally:
            provider.kill()
    assert "Failed to attach" in project.ordino("plan", status=1).text
    told = project.ordino("plan", env={"TF_REATTACH_PROVIDERS": "{"}, status=1).text
    assert "$TF_REATTACH_PROVIDERS cannot be read" in told
