import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.roots import HERE, root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import StatePaths, decode_settings
from ordino.external.state import State, StoredOutput, open_store, parse_state, read_outputs
from ordino.language.values import from_python, null, string

STATE = Path("terraform.tfstate")
BACKUP = Path("terraform.tfstate.backup")
DATA = Path(".terraform")
TRY_LOCK = "import fcntl; fcntl.lockf(open('terraform.tfstate', 'r+'), fcntl.LOCK_EX|fcntl.LOCK_NB)"


def save(store, state, **options):
    with store.session("apply", version="1.0.0", **options) as session:
        session.save(state)
        return session.state


def files():
    return sorted(path.name for path in Path().iterdir())


def locked_for_others():
    result = subprocess.run([sys.executable, "-c", TRY_LOCK], capture_output=True, text=True)
    return "BlockingIOError" in result.stderr


@pytest.mark.parametrize("lock", [True, False])
def test_a_mere_plan_leaves_nothing(store, lock):
    with store.session("plan", version="1.0.0", lock=lock) as session:
        assert session.state == State()
    assert store.read() == State()
    assert files() == []


@pytest.mark.parametrize("lock", [True, False])
def test_the_serial_rises_only_with_a_change(store, make, lock):
    first = save(store, make.state("a.a"), lock=lock)
    assert (first.serial, first.terraform_version, files()) == (1, "1.0.0", [STATE.name])
    assert save(store, make.state("a.a"), lock=lock) == first
    assert files() == [STATE.name]
    second = save(store, make.state("a.b"), lock=lock)
    assert (second.serial, second.lineage) == (2, first.lineage)
    assert store.read() == second


def test_an_edit_of_the_sessions_own_state_counts_as_a_change(store, make):
    save(store, make.state("a.a", "a.b"))
    with store.session("rm", version="1.0.0") as session:
        del session.state.objects[make.address("a.a")]
        session.save(session.state)
    assert list(store.read().objects) == [make.address("a.b")]


def test_the_backup_is_the_state_from_before_the_command(store, make):
    save(store, make.state("a.a"))
    before = STATE.read_bytes()
    with store.session("apply", version="1.0.0") as session:
        session.save(make.state("a.b"))
        session.save(make.state("a.c"))
    assert BACKUP.read_bytes() == before


def test_every_file_is_private(store, make):
    save(store, make.state("a.a"))
    with store.session("apply", version="1.0.0") as session:
        session.save(make.state("a.b"))
        session.journal.begin(make.address("a.c"), "create")
        assert [path.stat().st_mode & 0o777 for path in Path().iterdir()] == [0o600] * 4


def test_an_unreadable_state_is_left_alone(store):
    STATE.write_text('{"version": 5}')
    with pytest.raises(DiagnosticError, match="format 5"):
        save(store, State())
    assert (files(), STATE.read_text()) == ([STATE.name], '{"version": 5}')


def test_a_directory_is_not_a_state(store):
    STATE.mkdir()
    for attempt in (store.read, lambda: save(store, State())):
        with pytest.raises(DiagnosticError, match="Is a directory"):
            attempt()


def test_the_lock_outlasts_saves_and_reads_of_the_same_file(store, make):
    state = make.state("a.a")
    state.outputs["o"] = StoredOutput(string("v"))
    with store.session("apply", version="1.0.0") as session:
        session.save(state)
        Path("link").symlink_to(STATE)
        assert read_outputs(HERE, "local", from_python({"path": "link"}), "default") == {
            "o": string("v")
        }
        assert store.read().serial == 1
        assert locked_for_others()
    assert not locked_for_others()


def test_a_state_file_deleted_under_the_lock_is_written_again(store, make):
    with store.session("apply", version="1.0.0") as session:
        session.save(make.state("a.a"))
        STATE.unlink()
        session.save(make.state("a.a", "a.b"))
        assert locked_for_others()
    assert len(store.read().objects) == 2


def test_a_held_lock_names_its_holder(store):
    with store.session("OperationTypeApply", version="1.0.0"):
        info = json.loads(Path(".terraform.tfstate.lock.info").read_text())
        with pytest.raises(DiagnosticError) as caught:
            save(open_store(HERE, "local", {}), State())
        assert locked_for_others()
    assert list(info) == ["ID", "Operation", "Info", "Who", "Version", "Created", "Path"]
    for words in ("OperationTypeApply", info["Who"], info["Created"], "-lock-timeout"):
        assert words in str(caught.value)


