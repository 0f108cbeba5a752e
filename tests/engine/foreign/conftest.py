"""The plans under plans/ are written by scripts/record_foreign_plans.py."""

import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from support.roots import HERE

from ordino.engine.foreign import read_foreign
from ordino.external.state import parse_state

FOLDER = Path(__file__).parent


class Recording:
    def __init__(self, name, monkeypatch):
        self.stem = FOLDER / "plans" / name
        self.saved = self.stem.with_suffix(".tfplan").read_bytes()
        self.json = self.stem.with_suffix(".json").read_bytes()
        self._monkeypatch = monkeypatch

    def read(self):
        return read_foreign(HERE, self.saved, "tfplan")

    def enter(self):
        """Goes to the configuration that was planned."""
        story = {"destroy": "stale-flag"}.get(self.stem.name, self.stem.name)
        self._monkeypatch.chdir(max((FOLDER / "stories" / story).iterdir()))

    def read_json(self, *, with_state=True):
        self.enter()
        file = self.stem.with_suffix(".state")
        state = parse_state(file.read_bytes(), "state") if with_state and file.exists() else None
        return read_foreign(HERE, self.json, "plan.json", read_state=lambda _: state)

    @property
    def members(self):
        with zipfile.ZipFile(BytesIO(self.saved)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def with_members(self, changed, method=zipfile.ZIP_STORED):
        """The saved plan with some members replaced. None removes one."""
        buffer = BytesIO()
        with zipfile.ZipFile(buffer, "w", method) as archive:
            for name, content in (self.members | changed).items():
                if content is not None:
                    archive.writestr(name, content)
        return buffer.getvalue()


@pytest.fixture
def recording(monkeypatch, tmp_path):
    """By a name such as "terraform-1.5.7/mixed". It starts in an empty folder, with no PATH."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    return lambda name: Recording(name, monkeypatch)
