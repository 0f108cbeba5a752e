"""Plans that old and new versions of both tools wrote."""

from pathlib import Path

import pytest

from ordino.engine.changes import Action, PlanMode, Reason
from ordino.engine.foreign import is_foreign
from ordino.engine.lifecycle.schemaless_values import untyped_value
from ordino.language.values import SENSITIVE, at_path, to_json, unknown_as_null

PLANS = Path(__file__).parent / "plans"
ENGINES = sorted(folder.name for folder in PLANS.iterdir())
ALL = sorted(f"{file.parent.name}/{file.stem}" for file in PLANS.glob("*/*.tfplan"))


def summary(change):
    """What both forms of a plan say of a change."""
    values = [to_json(unknown_as_null(side)) for side in (change.before, change.after)]
    how = change.action, change.create_first, change.reason, change.replace_paths
    return change.object, change.previous_address, change.provider, how, values


@pytest.mark.parametrize("name", ALL)
def test_the_json_and_the_saved_plan_agree(recording, name):
    recorded = recording(name)
    assert is_foreign(recorded.saved)
    assert is_foreign(recorded.json)
    saved, shown = recorded.read(), recorded.read_json()
    assert saved.engine == shown.engine
    assert saved.engine.lower() == name.split("/")[0].replace("-", " ")
    assert saved.program == ("tofu" if "tofu" in name else "terraform")
    assert saved.plan.options.mode is shown.plan.options.mode
    assert list(map(summary, saved.plan.changes)) == list(map(summary, shown.plan.changes))


@pytest.mark.parametrize("form", ["read", "read_json"])
@pytest.mark.parametrize("engine", ENGINES)
def test_every_part_of_a_change_is_read(recording, engine, form):
    plan = getattr(recording(f"{engine}/mixed"), form)().plan
    changes = {c.address.resource.name: c for c in plan.changes if not c.deposed}
    (deposed,) = (change for change in plan.changes if change.deposed)
    assert (deposed.address.resource.name, deposed.action) == ("swapped", Action.DELETE)
    assert deposed.object in plan.prior_state.objects
    assert (changes["swapped"].create_first, changes["swapped"].reason) == (True, Reason.TAINTED)
    assert changes["install"].replace_paths == (("triggers_replace",),)
    assert not changes["install"].create_first
    assert {c.address.module.steps[0][1] for c in plan.changes if c.address.module.steps} == {
        "east",
        "</script>|\x1b",
    }
    assert str(changes["new_name"].previous_address) == "terraform_data.old_name"
    assert changes["source"].previous_address is None
    assert changes["requested"].reason is Reason.COUNT_INDEX
    assert (changes["late"].action, changes["late"].reason) == (Action.READ, Reason.CONFIG_UNKNOWN)
    assert plan.prior_state.objects[changes["leaver"].object].create_before_destroy
    assert list(map(str, plan.options.replace)) == ["terraform_data.requested[0]"]
    assert [(n, c.importing.id) for n, c in changes.items() if c.importing] == [
        ("adopted", "existing")
    ]

    source = changes["source"]
    assert to_json(at_path(source.after, ("input", "size"))) == b"12345678901234567890.5"
    assert at_path(source.after, ("input", "token")).marks == SENSITIVE
    assert not at_path(source.after, ("input", "size")).marks
    assert not at_path(source.after, ("output",)).is_known
    assert to_json(untyped_value(plan.prior_state.objects[source.object])) == to_json(source.before)
    assert plan.variables["token"].data == "hunter2"
    assert [(o.name, o.action, o.after.marks) for o in plan.outputs] == [
        ("token", Action.CREATE, SENSITIVE)
    ]
    assert set(plan.configuration.files) == {"main.tf", "modules/host/main.tf"}
    assert not plan.errored


@pytest.mark.parametrize("engine", ENGINES)
def test_a_saved_plan_has_its_options_and_needs_no_notice(recording, engine):
    foreign = recording(f"{engine}/destroy").read()
    assert foreign.plan.options.mode is PlanMode.DESTROY
    assert list(map(str, foreign.plan.options.targets)) == ["terraform_data.server"]
    assert foreign.notices == ()
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("form", ["read", "read_json"])
@pytest.mark.parametrize("engine", ENGINES)
def test_a_failed_plan_names_its_unknown_keys(recording, engine, form):
    foreign = getattr(recording(f"{engine}/failed"), form)()
    plan = foreign.plan
    if (engine, form) == ("terraform-1.5.7", "read_json"):
        assert "does not say whether planning failed" in " ".join(foreign.notices)
        return
    assert plan.errored
    causes = {
        str(keys.subject): [origin.kind for origin in keys.origins] for keys in plan.unknown_keys
    }
    assert causes == {
        "terraform_data.counted": ["attribute"],
        "terraform_data.record": ["conversion"],
    }
    assert {block.resource.name for block in plan.unplanned} == {"counted", "behind", "record"}
    # The saved plan has the type of this attribute, since the provider leaves it open.
    assert any("is a set" in notice for notice in foreign.notices) == (form == "read_json")


def test_json_without_a_state_says_what_is_unknown(recording):
    recorded = recording("opentofu-1.11.5/mixed")
    assert "terraform_data.leaver" in " ".join(recorded.read_json(with_state=False).notices)
    assert "terraform_data.leaver" not in " ".join(recorded.read_json().notices)
