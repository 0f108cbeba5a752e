import asyncio
import itertools
import os
import signal
from pathlib import Path

import pytest
from support.roots import HERE, root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.state import InFlightStep, State, dump_state, open_store, parse_state

STATE = Path("terraform.tfstate")
JOURNAL = Path(".terraform.tfstate.journal")


def session_of(store, **options):
    return store.session("apply", version="1.0.0", **options)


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
def killed(store, make):
    """An apply that destroyed a.old, created a.new and was creating a.late."""

    def work():
        with session_of(store) as session:
            session.save(make.state("a.old", "a.kept"))
            for name, stored in (("a.old", None), ("a.new", make.object())):
                session.journal.begin(make.address(name), "create")
                session.journal.record({make.address(name): stored})
            session.journal.begin(make.address("a.late"), "create")
            die()

    assert in_child(work)


def test_a_step_does_not_rewrite_the_state(killed):
    assert names(on_disk()) == ["a.kept", "a.old"]


def test_a_read_replays_and_writes_nothing(store, killed):
    before = STATE.read_bytes(), JOURNAL.read_bytes()
    assert names(store.read()) == ["a.kept", "a.new"]
    assert (STATE.read_bytes(), JOURNAL.read_bytes()) == before


def test_a_session_stores_what_was_finished_and_names_the_rest(store, make, killed):
    read = store.read()
    with session_of(store) as session:
        assert session.in_flight == (InFlightStep(make.address("a.late"), "create"),)
        assert session.state == on_disk() == read
        assert not JOURNAL.exists()
    assert read.serial == 2


def test_a_journal_torn_anywhere_gives_its_whole_records(store, killed):
    whole, seen = JOURNAL.read_bytes(), []
    for size in range(len(whole) + 1):
        JOURNAL.write_bytes(whole[:size])
        seen.append(names(store.read()))
    steps = [found for found, _ in itertools.groupby(seen)]
    assert steps == [["a.kept", "a.old"], ["a.kept"], ["a.kept", "a.new"]]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b'"record"', b'"rec', "Line 3 of .* is damaged"),
        (b'"ordino_journal":1', b'"ordino_journal":9', "has format 9"),
    ],
)
def test_an_unreadable_journal_is_kept(store, killed, old, new, words):
    JOURNAL.write_bytes(JOURNAL.read_bytes().replace(old, new, 1))
    with pytest.raises(DiagnosticError, match=words), session_of(store):
        pass
    assert JOURNAL.exists()


@pytest.mark.parametrize(("field", "value"), [("serial", 2), ("lineage", "other")])
def test_anothers_change_is_never_overwritten(store, killed, field, value):
    theirs = on_disk()
    setattr(theirs, field, value)
    STATE.write_bytes(dump_state(theirs))
    with pytest.raises(DiagnosticError) as caught, session_of(store):
        pass
    for words in ("a.new was created", "a.old was removed", "a.late was in flight", JOURNAL.name):
        assert words in str(caught.value)
    assert on_disk() == theirs
    assert JOURNAL.exists()


