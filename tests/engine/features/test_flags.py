"""The flags that serve parts of the language."""

import pytest


@pytest.mark.tools
def test_generated_blocks_plan_as_a_plain_import_in_every_engine(project):
    project.write("""
        import {
          to = random_integer.n
          id = "5,1,9"
        }
    """).init("terraform")
    shown = project.ordino("plan", "-generate-config-out=new.tf", "-out=saved").out
    assert (
        'resource "random_integer" "n" {\n  keepers = null\n  max     = 9\n'
        in (project / "new.tf").read_text()
    )
    for out in (shown, project.terraform("plan", "-no-color").out):
        assert "Plan: 1 to import, 0 to add, 0 to change, 0 to destroy." in out
    assert "1 imported" in project.ordino("apply", "saved").out
    assert "already exists" in project.ordino("plan", "-generate-config-out=new.tf", status=1).text


def test_a_failed_generation_leaves_no_file(faked):
    faked.write('import {\n to = fake_thing.a\n id = "absent"\n}')
    faked.ordino("plan", "-generate-config-out=new.tf", status=1)
    assert not (faked / "new.tf").exists()


def test_a_saved_plan_takes_only_ephemeral_variables_again(project):
    project.write("""
        variable "token" { ephemeral = true }
        variable "plain" {}
        resource "terraform_data" "a" {
          provisioner "local-exec" { command = "printf ${var.token}${var.plain} > seen" }
        }
    """).ordino("plan", "-out=saved", "-var=token=a", "-var=plain=1")
    refused = project.ordino("apply", "-var=token=b", "-var=plain=2", "saved", status=1)
    assert 'another value of "plain"' in refused.text
    project.ordino("apply", "-var=token=b", "-var=plain=1", "saved")
    assert (project / "seen").read_text() == "b1"


def test_a_flag_can_choose_a_module(project):
    project.write(
        {
            "main.tf": 'variable "v" { const = true }\nmodule "m" { source = "./${var.v}" }',
            "one/main.tf": 'resource "terraform_data" "a" {}',
        }
    )
    project.ordino("init", "-var=v=one")
    project.ordino("plan", "-var=v=one", "-out=saved")
    project.ordino("apply", "saved")
    assert list(project.objects) == ["module.m.terraform_data.a"]
