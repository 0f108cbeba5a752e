import os
import time
from pathlib import Path

import pytest
from support import fake_provider


class Fake:
    """The test plugin, installed in a project, and what its journal tells."""

    def __init__(self, project):
        self._journal = project.path.parent / "journal"
        mirror = project.path.parent / "mirror"
        fake_provider.add(mirror, journal=self._journal)
        source = f'fake = {{ source = "{fake_provider.SOURCE}" }}'
        project.write({"fake.tf": f"terraform {{\nrequired_providers {{\n{source}\n}}\n}}\n"})
        project.ordino("init", f"-plugin-dir={mirror}")

    @property
    def journal(self):
        return self._journal.read_text() if self._journal.exists() else ""

    @property
    def running(self):
        """Those of its processes that are still there."""
        ids = {int(line.split()[0]) for line in self.journal.splitlines()}
        assert ids, "the plugin was never called"
        return [each for each in ids if is_alive(each)]


def is_alive(process_id):
    try:
        os.kill(process_id, 0)
        # An orphan that has ended stays listed until something reaps it.
        return (
            not Path("/proc").exists() or ") Z " not in Path(f"/proc/{process_id}/stat").read_text()
        )
    except (ProcessLookupError, FileNotFoundError):
        return False


@pytest.fixture
def fake(project):
    return Fake(project)


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)

    return wait
