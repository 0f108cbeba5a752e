"""Plays a story with Ordino and a reference side by side, and requires the same of both.

After every step the two swap state files, so each always takes over from the other.

A story is a text of these lines, with each file's content below its `--` line:

    -- NAME                  write this file
    $ COMMAND                run a shell command in both folders
    > ARGUMENTS              run this command of the engines, such as `taint a.b`
    == FLAGS [=> OUTCOME]    plan and apply; the outcome is `plan fails`, `apply fails` or `any`
"""

import json
import re
import shlex
import subprocess
from collections import defaultdict

from support.project import Project

DIALECTS = {"tofu": "opentofu", "terraform": "terraform"}
_DIRECTIVE = re.compile(r"^(--|==|\$|>)(?: (.*))?\n", re.MULTILINE)
_RANDOM = re.compile(r'[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<="deposed": ")\w{8}')
_DOT_EDGE = re.compile(r'"\[root\] (.*)" -> "\[root\] (.*)"')
_VERBS = {"create": "create", "update": "update", "read": "read", "delete": "destroy"}
_STATE = "terraform.tfstate"


def play(story, folder, reference):
    ours, theirs = Project(folder / "ordino"), Project(folder / reference)
    ours.env = {"ORDINO_DIALECT": DIALECTS[reference], "ORDINO_ORDER": "terraform"}
    sides = {"ordino": ours, reference: theirs}
    faults = []
    _, *parts = _DIRECTIVE.split(story)
    for sign, line, content in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        line = line or ""
        if sign == "--":
            for project in sides.values():
                project.write({line: content})
        elif sign == "$":
            for project in sides.values():
                subprocess.run(line, shell=True, check=True, cwd=project.path)
        elif line == "init":
            for engine, project in sides.items():
                project.init(engine)
        else:
            flags, _, outcome = line.partition("=>")
            step = _command if sign == ">" else _plan_and_apply
            found, wanted = (step(p, engine, shlex.split(flags)) for engine, p in sides.items())
            said = f"{sign} {line}\nOrdino: {found.pop('said')}\n{reference}: {wanted.pop('said')}"
            if (outcome.strip() or "ok") not in (wanted["outcome"], "any"):
                faults += [said, f"The story is wrong: the reference says {wanted['outcome']}"]
            if differences := list(_differences(found, wanted)):
                faults += [said, *differences]
            _hand_over(theirs, ours, and_back=not differences)
    assert not faults, "\n".join(faults)


def _command(project, engine, arguments):
    done = project.run(engine, *arguments)
    return {"outcome": "ok", "said": done.err, "state": _stored(project)}


def _plan_and_apply(project, engine, flags):
    done = project.run(engine, "plan", "-json", "-input=false", "-out=plan", *flags, status=None)
    if done.status:
        return {"outcome": "plan fails", "said": _problems(done), "state": _stored(project)}
    plan = project.run(engine, "show", "-json", "plan").json
    if engine == "ordino":
        order = _our_order(project.ordino("order", "-json", "plan").json)
    else:
        order = _their_order(project.run(engine, "graph", "-plan=plan").out, plan)
    done = project.run(engine, "apply", "-json", "plan", status=None)
    _check_order_was_kept(order, done.events)
    log = project / "log"
    return {
        "outcome": "apply fails" if done.status else "ok",
        "said": _problems(done),
        "changes": _by_address(plan.get("resource_changes", ())),
        "drift": _by_address(plan.get("resource_drift", ())),
        "outputs": _without_random(plan.get("output_changes", {})),
        "order": dict.fromkeys(map(" before ".join, order), True),
        # A reference may report only one end where two objects of an address go at once.
        "done": sorted({_label(e) for e in done.events if e["type"] == "apply_complete"}),
        "state": _stored(project),
        "log": sorted(log.read_text().splitlines()) if log.exists() else [],
    }


def _problems(done):
    found = [event["diagnostic"] for event in done.events if event["type"] == "diagnostic"]
    return [f"{each['summary']}: {each['detail']}" for each in found if each["severity"] == "error"]


