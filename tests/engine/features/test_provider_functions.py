import pytest


@pytest.mark.tools
@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_as_in_the_references(project, same_as, engine):
    project.write("""
        terraform {
          required_providers {
            clock = { source = "hashicorp/time" }
          }
        }
        resource "terraform_data" "a" { input = "2024-02-29T10:00:00Z" }
        output "now" { value = provider::clock::rfc3339_parse("2023-07-25T23:43:16Z") }
        output "later" { value = provider::clock::rfc3339_parse(terraform_data.a.output).year_day }
        output "hidden" { value = try(provider::clock::rfc3339_parse("soon"), "no time") }
    """)
    assert same_as(engine, project)["outputs"]["later"]["value"] == 60


def test_variadic_arguments_are_converted_and_marks_carried(faked):
    faked.write("""
        output "joined" { value = provider::fake::join("a", 1, true) }
        output "secret" { value = issensitive(provider::fake::join(sensitive("a"))) }
    """).apply()
    assert {n: o["value"] for n, o in faked.state["outputs"].items()} == {
        "joined": "a-1-true",
        "secret": True,
    }


def test_mistakes_are_named_and_secrets_kept(faked):
    found = faked.write("""
        locals {
          a = provider::fake::join("a", "bad")
          b = provider::fake::join(sensitive("hunter2"), "bad")
          c = provider::fake::join()
          d = provider::fake::join(null)
          e = try(provider::fake::joyn("a"), 1)
        }
    """).ordino("validate", "-json", status=1)
    details = " ".join(each["detail"] for each in found.json["diagnostics"])
    assert "Argument 2 of provider::fake::join is not valid: ['a', 'bad'] has a bad" in details
    assert 'needs an argument for "word"' in details
    assert '"word" must not be null' in details
    assert 'Did you mean "provider::fake::join"?' in details
    assert "hunter2" not in details


TEMPLATED = {
    "main.tf": 'module "m" { source = "./m" }\noutput "year" { value = module.m.year }',
    "m/main.tf": """
        terraform {
          required_providers {
            clock = { source = "hashicorp/time" }
          }
        }
        locals { a = "year" }
        output "year" {
          value = templatefile("${path.module}/${local.a}.tftpl", { at = "2020-01-01T00:00:00Z" })
        }
    """,
    "m/year.tftpl": "in ${provider::clock::rfc3339_parse(at).year}",
}


@pytest.mark.tools
def test_only_terraforms_templates_call_them(project, same_as):
    assert same_as("terraform", project.write(TEMPLATED))["outputs"]["year"]["value"] == "in 2020"
    refused = project.ordino("plan", env={"ORDINO_DIALECT": "opentofu"}, status=1)
    assert "pass the result in as a variable" in refused.text
