import pytest
from support.roots import HERE

from ordino.base.diagnostics import Diagnostics
from ordino.base.dialect import TERRAFORM
from ordino.engine.plan import check_moves
from ordino.language.config import load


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


CYCLIC, AMBIGUOUS = "Cyclic dependency in move statements", "Ambiguous move statements"
# What the call has, the moves of the root and of module.m, and the refusal. R is a resource type.
STATEMENTS = {
    "a module and its child": ("", "module.o>module.m module.o.R.a>module.m.R.a", "", CYCLIC),
    "a child under the new name": ("", "module.o>module.m module.m.R.a>module.m.R.b", "", None),
    "a child that moves inside": ("", "module.o>module.m", "R.a>R.b", None),
    "a new key, and a move inside": ("count = 1", "module.m>module.m[0]", "R.a>R.a[0]", None),
    "a new key, and a move across": (
        "count = 1",
        "module.m>module.m[0] module.m.R.a>module.m[0].R.b",
        "",
        CYCLIC,
    ),
    "a block and its instance": ("", "R.a>R.b R.a[0]>R.b[1]", "", CYCLIC),
    "a chain": ("", "R.a>R.b R.b>R.c", "", None),
    "back by way of the caller": ("", "module.m.R.b>module.m.R.a", "R.a>R.b", CYCLIC),
    "one source in two modules": ("", "module.m.R.a>R.a", "R.a>R.b", AMBIGUOUS),
    "two goals in a repeated module": ("count = 2", "", "R.a>R.b R.a>R.c", AMBIGUOUS),
    "a source that stays": ("", "module.m>module.n", "", "Moved object still exists"),
}


def with_statements(project, case):
    call, *modules, refusal = STATEMENTS[case]
    root, child = (
        "".join(moved(*pair.replace("R.", "terraform_data.").split(">")) for pair in moves.split())
        for moves in modules
    )
    project.write({"main.tf": f'module "m" {{\nsource = "./m"\n{call}\n}}\n{root}'})
    project.write({"m/main.tf": child})
    return refusal


@pytest.mark.parametrize("case", STATEMENTS)
@pytest.mark.parametrize(
    "engine", ["ordino", *(pytest.param(e, marks=pytest.mark.tools) for e in ("terraform", "tofu"))]
)
def test_which_statements_are_refused(project, engine, case):
    refusal = with_statements(project, case)
    project.run(engine, "init")
    done = project.run(engine, "plan", "-no-color", status=1 if refusal else 0)
    assert (refusal or "No changes") in done.text


@pytest.mark.parametrize("case", STATEMENTS)
def test_they_are_refused_without_a_plan_too(project, monkeypatch, case):
    refusal = with_statements(project, case)
    monkeypatch.chdir(project.path)
    found = Diagnostics()
    with found.catching():
        check_moves(load(HERE, TERRAFORM, found))
    assert [each.summary for each in found] == ([refusal] if refusal else [])


@pytest.mark.parametrize("holder", ["main.tf", "outer/main.tf"])
def test_a_removed_block_provisions_in_a_module_that_is_gone(project, holder):
    project.write(
        {
            "main.tf": 'module "outer" { source = "./outer" }',
            "outer/main.tf": 'module "inner" {\n source = "../inner"\n count = 1\n}',
            "inner/main.tf": 'resource "terraform_data" "a" {\n count = 2\n input = "x"\n}',
        }
    ).apply()
    removed = f"""
    removed {{
      from = {"module.outer." * (holder == "main.tf")}module.inner.terraform_data.a
      provisioner "local-exec" {{
        when    = destroy
        command = "touch ${{path.module}}/left-${{count.index}}-${{self.input}}"
      }}
    }}
    """
    project.write({holder: removed}).apply()
    left = sorted(path.name for path in (project / holder).parent.glob("left-*"))
    assert (left, project.objects) == (["left-0-x", "left-1-x"], {})
