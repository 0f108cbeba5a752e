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
    provisioner,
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


def many(value):
    """More objects than any list shows in short, and one that only follows from them."""
    keys = f'input = [for n in range(40) : "{value}${{n}}"]'
    each = item("second", "for_each = toset(terraform_data.first.output)")
    return (
        item("first", keys) + each + item("last", "triggers_replace = keys(terraform_data.second)")
    )


def test_every_format_names_all_that_a_later_round_may_take(project):
    edited(project, many("k"), many("n")).ordino("plan", "-out=p", "-allow-partial")
    at_risk = [at for at in project.objects if at != "terraform_data.first"]
    assert len(at_risk) == 41
    project.ordino("order", "-html=page.html", "p")
    texts = [
        *(project.ordino(*words).out for words in (["plan"], ["show", "p"], ["order"], ["check"])),
        project.ordino("check", "-markdown", "p").out,
        project.ordino("check", "-sarif").json["runs"][0]["results"][0]["message"]["text"],
        (project / "page.html").read_text().replace("\\", ""),
    ]
    for text in texts:
        assert [at for at in at_risk if at not in text] == []
    assert all("up to 41 to destroy" in text for text in texts[:2] + texts[4:])
    documents = [project.ordino(word, "-json", "p").json for word in ("show", "order")]
    for document in (*documents, *project.ordino("check", "-json").json["plans"]):
        assert sorted(each["address"] for each in document["at_risk"]) == sorted(at_risk)
    events = project.ordino("plan", "-json").events
    named = [e["change"]["resource"]["addr"] for e in events if e["type"] == "at_risk"]
    (summary,) = (event["changes"] for event in events if event["type"] == "change_summary")
    assert (sorted(named), summary["remove"], summary["at_risk"]) == (sorted(at_risk), 41, 41)
    assert "41 destroyed" in project.apply().text


def test_a_later_round_takes_what_may_hold_data_only_when_told_to(project):
    edited(with_facts(project), TWO_ROUNDS, TWO_ROUNDS.replace('"k"', '"n"'))
    other = project.copy("other")
    assert "-allow-hazard=unknown-keys" in project.apply(status=1).text
    assert 'terraform_data.second["k"]' in project.objects
    other.apply("-allow-hazard=unknown-keys")
    assert list(other.objects) == ["terraform_data.first", 'terraform_data.second["n"]']


def test_a_first_round_replaces_what_may_hold_data_only_when_told_to(project):
    before, after = (first("k", f"triggers_replace = {n}") + keyed("second", "first") for n in "12")
    state = edited(with_facts(project), before, after).state
    assert "Stopped by a hazard" in project.apply(status=1).text
    assert project.state == state
    assert "1 destroyed" in project.apply("-allow-hazard=unknown-keys").text


def test_what_always_changes_is_changed_once(project):
    always = first("k", "triggers_replace = timestamp()") + keyed("second", "first")
    result = edited(project, always, always).apply("-json")
    assert steps(result) == ["delete terraform_data.first", "create terraform_data.first"]


def test_replace_holds_in_whichever_round_has_the_object(project):
    edited(project, TWO_ROUNDS, TWO_ROUNDS)
    names = ["terraform_data.first", 'terraform_data.second["k"]']
    result = project.apply("-json", *(f"-replace={name}" for name in names))
    assert steps(result) == [f"{verb} {name}" for name in names for verb in ("delete", "create")]


@pytest.fixture
def watching(project):
    """The trigger fires in the first round, and what watches it waits for the second."""
    lines = (
        "lifecycle { replace_triggered_by = [terraform_data.v] }",
        provisioner("touch bye", "destroy"),
    )
    before, after = (
        first("k", f"triggers_replace = {n}")
        + item("v", f"input = {n}")
        + keyed("second", "first", *lines)
        for n in "12"
    )
    return edited(project, before, after)


REMADE = [f'{verb} terraform_data.second["k"]' for verb in ("delete", "create")]


def test_a_trigger_fires_across_rounds(watching):
    assert steps(watching.apply("-json"))[-2:] == REMADE
    assert (watching / "bye").exists()
    watching.ordino("plan", "-detailed-exitcode")


@pytest.mark.parametrize("engine", ["ordino", pytest.param("tofu", marks=pytest.mark.tools)])
def test_a_trigger_is_not_forgotten_by_the_next_command(watching, engine):
    watching.ordino("plan", "-out=p", "-allow-partial")
    watching.ordino("apply", "p")
    assert "replace_triggered_by" in watching.ordino("plan").text
    assert steps(watching.apply("-json", engine=engine)) == REMADE
    watching.ordino("plan", "-detailed-exitcode")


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
    with_facts(
        project,
        'claims = [{ attributes = ["input"], second_create = "refused" }]',
        "holds_data = false",
    )
    old = item("old", 'input = "name"', "triggers_replace = 1")
    user = keyed("second", "first", "depends_on = [terraform_data.old]")
    new = item("new", 'input = "name"', "triggers_replace = 2")
    after = first("k", "triggers_replace = 2") + keyed("second", "first") + new
    done = steps(edited(project, first("k") + old + user, after).apply("-json"))
    assert done[2:] == ["delete terraform_data.old", "create terraform_data.new"]
