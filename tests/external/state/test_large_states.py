"""A large state is read and written in pieces, with the same result as a whole one."""

import json
import tracemalloc
from pathlib import Path

import pytest

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import local
from ordino.external.state import CLEAR, State, StoredOutput, dump_state, parse_state
from ordino.external.state.large_states import read_in_pieces
from ordino.language.values import from_python

STATE = Path("terraform.tfstate")


def chain(make, length):
    names = [f"a.link{n:04}" for n in range(length)]
    objects = {make.address(name): make.object(name, names[:n]) for n, name in enumerate(names)}
    outputs = {"resources": StoredOutput(from_python([{"a": 1}, {"b": "\n  ]"}]))}
    return State(objects, outputs, lineage="x", serial=1, extra={"last": [{"a": 1}, {"b": 2}]})


@pytest.fixture
def text(make, monkeypatch):
    monkeypatch.setattr(local, "PIECE_SIZE", 701)
    return dump_state(chain(make, 60))


def test_the_layout_is_that_of_a_whole_document(text):
    assert text.decode() == json.dumps(json.loads(text), indent=2) + "\n"


@pytest.mark.parametrize("size", [701, 1000, 4096, 30_000])
def test_pieces_give_the_whole(store, text, monkeypatch, size):
    monkeypatch.setattr(local, "PIECE_SIZE", size)
    STATE.write_bytes(text)
    assert read_in_pieces(store.backend, CLEAR) == parse_state(text, "whole")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text.rstrip(),
        lambda text: json.dumps(json.loads(text)).encode(),
        lambda text: json.dumps(json.loads(text), indent=1).encode(),
        lambda text: json.dumps(json.loads(text), indent=4).encode(),
    ],
)
def test_any_other_layout_gives_the_same(store, text, save):
    STATE.write_bytes(save(text))
    assert store.read() == parse_state(text, "whole")


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (lambda text: text[: len(text) // 2], "ends before"),
        (lambda text: text.replace(b'"name": "link0059"', b'"name": "link0000"'), "twice"),
        (lambda text: text.replace(b'}\n  ],\n  "check', b'},\n  ],\n  "check'), "at line"),
    ],
)
def test_damage_is_told(store, text, damage, told):
    STATE.write_bytes(damage(text))
    with pytest.raises(DiagnosticError) as failure:
        store.read()
    assert told in failure.value.diagnostics[0].detail


def test_a_write_between_two_pieces_is_noticed(store, text):
    STATE.write_bytes(text)
    pieces = store.backend.fetch_pieces()
    next(pieces)
    stamp = STATE.stat().st_ctime_ns
    while STATE.stat().st_ctime_ns == stamp:
        STATE.write_bytes(text)
    with pytest.raises(DiagnosticError):
        list(pieces)


def test_the_text_is_never_held_whole(store, make, monkeypatch):
    monkeypatch.setattr(local, "PIECE_SIZE", 1 << 16)
    STATE.write_bytes(before := dump_state(chain(make, 1000)))
    tracemalloc.start()
    try:
        with store.session("apply", version="1.0.0") as session:
            session.state.outputs.clear()
            session.save(session.state)
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak - held < len(before) / 2
    assert Path("terraform.tfstate.backup").read_bytes() == before
    assert store.read().objects == chain(make, 1000).objects
