import pytest

TOFU = {".ordino.toml": 'dialect = "opentofu"'}


@pytest.mark.tools
def test_enabled_as_in_opentofu(project, same_as):
    project.write('resource "terraform_data" "a" { count = 1 }')
    same_as("tofu", project)
    project.write(
        {
            "m/main.tf": 'resource "terraform_data" "b" {}\noutput "o" { value = 1 }',
            "main.tf": """
            variable "on" { type = bool }
            resource "terraform_data" "a" {
              lifecycle { enabled = var.on }
            }
            module "m" {
              source = "./m"
              lifecycle { enabled = var.on }
            }
            output "o" { value = [terraform_data.a == null, try(module.m.o, "off")] }
            """,
        }
    )
    assert same_as("tofu", project, "-var=on=true")["outputs"]["o"]["value"] == [False, 1]
    assert same_as("tofu", project, "-var=on=false")["outputs"]["o"]["value"] == [True, "off"]


REPEATED = {
    "m/main.tf": 'resource "null_resource" "inner" {}',
    "main.tf": """
    variable "zones" {
      type    = list(string)
      default = ["a", "b"]
    }
    variable "used" {
      type    = list(string)
      default = ["a", "b"]
    }
    provider "null" {
      alias    = "zone"
      for_each = toset(var.zones)
    }
    resource "null_resource" "r" {
      for_each = toset(var.used)
      provider = null.zone[each.key]
    }
    module "m" {
      source    = "./m"
      for_each  = toset(var.used)
      providers = { null = null.zone[each.key] }
    }
    """,
}


@pytest.mark.tools
def test_provider_for_each_as_in_opentofu(project, same_as):
    same_as("tofu", project.write(REPEATED))
    assert project.objects['module.m["b"].null_resource.inner']["provider"].endswith('.zone["b"]')
    both = project.ordino("plan", '-var=used=["a"]', '-var=zones=["a"]', status=1)
    assert "Provider instance not present" in both.text
    same_as("tofu", project, '-var=used=["a"]')


@pytest.mark.parametrize(
    "text",
    [
        'resource "terraform_data" "a" {\n lifecycle { enabled = true }\n}',
        'provider "terraform" {\n alias = "a"\n for_each = {}\n}',
    ],
)
def test_terraform_has_neither(project, text):
    assert 'set dialect = "opentofu"' in project.write(text).ordino("validate", status=1).text
    project.write(TOFU).ordino("validate")


def test_each_instance_of_a_provider_has_its_own_configuration(faked):
    text = """
        provider "fake" {
          alias    = "by"
          for_each = { x = "old", y = "new" }
          region   = each.value
        }
        resource "fake_thing" "a" {
          provider = fake.by%s
          name     = "a"
        }
    """
    faked.write(TOFU)
    assert "Old region" in faked.write(text % '["x"]').ordino("plan").text
    assert "Old region" not in faked.write(text % '["y"]').apply().text
    assert 'has no key "z"' in faked.write(text % '["z"]').ordino("plan", status=1).text
    assert "Missing provider instance key" in faked.write(text % "").ordino("plan", status=1).text
    faked.write(text.partition("resource")[0]).apply()
    assert not faked.objects
