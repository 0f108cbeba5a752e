"""Which destroyed and created objects are paired, and the `moved` blocks that say so."""

import json
import re

import pytest
from support.roots import HERE
from support.stories import block, call, edited, hazards, item, with_facts

from ordino.hazards import Facts, Reviewer, twins
from ordino.operations.planfile.plan_file import parse_plan

PART = item("a", 'input = "one"') + item("b", "triggers_replace = terraform_data.a.id")
TWO = item("p", 'input = "p"') + item("q", 'input = "q"')


def link(name, first, second):
    ends = f"from = terraform_data.{first}.id, to = terraform_data.{second}.id"
    return item(name, f"triggers_replace = {{ {ends} }}")


def through_a_local(parent, child):
    passed = block("locals", f"id = terraform_data.{parent}.id")
    return item(parent, 'input = "far"') + passed + item(child, "triggers_replace = local.id")


def family(suffix, size):
    parent = item(f"parent{suffix}", 'triggers_replace = "net"', f'input = "{size}"')
    return parent + item(f"child{suffix}", f"triggers_replace = terraform_data.parent{suffix}.id")


# Before, after, and the moves. Each is played in a module of its own, all in one plan.
STORIES = {
    "parent_and_child": (
        PART,
        PART.replace('"a"', '"x"').replace('"b"', '"y"').replace(".a.", ".x."),
        ["a > x", "b > y"],
    ),
    "child_through_a_local": (
        through_a_local("a", "b"),
        through_a_local("x", "y"),
        ["a > x", "b > y"],
    ),
    "children_told_apart_by_parents": (
        TWO + link("there", "p", "q") + link("back", "q", "p"),
        TWO.replace('" "', '" "new_') + link("x", "new_q", "new_p") + link("y", "new_p", "new_q"),
        ["back > x", "p > new_p", "q > new_q", "there > y"],
    ),
    "count_to_for_each": (
        item("a", "count = 2", 'input = ["red", "blue"][count.index]'),
        item("a", 'for_each = toset(["blue", "red"])', "input = each.key"),
        ['a[0] > a["red"]', 'a[1] > a["blue"]'],
    ),
    "whole_block": (
        item("a", "count = 3", 'input = "same"'),
        item("b", "count = 3", 'input = "same"'),
        ["a > b"],
    ),
    "likely_parent_of_an_exact_child": (
        family("", "small"),
        family("_b", "large"),
        ["child > child_b", "parent > parent_b"],
    ),
    "lifecycle_is_no_argument": (
        item("a", 'input = "flagged"'),
        item("b", 'input = "flagged"', "lifecycle { create_before_destroy = true }"),
        ["a > b"],
    ),
    "look_alikes": (
        item("a", 'input = "alike"') + item("b", 'input = "alike"'),
        item("x", 'input = "alike"') + item("y", 'input = "alike"'),
        [],
    ),
    "two_candidates": (
        item("a", 'input = "torn"'),
        item("x", 'input = "torn"') + item("y", 'input = "torn"'),
        [],
    ),
    "removed_argument_that_forces": (
        item("a", 'input = "kept"', 'triggers_replace = "gone"'),
        item("b", 'input = "kept"'),
        [],
    ),
    "removed_argument_in_place": (
        item("a", 'input = "dropped"', 'triggers_replace = "stays"'),
        item("b", 'triggers_replace = "stays"'),
        ["a > b"],
    ),
    "rotation_by_number": (item("key_v1", 'input = "r"'), item("key_v2", 'input = "r"'), []),
    "one_leaves_and_another_joins": (
        item("user", 'for_each = toset(["alice"])', 'input = "member"'),
        item("user", 'for_each = toset(["bob"])', 'input = "member"'),
        [],
    ),
    "nothing_in_common": (item("a", 'input = "this"'), item("b", 'input = "that"'), []),
    "replacement": (item("a", "triggers_replace = 41"), item("a", "triggers_replace = 42"), []),
    "child_of_another_parent": (
        item("a", 'input = "first"') + item("b", "triggers_replace = terraform_data.a.id"),
        item("x", 'input = "other"') + item("y", "triggers_replace = terraform_data.x.id"),
        [],
    ),
}


def moves(project):
    """The moved blocks that `fix` has written, by folder."""
    found = {}
    for path in project.path.glob("**/main.tf"):
        text = path.read_text().replace("terraform_data.", "")
        pairs = re.findall(r"from = (\S+)\n  to   = (\S+)", text)
        found[path.parent.name] = sorted(f"{old} > {new}" for old, new in pairs)
    return found


def fix(project, engine):
    if engine == "tofu":
        project.tofu("plan", "-out=tfplan")
    return project.ordino("fix", "-auto-approve", *["-plan=tfplan"] * (engine == "tofu"))


ENGINES = ["ordino", pytest.param("tofu", marks=pytest.mark.tools)]


