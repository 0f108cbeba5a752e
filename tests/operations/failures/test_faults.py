"""What goes wrong around a real `ordino apply`."""

import json
import os
import resource
import shutil
import signal
import threading
import time
import zlib

import pytest
from support import fake_provider, state_servers
from support.project import finish

# `slow` ends when the file `go` appears.
GATED = """
resource "terraform_data" "quick" {}
resource "terraform_data" "slow" {
  input = terraform_data.quick.id
  provisioner "local-exec" {
    command = "touch waiting; for i in $(seq 1200); do test -e go && break; sleep 0.05; done"
  }
}
resource "terraform_data" "last" { input = terraform_data.slow.id }
"""
FAKE = """
terraform {
  required_providers {
    fake = { source = "example.com/test/fake" }
  }
}
"""
THINGS = """
resource "fake_thing" "good" { name = "good" }
resource "fake_thing" "bad" {
  name      = fake_thing.good.id
  misbehave = "%s"
}
"""


@pytest.fixture
def server():
    with state_servers.http_server() as running:
        yield running


def on_http(server):
    lines = (f'{name}address = "{server.url}"\n' for name in ("", "lock_", "unlock_"))
    return f'terraform {{\nbackend "http" {{\n{"".join(lines)}retry_max = 0\n}}\n}}\n'


def with_fake(project, text):
    fake_provider.add(mirror := project.path.parent / "mirror")
    project.write(FAKE + text).ordino("init", f"-plugin-dir={mirror}")
    return project


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_apply(project, **options):
    return project.start("ordino", "apply", "-auto-approve", start_new_session=True, **options)


def read_until(process, words):
    assert any(words in line for line in process.stdout)


def names(data):
    return [each["name"] for each in json.loads(data or "{}").get("resources", ())]


