"""Failures, concurrency, locks and signals, with real processes."""

import signal
from itertools import accumulate
from pathlib import Path

import pytest
from support.project import finish


def running(name, command, *more):
    lines = "\n".join(more)
    return f"""
resource "terraform_data" "{name}" {{
  {lines}
  provisioner "local-exec" {{ command = "{command}" }}
}}"""


def until(condition):
    """A shell loop that gives up after a minute, so that no test leaves it behind."""
    return f"for i in $(seq 1200); do {condition} && exit; sleep 0.05; done; exit 1"


HOLD = f"touch started; {until('test -e go')}"
HELD = running("held", HOLD)
HANGING = """
resource "fake_thing" "first" { name = "first" }
resource "fake_thing" "hangs" {
  name      = fake_thing.first.id
  misbehave = "hang"
}
resource "fake_thing" "never" { name = fake_thing.hangs.id }
"""


def test_a_failure_holds_up_only_what_waits_for_it(project):
    project.write(
        running("fails", "test -e mended")
        + running("waits", "true", "input = terraform_data.fails.id")
        + running("free", "true")
        + running("free_too", "true", "input = terraform_data.free.id")
    )
    assert "terraform_data.fails" in project.apply("-parallelism=1", status=1).err
    assert {name: each.get("status") for name, each in project.objects.items()} == {
        "terraform_data.fails": "tainted",
        "terraform_data.free": None,
        "terraform_data.free_too": None,
    }
    assert "2 added, 0 changed, 1 destroyed" in project.write({"mended": ""}).apply().out


def test_parallelism_is_reached_and_never_passed(project):
    meet = "touch here${count.index}; " + until("test $(ls here* | wc -l) -ge 3")
    events = project.write(running("a", meet, "count = 7")).apply("-json", "-parallelism=3").events
    moves = {"apply_start": 1, "apply_complete": -1}
    assert max(accumulate(moves.get(event["type"], 0) for event in events)) == 3


@pytest.mark.parametrize(
    ("holder", "other"),
    [
        ("ordino", "ordino"),
        pytest.param("tofu", "ordino", marks=pytest.mark.tools),
        pytest.param("ordino", "tofu", marks=pytest.mark.tools),
    ],
)
def test_a_held_lock_keeps_others_out(project, wait_until, holder, other):
    process = project.write(HELD).start(holder, "apply", "-auto-approve")
    try:
        wait_until((project / "started").exists)
        refused = project.apply(engine=other, status=1)
    finally:
        project.write({"go": ""})
        finish(process)
    assert "state lock" in refused.text
    assert "OperationTypeApply" in refused.text
    project.run(other, "plan", "-detailed-exitcode")


@pytest.mark.parametrize("which", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
def test_an_interrupt_stops_the_provider_and_keeps_what_was_done(project, fake, wait_until, which):
    process = project.write(HANGING).start("ordino", "apply", "-auto-approve")
    wait_until(lambda: fake.journal.count("ApplyResourceChange") == 2)
    process.send_signal(which)
    assert "Interrupted" in finish(process, status=1).text
    assert "StopProvider" in fake.journal
    assert list(project.objects) == ["fake_thing.first"]
    assert not fake.running


def test_a_killed_apply_loses_nothing_and_leaves_no_provider(project, fake, wait_until):
    process = project.write(HANGING).start("ordino", "apply", "-auto-approve")
    wait_until(lambda: fake.journal.count("ApplyResourceChange") == 2)
    process.kill()
    finish(process, status=-signal.SIGKILL)
    wait_until(lambda: not fake.running)
    plan = project.ordino("plan").text
    assert "2 to add" in plan
    assert "import { to = fake_thing.hangs" in plan


def test_a_provider_that_crashes_midway_loses_nothing(project, fake):
    done = project.write(HANGING.replace('"hang"', '"crash"')).apply(status=1)
    assert "panic: out of cheese" in done.err
    assert list(project.objects) == ["fake_thing.first"]
    assert not fake.running


def test_a_reader_that_goes_away_loses_nothing(project, wait_until):
    """As in `ordino apply | head`."""
    process = project.write(HELD).start("ordino", "apply", "-auto-approve")
    wait_until((project / "started").exists)
    process.stdout.close()
    project.write({"go": ""})
    finish(process)
    assert "status" not in project.objects["terraform_data.held"]


def test_long_chains_need_no_deep_stack(project):
    length = 10_000
    chain = "\n".join(f"n{i} = local.n{i - 1} + 1" for i in range(1, length + 1))
    project.write(f"""
resource "terraform_data" "start" {{ input = 0 }}
locals {{
n0 = terraform_data.start.output
{chain}
}}
output "end" {{ value = local.n{length} }}
""").apply()
    assert project.state["outputs"]["end"]["value"] == length


def test_all_that_a_targeted_plan_shows_is_applied(project):
    """The references plan base[1] too, and then leave it out without a word."""
    project.write("""
        resource "terraform_data" "base" { count = 2 }
        resource "terraform_data" "top" { input = terraform_data.base[0].id }
    """)
    assert "3 to add" in project.apply("-target=terraform_data.top").out
    assert len(project.objects) == 3


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no full device")
def test_output_that_cannot_be_written_is_an_error_only_afterwards(project):
    with Path("/dev/full").open("w") as full:
        process = project.write(running("a", "true")).start(
            "ordino", "apply", "-auto-approve", stdout=full
        )
    assert "No space left" in finish(process, status=1).err
    assert "status" not in project.objects["terraform_data.a"]
