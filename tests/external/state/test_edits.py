import subprocess
from pathlib import Path

import pytest
from support import tools

from ordino.base.addresses import parse_instance, parse_target
from ordino.base.diagnostics import DiagnosticError
from ordino.external.state import (
    State,
    dump_state,
    move,
    parse_state,
    remove,
    select,
    taint,
    untaint,
)


@pytest.fixture
def state(make):
    state = make.state(
        "t.one",
        "t.one#0badcafe",
        "t.many[0]",
        "t.many[10]",
        "t.many[2]",
        "t.half#0badcafe",
        "data.t.one",
        "module.m.t.one",
        "module.m.module.inner.t.one",
        'module.keyed["a"].t.one',
        'module.keyed["b"].t.one',
    )
    for name, after in {
        "t.on_one": ["t.one", "data.t.one"],
        "t.on_one#0badcafe": ["t.one"],
        "t.on_many": ["t.many"],
        "t.on_inner": ["module.m.module.inner.t.one"],
        "t.on_keyed": ["module.keyed.t.one"],
    }.items():
        state.objects[make.address(name)] = make.object(after=after, tainted=name == "t.on_many")
    state.lineage, state.serial, state.terraform_version = "lineage", 1, "1.11.5"
    return state


def run(state, command):
    match command.split():
        case ["state", "list", *targets]:
            return select(state, [*map(parse_target, targets)])
        case ["state", "rm", *targets]:
            return remove(state, [*map(parse_target, targets)])
        case ["state", "mv", source, destination]:
            return move(state, parse_target(source), parse_target(destination))
        case [verb, *flags, address]:
            edit = {"taint": taint, "untaint": untaint}[verb]
            return edit(state, parse_instance(address), allow_missing=bool(flags))


ACCEPTED = [
    "state list",
    "state list t.many module.keyed t.half",
    "state list module.m",
    "state rm t.one t.absent",
    "state rm t.many[2]",
    'state rm module.keyed["a"] module.m',
    "state mv t.one t.two",
    "state mv t.one t.many[1]",
    "state mv t.one t.many",
    "state mv t.many module.new.t.many",
    "state mv t.many[2] t.single",
    "state mv module.m module.keyed[0]",
    "state mv module.m module.m.module.deeper",
    'state mv module.keyed["a"] module.plain',
    'state mv module.keyed["a"].t.one t.two',
    "taint t.one",
    "taint -allow-missing t.absent",
    "untaint t.on_many",
]
REFUSED = {
    "state list t.oen": 'Did you mean "t.one"',
    "state list t.many[1]": "Unknown resource instance",
    "state list module.absent": "Unknown module",
    "state rm t.absent": "holds nothing at t.absent",
    "state mv t.absent t.two": "holds nothing at t.absent",
    "state mv module.keyed module.other": "holds nothing at module.keyed",
    "state mv t.one t.one": "already holds",
    "state mv t.one t.half": "already holds",
    "state mv t.many t.one": "already holds",
    "state mv t.many t.new[0]": r"such as t.many\[0\]",
    "state mv t.one u.one": "keep its type",
    "state mv data.t.one t.two": "keep its mode",
    "state mv t.one module.new": "cannot become a module",
    "state mv module.m t.two": "only to a module",
    'state mv module.m module.keyed["a"]': "already holds",
    "taint data.t.one": "data source",
    "taint t.many": "no instance t.many",
    "taint -allow-missing t.half": "only deposed",
    "untaint t.one": "not tainted",
}


@pytest.mark.parametrize(("command", "words"), REFUSED.items())
def test_a_refusal_changes_nothing(state, command, words):
    before = state.copy()
    with pytest.raises(DiagnosticError, match=words):
        run(state, command)
    assert state == before


@pytest.mark.tools
@pytest.mark.parametrize("command", [*ACCEPTED, *REFUSED])
def test_as_in_opentofu(state, command, tmp_path):
    file = Path(tmp_path, "terraform.tfstate")
    file.write_bytes(dump_state(state))
    arguments = [tools.tofu(), *command.split()]
    theirs = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert (theirs.returncode == 0) == (command in ACCEPTED), theirs.stderr
    if command in ACCEPTED:
        result = run(state, command)
        assert parse_state(file.read_bytes(), "theirs").objects == state.objects
        if command.startswith("state list"):
            assert theirs.stdout.split() == list(map(str, result))
        if command.startswith("state mv"):
            assert f"moved {len(result)} object" in theirs.stdout


def test_a_move_into_another_state(state, make):
    other = State()
    [made] = move(state, parse_target("t.one"), parse_target("t.one"), other)
    assert str(made.destination) == "t.one"
    assert set(other.objects) == {make.address("t.one"), make.address("t.one#0badcafe")}
    assert other.objects.keys().isdisjoint(state.objects)
