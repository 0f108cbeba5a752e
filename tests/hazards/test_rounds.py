"""Plans that are applied in several rounds."""

import json

import pytest
from support.stories import (
    CREATE_FIRST,
    block,
    call,
    codes,
    edited,
    hazards,
    item,
    steps,
    with_facts,
)


def keyed(name, after, *lines):
    return item(name, f"for_each = toset([terraform_data.{after}.output])", *lines)


def first(value, *lines):
    return item("first", f'input = "{value}"', *lines)


def reading(value, *lines):
    """A read that waits for `first`, and gives what it gave before."""
    read = ['backend = "local"', 'config = { path = "other.tfstate" }']
    other = {"version": 4, "outputs": {"zone": {"value": "north", "type": "string"}}}
    data = block('data "terraform_remote_state" "z"', *read, "depends_on = [terraform_data.first]")
    disk = item("disk", f"triggers_replace = {lines[0] if lines else ZONE}")
    return {
        "main.tf": first(value) + data + disk + "".join(lines[1:]),
        "other.tfstate": json.dumps(other),
    }


ZONE = "data.terraform_remote_state.z.outputs.zone"
TWO_ROUNDS = first("k") + keyed("second", "first")


def test_each_round_is_approved_by_itself(project):
    result = project.write(TWO_ROUNDS).ordino("apply", stdin="yes\nno\n", status=1)
    assert "one round of several" in result.text
    assert result.out.count("Enter a value") == 2
    assert list(project.objects) == ["terraform_data.first"]


def test_three_rounds_are_one_stream(project):
    third = item("third", "for_each = toset([for each in terraform_data.second : each.output])")
    project.write(first("k") + keyed("second", "first", 'input = "m"') + third)
    result = project.apply("-json")
    made = ["first", 'second["k"]', 'third["m"]']
    assert steps(result) == [f"create terraform_data.{name}" for name in made]
    kinds = [event["type"] for event in result.events]
    assert kinds.count("version") == 1
    assert [e for e in result.events if e["type"] == "change_summary"][-1]["changes"]["add"] == 3


def test_unknown_module_keys(project):
    module = call("m", "for_each = toset([terraform_data.first.output])")
    output = block('output "keys"', "value = keys(module.m)")
    project.write({"main.tf": first("k") + module + output, "part/main.tf": item("inner")})
    project.ordino("get")
    project.apply()
    assert 'module.m["k"].terraform_data.inner' in project.objects
    assert project.state["outputs"]["keys"]["value"] == ["k"]


def test_the_reference_order_has_no_rounds(project):
    result = project.write(TWO_ROUNDS).apply("-order=terraform", status=1)
    assert "Invalid for_each argument" in result.text
    assert "ordino apply -target=terraform_data.first" in result.text
    assert not (project / "terraform.tfstate").exists()


def test_keys_that_no_apply_would_give_are_an_error(project):
    project.write(item("a", "for_each = toset([timestamp()])"))
    assert "timestamp() has no result" in project.apply(status=1).text


def test_a_saved_plan_is_partial_only_on_request(project):
    assert "-allow-partial" in project.write(TWO_ROUNDS).ordino("plan", "-out=p", status=1).text
    project.ordino("plan", "-out=p", "-allow-partial")
    assert project.ordino("show", "-json", "p").json["complete"] is False
    assert "Plan and apply again" in project.ordino("apply", "p").text
    assert list(project.objects) == ["terraform_data.first"]


def test_what_was_listed_as_at_risk_may_go(project):
    result = edited(project, TWO_ROUNDS, TWO_ROUNDS.replace('"k"', '"n"')).apply()
    assert 'may destroy or replace: terraform_data.second["k"]' in result.text
    assert list(project.objects) == ["terraform_data.first", 'terraform_data.second["n"]']


def test_auto_approve_stops_before_an_unlisted_replacement(project):
    before = TWO_ROUNDS + item("last", "triggers_replace = keys(terraform_data.second)")
    old = edited(project, before, before.replace('"k"', '"n"')).objects["terraform_data.last"]
    result = project.apply(status=1)
    assert "did not list as possible: terraform_data.last" in result.text
    assert project.objects["terraform_data.last"] == old


def test_what_always_changes_is_changed_once(project):
    always = first("k", "triggers_replace = timestamp()") + keyed("second", "first")
    result = edited(project, always, always).apply("-json")
    assert steps(result) == ["delete terraform_data.first", "create terraform_data.first"]


