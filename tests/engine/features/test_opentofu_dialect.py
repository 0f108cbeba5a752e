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


@pytest.mark.parametrize(
    ("dialect", "version", "expression", "expected"),
    [
        ("opentofu", "1.11.4", 'cidrcontains("10.0.0.0/8", "10.1.2.3")', True),
        ("terraform", "1.15.0", 'convert("1", number)', 1),
    ],
)
def test_another_reference_version_keeps_the_dialect(
    project, dialect, version, expression, expected
):
    settings = f'dialect = "{dialect}"\nreference_version = "{version}"'
    project.write({".ordino.toml": settings, "main.tf": f'output "o" {{ value = {expression} }}'})
    project.ordino("plan", "-out=saved")
    project.apply("saved")
    assert project.state["outputs"]["o"]["value"] == expected
    assert project.state["terraform_version"] == version


THING = 'resource "terraform_data" "a" {}'
BACKEND = 'terraform {\n backend "local" { path = "elsewhere" }\n}'


@pytest.mark.parametrize(
    "files",
    [
        {"a.tofu": THING},
        {"a.tofu.json": '{"resource": {"terraform_data": {"a": {}}}}'},
        {"main.tf": 'module "m" { source = "./m" }', "m/a.tofu": THING},
    ],
)
def test_a_tofu_file_gives_the_dialect_and_is_never_skipped_in_silence(project, files):
    project.write({"other.tf": "", **files})
    assert project.ordino("version").out.startswith("OpenTofu")
    planned = project.ordino("plan").text
    assert "1 to add" in planned and "skipped" not in planned
    for command in ("init", "validate", "plan"):
        done = project.ordino(command, env={"ORDINO_DIALECT": "terraform"})
        assert f"does not read {list(files)[-1]}." in done.text


def test_a_backend_in_a_tofu_file_is_used_whoever_wrote_the_state(project):
    project.write({"main.tf": THING, "backend.tofu": BACKEND}).apply()
    assert not (project / "terraform.tfstate").exists()
    stored = (project / "elsewhere").read_text()
    project.write(
        {"elsewhere": stored.replace("terraform.io/builtin", "registry.terraform.io/hashicorp")}
    )
    assert project.ordino("version").out.startswith("OpenTofu")
    pulled = project.ordino("state", "list", env={"ORDINO_DIALECT": "terraform"}, status=None)
    assert "backend.tofu" in pulled.err and not pulled.out


def test_the_lock_file_outranks_a_tofu_file(project):
    lock = 'provider "registry.terraform.io/hashicorp/null" { version = "3.3.0" }'
    project.write({"main.tf": THING, "main.tofu": THING, ".terraform.lock.hcl": lock})
    assert "does not read main.tofu" in project.ordino("plan").text
