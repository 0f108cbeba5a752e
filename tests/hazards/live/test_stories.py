"""Edits on real servers with their real providers, judged by what is on the server afterwards."""

from operator import attrgetter

import pytest
from hazards.live.story import STORIES

pytestmark = [pytest.mark.tools, pytest.mark.live]


def withdraw_facts(story, project):
    withdrawn = "format_version = 1\n" + "".join(f"[{name}]\n" for name in story.types)
    project.write({"none.toml": withdrawn, ".ordino.toml": 'facts = ["none.toml"]\n'})


def was_stopped_by_a_hazard(events):
    started = [event["hook"]["action"] for event in events if event["type"] == "apply_start"]
    return set(started) <= {"read"} and any(event["type"] == "hazard" for event in events)


@pytest.mark.parametrize("story", STORIES, ids=attrgetter("name"))
def test_without_facts_an_apply_is_no_worse_than_the_reference(story, scene):
    withdraw_facts(story, scene)
    applied = scene.ordino("apply", *story.flags, "-json", status=None)
    print(story.about, *(event["@message"] for event in applied.events), sep="\n")
    if applied.status == 0:
        assert story.left_to_do(scene) == []
        if story.reference != "silently-wrong":
            assert story.harm(scene) is None
    elif story.reference == "well":
        assert story.ends == "well-or-stopped", "It failed where the reference ends well."
        assert was_stopped_by_a_hazard(applied.events)
    else:
        assert any(event["@level"] == "error" for event in applied.events)
        if story.reference == "fails":
            assert story.harm(scene) is None


@pytest.mark.parametrize(
    "story", [each for each in STORIES if each.reports], ids=attrgetter("name")
)
def test_with_facts_the_plan_foresees_the_loss(story, scene):
    flags = (f"-allow-hazard={code}" for code in story.allow)
    status = 0 if story.ends == "well" else 1
    events = scene.ordino("apply", *story.flags, "-json", *flags, status=status).events
    assert {e["hazard"]["code"] for e in events if e["type"] == "hazard"} == set(story.reports)
    assert story.harm(scene) is None
    if status:
        assert was_stopped_by_a_hazard(events)
    else:
        assert story.left_to_do(scene) == []
        # The closing read would also put a lost child back, and say so.
        assert not [event for event in events if event["type"] == "diagnostic"]


@pytest.mark.parametrize("story", [each for each in STORIES if each.fix], ids=attrgetter("name"))
def test_after_a_fix_the_reference_ends_well(story, scene):
    print(story.about, scene.ordino("fix", *story.flags, "-no-color").out, sep="\n")
    story.apply_with_the_reference(scene)
    assert story.harm(scene) is None
    assert story.left_to_do(scene) == []


@pytest.mark.parametrize("story", [s for s in STORIES if s.reports == ("missing-dependency",)])
def test_without_facts_a_failed_create_points_to_what_it_names(story, scene):
    withdraw_facts(story, scene)
    told = scene.apply(status=1).text
    assert "still being made" in told
    assert "in database, use postgresql_database.ledger.name (main.tf:" in told