@pytest.mark.parametrize("engine", ENGINES)
def test_twins_are_paired_and_nothing_else(project, engine):
    if engine == "tofu":
        # No schema comes with its plan, to say that the output is no argument.
        with_facts(project, 'in_place = ["input", "output"]')
    root = {"main.tf": "".join(call(name, source=f"./{name}") for name in STORIES)}
    before, after = ({f"{k}/main.tf": v[side] for k, v in STORIES.items()} for side in (0, 1))
    fix(edited(project, root | before, after, engine), engine)
    found = moves(project)
    for move in found.pop("project"):
        name = move.split(".")[1]
        found[name].append(move.replace(f"module.{name}.", ""))
    assert found == {name: story[2] for name, story in STORIES.items()}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_module_moves_as_one_block(project, engine):
    part = block('variable "name"') + PART.replace('"one"', "var.name") + item("c") + item("d")
    before = call("old", 'name = "x"') + call("n", "count = 2", 'name = "n${count.index}"')
    after = call("new", 'name = "x"') + call("n", 'for_each = toset(["n0"])', "name = each.key")
    part = part.replace(item("c") + item("d"), "") if engine == "tofu" else part
    before, after = (
        text if engine == "tofu" else text.split('module "n"')[0] for text in (before, after)
    )
    fix(edited(project, {"main.tf": before, "part/main.tf": part}, after, engine), engine)
    keyed = ['module.n[0] > module.n["n0"]'] * (engine == "tofu")
    assert moves(project) == {"project": [*keyed, "module.old > module.new"], "part": []}
    assert "0 to add" in project.run(engine, "plan", "-no-color").text


def test_a_module_does_not_move_from_under_a_removed_block(project):
    removed = block(
        "removed", "from = module.old.terraform_data.c", "lifecycle { destroy = false }"
    )
    before = {"main.tf": call("old"), "part/main.tf": PART + item("c", 'input = "let go"')}
    fix(edited(project, before, {"main.tf": call("new") + removed, "part/main.tf": PART}), "ordino")
    assert moves(project)["project"] == [
        "module.old.a > module.new.a",
        "module.old.b > module.new.b",
    ]


def test_a_move_that_no_block_can_say_gets_a_command(project):
    after = item("a", 'for_each = toset(["k"])', "input = each.key") + item("b", 'input = "one"')
    (hazard,) = hazards(edited(project, item("a", 'input = "one"'), after))
    assert hazard["cure"].endswith("ordino state mv terraform_data.a terraform_data.b")
    assert "nothing to edit" in fix(project, "ordino").text


def test_the_provider_is_asked_whether_an_edit_is_in_place(project):
    def tree(suffix, size):
        child = [f"triggers_replace = terraform_data.parent{suffix}.id", f'input = "{size} leaf"']
        return item(f"parent{suffix}", 'input = "net"') + item(f"child{suffix}", *child)

    found = hazards(edited(with_facts(project), tree("", "small"), tree("_b", "large")))
    assert ["likely" in hazard["summary"] for hazard in found] == [True, False]
    assert "but for input, which" in found[0]["causes"][0]["text"]


def test_several_renames_read_as_one_report(project):
    text = edited(project, TWO, TWO.replace('" "', '" "new_')).ordino("check").text
    assert (text.count("Hazard:"), text.count("moved {")) == (1, 1)
    text = project.ordino("check", "-verbose").text
    assert (text.count("Hazard:"), text.count("moved {")) == (1, 2)


def saved_state(project, attributes):
    """Written, since applying thousands of objects is not what is tested."""
    provider = 'provider["terraform.io/builtin/terraform"]'
    resources = [
        {"mode": "managed", "type": "terraform_data", "name": name, "provider": provider}
        | {"instances": [{"schema_version": 0, "attributes": each}]}
        for name, each in attributes.items()
    ]
    state = {"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "test"}
    project.write({"terraform.tfstate": json.dumps(state | {"resources": resources})})


@pytest.mark.parametrize(
    ("size", "is_chain", "is_edited"),
    [(5000, False, False), (1000, True, False), (300, True, True)],
)
def test_many_renames_are_not_compared_pair_by_pair(
    project, monkeypatch, size, is_chain, is_edited
):
    def text(value):
        return {"value": value, "type": "string"}

    stored, blocks = {}, []
    for n in range(size):
        follows = is_chain and n > 0
        trigger = text(f"id{n - 1}" if follows else f"own{n}")
        stored[f"old{n}"] = {"id": f"id{n}", "input": text("a"), "output": text("a")}
        stored[f"old{n}"]["triggers_replace"] = trigger
        written = f"terraform_data.new{n - 1}.id" if follows else f'"own{n}"'
        blocks.append(
            item(f"new{n}", f'input = "{"ab"[is_edited]}"', f"triggers_replace = {written}")
        )
    saved_state(with_facts(project, 'in_place = ["input"]').write("".join(blocks)), stored)
    project.ordino("plan", "-out=saved", "-refresh=false")
    plan = parse_plan(HERE, (project / "saved").read_bytes(), "saved").plan

    comparisons, compare = [], twins.Sketch.differences
    monkeypatch.setattr(
        twins.Sketch, "differences", lambda *a: comparisons.append(1) or compare(*a)
    )
    review = Reviewer(facts=Facts([str(project / "facts.toml")]), runs_safe_order=False).review(
        plan
    )
    pairs = {tuple(f"terraform_data.{side}{n}" for side in ("old", "new")) for n in range(size)}
    assert {tuple(map(str, hazard.addresses)) for hazard in review.hazards} == pairs
    assert len(comparisons) <= 2 * size
