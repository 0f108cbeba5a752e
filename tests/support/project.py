"""Runs `ordino` and the references as a user does: as commands, in a folder of files."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

from support import tools

PATIENCE = 300


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def text(self):
        """Both streams on one line, so that a phrase is found wherever the message wraps."""
        return " ".join(f"{self.out} {self.err}".replace("│", " ").split())

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def events(self):
        return [json.loads(line) for line in self.out.splitlines()]


def command(engine):
    if engine == "ordino":
        return [sys.executable, "-P", "-m", "ordino"]
    return [tools.installed(f"env/bin/{engine}")]


class Project:
    """`project.write(text).ordino("plan")`. A command must exit with `status`, unless it's None."""

    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.env = {}

    def __truediv__(self, name):
        return self.path / name

    def write(self, files):
        """Takes the text of main.tf, or texts by file name. None removes a file."""
        for name, text in ({"main.tf": files} if isinstance(files, str) else files).items():
            path = self / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                path.unlink()
            else:
                path.write_bytes(textwrap.dedent(text).encode() if isinstance(text, str) else text)
        return self

    def copy(self, name):
        """A twin beside this folder, with the same files and state."""
        twin = Project(shutil.copytree(self.path, self.path.with_name(name), symlinks=True))
        twin.env = dict(self.env)
        return twin

    def start(self, engine, *arguments, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*command(engine), *map(str, arguments)],
            cwd=self.path,
            env={**os.environ, **self.env, **(env or {})},
            encoding="utf-8",
            **pipes | options,
        )

    def run(self, engine, *arguments, status=0, stdin="", env=None):
        return finish(self.start(engine, *arguments, env=env), status, stdin)

    def ordino(self, *arguments, **options):
        return self.run("ordino", *arguments, **options)

    def tofu(self, *arguments, **options):
        return self.run("tofu", *arguments, **options)

    def terraform(self, *arguments, **options):
        return self.run("terraform", *arguments, **options)

    def init(self, engine="ordino"):
        """Installs the real providers that the configuration needs."""
        return self.run(engine, "init", f"-plugin-dir={tools.launchers()}")

    def apply(self, *arguments, engine="ordino", **options):
        return self.run(engine, "apply", "-auto-approve", "-no-color", *arguments, **options)

    @property
    def state(self):
        return json.loads((self / "terraform.tfstate").read_bytes())

    @property
    def objects(self):
        """The state's instances by address. A deposed one has ` (deposed)` after its address."""
        found = {}
        for resource in self.state["resources"]:
            mode = "data" if resource["mode"] == "data" else None
            parts = (resource.get("module"), mode, resource["type"], resource["name"])
            for instance in resource["instances"]:
                key = f"[{json.dumps(instance['index_key'])}]" if "index_key" in instance else ""
                suffix = " (deposed)" if "deposed" in instance else ""
                found[".".join(filter(None, parts)) + key + suffix] = instance
        return found


def finish(process, status=0, stdin=""):
    """Waits for a started command, and checks how it ended."""
    with process:
        try:
            out, err = process.communicate(stdin, PATIENCE)
        finally:
            process.kill()
    assert "Traceback (most recent call last)" not in (err or ""), err
    assert status in (None, process.returncode), f"{process.args}\n{out}\n{err}"
    return Result(process.returncode, out, err)
