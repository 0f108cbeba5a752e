"""Each hazard from the plan to the apply, and the plans that must stay quiet."""

import asyncio

import pytest
from support.roots import HERE
from support.stories import (
    CREATE_FIRST,
    block,
    call,
    chain,
    codes,
    edited,
    hazards,
    item,
    provisioner,
    steps,
    with_facts,
)

from ordino.engine.changes import Acting, Action, Phase
from ordino.hazards import Facts, Holders
from ordino.operations.apply import slow_destroys
from ordino.operations.planfile.plan_file import parse_plan


def claim(second_create):
    return f'claims = [{{ attributes = ["input"], second_create = "{second_create}" }}]'


def holder(name, *lines):
    return item("holder", f"input = terraform_data.{name}.id", *lines)


def named(n):
    flagged = item("flagged", "depends_on = [terraform_data.a]", CREATE_FIRST)
    return item("a", 'input = "name"', f"triggers_replace = {n}") + flagged


# Facts, before, after, the codes, and the steps of the safe order.
STORIES = {
    "destroy-in-use": (
        ['delete_in_use = "refused"', "claims = []"],
        item("a", "triggers_replace = 1") + holder("a"),
        item("a", "triggers_replace = 2") + holder("a"),
        ["destroy-in-use"],
        ["create a", "update holder", "delete a"],
    ),
    "late-lifecycle": (
        ['delete_in_use = "refused"', "claims = []"],
        item("a", "input = 1") + holder("a"),
        item("b", "input = 1", CREATE_FIRST) + holder("b"),
        ["destroy-in-use", "late-lifecycle", "rename-without-moved"],
        ["create b", "update holder", "delete a"],
    ),
    "exclusive-overlap": (
        [claim("refused"), "holds_data = false"],
        named(1),
        named(2),
        ["exclusive-overlap", "inherited-create-first"],
        ["delete a", "create a"],
    ),
    "same-object-removed": (
        [claim("takes-over")],
        item("a", 'input = "name"'),
        item("b", 'input = "name"'),
        ["rename-without-moved", "same-object-removed"],
        [],
    ),
    "lost-order": (
        [],
        item("a") + holder("a"),
        block("moved", "from = terraform_data.a", "to = terraform_data.b"),
        ["lost-order"],
        ["delete holder", "delete b"],
    ),
    "quiet": (
        ["claims = []"],
        item("a", "triggers_replace = 1") + holder("a") + item("gone", "input = 1"),
        item("a", "triggers_replace = 2") + holder("a") + item("gone", "input = 1"),
        [],
        ["delete a", "create a", "update holder"],
    ),
}


@pytest.mark.parametrize(
    ("facts", "before", "after", "found", "done"), STORIES.values(), ids=STORIES
)
def test_a_hazard_is_reported_and_repaired(project, facts, before, after, found, done):
    result = edited(with_facts(project, *facts), before, after).apply("-json")
    assert codes(e["hazard"] for e in result.events if e["type"] == "hazard") == found
    assert [step.replace("terraform_data.", "") for step in steps(result)] == done
    assert hazards(project) == []


@pytest.mark.parametrize(
    ("switch", "code"),
    [
        ("true", "same-object-removed"),
        ('timestamp() != ""', "same-object-removed"),
        ("false", "exclusive-overlap"),
        ("null", "exclusive-overlap"),
    ],
)
def test_a_switch_on_the_new_object_turns_a_refusal_into_taking_over(project, switch, code):
    facts = """claims = [
      { attributes = ["input.name"], second_create = "refused", takes_over_if = "input.overwrite" }
    ]"""
    before = item("a", 'input = { name = "x", overwrite = true }', "triggers_replace = 1")
    after = item("b", f'input = {{ name = "x", overwrite = {switch} }}', "triggers_replace = 2")
    assert codes(hazards(edited(with_facts(project, facts), before, after))) == [code]


def test_a_first_apply_and_a_full_destroy_are_quiet(project):
    project.write(named(1) + holder("a"))
    assert "Hazard" not in project.apply().out
    assert "Hazard" not in project.ordino("destroy", "-auto-approve").out


