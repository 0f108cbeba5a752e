"""Tries the curated claims of one provider on its real server, with Terraform as the engine.

Each trial has two objects, and all trials run side by side under names of their own:

    1. create the first
    2. create the second         an error that says it exists?     "refused"
    3. destroy the second
    4. plan the first again      is it gone, or changed?           "takes-over", or else "coexists"

A file in `samples` has the arguments of one object for each claim of each type, with NAME where the
trials differ, and NOWHERE for an address that refuses every call. It also has what must exist
`before`, and why some types are `untried`.
"""

import json
import re
import socket
import tomllib
from pathlib import Path
from typing import NamedTuple

from ordino.hazards.evidence.built_in_facts import CURATED
from ordino.hazards.evidence.facts import Facts

_EXISTS = re.compile(
    r"already|existing mount|in use|duplicate|keys present|conflict|keys exist|role creation",
    re.IGNORECASE,
)
_GONE = re.compile(r"not found|response was nil")


class Trial(NamedTuple):
    about: str
    first: tuple[str, dict]
    second: tuple[str, dict]
    expected: str | None
    """None for a clash of which the facts do not say how it ends."""
    is_destroyed: bool
    """Whether the second is. That is needed only to show that it takes the first along."""


class Samples:
    def __init__(self, provider):
        self.provider = provider
        file = tomllib.loads((Path(__file__).with_name("samples") / f"{provider}.toml").read_text())
        self.before = file.get("before", {})
        self.untried = {name for names in file["untried"].values() for name in names}
        self.by_type = {
            name: given if isinstance(given, list) else [given]
            for names, given in file["samples"].items()
            for name in names.split()
        }
        curated = tomllib.loads((CURATED / f"{provider}.toml").read_text())
        self.claims = {
            name: Facts().of(name).claims
            for name, entry in curated.items()
            if name != "format_version" and "claims" in entry
        }

    def trials(self):
        found, of_kind = [], {}
        for name, samples in self.by_type.items():
            for number, sample in enumerate(samples):
                claim = self.claims[name][number] if self.claims[name] else None
                own = name, sample
                fellow = of_kind.setdefault(claim.kind, own) if claim and claim.kind else own
                for about, first, spell, expected in _variants(claim, own, fellow):
                    text = f"try{len(found)}x"
                    pair = _named(first, text), _named(own, spell(text))
                    is_destroyed = not claim or claim.second_create == "takes-over"
                    about = f"{name}, claim {number}: {about}"
                    found.append(Trial(about, *pair, expected, is_destroyed))
        return found


def _variants(claim, own, fellow):
    if claim is None:
        yield "the same arguments", own, str, "coexists"
        return
    outcome = claim.second_create
    if fellow is not own:
        yield f"the name of a {fellow[0]}", fellow, str, outcome
        if claim.when:  # Such as a manifest, whose sample has only its name.
            return
    yield "the same name", own, str, outcome
    if "NAME" in json.dumps(own[1]):
        yield "another name", own, "{}y".format, "coexists"
    if claim.ignore_case:
        yield "another case", own, str.upper, outcome
    if claim.overlap:
        yield "a path inside", own, "{}/inner".format, outcome


def _named(sample, text):
    return sample[0], json.loads(json.dumps(sample[1]).replace("NAME", text))


def contradictions(project, samples, plugins):
    """What the server does that the facts do not say, as one line for each trial."""
    with socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        return _contradictions(project, samples, plugins, f"127.0.0.1:{nowhere.getsockname()[1]}")


def _contradictions(project, samples, plugins, nowhere):
    trials = samples.trials()

    def run(command, *sides, but=()):
        resources = {name: dict(blocks) for name, blocks in samples.before.items()}
        for number, trial in enumerate(trials):
            for side in sides:
                name, arguments = getattr(trial, side)
                if f"{side}{number}" not in but:
                    resources.setdefault(name, {})[f"{side}{number}"] = arguments
        project.write(
            {"main.tf.json": json.dumps({"resource": resources}).replace("NOWHERE", nowhere)}
        )
        if command == "init":
            return project.terraform("init", f"-plugin-dir={plugins}")
        flags = ["-auto-approve", "-refresh=false"] * (command == "apply")
        # PostgreSQL refuses two changes to one catalogue row at a time.
        flags += ["-parallelism=1"] * (samples.provider == "postgresql")
        done = project.terraform(command, "-json", *flags, status=None)
        assert "panic:" not in done.err, done.err
        return done.events

    run("init", "first")
    if samples.before:
        _expect_none(_errors(run("apply")))
    _expect_none(_errors(run("apply", "first")))
    applied = run("apply", "first", "second")
    refusals = _errors(applied)
    # One sample that cannot be planned would leave all the others untried.
    assert any(event["type"] == "apply_start" for event in applied), "\n".join(refusals.values())
    _expect_none({name: text for name, text in refusals.items() if not name.startswith("second")})
    gone = {*refusals, *(f"second{n}" for n, trial in enumerate(trials) if trial.is_destroyed)}
    _expect_none(_errors(run("apply", "first", "second", but=gone)))
    planned = run("plan", "first", "second", but=gone)
    # Some resources fail to read an object that is gone.
    unread = _errors(planned)
    _expect_none({name: text for name, text in unread.items() if not _GONE.search(text)})
    changes = (event["change"] for event in planned if event["type"] == "planned_change")
    harmed = {change["resource"]["resource_name"] for change in changes} | unread.keys()

    def outcome(number):
        if refusal := refusals.get(f"second{number}"):
            return "refused" if _EXISTS.search(refusal) else refusal
        return "takes-over" if f"first{number}" in harmed else "coexists"

    return [
        f"{trial.about}: {outcome(number)}, not {trial.expected}"
        for number, trial in enumerate(trials)
        if outcome(number)
        not in ([trial.expected] if trial.expected else ["refused", "takes-over"])
    ]


def _expect_none(errors):
    assert not errors, "\n".join(errors.values())


def _errors(events):
    """By the name of the resource."""
    found = (event["diagnostic"] for event in events if event["type"] == "diagnostic")
    return {
        each.get("address", each["summary"]).rpartition(".")[2]: " ".join(
            f"{each.get('address', '')} {each['summary']} {each['detail']}".split()
        )
        for each in found
        if each["severity"] == "error"
    }
