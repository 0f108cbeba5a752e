"""One edit to play on a real server, from a folder under `stories`.

`1` and `2` hold the configuration before and after. `seed.sh` puts in what only the server has, and
`check.sh` exits with 0 if the server is as the edit meant it. The labels in `story.toml` are
model-labelled, and `reference` was observed with OpenTofu 1.11.5.
"""

import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path
from typing import Literal

from msgspec import Struct, convert
from support import tools
from support.project import PATIENCE


class Story(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    about: str
    server: Literal["postgres", "vault"]
    reference: Literal["well", "fails", "fails-and-wrong", "silently-wrong"]
    """How the reference's apply ends. It is wrong if `check.sh` fails."""
    ends: Literal["well", "well-or-stopped"]
    allow: tuple[str, ...] = ()
    """The hazards that its author has said yes to."""
    reports: tuple[str, ...] = ()
    """What the built-in facts find in it. A story that says so is played with them too."""
    fix: bool = False
    """Whether the reference ends well after `ordino fix`."""
    roots: tuple[str, ...] = (".",)
    """Its root modules, in the order in which the reference applies them."""

    @property
    def flags(self):
        return ["-auto-approve", *["-recursive"] * (len(self.roots) > 1)]

    def apply_with_the_reference(self, project):
        for root in self.roots:
            project.tofu(f"-chdir={root}", "apply", "-auto-approve")

    def left_to_do(self, project):
        """What the reference would still create or destroy, which a true state leaves empty."""
        plans = (project.tofu(f"-chdir={root}", "plan", "-json") for root in self.roots)
        changes = (
            e["change"] for plan in plans for e in plan.events if e["type"] == "planned_change"
        )
        return [
            f"{change['action']} {change['resource']['addr']}"
            for change in changes
            if change["action"] in ("create", "delete", "replace")
        ]

    @property
    def path(self):
        return _FOLDER / self.name

    @property
    def types(self):
        text = "".join(file.read_text() for file in self.path.rglob("*.tf"))
        return sorted(set(re.findall(r'resource "(\w+)"', text)))

    def set_the_scene(self, project):
        self._switch(project, "1")
        self.apply_with_the_reference(project)
        if (self.path / "seed.sh").exists():
            seeding = self._shell(project, "-e", self.path / "seed.sh")
            assert not seeding.returncode, seeding.stdout
        self._switch(project, "2")

    def harm(self, project):
        """What is wrong on the server, in the words of `check.sh`."""
        check = self._shell(project, self.path / "check.sh")
        return f"check.sh failed: {check.stdout}" if check.returncode else None

    def _switch(self, project, version):
        for file in list(project.path.rglob("*.tf")):
            file.unlink()
        shutil.copytree(self.path / version, project.path, dirs_exist_ok=True)
        for root in self.roots:
            project.tofu(f"-chdir={root}", "init", f"-plugin-dir={tools.launchers()}")

    def _shell(self, project, *arguments):
        return subprocess.run(
            ["bash", *arguments],
            cwd=project.path,
            env=os.environ | project.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
        )


_FOLDER = Path(__file__).with_name("stories")
STORIES = [
    convert(tomllib.loads(file.read_text()) | {"name": file.parent.name}, Story)
    for file in sorted(_FOLDER.glob("*/story.toml"))
]
