"""A sensitive value is in nothing that a person or a log gets to see."""

import pytest

SECRET = "hunter2"
VARIABLE = 'variable "secret" { sensitive = true }\n'


@pytest.fixture(autouse=True)
def secret(project):
    project.env["TF_VAR_secret"] = f"{SECRET}-old"
    project.write({"variable.tf": VARIABLE})


def test_not_in_the_life_of_an_object(project):
    project.write("""
        resource "terraform_data" "a" {
          triggers_replace = { nested = ["is ${var.secret}"], json = jsonencode([var.secret]) }
          provisioner "local-exec" { command = "echo ${var.secret}" }
        }
        output "o" {
          value     = var.secret
          sensitive = true
        }
    """)
    assert "(sensitive value)" in project.ordino("plan").out
    for command in (
        "apply -auto-approve",
        f"plan -out=plan -var=secret={SECRET}-new",
        "show plan",
        "order plan",
        "order -json plan",
        "apply -json plan",
        "show",
        "state show terraform_data.a",
        "output",
        "destroy -auto-approve",
    ):
        assert SECRET not in project.ordino(*command.split()).text, command


FAILURES = {
    "function": "locals { a = tonumber(var.secret) }",
    "file": "locals { a = file(var.secret) }",
    "key": "locals { a = { k = 1 }[var.secret] }",
    "duplicate key": "locals { a = { for i in [1, 2] : var.secret => i } }",
    "for_each": 'resource "terraform_data" "a" { for_each = toset([var.secret]) }',
    "output": 'output "o" { value = [var.secret] }',
    "condition": """
        resource "terraform_data" "a" {
          lifecycle {
            precondition {
              condition     = var.secret == ""
              error_message = "It is ${var.secret}."
            }
          }
        }""",
    "provisioner": """
        resource "terraform_data" "a" {
          provisioner "local-exec" {
            command     = "echo $S; false"
            environment = { S = var.secret }
          }
        }""",
}


@pytest.mark.parametrize("text", FAILURES.values(), ids=FAILURES)
def test_not_in_an_error(project, text):
    done = project.write(text).apply(status=1)
    assert "main.tf line" in done.text
    assert SECRET not in done.text


@pytest.mark.parametrize(
    "rule",
    ["type = number", 'validation {\ncondition = var.secret == ""\nerror_message = "No."\n}'],
    ids=["type", "validation"],
)
def test_not_in_the_quoted_line_of_a_variable_file(project, rule):
    project.write(
        {
            "variable.tf": f'variable "secret" {{\nsensitive = true\n{rule}\n}}',
            "terraform.tfvars": f'secret = "{SECRET}"',
        }
    )
    for flags in ((), ("-json",)):
        done = project.ordino("plan", *flags, status=1)
        assert "secret" in done.text
        assert SECRET not in done.text