def test_replace_holds_in_whichever_round_has_the_object(project):
    edited(project, TWO_ROUNDS, TWO_ROUNDS)
    names = ["terraform_data.first", 'terraform_data.second["k"]']
    result = project.apply("-json", *(f"-replace={name}" for name in names))
    assert steps(result) == [f"{verb} {name}" for name in names for verb in ("delete", "create")]


def test_a_trigger_fires_across_rounds(project):
    watcher = keyed("second", "first", "lifecycle { replace_triggered_by = [terraform_data.v] }")
    before, after = (
        first("k", f"triggers_replace = {n}") + item("v", f"input = {n}") for n in "12"
    )
    edited(project, before + watcher, after + watcher)
    project.ordino("plan", "-out=p", "-allow-partial", status=1)
    assert 'create terraform_data.second["k"]' in steps(project.apply("-json"))


def test_an_old_object_outlives_the_round_of_its_dependents(project):
    user = keyed("second", "first", "input = terraform_data.first.id")
    before, after = (first("k", f"triggers_replace = {n}", CREATE_FIRST) + user for n in "12")
    assert steps(edited(project, before, after).apply("-json")) == [
        "create terraform_data.first",
        'update terraform_data.second["k"]',
        "delete terraform_data.first",
    ]


def test_a_destroy_needs_no_keys(project):
    edited(project, TWO_ROUNDS, TWO_ROUNDS + item("new", "input = 1") + keyed("later", "new"))
    project.ordino("destroy", "-auto-approve")
    assert project.objects == {}


def test_a_read_that_is_put_off_replaces_nothing(project):
    edited(project, reading("a"), reading("b"))
    project.ordino("plan", "-out=p")
    (whole,) = hazards(project, "p")
    assert (whole["code"], whole["repaired"]) == ("deferred-read", False)
    done = steps(project.apply("-json"))
    assert [step for step in done if "read" not in step] == ["update terraform_data.first"]


BETWEEN = "terraform_data.between.output"
DISK = "terraform_data.disk.id"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ((BETWEEN, item("between", f"input = {ZONE}")), ["deferred-read"]),
        ((f"[{ZONE}, terraform_data.first.output]",), []),
        ((f"[{ZONE}, terraform_data.first.input]",), []),
        (("0", item("updated", f"input = {ZONE}")), []),
    ],
    ids=["through-an-update", "also-another-unknown", "also-an-edit", "update-in-place"],
)
def test_a_read_counts_only_as_the_sole_cause(project, lines, expected):
    assert codes(hazards(edited(project, reading("a", *lines), reading("b", *lines)))) == expected


def test_there_are_no_rounds_where_the_read_waits_for_a_destroy_that_is_held(project):
    def story(count):
        files = reading("a", ZONE, item("user", f"input = [terraform_data.first[*].id, {DISK}]"))
        files["main.tf"] = files["main.tf"].replace('input = "a"', f"count = {count}")
        return files

    edited(project, story(1), story(0))
    assert [h["repaired"] for h in hazards(project) if h["code"] == "deferred-read"] == [False]
    project.apply()
    assert "terraform_data.first[0]" not in project.objects


def test_a_read_after_a_create_first_replacement_replaces_nothing(project):
    def story(n):
        files, lines = reading("a"), f"triggers_replace = {n}\n  {CREATE_FIRST}"
        return files | {"main.tf": files["main.tf"].replace('input = "a"', lines)}

    done = steps(edited(project, story(1), story(2)).apply("-json"))
    expected = ["create terraform_data.first", "delete terraform_data.first"]
    assert [step for step in done if "read" not in step] == expected


def test_a_create_waits_for_the_round_that_destroys_what_is_in_its_way(project):
    with_facts(project, 'claims = [{ attributes = ["input"], second_create = "refused" }]')
    old = item("old", 'input = "name"', "triggers_replace = 1")
    user = keyed("second", "first", "depends_on = [terraform_data.old]")
    new = item("new", 'input = "name"', "triggers_replace = 2")
    after = first("k", "triggers_replace = 2") + keyed("second", "first") + new
    done = steps(edited(project, first("k") + old + user, after).apply("-json"))
    assert done[2:] == ["delete terraform_data.old", "create terraform_data.new"]
