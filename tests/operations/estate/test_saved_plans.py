"""The read-only way: the saved plans of several roots, judged together."""

import os
import subprocess

import pytest
from support import tools
from support.estates import APP, BASE, output_of, reading
from support.project import PATIENCE

from ordino import api

PLANS = "base/tfplan", "app/tfplan"


def planned(estate, engine="ordino"):
    for file in estate.path.glob("*/main.tf"):
        if engine == "ordino":
            estate.quick("plan", "-out=tfplan", at=file.parent.name)
        else:
            estate.root(file.parent.name).run(engine, "plan", "-out=tfplan")
    return estate


def codes(estate):
    found = planned(estate).quick("check", "-json", ".", status=None).json["hazards"]
    return [hazard["code"] for hazard in found]


@pytest.mark.parametrize(
    "engine", ["ordino", *(pytest.param(e, marks=pytest.mark.tools) for e in ("tofu", "terraform"))]
)
def test_a_plan_with_no_changes_shows_what_it_holds(pair, engine):
    planned(pair.edit("base", '"old"', '"new"'), engine)
    report = pair.quick("check", "-json", "-fail-on=warning", *PLANS, status=2).json
    assert [plan["plan"] for plan in report["plans"]] == list(PLANS)
    (hazard,) = report["hazards"]
    assert (hazard["code"], hazard["plan"]) == ("destroy-in-use", "base/tfplan")
    assert hazard["source"] == {"file": "app/main.tf", "line": 7}
    assert [job["roots"] for job in report["root_order"]] == [["app", "base"]]
    assert pair.steps("-order=safe", *PLANS)[1] == "update app:terraform_data.database"


def test_every_format_has_one_verdict(pair):
    planned(pair.edit("base", '"old"', '"new"'))
    text = pair.quick("check", ".").text
    assert text.count("Hazards:") == 1
    assert "ordino apply -recursive -root=app -root=base" in text
    assert "Ordino: 1 warning" in pair.quick("check", "-markdown", ".").text
    (result,) = pair.quick("check", "-sarif", ".").json["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "app/main.tf"
    pair.quick("order", "-html=page.html", *PLANS)
    assert '"module":"app:"' in (pair / "page.html").read_text()
    together = api.read_plans([pair.path], pair.path)
    assert [hazard.roots for hazard in together.hazards] == [("base", "app")]


def test_it_says_in_which_order_to_apply(pair):
    other = 'resource "terraform_data" "other" {}'
    planned(pair.roots(base=BASE + other, app=APP + other))
    assert "in this order: 1. base 2. app Hazards: none" in pair.quick("check", ".").text
    planned(pair.roots(base="", app=""))
    assert "in this order: 1. app 2. base" in pair.quick("check", ".").text


def test_plans_that_are_kept_apart_from_their_roots(pair):
    planned(pair.edit("base", '"old"', '"new"'))
    for root in ("base", "app"):
        pair.write({f"kept/{root}.tfplan": (pair / root / "tfplan").read_bytes()})
    assert "[destroy-in-use, warning]" in pair.quick("check", "kept").text


def test_an_id_that_is_written_out_is_held(estate):
    estate.roots(base=BASE).applied()
    written = (
        f'resource "terraform_data" "database" {{ input = "{estate.outputs("base")["owner"]}" }}'
    )
    estate.roots(app=written).applied()
    estate.edit("base", '"old"', '"new"')
    assert codes(estate) == ["destroy-in-use"]
    assert "no plan changes that" in estate.quick("plan", "-recursive").text


OUTPUTS = 'output "kept" { value = { a = 1, b = 2 } }\noutput "gone" { value = 1 }'
FEWER = 'output "kept" { value = { a = 1 } }'
ALL = "data.terraform_remote_state.base.outputs"


@pytest.mark.parametrize(
    ("expression", "breaks"),
    [
        (f"{ALL}.gone", True),
        (f"{ALL}.kept.b", True),
        ("local.all.gone", True),
        (f'lookup({ALL}, "gone")', True),
        (f"{ALL}.kept.a", False),
        (f"try({ALL}.gone, 0)", False),
        ('lookup(local.all.kept, "b", 0)', False),
        (f"false ? {ALL}.gone : 0", False),
    ],
)
def test_an_output_in_use(estate, expression, breaks):
    app = f'{reading("base")}\nlocals {{ all = {ALL} }}\noutput "o" {{ value = {expression} }}'
    estate.roots(base=OUTPUTS, app=app).applied()
    estate.roots(base=FEWER)
    assert codes(estate) == ["output-in-use"] * breaks
    told = estate.quick("plan", "-recursive", status=int(breaks)).text
    assert ("app:output.o reads it (app/main.tf:8)" in told) == breaks


def test_a_default_stands_in_for_an_output(estate):
    app = reading("base").replace("backend", "defaults = { gone = 0 }\nbackend")
    app += f'output "o" {{ value = {output_of("base", "gone")} }}'
    estate.roots(base=OUTPUTS, app=app).applied()
    assert codes(estate.roots(base=FEWER)) == []


UNITS = {
    "live/base/terragrunt.hcl": """
        remote_state {
          backend  = "local"
          generate = { path = "backend.tf", if_exists = "overwrite" }
          config   = { path = "${get_terragrunt_dir()}/unit.tfstate" }
        }
        terraform { source = "../../modules//base" }
    """,
    "live/app/terragrunt.hcl": """
        dependency "base" { config_path = "../base" }
        inputs = { owner = dependency.base.outputs.owner }
    """,
    "live/app/main.tf": 'variable "owner" {}\nresource "terraform_data" "db" { input = var.owner }',
    "modules/base/main.tf": BASE,
    ".git/HEAD": "",
}


@pytest.mark.tools
def test_terragrunts_units(estate, monkeypatch):
    program = tools.installed("terragrunt/bin/terragrunt")
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TG_TF_PATH", str(tools.tofu()))
    monkeypatch.setenv("TG_NON_INTERACTIVE", "true")

    def terragrunt(*arguments):
        options = {"cwd": estate / "live", "capture_output": True, "timeout": PATIENCE}
        done = subprocess.run([program, "run", "--all", *arguments], **options)
        assert done.returncode == 0, done.stderr

    estate.write(UNITS)
    terragrunt("--", "apply", "-auto-approve")
    source = "modules/base/main.tf"
    estate.edit(source, '"role"', '"team"').edit(source, ".role :", ".team :")
    estate.edit(source, 'output "owner"', 'output "team"')
    terragrunt("--out-dir", estate / "plans", "--", "plan")
    results = estate.quick("check", "-sarif", "plans", status=2).json["runs"][0]["results"]
    places = {r["ruleId"]: r["locations"][0]["physicalLocation"] for r in results}
    assert {code: place["artifactLocation"]["uri"] for code, place in places.items()} == {
        "rename-without-moved": source,
        "output-in-use": "live/app/terragrunt.hcl",
        "destroy-in-use": "live/app/main.tf",
    }
    (cached,) = estate.path.glob("live/base/.terragrunt-cache/*/*/base")
    estate.quick("fix", "-auto-approve", at=cached)
    assert "moved {" in (estate / source).read_text()
    assert "moved {" not in (cached / "main.tf").read_text()
