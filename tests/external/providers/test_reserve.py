"""Providers are started ahead of their turn, but never unchecked, and none is left behind."""

import os
import signal
import time
from contextlib import suppress

import pytest
from support import fake_provider
from support.project import finish

MAIN = """
    terraform {
      required_providers {
        fake = { source = "example.com/test/fake" }
      }
    }
    resource "fake_thing" "a" { name = "a" }
"""


@pytest.fixture
def started(project, tmp_path):
    """Gives the processes so far, and those of them that were configured."""
    starts, journal = tmp_path / "starts", tmp_path / "journal"
    script = fake_provider.add(tmp_path / "mirror", journal=journal)
    script.write_text(script.read_text().replace("exec ", f"echo $$ >> {starts}\nexec "))
    project.write(MAIN).ordino("init", f"-plugin-dir={tmp_path / 'mirror'}")
    starts.touch()
    journal.touch()

    def started():
        calls = [line.split() for line in journal.read_text().splitlines()]
        configured = [int(pid) for pid, name in calls if name == "ConfigureProvider"]
        return list(map(int, starts.read_text().split())), configured

    started.script = script
    return started


def assert_gone(processes):
    for pid in processes:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_each_pass_has_a_fresh_process(project, started):
    project.apply()
    project.ordino("destroy", "-auto-approve")
    every, configured = started()
    assert every == configured and len(set(every)) == 2 + 3
    assert_gone(every)


def test_a_changed_package_is_not_started(project, started):
    started.script.write_text(started.script.read_text() + "# changed\n")
    assert "matches none of the checksums" in project.apply(status=1).text
    assert started() == ([], [])


@pytest.mark.parametrize("answer", ["yes", "no"])
def test_one_that_dies_during_the_question_is_replaced(project, started, answer):
    applying = project.start("ordino", "apply")
    while "Only 'yes'" not in applying.stdout.readline():
        assert applying.poll() is None
    while len(started()[0]) < 2:
        time.sleep(0.01)
    if answer == "yes":
        with suppress(ProcessLookupError):
            while True:
                os.kill(started()[0][1], signal.SIGKILL)
                time.sleep(0.01)
    finish(applying, status=0 if answer == "yes" else 1, stdin=f"{answer}\n")
    assert_gone(started()[0])
