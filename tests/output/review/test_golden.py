"""The whole report for each family of stories, and the limits on its length.

After a change of wording, run these with WRITE_GOLDEN=1, and read the diff as a newcomer.
"""

import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest
from hazards.simulated.crowds import resource
from hazards.simulated.world import KnownFacts, World
from support.estates import APP, BASE, Estate
from support.stories import CREATE_FIRST, block, call, item, provisioner

from ordino.base.addresses import parse_target
from ordino.engine.changes import PlanMode
from ordino.hazards import FailOn
from ordino.output.review import (
    PlanEntry,
    order_json,
    render_below_diff,
)
from ordino.output.review.code_quality import render_code_quality
from ordino.output.review.markdown import render_markdown
from ordino.output.review.sarif import render_sarif
from ordino.output.style import Style

GOLDEN = Path(__file__).with_name("golden")


def to_for_each(size):
    names = json.dumps([f"n{n}" for n in range(size)])

    def text(repetition, name, key):
        store = f"parents = [sim_store.db[{key}].name]"
        return (
            resource("store", "db", repetition, f"name = {name}")
            + resource("named", "role", repetition, f'name = "r-${{{name}}}"')
            + resource("grant", "read", repetition, f'name = "g-${{{name}}}"', store)
        )

    before = text(f"count = {size}", f"{names}[count.index]", "count.index")
    return before, text(f"for_each = toset({names})", "each.key", "each.key")


def in_use(size=None, label="cert"):
    count, index = ([f"count = {size}"], "[count.index]") if size else ([], "")
    holder = resource("plain", f"{label}_user", *count, f"uses = [sim_guarded.{label}{index}.id]")
    return tuple(resource("guarded", label, *count, f"image = {n}") + holder for n in (1, 2))


def in_a_module(blocks):
    sides = zip(*(in_use(label=f"cert{n}") for n in range(blocks)), strict=True)
    return tuple({"main.tf": call("edge"), "part/main.tf": "".join(side)} for side in sides)


def data_replaced(size):
    lines = f"count = {size}", 'name = "db${count.index}"'
    return tuple(resource("store", "db", *lines, f"image = {n}") for n in (1, 2))


def named(kind, label, *lines):
    return resource(kind, label, 'name = "x"', *lines)


def replaced(kind, label, *rest):
    return tuple(named(kind, label, f"image = {n}") + "".join(rest) for n in (1, 2))


def shifted(names):
    return resource(
        "database", "db", f"count = {len(names)}", f"name = {json.dumps(names)}[count.index]"
    )


FLAGGED = resource("plain", "server", "uses = [sim_named.queue.id]", CREATE_FIRST)
CHILD = resource("extension", "search", 'name = "search"', "parents = [sim_named.db.name]")
USER = resource("plain", "user", "uses = [sim_guarded.cert.id]")
KEYED = resource("plain", "record", "for_each = toset([sim_plain.zone.id])")
SHOP = resource("guarded", "cert") + USER
FAMILIES = {
    "count-to-for-each": to_for_each(3),
    "rename": (named("upsert", "policy"), named("upsert", "rules")),
    "rename-in-use": (SHOP, SHOP.replace("cert", "tls")),
    "in-use": in_use(),
    "in-use-in-a-module": in_a_module(4),
    "inherited-create-first": replaced("named", "queue", FLAGGED),
    "name-shift": (shifted(["ann", "bob", "cy"]), shifted(["bob", "cy"])),
    "data-replaced": data_replaced(1),
    "child-lost": replaced("named", "db", CHILD),
    "missing-dependency": (
        "",
        named("named", "db")
        + resource("extension", "search", 'name = "search"', 'parents = ["x"]'),
    ),
    "lost-order": (SHOP, block("moved", "from = sim_guarded.cert", "to = sim_guarded.tls")),
    "unknown-keys": ("", resource("plain", "zone") + KEYED),
    "cycle": (
        resource("plain", "image", "image = 1")
        + resource("plain", "server", "depends_on = [sim_plain.image]", CREATE_FIRST),
        resource("plain", "image", "image = 2"),
    ),
    "two-edits": tuple(a + b for a, b in zip(in_use(), data_replaced(1), strict=True)),
}


def reviewed(before, after, facts=None, *, safe=True, **options):
    world = World().after(before)
    return world.review(world.plan(after, **options), facts, runs_safe_order=safe)


def lines_of(review):
    return len(render_below_diff(review, Style()).splitlines())


