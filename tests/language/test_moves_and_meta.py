import pytest


def moved(source, destination):
    return f"moved {{\n from = {source}\n to = {destination}\n}}\n"


@pytest.mark.tools
@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_a_null_resource_becomes_a_terraform_data(project, same_as, engine):
    project.write('resource "null_resource" "a" { triggers = { k = "v" } }')
    same_as(engine, project)
    old = project.objects["null_resource.a"]["attributes"]["id"]
    project.write(
        'resource "terraform_data" "a" { triggers_replace = { k = "v" } }\n'
        + moved("null_resource.a", "terraform_data.a")
    )
    assert same_as(engine, project)["changes"]["terraform_data.a"][0] == ["no-op"]
    assert project.objects["terraform_data.a"]["attributes"]["id"] == old


def test_a_plugin_takes_an_object_over_and_a_refusal_loses_nothing(faked):
    faked.write('resource "terraform_data" "a" { input = "x" }').apply()
    faked.write(
        'resource "fake_thing" "a" { name = "x" }\n' + moved("terraform_data.a", "fake_thing.a")
    )
    assert "0 added, 0 changed, 0 destroyed" in faked.apply().out
    faked.write('resource "terraform_data" "b" {}\n' + moved("fake_thing.a", "terraform_data.b"))
    assert "Only a null_resource" in faked.apply(status=1).text
    assert faked.objects["fake_thing.a"]["attributes"]["id"] == "id-x"


def test_provider_meta_goes_with_its_own_module_only(faked):
    echo = 'data "fake_echo" "e" { text = "a" }\noutput "o" { value = data.fake_echo.e.echo }\n'
    faked.write(
        {
            "main.tf": echo + 'module "m" { source = "./m" }\noutput "m" { value = module.m.o }',
            "m/required.tf": (faked / "required.tf").read_text(),
            "m/main.tf": echo + 'terraform {\n provider_meta "fake" { module = "acme" }\n}',
        }
    ).apply()
    assert {n: o["value"] for n, o in faked.state["outputs"].items()} == {"o": "aa", "m": "acme"}
