"""Mistakes in test files are named, with their place."""

import pytest

from ordino.base.diagnostics import DiagnosticError, Diagnostics
from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.base.root import Root
from ordino.language.config.testing import read_tests


def run(*lines):
    return 'run "a" {\n' + "\n".join(lines) + "\n}\n"


def problems(tmp_path, text, dialect):
    (tmp_path / "a.tftest.hcl").write_text(text)
    try:
        read_tests(Root(tmp_path, {}), dialect, "tests", Diagnostics())
    except DiagnosticError as failure:
        assert all(found.subject for found in failure.diagnostics)
        return [found.summary for found in failure.diagnostics]
    return []


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        (run() * 2, "Duplicate run block"),
        ('run "a b" {}', "Invalid run block name"),
        (run('command = "plan"'), 'Invalid "command" keyword'),
        (run("variables {}", "variables {}"), "Duplicate variables block"),
        (run("module {}"), "Missing required argument"),
        (run("providers = { aws = aws.west }"), "Missing provider definition"),
        (run("expect_failures = [local.a]"), "Invalid `expect_failures` reference"),
        (run("expect_failures = var.a"), "Invalid expression"),
        (run("plan_options { replace = [module.a] }"), "Invalid force-replace address"),
        (run("plan_options { target = [a.b[0][1]] }"), "Invalid address"),
        (run("skip_cleanup = true"), "Unsupported argument"),
        ("override_resource { target = data.a.b }", "Invalid override target"),
        ("override_data { target = data.a.b }\n" * 2, "Duplicate override_data block"),
        ('provider "a" {}\nmock_provider "a" {}', "Duplicate mock_provider block"),
        ('mock_provider "a" { region = 1 }', "Unsupported argument"),
        ('mock_provider "a" { source = "absent" }', "Invalid mock data source"),
        ('variable "a" {}\nvariables { a = 1 }', "Duplicate variable block"),
    ],
)
def test_mistakes(tmp_path, text, summary):
    assert problems(tmp_path, text, TERRAFORM) == [summary]


@pytest.mark.parametrize(
    ("text", "owner"),
    [
        (run('state_key = "a"'), TERRAFORM),
        ("test { parallel = true }", TERRAFORM),
        ('variable "a" {}', TERRAFORM),
        ('mock_provider "a" { override_during = plan }', TERRAFORM),
        ("override_resource { target = a.b[0] }", TERRAFORM),
        ('mock_provider "a" {\n alias = "b"\n for_each = {}\n}', OPENTOFU),
    ],
)
def test_what_only_one_tool_has(tmp_path, text, owner):
    for dialect in (TERRAFORM, OPENTOFU):
        wanted = [] if dialect is owner else ["Unsupported in this dialect"]
        assert problems(tmp_path, text, dialect) == wanted
