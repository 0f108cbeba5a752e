"""Roots whose expressions take the time are planned in further processes, with the same result."""

import pytest
from support.estates import output_of, reading

from ordino.operations.helpers import crew

PART = """
    variable "n" {}
    locals { name = "part-${var.n}" }
    resource "terraform_data" "it" { input = local.name }
    output "id" { value = terraform_data.it.id }
"""
BASE = """
    module "part" {
      source = "../modules/part"
      count  = 3
      n      = count.index
    }
    output "id" { value = module.part[0].id }
    output "secret" {
      value     = "hunter2"
      sensitive = true
    }
"""
APP = f"""{reading("base")}
    module "part" {{
      source   = "../modules/part"
      for_each = toset(["a", "b"])
      n        = {output_of("base", "id")}
    }}
    resource "terraform_data" "login" {{ input = {output_of("base", "secret")} }}
"""


@pytest.fixture
def sent(estate, monkeypatch):
    """Makes small roots count as large. It tells for each whether a helper has planned it."""
    estate.roots(base=BASE, app=APP, plain='output "a" { value = 1 }')
    estate.write({"modules/part/main.tf": PART})
    for name, value in {"_LEAST_IN_A_ROOT": 1, "_LEAST_IN_ALL": 1, "_cores": lambda: 2}.items():
        monkeypatch.setattr(crew, name, value)
    sent, plan = {}, crew.Crew.plan

    async def noting(self, job, *rest):
        result = await plan(self, job, *rest)
        sent[job.root] = result is not None
        return result

    monkeypatch.setattr(crew.Crew, "plan", noting)
    return sent


def lines(estate, *arguments, **options):
    done = estate.quick(*arguments, "-recursive", **options)
    return sorted((done.out + done.err).splitlines())


def test_the_plan_is_that_of_one_process(estate, sent):
    for _ in ("new", "applied"):
        alone = lines(estate, "plan", "-verbose", "-parallelism=1")
        assert not any(sent.values())
        assert lines(estate, "plan", "-verbose") == alone and "hunter2" not in str(alone)
        assert sent == {"base": True, "app": True, "plain": False}
        estate.applied()
    estate.quick("plan", "-recursive", "-detailed-exitcode")


def test_an_error_has_its_file_and_line(estate, sent):
    estate.edit("modules/part/main.tf", '"part-${var.n}"', "[][var.n]")
    assert "on modules/part/main.tf line 3" in str(lines(estate, "plan", status=1))
    assert sent["base"]


def test_a_root_whose_helper_dies_is_planned_without_it(estate, sent, monkeypatch):
    monkeypatch.setattr(crew, "_PROGRAM", "pass")
    assert lines(estate, "plan") == lines(estate, "plan", "-parallelism=1")
