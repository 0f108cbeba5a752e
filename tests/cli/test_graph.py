"""`ordino graph`"""

import pytest

FILES = {
    "main.tf": """
        resource "terraform_data" "a" { for_each = toset(["x"]) }
        locals { id = terraform_data.a["x"].id }
        module "m" {
          source = "./m"
          given  = local.id
        }
        resource "terraform_data" "c" { input = [local.id, module.m.back] }
    """,
    "m/main.tf": """
        variable "given" {}
        resource "terraform_data" "b" { input = var.given }
        output "back" { value = terraform_data.b.id }
    """,
}


@pytest.mark.tools
def test_resources_are_drawn_as_terraform_draws_them(project):
    project.write(FILES).init("terraform")
    assert project.ordino("graph").out == project.terraform("graph").out


def test_a_plan_is_drawn_as_its_steps(project):
    project.write(FILES).ordino("plan", "-out=saved")
    drawn = project.ordino("graph", "-plan=saved").out
    assert r'[label="create terraform_data.a[\"x\"]"]' in drawn
    assert sum('" -> "' in line for line in drawn.splitlines()) == 2


def test_a_cycle_is_an_error_unless_it_is_asked_for(project):
    project.write("locals {\n a = local.b\n b = local.a\n}")
    assert "Cycle" in project.ordino("graph", status=1).text
    assert '"local.a" -> "local.b" [color = "red"' in project.ordino("graph", "-draw-cycles").out
    assert "-type=plan-destroy" in project.ordino("graph", "-type=plan-destroy", status=1).text
