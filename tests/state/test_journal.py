import asyncio
import itertools
import os
import signal
from pathlib import Path

import pytest

from ordino._diagnostics import DiagnosticError
from ordino._state import StartedStep, State, dump_state, open_backend, parse_state

STATE = Path("terraform.tfstate")
JOURNAL = Path(".terraform.tfstate.journal")


def session_of(backend, **options):
    return backend.session("apply", version="1.0.0", **options)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def in_child(work):
    """Whether it was killed before it was done."""
    if (child := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def names(state):
    return sorted(map(str, state.objects))


def on_disk():
    return parse_state(STATE.read_bytes(), "state")


@pytest.fixture
def killed(backend, make):
    """An apply that destroyed a.old, created a.new and was creating a.late."""

    def work():
        with session_of(backend) as session:
            session.save(make.state("a.old", "a.kept"))
            for name, stored in (("a.old", None), ("a.new", make.object())):
                session.journal.begin(make.address(name), "create")
                session.journal.record({make.address(name): stored})
            session.journal.begin(make.address("a.late"), "create")
            die()

    assert in_child(work)


def test_a_step_does_not_rewrite_the_state(killed):
    assert names(on_disk()) == ["a.kept", "a.old"]


def test_a_read_replays_and_writes_nothing(backend, killed):
    before = STATE.read_bytes(), JOURNAL.read_bytes()
    assert names(backend.read()) == ["a.kept", "a.new"]
    assert (STATE.read_bytes(), JOURNAL.read_bytes()) == before


def test_a_session_stores_what_was_finished_and_names_the_rest(backend, make, killed):
    read = backend.read()
    with session_of(backend) as session:
        assert session.interrupted == (StartedStep(make.address("a.late"), "create"),)
        assert session.state == on_disk() == read
        assert not JOURNAL.exists()
    assert read.serial == 2


def test_a_journal_torn_anywhere_gives_its_whole_records(backend, killed):
    whole, seen = JOURNAL.read_bytes(), []
    for size in range(len(whole) + 1):
        JOURNAL.write_bytes(whole[:size])
        seen.append(names(backend.read()))
    steps = [found for found, _ in itertools.groupby(seen)]
    assert steps == [["a.kept", "a.old"], ["a.kept"], ["a.kept", "a.new"]]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b'"record"', b'"rec', "Line 3 of .* is damaged"),
        (b'"ordino_journal":1', b'"ordino_journal":2', "has format 2"),
    ],
)
def test_an_unreadable_journal_is_kept(backend, killed, old, new, words):
    JOURNAL.write_bytes(JOURNAL.read_bytes().replace(old, new, 1))
    with pytest.raises(DiagnosticError, match=words), session_of(backend):
        pass
    assert JOURNAL.exists()


@pytest.mark.parametrize(("field", "value"), [("serial", 2), ("lineage", "other")])
def test_anothers_change_is_never_overwritten(backend, killed, field, value):
    theirs = on_disk()
    setattr(theirs, field, value)
    STATE.write_bytes(dump_state(theirs))
    with pytest.raises(DiagnosticError) as caught, session_of(backend):
        pass
    for words in ("a.new was created", "a.old was removed", "a.late was in flight", JOURNAL.name):
        assert words in str(caught.value)
    assert on_disk() == theirs
    assert JOURNAL.exists()


