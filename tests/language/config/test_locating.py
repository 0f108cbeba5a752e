"""Modules from elsewhere, and configurations that are only ordered."""

import pathlib

import pytest
from support.roots import HERE

from ordino.base.diagnostics import DiagnosticError, Diagnostics
from ordino.base.dialect import TERRAFORM
from ordino.language.config import load
from ordino.language.graph import Graph


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
            pathlib.Path(name).write_text(text)

    return write


def test_locate_is_asked_parents_first_and_only_for_what_is_not_local(write):
    write(
        {
            "main.tf": 'module "a" {\n source = "acme/a/aws"\n version = "~> 1.0"\n}',
            "got/a/main.tf": 'module "near" { source = "./near" }',
            "got/a/near/main.tf": 'module "b" { source = "git::https://example.com/b" }',
            "got/b/main.tf": "",
        }
    )
    asked = []

    def locate(path, call):
        asked.append((path, call.version and call.version.constraint, call.source_range.text))
        return f"got/{path[-1]}"

    found = load(HERE, TERRAFORM, Diagnostics(), locate=locate)
    assert asked == [
        (("a",), "~> 1.0", '"acme/a/aws"'),
        (("a", "near", "b"), None, '"git::https://example.com/b"'),
    ]
    assert found.located == {("a",): "got/a", ("a", "near", "b"): "got/b"}
    assert found.modules["a", "near"].directory == "got/a/near"


def test_a_module_that_brings_itself_in_is_refused(write):
    call = 'module "a" { source = "acme/a/aws" }'
    write({"main.tf": call, "got/main.tf": call})
    with pytest.raises(DiagnosticError, match="Module calls itself"):
        load(HERE, TERRAFORM, Diagnostics(), locate=lambda path, call: "got")


def test_a_foreign_configuration_keeps_the_references_of_what_cannot_be_run(write):
    write(
        {
            "main.tf": """
            terraform {
              required_version = "9.0.0"
              cloud {}
            }
            provider "x" {
              alias    = "each"
              for_each = toset(["a"])
              region   = each.key
            }
            resource "x_y" "base" {}
            ephemeral "x_y" "secret" { name = x_y.base.id }
            action "x_y" "prepare" {
              config { name = x_y.other.id }
            }
            resource "x_y" "other" {
              lifecycle { enabled = terraform.applying }
            }
            resource "x_y" "user" {
              provider = x.each["a"]
              secret   = provider::x::f(ephemeral.x_y.secret.value)
              provisioner "chef" {}
              lifecycle {
                action_trigger {
                  events  = [before_create]
                  actions = [action.x_y.prepare]
                }
              }
            }
            """
        }
    )
    graph = Graph(load(HERE, TERRAFORM, Diagnostics(), foreign=True))
    user = next(block for block in graph.blocks if block.resource.name == "user")
    assert {"x_y.base", "x_y.other"} <= set(map(str, graph.dependencies(user)))