def test_a_lock_timeout_waits_for_the_holder(store, make):
    STATE.touch()
    hold = TRY_LOCK.replace("open(", "f := open(") + "; print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(DiagnosticError, match=r"(?s)left no word.*after 0\.1s"):
            save(store, State(), lock_timeout=0.1)
        threading.Timer(0.2, os.write, (holder.stdin.fileno(), b"\n")).start()
        assert save(store, make.state("a.a"), lock_timeout=60).serial == 1


RACER = """
import sys
from pathlib import Path
from ordino.external.state import open_store
from ordino.external.state import StoredOutput
from ordino.language.values import TRUE
from ordino.base.root import Root
store = open_store(Root(Path(), {}), "local", {})
for turn in range(4):
    with store.session("apply", version="1.0.0", lock_timeout=60) as session:
        if turn:
            session.state.outputs[f"{sys.argv[1]}{turn}"] = StoredOutput(TRUE)
            session.save(session.state)
"""


def test_racing_processes_lose_no_update(store):
    racers = [subprocess.Popen([sys.executable, "-c", RACER, name]) for name in "abcd"]
    assert [racer.wait() for racer in racers] == [0] * 4
    state = store.read()
    assert (len(state.outputs), state.serial) == (12, 12)


@pytest.mark.usefixtures("store")
class TestPaths:
    def test_the_path_setting(self, make):
        save(open_store(HERE, "local", {"path": "a/b.json"}), make.state("a.a"))
        assert parse_state(Path("a/b.json").read_bytes(), "").serial == 1

    def test_state_out_leaves_the_source_as_it_is(self, make):
        first = save(open_store(HERE, "local", {}, paths=StatePaths(state="in")), make.state("a.a"))
        before = Path("in").read_bytes()
        apart = open_store(
            HERE, "local", {}, paths=StatePaths(state="in", state_out="out", backup="-")
        )
        assert save(apart, make.state("a.a")) == first == parse_state(Path("out").read_bytes(), "")
        assert save(apart, make.state("a.b")).serial == 2
        assert (files(), Path("in").read_bytes(), apart.read()) == (["in", "out"], before, first)

    def test_the_state_commands_always_make_a_backup(self, store, make):
        save(store, make.state("a.a"))
        save(
            open_store(HERE, "local", {}, paths=StatePaths(backup="-", dated_backup=True)), State()
        )
        assert len(list(Path().glob("terraform.tfstate.[0-9]*.backup"))) == 1

    @pytest.mark.parametrize(
        ("kind", "settings", "options", "words"),
        [
            ("swift", {}, {}, 'backend "swift"'),
            ("local", {"paht": string("x")}, {}, 'Did you mean "path"'),
            ("local", {"path": string("")}, {}, "not empty"),
            ("local", {"path": from_python([])}, {}, "to be a string"),
            ("local", {}, {"paths": StatePaths(backup="./terraform.tfstate")}, "its own backup"),
            ("local", {}, {"workspace": "../x"}, "cannot name a workspace"),
        ],
    )
    def test_refusals(self, kind, settings, options, words):
        with pytest.raises(DiagnosticError, match=words):
            open_store(HERE, kind, decode_settings(kind, settings), **options)

    def test_a_selected_workspace_is_used_unless_overridden(self):
        DATA.mkdir()
        (DATA / "environment").write_bytes(b"\xef\xbb\xbfstaging\r\n")
        save(open_store(HERE, "local", {}), State())
        assert Path("terraform.tfstate.d/staging/terraform.tfstate").exists()
        assert open_store(root_at(TF_WORKSPACE="default"), "local", {}).read() == State()

    def test_outputs_of_another_workspace(self):
        other = open_store(
            HERE, "local", {}, paths=StatePaths(state="terraform.tfstate.d/w/terraform.tfstate")
        )
        save(other, State(outputs={"o": StoredOutput(string("v"))}))
        assert read_outputs(HERE, "local", null(), "w") == {"o": string("v")}
        assert read_outputs(HERE, "local", null(), "default") is None


@pytest.mark.parametrize(
    ("before", "after"), [(0o644, 0o600), (0o640, 0o640), (0o664, 0o660), (0o666, 0o660)]
)
def test_a_write_narrows_the_mode_but_keeps_a_group_that_shares(store, make, before, after):
    (path := Path("terraform.tfstate")).touch()
    path.chmod(before)
    with store.session("test", version="1.0.0") as session:
        session.save(make.state("a.b"))
    assert path.stat().st_mode & 0o777 == after
