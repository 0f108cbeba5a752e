"""Runs the `ordino` command in this process, with the simulated remote as its provider."""

import io
import json
import logging
import shutil
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cached_property
from itertools import takewhile
from unittest.mock import patch

from hazards.simulated.clock import SkippingLoop
from hazards.simulated.provider import Providers
from support.project import Project, Result

from ordino.cli.entry import ordino


class Folder(Project):
    def configure(self, files, registry):
        """Leaves it as `init` would."""
        for stale in self.path.rglob("*.tf"):
            stale.unlink()
        lock = f'provider "{registry}/hashicorp/sim" {{\n  version = "1.0.0"\n}}\n'
        self.write(files | {".terraform.lock.hcl": lock})
        got = self._run("get")
        assert got.status == 0, got.text
        return self

    def twin(self, name):
        return Folder(shutil.copytree(self.path, self.path.with_name(name)))

    def tell(self, facts):
        tables = "".join(f"{name} = {_toml(table)}\n" for name, table in facts.items())
        files = {"facts.toml": f"format_version = 1\n{tables}"}
        return self.write(files | {".ordino.toml": 'facts = ["facts.toml"]\n'})

    def on(self, remote, *arguments, latency=None):
        providers = Providers(remote, latency)
        with (
            patch.multiple(
                "ordino.external.providers.Providers",
                schema=providers.schema,
                start=providers.start,
            ),
            patch("asyncio.events.new_event_loop", SkippingLoop),
            patch("os.fsync"),
            patch.object(logging.getLogger("ordino"), "disabled", True),
        ):
            return Outcome(self, remote, self._run(*arguments, "-json", "-parallelism=100"))

    def _run(self, *arguments):
        out, err = io.StringIO(), io.StringIO()
        with chdir(self.path), redirect_stdout(out), redirect_stderr(err):
            status = ordino.main(list(arguments), standalone_mode=False)
        return Result(status or 0, out.getvalue(), err.getvalue())


def _toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value)


class Outcome:
    """What a command printed, and what it left in the state and on the remote."""

    def __init__(self, folder, remote, result):
        self.folder, self.remote = folder, remote
        self.succeeded, self.events = not result.status, result.events

    def of_type(self, *types):
        return [event for event in self.events if event["type"] in types]

    @cached_property
    def entries(self):
        """The state's managed objects by address, each with its type among its fields."""
        return {
            address: each["attributes"] | {"type": type_in(address)}
            for address, each in self.folder.objects.items()
            if "data" not in address.split(".")
        }

    @property
    def ghosts(self):
        """The addresses whose objects are gone from the remote."""
        return [at for at, each in self.entries.items() if not self.remote.find(each["type"], each)]

    @property
    def provisioned(self):
        log = self.folder / "provisioned"
        lines = log.read_text().splitlines() if log.exists() else []
        return Counter(tuple(line.split()) for line in lines)

    @property
    def was_stopped(self):
        return not self.succeeded and not self.remote.calls

    def steps(self, action):
        hooks = (event["hook"] for event in self.of_type("apply_start"))
        return [hook for hook in hooks if hook["action"] == action]

    @property
    def created(self):
        return {hook["resource"]["addr"] for hook in self.steps("create")}

    @property
    def triggered(self):
        changes = (event["change"] for event in self.of_type("planned_change"))
        return {c["resource"]["addr"] for c in changes if c.get("reason") == "replace_triggered_by"}

    @property
    def announced(self):
        """The addresses that the first plan named as ones to destroy, now or in a later round."""
        plan = takewhile(lambda event: event["type"] != "change_summary", self.events)
        changes = [event["change"] for event in plan if event["type"] == "planned_change"]
        changes = [change for change in changes if change["action"] in ("delete", "replace")]
        preamble = takewhile(lambda event: event["type"] != "apply_start", self.events)
        changes += [event["change"] for event in preamble if event["type"] == "at_risk"]
        return {change["resource"]["addr"] for change in changes}

    def __str__(self):
        told = self.of_type("hazard", "diagnostic")
        objects = (
            " ".join(filter(None, map(each.get, ("serial", "type", "name", "data", "secret"))))
            for each in self.remote.objects.values()
        )
        lines = [
            "succeeded" if self.succeeded else "stopped" if self.was_stopped else "failed",
            *(event["@message"] for event in told),
            f"calls: {', '.join(map(str, self.remote.calls))}",
            f"provisioners: {', '.join(map(' '.join, self.provisioned.elements()))}",
            f"remote: {', '.join(objects)}",
        ]
        return "\n  ".join(lines)


def type_in(address):
    return next(part for part in address.split(".") if part.startswith("sim_"))