def test_a_kill_at_any_point_of_a_save_loses_nothing(store, make):
    def work(countdown):
        def fatal(call):
            def wrapper(*arguments):
                if next(countdown, None) is None:
                    if call.__name__ == "pwrite":
                        call(arguments[0], arguments[1][: len(arguments[1]) // 2], arguments[2])
                    die()
                return call(*arguments)

            return wrapper

        with session_of(store) as session:
            session.journal.record({make.address("a.new"): make.object("recorded")})
            for name in ("pwrite", "fsync", "ftruncate", "unlink", "replace"):
                setattr(os, name, fatal(getattr(os, name)))
            # The saved object differs from the recorded one, as when dependencies are rewritten.
            session.save(make.state("a.old", "a.new"))

    torn = 0
    for calls in itertools.count():
        for path in Path().iterdir():
            path.unlink()
        with session_of(store) as session:
            session.save(make.state("a.old"))
        if not in_child(lambda calls=calls: work(iter(range(calls)))):
            break
        torn += not STATE.read_bytes().startswith(b"{")
        assert names(store.read()) == ["a.new", "a.old"]
        with session_of(store):
            assert names(store.read()) == ["a.new", "a.old"]
        assert (names(on_disk()), on_disk().serial) == (["a.new", "a.old"], 2)
        assert not JOURNAL.exists()
    assert torn >= 3


def test_a_failure_still_stores_the_records(store, make):
    with pytest.raises(ZeroDivisionError), session_of(store) as session:
        session.save(State())
        session.journal.record({make.address('a.a["<\\n"]#0badcafe'): make.object(private=b"\n")})
        raise ZeroDivisionError
    assert on_disk().objects == {make.address('a.a["<\\n"]#0badcafe'): make.object(private=b"\n")}
    assert not JOURNAL.exists()


def test_a_save_that_fails_keeps_the_journal(store, make):
    obstacle = Path(".terraform.tfstate.pending.tmp")
    with pytest.raises(DiagnosticError, match="next plan or apply"), session_of(store) as session:
        session.save(State())
        session.journal.record({make.address("a.a"): make.object()})
        obstacle.mkdir()
    obstacle.rmdir()
    assert names(store.read()) == ["a.a"]


def test_an_interrupt_does_not_hide_a_save_that_fails(store, make):
    with pytest.raises(DiagnosticError, match="state push"), session_of(store) as session:
        session.save(State())
        session.journal.record({make.address("a.a"): make.object()})
        Path(".terraform.tfstate.pending.tmp").mkdir()
        raise KeyboardInterrupt


def test_running_steps_outlast_a_save_and_an_interrupt(store, make):
    with pytest.raises(KeyboardInterrupt), session_of(store) as session:
        session.journal.begin(make.address("a.slow"), "create")
        session.save(make.state("a.done"))
        raise KeyboardInterrupt
    with session_of(store) as session:
        assert [str(step.address) for step in session.in_flight] == ["a.slow"]


def test_a_running_apply_keeps_its_journal(store, make):
    with session_of(store) as running:
        running.save(State())
        running.journal.record({make.address("a.a"): make.object()})
        running.journal.begin(make.address("a.b"), "create")
        with session_of(open_store(HERE, "local", {}), lock=False) as onlooker:
            assert (names(onlooker.state), onlooker.in_flight) == (["a.a"], ())
            with pytest.raises(DiagnosticError, match="Another apply"):
                onlooker.save(State())
        assert JOURNAL.exists()


def test_concurrent_steps_share_a_sync_that_covers_them(store, make, monkeypatch):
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

    with session_of(store) as session, monkeypatch.context() as patch:
        session.journal.begin(make.address("a.a[0]"), "create")
        patch.setattr(os, "fsync", lambda file: synced_sizes.append(os.fstat(file).st_size))
        asyncio.run(run(session.journal))


def test_a_merge_takes_only_what_nobody_else_has_touched(store, make):
    ours, theirs = make.object("ours"), make.object("theirs")

    def work():
        with session_of(store) as session:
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
    with session_of(store, approve_merge=lambda recovery: True) as session:
        assert sorted(a.instance.resource.name for a in session.recovery.conflicts) == [
            "clash",
            "gone",
            "replaced",
            "replaced",
        ]
    expected = dict.fromkeys(("a.free", "a.new"), ours)
    expected |= dict.fromkeys(("a.clash", "a.other", "a.replaced"), theirs)
    expected["a.gone"] = make.object("2")
    assert {str(address): stored for address, stored in on_disk().objects.items()} == expected
    assert b"ours" in session.recovery.set_aside_as.read_bytes()
    assert not JOURNAL.exists()


def test_what_a_snapshot_held_is_not_brought_back(store, make, monkeypatch):
    monkeypatch.setattr("ordino.external.state.session._SNAPSHOT_SECONDS", 0)

    def work():
        with session_of(store) as session:
            session.journal.record({make.address("a.a"): make.object()})
            while b'"saved"' not in JOURNAL.read_bytes():
                pass
            die()

    assert in_child(work)
    destroyed = on_disk()
    assert names(destroyed) == ["a.a"]
    destroyed.objects, destroyed.serial = {}, destroyed.serial + 1
    STATE.write_bytes(dump_state(destroyed))
    assert names(store.read()) == []


def test_a_journal_belongs_to_one_state(store, make):
    root = root_at(ORDINO_JOURNAL_DIR="kept")
    one, other = (open_store(root, "local", {}, workspace=w) for w in "ab")

    def work():
        with session_of(one) as session:
            session.journal.record({make.address("a.a"): make.object()})
            die()

    assert in_child(work)
    assert (names(one.read()), names(other.read())) == (["a.a"], [])
    one.journal_file.path.rename(other.journal_file.path)
    with pytest.raises(DiagnosticError, match="another backend or workspace"):
        other.read()


def test_what_was_destroyed_may_have_been_made_again(store, make):
    before = make.state("a.gone", "a.last", "a.first", "a.left#0badcafe", "a.failed_update")
    new, old = make.object("new"), before.objects[make.address("a.first")]
    records = [
        {"a.gone": None},
        {"a.last": None},
        {"a.last": new},
        {"a.first": new, "a.first#0badcafe": old},
        {"a.first#0badcafe": None},
        {"a.left#0badcafe": None},
        {"a.failed_create": None},
        {"a.new": new},
    ]

    def work():
        with session_of(store) as session:
            session.save(before)
            for record in records:
                session.journal.record({make.address(a): stored for a, stored in record.items()})
            die()

    assert in_child(work)
    theirs = on_disk()
    theirs.update({make.address("a.failed_create"): make.object("theirs")})
    theirs.serial += 1
    STATE.write_bytes(dump_state(theirs))
    with session_of(store, approve_merge=lambda recovery: True) as session:
        told = session.recovery.describe()
    lines = "  a.first was replaced\n  a.gone was removed\n  a.last was replaced"
    assert told.partition("cannot be decided")[2].endswith(lines) and "conflict" not in told
    theirs.update({make.address("a.left#0badcafe"): None, make.address("a.new"): new})
    assert on_disk().objects == theirs.objects


def test_a_rewrite_with_the_same_serial_is_noticed(store, make, killed):
    theirs = on_disk()
    theirs.update({make.address("a.old"): make.object("theirs")})
    STATE.write_bytes(dump_state(theirs))
    with pytest.raises(DiagnosticError, match="same serial"):
        store.read()


def test_the_state_is_marked_only_while_objects_are_destroyed(store, make):
    with session_of(store) as session:
        session.save(make.state("a.old"))
        session.journal.begin(make.address("a.old"), "delete")
        assert b"ordino_apply_in_progress" in store.backend.fetch()
        assert b"ordino" not in dump_state(store.read())
        session.journal.record(
            {make.address("a.old"): session.state.objects[make.address("a.old")]}
        )
        session.save(session.state)
        assert b"ordino" not in store.backend.fetch()
