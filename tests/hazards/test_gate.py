"""An error that no order repairs stops the apply, unless it is allowed."""

import pytest
from support.stories import edited, hazards, item, with_facts


@pytest.fixture
def stopped(project):
    """Two renames that would lose data."""
    before, after = (
        item(f"a_{n}", "input = 5") + item(f"b_{n}", "input = 6") for n in ("old", "new")
    )
    return edited(with_facts(project, "holds_data = true"), before, after)


def allow(address):
    lines = ["[[allow]]", 'hazard = "rename-without-moved"', f'address = "{address}"']
    return "\n".join([*lines, 'reason = "scratch data"\n'])


def test_nothing_changes_until_each_hazard_is_allowed(stopped):
    state, one = stopped.state, "-allow-hazard=rename-without-moved:terraform_data.a_old"
    assert stopped.ordino("plan").out.rstrip().endswith("-allow-hazard=rename-without-moved")
    for flags in ([], [one], ["-allow-hazard=destroy-in-use"]):
        assert "Stopped by a hazard" in stopped.apply(*flags, status=1).text
    assert (
        "rename-without-moved" in stopped.apply("-allow-hazard=rename-without-move", status=1).err
    )
    assert stopped.state == state
    stopped.apply(one, "-allow-hazard=all:terraform_data.b_new")
    assert list(stopped.objects) == ["terraform_data.a_new", "terraform_data.b_new"]


def test_the_reference_order_is_never_stopped(stopped):
    assert "[rename-without-moved, error]" in stopped.apply("-order=terraform").out


def test_the_settings_allow_with_a_reason(stopped):
    with_facts(stopped, "holds_data = true", settings=allow("terraform_data.a_old"))
    assert [each["allowed"] for each in hazards(stopped)] == ["scratch data", None]
    both = allow("terraform_data.a_old") + allow("terraform_data.b_old")
    with_facts(stopped, "holds_data = true", settings=both)
    assert "Allowed: scratch data" in stopped.apply().out


def test_a_saved_plan_keeps_its_gate_and_its_allowances(stopped):
    stopped.ordino("plan", "-out=bare")
    stopped.ordino("plan", "-out=allowed", "-allow-hazard=all")
    stopped.ordino("check", "bare", status=2)
    stopped.ordino("check", "allowed")
    assert "Stopped by a hazard" in stopped.ordino("apply", "bare", status=1).text
    stopped.copy("other").ordino("apply", "-allow-hazard=all", "bare")
    stopped.ordino("apply", "allowed")
