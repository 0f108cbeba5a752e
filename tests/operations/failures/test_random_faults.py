"""Applies that fail or are killed at a seeded point, under a seeded interleaving.

The real command runs in a forked process. There, `terraform_data` also keeps a file for each of
its objects, which stands for the cloud, and each call that touches a disk or the cloud may be the
one that goes wrong.
"""

import asyncio
import errno
import itertools
import os
import random
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

CONFIGURATION = """
variable "round" {}
resource "terraform_data" "base" {
  count            = 4
  triggers_replace = count.index < 2 ? var.round : 0
}
resource "terraform_data" "kept" {
  count            = 3
  triggers_replace = var.round
  lifecycle { create_before_destroy = true }
}
resource "terraform_data" "user" {
  count = 6 - var.round
  input = [terraform_data.base[count.index % 4].id, terraform_data.kept[count.index % 3].id]
}
"""
FAULTS = ("kill", "full disk", "provider error", "provider crash", "interrupt")
CLOUD = Path("cloud")


def sabotage(dice, fault):
    from ordino.base.diagnostics import Severity, error
    from ordino.external.providers.builtin import BuiltInProvider
    from ordino.external.providers.interface import Answer, Problem, RemoteObject
    from ordino.external.state import session

    session._SNAPSHOT_SECONDS = 0.002
    session._REST_PER_EFFORT = 0
    calls, doomed = itertools.count(), dice.randrange(12 if "provider" in str(fault) else 110)

    def is_due(*faults):
        return fault in faults and next(calls) == doomed

    def maybe_signal():
        if is_due("kill", "interrupt"):
            os.kill(os.getpid(), signal.SIGKILL if fault == "kill" else signal.SIGINT)

    def fragile(call):
        def wrapper(*arguments):
            if fault == "full disk" and next(calls) >= doomed:
                raise OSError(errno.ENOSPC, "No space left on device")
            if call.__name__ == "pwrite" and fault == "kill":  # So that a kill can tear it.
                written = call(arguments[0], arguments[1][:700], arguments[2])
                maybe_signal()
                return written
            maybe_signal()
            return call(*arguments)

        return wrapper

    for name in ("pwrite", "fsync", "ftruncate", "replace"):
        setattr(os, name, fragile(getattr(os, name)))
    real = BuiltInProvider.apply

    async def apply(self, type_name, prior, planned, config):
        await asyncio.sleep(dice.random() * 0.004)
        if is_due("provider error"):
            return Answer(RemoteObject(prior), (Problem(Severity.ERROR, "Refused", ""),))
        answer = await real(self, type_name, prior, planned, config)
        if planned.value.is_null:
            (CLOUD / prior.entries["id"].data).unlink(missing_ok=True)
        else:
            (CLOUD / answer.object.value.entries["id"].data).touch()
        maybe_signal()
        if is_due("provider crash"):
            raise error("The provider crashed")
        await asyncio.sleep(dice.random() * 0.004)
        return answer

    BuiltInProvider.apply = apply


def ordino(arguments, dice, fault=None):
    from ordino.cli.entry import main

    if (child := os.fork()) == 0:
        status = 99
        try:
            log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.dup2(log, 1), os.dup2(log, 2)
            sys.argv[1:] = arguments.split()
            sabotage(dice, fault)
            main()
        except SystemExit as end:
            status = end.code or 0
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            sys.stdout.flush(), sys.stderr.flush()
            os._exit(status)
    status, log = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), Path("log").read_text()
    assert status in ((0, 1, -signal.SIGKILL) if fault else (0,)), log
    return status, log


def unaccounted():
    from ordino.base.root import Root
    from ordino.external.state import open_store

    store = open_store(Root(Path(), os.environ), "local", {})
    text = b"".join(stored.attributes for stored in store.read().objects.values()).decode()
    found = store.find_journal()
    creating = [step for step in (found.in_flight if found else ()) if step.action == "create"]
    return [each for each in CLOUD.iterdir() if each.name not in text], creating, text


def trial(seed, fault):
    """Whether the fault struck."""
    dice = random.Random(seed)
    CLOUD.mkdir()
    Path("main.tf").write_text(CONFIGURATION)
    apply = f"apply -auto-approve -parallelism={dice.choice([1, 3, 10])} -var=round="
    if seed % 2:
        ordino(apply + "0", dice)
    status, log = ordino(apply + "1", dice, fault)
    strays, creating, stored = unaccounted()
    assert len(strays) <= len(creating), log
    assert all(id in stored for id in re.findall(r"Creation complete.*\[id=(.*)\]", log)), log
    for stray in strays:  # As a user would, who was told to look for them.
        stray.unlink()
    _, log = ordino(apply + "1", dice)
    assert all(f"to = {step.address}" in log for step in creating), log
    ordino("plan -detailed-exitcode -var=round=1", dice)
    assert unaccounted()[:2] == ([], []) and len(list(CLOUD.iterdir())) == 12
    return status != 0


@pytest.mark.parametrize("fault", FAULTS)
def test_every_object_is_accounted_for_and_the_next_apply_converges(tmp_path, fault):
    # A process of its own, since pytest's has threads and cannot fork safely.
    seeds = os.environ.get("ORDINO_TEST_SEEDS", "8")
    subprocess.run([sys.executable, "-P", __file__, fault, seeds], cwd=tmp_path, check=True)


if __name__ == "__main__":
    import ordino.cli.commands.apply as _imported_once  # noqa: F401

    top, struck = Path.cwd(), 0
    for number in range(int(sys.argv[2])):
        (top / str(number)).mkdir()
        os.chdir(top / str(number))
        print("seed", number, flush=True)
        struck += trial(number, sys.argv[1])
    assert struck >= int(sys.argv[2]) // 4
