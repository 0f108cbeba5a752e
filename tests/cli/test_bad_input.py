"""Each mistake gets its cause and line, exit code 1, and leaves the state as it was."""

import json

import pytest
from support.project import Project

GOOD = 'resource "terraform_data" "kept" { input = "x" }\n'


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("applied")).write(GOOD)
    project.apply()
    return (project / "terraform.tfstate").read_bytes()


@pytest.fixture
def refuses(project, state):
    project.write({"main.tf": GOOD, "terraform.tfstate": state})

    def check(files, phrases, *flags):
        project.write(files)
        before = (project / "terraform.tfstate").read_bytes()
        done = project.apply("-input=false", *flags, status=1)
        assert done.err.strip()
        for phrase in phrases:
            assert phrase in done.text
        assert (project / "terraform.tfstate").read_bytes() == before

    return check


MISTAKES = {
    "syntax": ("locals {\n  a = 1 +\n}", ["bad.tf line 2", "a = 1 +"]),
    "type": ('resource "terraform_data" "a" {\n  count = "many"\n}', ["bad.tf line 2", "number"]),
    "variable": (
        'variable "region" { default = 1 }\noutput "o" { value = var.regoin }',
        ["bad.tf line 2", 'Did you mean "region"?'],
    ),
    "argument": (
        'resource "terraform_data" "a" { inptu = 1 }',
        ["bad.tf line 1", 'Did you mean "input"?'],
    ),
    "attribute": (
        'output "o" { value = terraform_data.kept.outptu }',
        ["bad.tf line 1", 'Did you mean "output"?'],
    ),
    "function": ('output "o" { value = uper("a") }', ["bad.tf line 1", 'Did you mean "upper"?']),
    "resource type": (
        'resource "terraform_dta" "a" {}',
        ["bad.tf line 1", 'Did you mean "terraform_data"?'],
    ),
    "cycle": (
        'locals { a = terraform_data.b.id }\nresource "terraform_data" "b" { input = local.a }',
        ["Cycle", "local.a", "terraform_data.b", "bad.tf"],
    ),
    "missing provider": ('resource "random_pet" "a" {}', ["hashicorp/random", "ordino init"]),
    "missing module": ('module "m" { source = "./nowhere" }', ["bad.tf line 1", "nowhere"]),
    "unset variable": ('variable "v" {}', ["bad.tf line 1", "TF_VAR_v"]),
    "a count that no round makes known": (
        'resource "terraform_data" "a" {}\n'
        'resource "terraform_data" "b" { count = length(timestamp()) }',
        ["bad.tf line 2", "count"],
    ),
}


@pytest.mark.parametrize(("text", "phrases"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_in_the_configuration(refuses, text, phrases):
    refuses({"bad.tf": text}, phrases)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["-auto-aprove"], "-auto-approve"),
        (["-parallelism=0"], "-parallelism"),
        (["-target=terraform_data"], "terraform_data"),
        (["-var=nope=1"], "nope"),
        (["-var-file=absent.tfvars"], "absent.tfvars"),
        (["-destroy", "-refresh-only"], "not both"),
        (["absent.plan"], "absent.plan"),
    ],
)
def test_a_mistake_in_the_flags(refuses, flags, phrase):
    refuses({}, [phrase], *flags)


DAMAGE = {
    "cut short": lambda state: state[: len(state) // 2],
    "not a state": lambda state: b"[]",
    "from the future": lambda state: json.dumps(json.loads(state) | {"version": 5}).encode(),
    "merge conflict": lambda state: b"<<<<<<< HEAD\n" + state,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_an_unreadable_state(refuses, state, damage):
    refuses({"terraform.tfstate": damage(state)}, ["terraform.tfstate"])


def test_a_provider_that_crashes(refuses, fake):
    crashing = 'resource "fake_thing" "a" {\nname = "a"\nmisbehave = "plan:crash"\n}'
    refuses({"bad.tf": crashing}, ["panic: out of cheese", "fake"])
    assert not fake.running


def test_a_provider_that_has_gone_since_init(refuses, project, fake):
    for binary in project.path.parent.rglob("terraform-provider-fake*"):
        binary.unlink(missing_ok=True)
    refuses({"bad.tf": 'resource "fake_thing" "a" { name = "a" }'}, ["test/fake", "ordino init"])
