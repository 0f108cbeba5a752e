"""Reviews made of real plans and orders, with hazards written to suit each test."""

import json
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from support.project import Project

from ordino._hazards import Cause, Code, Hazard, Level, Review
from ordino._order import Edge, Rule, StepAction
from ordino._workflow import parse_plan

SECRET = "hunter2-in-the-clear"
KEYS = [
    "</script><script>document.title='run'</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>",
    "a | b",
    "`` ` @someone ```",
    "@team/all #12 :tada: $x$",
    "\x1b[31mred",
    "[link](https://example.com) {0}",
    "line\n# heading </details>",
]
SHOP = """
    resource "terraform_data" "certificate" { triggers_replace = "%(version)s" }
    resource "terraform_data" "listener" { input = terraform_data.certificate.id }
    module "app" {
      source   = "./app"
      listener = terraform_data.listener.output
    }
"""
APP = """
    variable "listener" {}
    resource "terraform_data" "server" { input = [var.listener, "%(secret)s"] }
"""


def saved_review(project):
    project.ordino("plan", "-order=terraform", "-out=tfplan")
    saved = parse_plan((project / "tfplan").read_bytes(), "tfplan")
    return Review(
        plan=saved.plan,
        order=saved.order,
        reference_order=saved.order,
        safe_order=saved.order,
        hazards=(),
        changed_objects=3,
        without_facts=2,
        engine="OpenTofu 1.11.5",
    )


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """A certificate is replaced under a listener, and a server in a module follows."""
    project = Project(tmp_path_factory.mktemp("shop"))
    project.write({"main.tf": SHOP % {"version": 1}, "app/main.tf": APP % {"secret": SECRET}})
    project.ordino("init")
    project.apply()
    return saved_review(project.write(SHOP % {"version": 2}))


@pytest.fixture(scope="session")
def hazard(clean):
    source = next(e.source for e in clean.order.edges if e.rule is Rule.REFERENCE and e.source)
    return Hazard(
        code=Code.DESTROY_IN_USE,
        severity=Level.ERROR,
        addresses=("terraform_data.certificate", "terraform_data.listener"),
        summary="terraform_data.certificate is destroyed while it is in use.",
        causes=(Cause("terraform_data.listener holds it in input", source), Cause("it goes first")),
        cure="Add this:\n  lifecycle {\n    create_before_destroy = true\n  }\nThen plan again.",
        source=source,
        repair="The listener is updated first.",
    )


@pytest.fixture(scope="session")
def risky(clean, hazard):
    """In its safe order the destroy comes last."""
    destroy, *rest = clean.order.steps
    assert destroy.action is StepAction.DESTROY
    steps = [replace(step, wave=step.wave - 1) for step in rest]
    edges = [
        replace(edge, before=edge.before - 1, after=edge.after - 1)
        for edge in clean.order.edges
        if edge.before
    ]
    repair = Edge(len(steps) - 1, len(steps), Rule.REPAIR, "it is in use until then", None)
    safe = replace(
        clean.order, steps=(*steps, replace(destroy, wave=len(steps) + 1)), edges=(*edges, repair)
    )
    return replace(clean, hazards=(hazard,), safe_order=safe)


@pytest.fixture(scope="session")
def awkward(tmp_path_factory, hazard):
    """Keys that mean something to Markdown, HTML or a terminal, in every text of a review."""
    project = Project(tmp_path_factory.mktemp("keys"))
    project.write(f'resource "terraform_data" "k" {{ for_each = toset({json.dumps(KEYS)}) }}')
    review = saved_review(project)
    addresses = [str(step.object) for step in review.order.steps]
    hazards = [
        replace(
            hazard,
            addresses=(address,),
            summary=f"{address} and {key} go.",
            causes=(Cause(f"{key} holds {address}", hazard.source),),
            cure=f"{key}\n  tofu state mv '{address}' x\n{address}",
            repair=key,
            allowed=key,
        )
        for address, key in zip(addresses, KEYS, strict=True)
    ]
    review = replace(review, hazards=tuple(hazards), notices=tuple(KEYS))
    return SimpleNamespace(review=review, addresses=addresses, keys=KEYS)


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """2,000 steps: four blocks of 500, each of which waits for the one before."""
    blocks = [
        f'resource "terraform_data" "tier{n}" {{\n  count = 500\n'
        + (f"  input = terraform_data.tier{n - 1}[count.index].id\n" if n else "")
        + "}\n"
        for n in range(4)
    ]
    return saved_review(Project(tmp_path_factory.mktemp("large")).write("".join(blocks)))


@pytest.fixture
def secret():
    return SECRET