def _without_random(data):
    return json.loads(_RANDOM.sub("random", json.dumps(data)))


def _by_address(changes):
    return {c["address"] + " (deposed)" * ("deposed" in c): _without_random(c) for c in changes}


def _stored(project):
    path = project / _STATE
    if not path.exists() or not path.stat().st_size:
        return {"objects": {}, "providers": {}, "outputs": {}, "checks": {}}
    state = project.state
    checks = {
        check["config_addr"]: {
            "status": check["status"],
            **{each["object_addr"]: each for each in check["objects"] or ()},
        }
        for check in state.get("check_results") or ()
    }
    providers = {
        f"{r.get('module', '')} {r['type']}.{r['name']}": r["provider"]
        for r in state["resources"]
        if r["instances"]
    }
    # OpenTofu neither writes this field nor minds it.
    objects = {at: {"identity_schema_version": 0, **each} for at, each in project.objects.items()}
    found = {"objects": objects, "providers": providers, "outputs": state["outputs"]}
    return _without_random(found | {"checks": checks})


def _differences(found, wanted, path=""):
    if isinstance(found, dict) and isinstance(wanted, dict):
        for key in sorted(found.keys() | wanted.keys()):
            pair = (side.get(key, "(absent)") for side in (found, wanted))
            yield from _differences(*pair, f"{path}/{key}")
    elif found != wanted:
        yield f"{path}: Ordino has {found}, the reference {wanted}"


def _hand_over(theirs, ours, and_back):
    """After a fault both go on from the reference's state, so that later steps still count."""
    states = {
        side: (side / _STATE).read_bytes() for side in (theirs, ours) if (side / _STATE).exists()
    }
    if theirs in states:
        ours.write({_STATE: states[theirs]})
    if ours in states and and_back:
        theirs.write({_STATE: states[ours]})


def _our_order(report):
    steps = {
        step["id"]: f"{step['action']} {step['address']}" + " (deposed)" * bool(step["deposed"])
        for step in report["steps"]
        if step["action"] in _VERBS.values()
    }
    return _reachable([(edge["before"], edge["after"]) for edge in report["edges"]], steps)


def _their_order(dot, plan):
    waits = [(b.replace('\\"', '"'), a.replace('\\"', '"')) for a, b in _DOT_EDGE.findall(dot)]
    steps = {}
    for change in plan.get("resource_changes", ()):
        address, key = change["address"], change.get("deposed")
        for verb in filter(None, map(_VERBS.get, change["change"]["actions"])):
            if key:
                steps[f"{address} (destroy deposed {key})"] = f"destroy {address} (deposed)"
            else:
                steps[address + " (destroy)" * (verb == "destroy")] = f"{verb} {address}"
    # The old half of a create-first replacement has a key that the plan does not show.
    for node in {node for wait in waits for node in wait} - steps.keys():
        if " (destroy deposed " in node:
            steps[node] = f"destroy {node.partition(' (destroy deposed ')[0]}"
    return _reachable(waits, steps)


def _reachable(waits, steps):
    """Each pair of steps of which the second waits for the first, through whatever nodes."""
    followers = defaultdict(set)
    for before, after in waits:
        followers[before].add(after)
    pairs = set()
    for start, name in steps.items():
        behind, edge = set(), {start}
        while edge := set().union(*(followers[node] for node in edge)) - behind:
            behind |= edge
        pairs |= {(name, steps[node]) for node in behind & steps.keys() if steps[node] != name}
    return pairs


def _label(event):
    hook = event["hook"]
    return f"{_VERBS.get(hook['action'], hook['action'])} {hook['resource']['addr']}"


def _check_order_was_kept(order, events):
    # An event does not say whether its object is deposed.
    unclear = {s.removesuffix(" (deposed)") for pair in order for s in pair if "(deposed)" in s}
    started, ended = (
        {_label(e): moment for moment, e in enumerate(events) if e["type"] == kind}
        for kind in ("apply_start", "apply_complete")
    )
    for before, after in order:
        if {before, after} <= started.keys() - unclear:
            assert ended.get(before, len(events)) < started[after], f"{after} overtook {before}"