def test_a_kill_at_any_point_of_a_save_loses_nothing(backend, make):
    def work(countdown):
        def fatal(call):
            def wrapper(*arguments):
                if next(countdown, None) is None:
                    if call.__name__ == "pwrite":
                        call(arguments[0], arguments[1][: len(arguments[1]) // 2], arguments[2])
                    die()
                return call(*arguments)

            return wrapper

        with session_of(backend) as session:
            session.journal.record({make.address("a.new"): make.object("recorded")})
            for name in ("pwrite", "fsync", "ftruncate", "unlink", "replace"):
                setattr(os, name, fatal(getattr(os, name)))
            # The saved object differs from the recorded one, as when dependencies are rewritten.
            session.save(make.state("a.old", "a.new"))

    torn = 0
    for calls in itertools.count():
        for path in Path().iterdir():
            path.unlink()
        with session_of(backend) as session:
            session.save(make.state("a.old"))
        if not in_child(lambda calls=calls: work(iter(range(calls)))):
            break
        torn += not STATE.read_bytes().startswith(b"{")
        assert names(backend.read()) == ["a.new", "a.old"]
        with session_of(backend):
            assert names(backend.read()) == ["a.new", "a.old"]
        assert (names(on_disk()), on_disk().serial) == (["a.new", "a.old"], 2)
        assert not JOURNAL.exists()
    assert torn >= 3


def test_a_failure_still_stores_the_records(backend, make):
    with pytest.raises(ZeroDivisionError), session_of(backend) as session:
        session.save(State())
        session.journal.record({make.address('a.a["<\\n"]#0badcafe'): make.object(private=b"\n")})
        raise ZeroDivisionError
    assert on_disk().objects == {make.address('a.a["<\\n"]#0badcafe'): make.object(private=b"\n")}
    assert not JOURNAL.exists()


def test_a_save_that_fails_keeps_the_journal(backend, make):
    obstacle = Path(".terraform.tfstate.pending.tmp")
    with pytest.raises(DiagnosticError, match="next plan or apply"), session_of(backend) as session:
        session.save(State())
        session.journal.record({make.address("a.a"): make.object()})
        obstacle.mkdir()
    obstacle.rmdir()
    assert names(backend.read()) == ["a.a"]


def test_running_steps_outlast_a_save_and_an_interrupt(backend, make):
    with pytest.raises(KeyboardInterrupt), session_of(backend) as session:
        session.journal.begin(make.address("a.slow"), "create")
        session.save(make.state("a.done"))
        raise KeyboardInterrupt
    with session_of(backend) as session:
        assert [str(step.address) for step in session.interrupted] == ["a.slow"]


def test_a_running_apply_keeps_its_journal(backend, make):
    with session_of(backend) as running:
        running.save(State())
        running.journal.record({make.address("a.a"): make.object()})
        running.journal.begin(make.address("a.b"), "create")
        with session_of(open_backend("local", {}, Path(".terraform")), lock=False) as onlooker:
            assert (names(onlooker.state), onlooker.interrupted) == (["a.a"], ())
            with pytest.raises(DiagnosticError, match="Another apply"):
                onlooker.save(State())
        assert JOURNAL.exists()


def test_concurrent_steps_share_a_sync_that_covers_them(backend, make, monkeypatch):
    synced_sizes = []

    async def step(journal, index):
        await asyncio.sleep(0 if index < 50 else 0.001)
        journal.record({make.address(f"a.a[{index}]"): make.object()})
        size = JOURNAL.stat().st_size
        await journal.sync()
        assert max(synced_sizes) >= size

    async def run(journal):
        await asyncio.gather(*(step(journal, index) for index in range(100)))
        count = len(synced_sizes)
        await journal.sync()
        assert len(synced_sizes) == count < 50

    with session_of(backend) as session, monkeypatch.context() as patch:
        session.journal.begin(make.address("a.a[0]"), "create")
        patch.setattr(os, "fsync", lambda file: synced_sizes.append(os.fstat(file).st_size))
        asyncio.run(run(session.journal))


def test_a_merge_takes_only_what_nobody_else_has_touched(backend, make):
    ours, theirs = make.object("ours"), make.object("theirs")

    def work():
        with session_of(backend) as session:
            session.save(make.state("a.free", "a.clash", "a.gone", "a.replaced"))
            for name in ("a.free", "a.clash", "a.new", "a.replaced", "a.replaced#0badcafe"):
                session.journal.record({make.address(name): ours})
            session.journal.record({make.address("a.gone"): None})
            die()

    assert in_child(work)
    changed = on_disk()
    changed.update({make.address(name): theirs for name in ("a.clash", "a.other", "a.replaced")})
    changed.serial += 1
    STATE.write_bytes(dump_state(changed))
    with session_of(backend, approve_merge=lambda recovery: True) as session:
        assert sorted(a.instance.resource.name for a in session.recovery.conflicts) == [
            "clash",
            "replaced",
            "replaced",
        ]
    expected = dict.fromkeys(("a.free", "a.new"), ours)
    expected |= dict.fromkeys(("a.clash", "a.other", "a.replaced"), theirs)
    assert {str(address): stored for address, stored in on_disk().objects.items()} == expected
    assert b"ours" in session.recovery.set_aside_as.read_bytes()
    assert not JOURNAL.exists()


def test_what_a_snapshot_held_is_not_brought_back(backend, make, monkeypatch):
    monkeypatch.setattr("ordino._state.session._SNAPSHOT_SECONDS", 0)

    def work():
        with session_of(backend) as session:
            session.journal.record({make.address("a.a"): make.object()})
            while b'"saved"' not in JOURNAL.read_bytes():
                pass
            die()

    assert in_child(work)
    destroyed = on_disk()
    assert names(destroyed) == ["a.a"]
    destroyed.objects, destroyed.serial = {}, destroyed.serial + 1
    STATE.write_bytes(dump_state(destroyed))
    assert names(backend.read()) == []


def test_a_journal_belongs_to_one_state(backend, make):
    environ = {"ORDINO_JOURNAL_DIR": "kept"}
    one, other = (open_backend("local", {}, Path(), workspace=w, environ=environ) for w in "ab")

    def work():
        with session_of(one) as session:
            session.journal.record({make.address("a.a"): make.object()})
            die()

    assert in_child(work)
    assert (names(one.read()), names(other.read())) == (["a.a"], [])
    one.journal_path.rename(other.journal_path)
    with pytest.raises(DiagnosticError, match="another backend or workspace"):
        other.read()
