import pytest


@pytest.mark.tools
@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_as_in_the_references(project, same_as, engine):
    project.write(
        {
            "m/main.tf": 'resource "terraform_data" "inner" { count = 1 }',
            "main.tf": """
            locals { ids = { kept = "5,1,9", replaced = "3,1,4" } }
            import {
              for_each = local.ids
              to       = random_integer.n[each.key]
              id       = each.value
            }
            resource "random_integer" "n" {
              for_each = toset(["kept", "replaced", "new"])
              min      = 1
              max      = 9
            }
            import {
              to = module.m["x"].terraform_data.inner[0]
              id = "inner"
            }
            module "m" {
              source   = "./m"
              for_each = { x = 1 }
            }
            import {
              to = terraform_data.updated
              id = "u"
            }
            resource "terraform_data" "updated" { input = random_integer.n["kept"].result }
            """,
        }
    )
    assert "4 imported, 2 added, 1 changed, 1 destroyed" in same_as(engine, project)["summary"][0]
    assert project.objects["terraform_data.updated"]["attributes"]["id"] == "u"
    project.ordino("plan", "-detailed-exitcode")


def thing(to="fake_thing.a", how='id = "a"', name='"a"'):
    return f'import {{\n to = {to}\n {how}\n}}\nresource "fake_thing" "a" {{ name = {name} }}\n'


def test_by_identity_and_only_once(faked):
    faked.write(thing(how='identity = { name = "a" }'))
    shown = faked.ordino("plan", "-detailed-exitcode", status=2).text
    assert "fake_thing.a will be imported" in shown and "Plan: 1 to import, 0 to add" in shown
    assert not (faked / "terraform.tfstate").exists() or not faked.objects
    faked.apply()
    assert faked.objects["fake_thing.a"]["identity"] == {"name": "a"}
    assert "ApplyResourceChange" not in faked.calls()
    faked.ordino("plan", "-detailed-exitcode")
    assert "ImportResourceState" not in faked.calls()


def test_what_the_configuration_calls_secret_is_not_shown(faked):
    faked.write(thing(name='sensitive("a")'))
    assert "name = (sensitive value)" in faked.ordino("plan").text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (thing(how='id = "absent"'), "Cannot import non-existent remote object"),
        (thing(how='id = sensitive("a")'), "sensitive or ephemeral"),
        (thing(how="id = uuid()"), "known only after apply"),
        (thing(how="identity = {}"), "Invalid import identity argument"),
        (thing(to="fake_thing.b"), "-generate-config-out"),
        (thing(to="fake_thing.a[1]"), "no instance fake_thing.a[1]"),
        (thing(how='id = "a"\n for_each = [1, 2]'), "Duplicate import configuration"),
    ],
)
def test_refusals(faked, text, message):
    assert message in faked.write(text).ordino("plan", status=1).text


def test_the_import_command_changes_nothing_else(faked):
    faked.write("""
        variable "region" {}
        data "fake_echo" "e" { text = var.region }
        resource "terraform_data" "first" {}
        resource "fake_thing" "a" {
          for_each   = toset([data.fake_echo.e.echo, "other"])
          depends_on = [terraform_data.first]
        }
        output "not_yet" { value = fake_thing.a["other"].id }
    """)
    arguments = "import", "-var=region=x", 'fake_thing.a["xx"]', "a"
    assert "Import successful!" in faked.ordino(*arguments).out
    assert set(faked.objects) == {"data.fake_echo.e", 'fake_thing.a["xx"]'}
    assert "already managed" in faked.ordino(*arguments, status=1).text
    missing = faked.ordino("import", "-var=region=x", "fake_thing.b", "b", status=1)
    assert "Write a resource block" in missing.text


def test_the_refresh_command_saves_and_creates_nothing(project):
    project.write('resource "terraform_data" "a" {}').apply()
    project.write("""
        resource "terraform_data" "a" { input = 1 }
        resource "terraform_data" "b" {}
        output "known" { value = terraform_data.a.id != "" }
    """)
    assert "known = true" in project.ordino("refresh").out
    assert list(project.objects) == ["terraform_data.a"]
    assert project.objects["terraform_data.a"]["attributes"]["input"] is None


def test_only_a_block_that_names_its_provider_lets_an_import_repeat_it(project):
    text = """
        import {
          to       = terraform_data.a
          id       = "a"
          provider = terraform
        }
        resource "terraform_data" "a" { %s }
    """
    assert "decides its provider" in project.write(text % "").ordino("validate", status=1).text
    project.write(text % "provider = terraform").ordino("validate")


@pytest.mark.tools
@pytest.mark.parametrize(
    "to", ["terraform_data.a", "terraform_data.a[0]", "module.m.terraform_data.a"]
)
@pytest.mark.parametrize(("engine", "dialect"), [("terraform", "terraform"), ("tofu", "opentofu")])
def test_validate_wants_the_block_of_a_target_where_the_reference_does(
    project, engine, dialect, to
):
    project.env["ORDINO_DIALECT"] = dialect
    project.write(f'import {{\n to = {to}\n id = "a"\n}}\n')
    project.ordino("validate", status=project.run(engine, "validate", status=None).status)
    assert "no resource block" in project.ordino("plan", status=1).text


def test_a_cycle_fails_a_refresh_and_an_import_and_spares_the_state(project):
    project.write('resource "terraform_data" "a" {}').apply()
    before = project.state
    cycle = 'locals {\na = local.b\nb = local.a\n}\nresource "terraform_data" "b" {}'
    project.write({"cycle.tf": cycle})
    for command in (["refresh"], ["import", "terraform_data.b", "id"]):
        assert "Cycle" in project.ordino(*command, status=1).err
        assert project.state == before


def test_unknown_keys_fail_a_refresh_and_an_import(project):
    project.write("""
        resource "terraform_data" "a" {}
        resource "terraform_data" "b" { for_each = toset([terraform_data.a.id]) }
    """)
    for command in (["refresh"], ["import", 'terraform_data.b["k"]', "id"]):
        assert "Invalid for_each argument" in project.ordino(*command, status=1).err