def test_a_cycle_names_each_step(project):
    project.write(item("a", "input = terraform_data.holder.id") + holder("a"))
    result = project.ordino("order", "-json", status=1)
    (hazard,) = result.json["hazards"]
    assert (hazard["code"], len(hazard["causes"])) == ("cycle", 2)
    project.ordino("check", status=2)


def test_a_repeated_repair_or_cure_is_told_once(project):
    facts, before, after, *_ = STORIES["late-lifecycle"]
    text = edited(with_facts(project, *facts), before, after).ordino("plan").text
    assert text.count("Ordino updates terraform_data.holder") == 1


def test_a_cascade_names_the_target_and_each_link(project):
    part = block('variable "id"') + item("inner", "input = var.id")
    main = item("a", "count = 2") + call("m", "id = terraform_data.a[0].id") + item("apart")
    edited(project, {"main.tf": main, "part/main.tf": part}, {})
    (hazard,) = hazards(project, "-destroy", "-target=terraform_data.a[0]")
    assert hazard["addresses"] == ["module.m.terraform_data.inner"]
    assert chain(hazard).startswith("-target names terraform_data.a[0] var.id of module.m refers")
    assert hazard["source"] == {"file": "main.tf", "line": 6}
    assert hazards(project, "-destroy", "-target=terraform_data.a", "-target=module.m") == []
    project.write(main.replace("terraform_data.a[0].id", '"x"'))
    (hazard,) = hazards(project, "-destroy", "-target=terraform_data.a")
    assert "only in the state" in hazard["cure"]


def test_a_failed_apply_gives_an_account_and_leaves_a_deposed_object(project):
    def story(n, *more):
        old = item("a", f"triggers_replace = {n}", CREATE_FIRST)
        return old + "".join(more) + holder("a", "depends_on = [terraform_data.b]" * bool(more))

    edited(project, story(1), story(2, item("b", provisioner("exit 1"))))
    text = project.apply(status=1).text.replace("terraform_data.", "")
    for phrase in (
        "1 finished, 1 failed, 2 did not run",
        "Finished, and in the state: create a",
        "Failed: create b",
        "update holder, which waited for create b",
        "next apply to destroy): a (deposed",
        "replaced by the next apply): b",
        "ordino plan",
    ):
        assert phrase in text
    (hazard,) = hazards(project)
    assert (hazard["code"], hazard["severity"]) == ("deposed-left", "warning")


def test_a_failed_destroy_names_what_still_holds_the_object(project):
    doomed = item("a", "count = COUNT", provisioner("exit 1", "destroy"))
    user = item("holder", "input = terraform_data.a[*].id")
    edited(project, (doomed + user).replace("COUNT", "1"), (doomed + user).replace("COUNT", "0"))
    text = project.apply("-order=terraform", status=1).text
    assert "terraform_data.a[0] is still held by terraform_data.holder (in input)" in text
    text = project.apply(status=1).text
    assert "has not got past its provisioner" in text
    id = project.objects["terraform_data.a[0]"]["attributes"]["id"]
    project.write(doomed.replace("COUNT", "0") + item("literal", f'input = "{id}"')).apply(status=1)
    assert "literal (in input) may still hold" in project.apply(status=1).text


def test_a_slow_destroy_that_nothing_holds_is_put_down_to_the_remote(project, monkeypatch):
    edited(project, item("a") + item("b"), item("b")).ordino("plan", "-out=p")
    plan = parse_plan(HERE, (project / "p").read_bytes(), "p").plan
    remarks, watcher = [], lambda event: None
    watcher.log = remarks.append
    monkeypatch.setattr(slow_destroys, "PATIENCE_SECONDS", 0)

    async def destroy():
        watch, doomed = slow_destroys.DestroyWatch(watcher, Holders(plan, Facts())), plan.changes[0]
        for phase in (Phase.STARTED, Phase.FINISHED):
            watch(Acting(phase, doomed.object, Action.DELETE, doomed.before))
            await asyncio.sleep(0.01)

    asyncio.run(destroy())
    (remark,) = remarks
    assert "Nothing in this state holds terraform_data.a any more, so the order was right" in remark
