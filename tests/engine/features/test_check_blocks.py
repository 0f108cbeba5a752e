import pytest


def check(name, condition, data=""):
    assertion = f'assert {{\n condition = {condition}\n error_message = "{name} is off"\n}}'
    return f'check "{name}" {{\n{data}\n{assertion}\n}}\n'


@pytest.mark.tools
@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_as_in_the_references(project, same_as, engine):
    nested = 'data "local_file" "{}" {{ filename = "{}" }}'
    project.write(
        {
            "main.tf": 'resource "terraform_data" "a" { input = 1 }\n'
            + 'module "m" {\n source = "./m"\n count = 2\n n = count.index\n}\n'
            + check("later", "terraform_data.a.output == 1")
            + check("wrong", 'data.local_file.here.content == ""', nested.format("here", "main.tf"))
            + check("unread", 'data.local_file.gone.content == ""', nested.format("gone", "gone")),
            "m/main.tf": 'variable "n" {}\n' + check("zero", "var.n == 0"),
        }
    )
    statuses = {each["config_addr"]: each["status"] for each in same_as(engine, project)["checks"]}
    assert statuses == {
        "check.later": "pass",
        "check.wrong": "fail",
        "check.unread": "fail",
        "module.m.check.zero": "fail",
    }


def test_a_failure_warns_and_stops_nothing(project):
    project.write('resource "terraform_data" "a" {}\n' + check("c", 'terraform_data.a.id == ""'))
    assert "Warning: Check block assertion known after apply" in project.ordino("plan").text
    assert "c is off" in project.apply().text
    assert "c is off" not in project.ordino("destroy", "-auto-approve").text


def test_its_data_source_is_its_own(project):
    data = 'data "terraform_remote_state" "s" { backend = "local" }'
    project.write(
        check("c", "data.terraform_remote_state.s.outputs.up", data)
        + 'output "o" { value = data.terraform_remote_state.s }'
    )
    assert "Reference to scoped resource" in project.ordino("validate", status=1).text


@pytest.mark.tools
def test_a_destroy_leaves_their_results_unknown(project):
    project.write("""
        resource "terraform_data" "a" { input = 1 }
        check "c" {
          assert {
            condition     = terraform_data.a.output == 1
            error_message = "No."
          }
        }
    """).apply()
    twin = project.copy("twin")
    project.apply("-destroy")
    twin.apply("-destroy", engine="tofu")
    assert project.state["check_results"] == twin.state["check_results"]
    assert [each["status"] for each in project.state["check_results"]] == ["unknown"]