def assert_golden(name, text):
    if os.environ.get("WRITE_GOLDEN"):
        (GOLDEN / name).write_text(text)
    assert text == (GOLDEN / name).read_text()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_whole_report(family):
    safe, reference = (reviewed(*FAMILIES[family], safe=safe) for safe in (True, False))
    reports = {
        "plan": render_below_diff(safe, Style()),
        "plan -order=terraform": render_below_diff(reference, Style()),
        "plan -verbose": render_below_diff(safe, Style(), verbose=True),
    }
    assert_golden(f"{family}.txt", "\n".join(f"$ ordino {c}\n{t}\n" for c, t in reports.items()))


def test_the_whole_report_of_a_cascade():
    targets = (parse_target("sim_guarded.cert"),)
    review = reviewed(SHOP, SHOP, mode=PlanMode.DESTROY, targets=targets)
    assert_golden("cascade.txt", render_below_diff(review, Style()) + "\n")


def test_the_whole_report_of_a_leftover(tmp_path):
    def text(version, *lines):
        return item("server", f"triggers_replace = {version}", CREATE_FIRST, *lines)

    project = Estate(tmp_path / "project").write(text(1))
    project.quick("apply", "-auto-approve")
    project.write(text(2, provisioner("exit 1"))).quick("apply", "-auto-approve", status=1)
    report = project.write(text(2)).quick("check").out
    assert_golden("deposed.txt", re.sub(r"\b[0-9a-f]{8}\b", "0a1b2c3d", report))


def test_the_whole_report_across_roots(tmp_path):
    estate = Estate(tmp_path / "estate").roots(base=BASE, app=APP)
    estate.applied()
    swapped = estate.quick("check", "-recursive", "-var", "owner=new").out
    estate.edit("base", 'output "owner"', 'output "role"')
    assert_golden("roots.txt", f"{swapped}\n{estate.quick('check', '-recursive', status=1).out}")


def test_the_whole_comment():
    entries = [
        PlanEntry(f"{name}/tfplan", name, reviewed(*FAMILIES[name], safe=False))
        for name in ("rename", "in-use")
    ]
    assert_golden("comment.md", render_markdown(entries) + "\n")


@pytest.mark.parametrize("safe", [True, False])
@pytest.mark.parametrize("facts", [None, KnownFacts(())], ids=["facts", "no facts"])
def test_three_blocks_take_at_most_20_lines(facts, safe):
    review = reviewed(*to_for_each(3), facts, safe=safe)
    assert len(json.loads(order_json(review))["hazards"]) >= 5
    assert lines_of(review) <= 20


@pytest.mark.parametrize(
    ("edit", "many"), [(to_for_each, 100), (in_use, 1000), (data_replaced, 1000), (in_a_module, 40)]
)
def test_many_take_no_more_lines_than_three(edit, many):
    assert lines_of(reviewed(*edit(many))) <= lines_of(reviewed(*edit(3)))


@pytest.mark.parametrize("facts", [None, KnownFacts(())], ids=["facts", "no facts"])
def test_with_no_hazard_little_is_said(facts):
    text = render_below_diff(reviewed("", resource("plain", "a", "count = 150"), facts), Style())
    assert text.startswith("Order: 150 steps in 1 wave, OpenTofu dialect. `ordino order` shows it.")
    assert len(f"\n{text}".splitlines()) == (3 if facts else 2)


@pytest.mark.parametrize("safe", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_count_agrees_with_what_is_printed(family, safe):
    review = reviewed(*FAMILIES[family], safe=safe)
    entries = [PlanEntry("tfplan", ".", review)]

    def counts(line):
        found = re.findall(r"(\d+) (error|warning|note|repaired|allowed)", line)
        return Counter({status: int(count) for count, status in found})

    for verbose in (False, True):
        text = render_below_diff(review, Style(), verbose=verbose)
        told = Counter(re.findall(r"^(?:Hazard|Note): .* (\w+)\]$", text, re.M))
        assert told
        assert counts(text.splitlines()[-1]) == told
    comment = render_markdown(entries)
    assert counts(comment.splitlines()[0]) == told
    assert Counter(re.findall(r"^#### (\w+):", comment.lower(), re.M)) == told
    results = json.loads(render_sarif(entries, FailOn.ERROR))["runs"][0]["results"]
    assert Counter(r["properties"]["status"] for r in results if "properties" in r) == told
    findings = json.loads(render_code_quality(entries, FailOn.ERROR))
    assert sum(each["check_name"] != "not-checked" for each in findings) == told.total()


def test_objects_are_counted_in_the_plan_that_is_shown():
    before, after = to_for_each(3)
    more = resource("plain", "new", "count = 2")
    assert reviewed(before, after + more).changed_objects == 2
