"""Reviews made of real plans and orders, with hazards written to suit each test."""

import json
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from support.project import Project
from support.roots import HERE
from support.stories import CREATE_FIRST, call, edited, item

from ordino.base.addresses import parse_target
from ordino.engine.order import Edge, Rule, StepAction
from ordino.hazards import Cause, Code, Hazard, Level, Review, Snippet
from ordino.operations.planfile.plan_file import parse_plan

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
    saved = parse_plan(HERE, (project / "tfplan").read_bytes(), "tfplan")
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
        occurrences=(
            (parse_target("terraform_data.certificate"), parse_target("terraform_data.listener")),
        ),
        summary="terraform_data.certificate is destroyed while it is in use.",
        causes=(Cause("terraform_data.listener holds it in input", source), Cause("it goes first")),
        cure=(
            "Add this:",
            Snippet("lifecycle {\n  create_before_destroy = true\n}"),
            "Then plan again.",
        ),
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
    blocks = (item(f"k{n}", f"for_each = toset({json.dumps([key])})") for n, key in enumerate(KEYS))
    project.write("".join(blocks))
    review = saved_review(project)
    addresses = [str(step.object) for step in review.order.steps]
    hazards = [
        replace(
            hazard,
            occurrences=((parse_target(address),),),
            summary=f"{address} and {key} go.",
            causes=(Cause(f"{key} holds {address}", hazard.source),),
            cure=(key, Snippet(f"tofu state mv '{address}' x"), address),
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


@pytest.fixture(scope="session")
def crowded(tmp_path_factory):
    """Enough steps to fold, a block that waits for seven others, and keys that begin alike."""
    sources = [f"terraform_data.source{n}" for n in range(7)]
    keys = json.dumps([f"production-europe-west-primary-{end}" for end in ("blue", "green")])
    main = [
        *(item(name.partition(".")[2], "count = 3") for name in sources),
        item("reader", "count = 30", f"input = [{', '.join(sources)}]"),
        item("page", "depends_on = [module.site]"),
        item("filler", "count = 10"),
        call("site", 'for_each = toset(["eu"])'),
    ]
    part = "".join(item(name, f"for_each = toset({keys})") for name in ("page", "rule"))
    project = Project(tmp_path_factory.mktemp("crowded"))
    project.write({"main.tf": "".join(main), "part/main.tf": part}).ordino("get")
    return saved_review(project)


@pytest.fixture(scope="session")
def flagged(tmp_path_factory):
    before, after = (item("a", f"triggers_replace = {n}", CREATE_FIRST) for n in (1, 2))
    return saved_review(edited(Project(tmp_path_factory.mktemp("flagged")), before, after))


@pytest.fixture
def secret():
    return SECRET