def test_a_kill_leaves_a_snapshot_a_lock_and_the_steps_in_flight(project, server):
    with_fake(project, on_http(server) + THINGS % "hang")
    apply = start_apply(project)
    read_until(apply, "fake_thing.bad: Creating")
    until(lambda: names(server.state) == ["good"])
    (journal,) = (project / ".terraform/journals").iterdir()
    assert journal.stat().st_mode & 0o077 == 0
    os.killpg(apply.pid, signal.SIGKILL)
    finish(apply, -signal.SIGKILL)

    id = json.loads(server.lock)["ID"]
    assert f"ordino force-unlock {id}" in project.ordino("plan", status=1).text
    block = 'import { to = fake_thing.bad id = "ID" }'
    assert block in project.ordino("state", "list").text
    project.ordino("force-unlock", "-force", id)
    assert block in project.ordino("plan").text
    assert not journal.exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_first_interrupt_stops_providers_saves_and_unlocks(project, server, number):
    later = 'resource "terraform_data" "later" { input = fake_thing.bad.id }'
    apply = start_apply(with_fake(project, on_http(server) + THINGS % "hang" + later))
    read_until(apply, "fake_thing.bad: Creating")
    # A terminal signals the whole group, and a supervisor only the command.
    (os.killpg if number == signal.SIGINT else os.kill)(apply.pid, number)
    assert "Stopped" in finish(apply, 1).text
    assert (names(server.state), server.lock) == (["good"], b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_at_the_question_unlocks(project, server, number):
    project.write(on_http(server) + GATED).ordino("init")
    apply = project.start("ordino", "apply")
    read_until(apply, "Only 'yes'")
    assert server.lock
    apply.send_signal(number)
    apply.wait(120)
    finish(apply, 1)
    assert (server.state, server.lock) == (b"", b"")


def test_the_second_interrupt_does_not_wait(project):
    apply = start_apply(with_fake(project, THINGS % "ignore-stop"))
    read_until(apply, "fake_thing.bad: Creating")
    apply.send_signal(signal.SIGINT)
    read_until(apply, "Interrupt again")
    apply.send_signal(signal.SIGINT)
    assert "Interrupted twice" in finish(apply, 1).text
    assert "to = fake_thing.bad" in project.ordino("state", "recover").text
    assert list(project.objects) == ["fake_thing.good"]


@pytest.mark.parametrize("when", ["create", "destroy"])
@pytest.mark.parametrize(("on_failure", "send"), [("fail", os.kill), ("continue", os.killpg)])
def test_the_first_interrupt_ends_a_command_and_unlocks(project, server, when, on_failure, send):
    text = f"""
    resource "terraform_data" "a" {{
      provisioner "local-exec" {{
        when       = {when}
        on_failure = {on_failure}
        command    = "echo $$ > partial; mv partial pid; exec sleep 100"
      }}
      provisioner "local-exec" {{
        when    = {when}
        command = "touch second"
      }}
    }}"""
    project.write(on_http(server) + text).ordino("init")
    if when == "destroy":
        project.apply()
        project.env["TF_CLI_ARGS_apply"] = "-destroy"
    apply = start_apply(project)
    until((project / "pid").exists)
    send(apply.pid, signal.SIGTERM)
    apply.wait(30)
    assert "terraform_data.a" in finish(apply, 1).err
    with pytest.raises(ProcessLookupError):
        os.kill(int((project / "pid").read_text()), 0)
    assert (names(server.state), server.lock) == (["a"], b"")
    assert (b"tainted" in server.state) == (when == "create")
    assert not (project / "second").exists()


@pytest.mark.parametrize("hung", ["POST", "UNLOCK"])
def test_nor_does_it_wait_for_the_backend(project, server, hung):
    # No snapshot has the output, so the last save always writes.
    project.write(on_http(server) + GATED + 'output "o" { value = 1 }').ordino("init")
    reached, over = threading.Event(), threading.Event()

    def hang(method):
        if method == hung and (project / "waiting").exists():
            reached.set()
            over.wait()
            return 503
        return None

    server.fault = hang
    apply = start_apply(project)
    try:
        until((project / "waiting").exists)
        apply.send_signal(signal.SIGINT)
        read_until(apply, "Interrupt again")
        assert reached.wait(60)
        apply.send_signal(signal.SIGTERM)
        apply.wait(60)
    finally:
        server.fault = lambda method: None
        over.set()
    assert "Interrupted twice" in finish(apply, 1).text
    server.lock = b""
    project.ordino("state", "recover")
    assert names(server.state) == ["quick", "slow"]


@pytest.mark.parametrize("fault", ["crash", "garbage", "wrong-type"])
def test_a_provider_that_gives_no_usable_answer(project, fault):
    assert "may exist" in with_fake(project, THINGS % fault).apply(status=1).text
    assert list(project.objects) == ["fake_thing.good"]
    assert "to = fake_thing.bad" in project.ordino("state", "list").text


@pytest.mark.parametrize(
    "command",
    [
        "workspace delete -force other",
        "init -force-copy",
        "state mv -state-out=terraform.tfstate.d/other/terraform.tfstate"
        " fake_thing.good fake_thing.c",
    ],
    ids=lambda command: command.split()[0],
)
def test_whatever_takes_a_journal_over_names_its_steps_in_flight(project, command):
    with_fake(project, THINGS % "crash").apply("-target=fake_thing.good")
    project.ordino("workspace", "new", "other")
    project.apply(status=1)
    project.ordino("workspace", "select", "default")
    if command.startswith("init"):
        project.write({"b.tf": 'terraform {\nbackend "local" { workspace_dir = "moved" }\n}'})
    assert "to = fake_thing.bad" in project.ordino(*command.split()).text


def test_a_backend_that_fails_stops_the_apply_and_loses_nothing(project, server, tmp_path):
    project.env["ORDINO_JOURNAL_DIR"] = str(journals := tmp_path / "journals")
    project.write(on_http(server) + GATED).ordino("init")
    server.fault = lambda method: method == "POST" and server.state and 503
    apply = start_apply(project)
    until(lambda: [method for method, _ in server.requests].count("POST") == 4)
    time.sleep(0.5)
    (project / "go").touch()
    failed = finish(apply, 1).text
    assert "503" in failed and str(journals) in failed and "ordino state recover" in failed
    server.fault = lambda method: None
    project.ordino("state", "recover")
    assert (names(server.state), list(journals.iterdir())) == (["quick", "slow"], [])


def refused(project, server):
    """An apply of which the backend has taken only the empty state that it began with."""
    text = 'resource "terraform_data" "a" {}\noutput "o" { value = { id = terraform_data.a.id } }'
    project.write(on_http(server) + text).ordino("init")
    server.fault = lambda method: method == "POST" and server.state and 503
    assert "ordino state push errored.tfstate" in project.apply(status=1).text
    server.fault = lambda method: None


@pytest.mark.parametrize("has_journal", [True, False])
def test_a_refused_state_is_left_to_be_pushed(project, server, has_journal):
    refused(project.write({"errored.tfstate": "earlier"}), server)
    assert (project / "errored.tfstate").stat().st_mode & 0o777 == 0o600
    assert [each.read_text() for each in project.path.glob("errored.*.backup")] == ["earlier"]
    if not has_journal:
        shutil.rmtree(project / ".terraform/journals")
    project.ordino("state", "push", "errored.tfstate")
    assert names(server.state) == ["a"]
    project.ordino("plan", "-detailed-exitcode")


def test_pushing_a_refused_state_undoes_nobodys_work(project, server):
    refused(project, server)
    shutil.rmtree(project / ".terraform/journals")
    project.write(on_http(server) + 'resource "terraform_data" "theirs" {}').apply()
    assert "-force" in project.ordino("state", "push", "errored.tfstate", status=1).text
    assert names(server.state) == ["theirs"]


def test_nothing_is_destroyed_or_left_while_the_backend_takes_no_write(project, server):
    project.write(on_http(server) + 'resource "terraform_data" "a" {}').ordino("init")
    project.apply()
    server.fault = lambda method: method == "POST" and 503
    failed = project.apply("-destroy", status=1).text
    assert "503" in failed and "Destroying..." not in failed
    assert not (project / "errored.tfstate").exists()


def test_after_a_lost_lock_the_work_of_both_is_kept(project, server):
    project.write(on_http(server) + GATED).ordino("init")
    colleague = project.copy("colleague").write(on_http(server) + GATED.replace("quick", "theirs"))
    apply = start_apply(project)
    until(lambda: "slow" in names(server.state))
    server.lock = b""
    colleague.apply("-target=terraform_data.theirs")
    (project / "go").touch()
    assert "lock was lost" in finish(apply, 1).text
    assert "ordino state recover" in project.ordino("plan", status=1).text
    assert "can be merged" in project.ordino("state", "recover", stdin="yes\n").text
    assert set(names(server.state)) >= {"quick", "slow", "theirs"}
    assert b"tainted" not in server.state


def test_a_disk_that_fills_up(project):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    project.write('resource "terraform_data" "a" { count = 100 }')
    project.env["PYTHONDONTWRITEBYTECODE"] = "1"
    failed = finish(start_apply(project, preexec_fn=cap), 1)
    assert "Failed to write the journal" in failed.text
    done = {line.partition(":")[0] for line in failed.out.splitlines() if "complete after" in line}
    assert done and done <= set(project.ordino("state", "list").out.split())
    project.apply()
    assert len(project.objects) == 100


def test_an_apply_outlives_its_reader(project):
    apply = start_apply(project.write(GATED))
    until((project / "waiting").exists)
    apply.stdout.close()
    apply.stdout = None
    (project / "go").touch()
    finish(apply)
    assert len(project.objects) == 3


def test_secrets_reach_no_output_and_files_are_private(project):
    secret, write_only = "marked-5ecret", "marked-wr1te-only"
    project.env |= {"TF_VAR_s": secret, "TF_VAR_e": write_only, "TF_LOG": "trace"}
    variables = 'variable "s" { sensitive = true }\nvariable "e" { ephemeral = true }\n'
    with_fake(
        project,
        variables
        + """
        resource "fake_thing" "a" {
          name     = "a"
          secret   = var.e
          settings = { note = var.s, token = var.s }
          provisioner "local-exec" { command = "cp .*.journal journal; echo ${var.s}" }
        }
        output "o" {
          value     = fake_thing.a.settings
          sensitive = true
        }
        """,
    )
    commands = ["plan -out=saved", "plan -json", "show saved", "order saved", "order -json saved"]
    commands += ["apply saved", "show", "output", "state show fake_thing.a"]
    commands += ["destroy -auto-approve -json"]
    for command in commands:
        assert "marked-" not in project.ordino(*command.split()).text, command
    assert secret in (project / "journal").read_text()
    for name in ("saved", "journal", "terraform.tfstate", "terraform.tfstate.backup"):
        assert (project / name).stat().st_mode & 0o077 == 0
    plan = zlib.decompress((project / "saved").read_bytes().partition(b"\n")[2])
    assert secret.encode() in plan and write_only.encode() not in plan
    for name in ("journal", "terraform.tfstate.backup"):
        assert write_only not in (project / name).read_text()


def test_files_that_existed_become_private(project):
    project.write('resource "terraform_data" "a" { input = 1 }').apply()
    project.write('resource "terraform_data" "a" { input = 2 }')
    files = [project / name for name in ("saved", "terraform.tfstate", "terraform.tfstate.backup")]
    for file in files:
        file.touch()
        file.chmod(0o644)
    project.ordino("plan", "-out=saved")
    project.apply("saved")
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 3
