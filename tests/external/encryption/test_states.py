"""What the commands do with an encrypted state."""

import json
import time

import pytest
from support import state_servers
from support.encrypted import CLEAR, ITEMS, PHRASE, PLANTED, USUAL, encrypt, leaks, method, uses


@pytest.fixture
def applied(project):
    encrypt(project.write(ITEMS), USUAL).apply()
    return project


def test_encryption_is_turned_on_rotated_and_turned_off(project):
    project.write(ITEMS).apply()
    project.apply("-var=n=2")
    assert leaks(project) == ["terraform.tfstate", "terraform.tfstate.backup"]
    assert "Not encrypted" in encrypt(project, USUAL).apply(status=1).text

    told = encrypt(project, method("a"), CLEAR, uses("state", "a", "clear")).apply("-var=n=2").text
    assert "Unencrypted method configured" in told and "0 added" in told
    assert leaks(project) == []

    encrypt(project, method("a"), method("b"), uses("state", "b", "a")).apply("-var=n=2")
    for name in ("terraform.tfstate", "terraform.tfstate.backup"):
        assert list(json.loads((project / name).read_text())["meta"]) == ["key_provider.pbkdf2.b"]

    encrypt(project, method("b"), CLEAR, uses("state", "clear", "b")).apply("-var=n=2")
    assert len(project.objects) == 2


def test_without_the_key_nothing_overwrites_the_state(applied):
    before, pulled = applied.state, applied.ordino("state", "pull").out
    encrypt(applied)
    assert "No encryption key" in applied.apply("-lock=false", status=1).text
    applied.ordino("state", "push", "-force", "-", stdin=pulled, status=1)
    wrong = encrypt(applied, USUAL.replace(PHRASE, PHRASE.upper())).apply(status=1).text
    assert "method.aes_gcm.a: The key is wrong" in wrong
    assert applied.state == before


@pytest.mark.slow
def test_a_pulled_state_is_clear_and_a_pushed_one_is_encrypted(applied, tmp_path):
    (copy := tmp_path / "copy").write_text(applied.ordino("state", "pull").out)
    applied.ordino("state", "mv", f"-state={copy}", "terraform_data.item", "terraform_data.b")
    assert PLANTED in copy.read_text()
    applied.ordino("state", "push", copy)
    applied.ordino("state", "mv", "-state-out=part", "terraform_data.b", "terraform_data.c")
    applied.ordino("workspace", "new", "-state=part", "other")
    assert PLANTED in applied.ordino("state", "show", "terraform_data.c[0]").out
    assert PLANTED in applied.ordino("show", "part").out
    assert leaks(applied) == []


def test_a_saved_plan_is_encrypted_like_the_state_unless_it_has_a_block(applied):
    applied.ordino("plan", "-out=saved", "-var=n=2")
    assert leaks(applied) == [] and "encrypted_data" in (applied / "saved").read_text()
    applied.ordino("-chdir=..", "check", applied / "saved")

    encrypt(applied, USUAL, CLEAR, uses("plan", "clear")).ordino("plan", "-out=open", "-var=n=2")
    assert leaks(applied) == ["open"]
    assert "would be written in the clear" in encrypt(applied).apply("open", status=1).text
    encrypt(applied, USUAL, uses("plan", "a"))
    assert "Not encrypted" in applied.apply("open", status=1).text
    assert "1 added" in applied.apply("saved").text


@pytest.mark.slow
def test_a_passphrase_that_is_asked_for_is_asked_once_and_never_logged(project):
    variable = 'variable "phrase" {\nsensitive = true\n}\nlocals { phrase = "${var.phrase}!" }'
    encrypt(
        project.write(ITEMS + variable),
        method("a", settings="passphrase = local.phrase"),
        uses("state", "a"),
    )
    told = project.apply(stdin=f"{PHRASE}\n", env={"TF_LOG": "TRACE"}).text
    assert told.count("Enter a value") == 1 and PHRASE not in told
    assert "needs var.phrase" in project.ordino("output", status=1).text
    assert project.ordino("output", "-raw", f"-var=phrase={PHRASE}", "n").out == "1"
    project.ordino("plan", "-out=saved", f"-var=phrase={PHRASE}")
    project.ordino("check", f"-var=phrase={PHRASE}", "saved")


def refuse_writes_once_a_step_has_begun(server, project):
    journals = project / ".terraform/journals"
    server.fault = lambda verb: 400 if verb == "POST" and journals.exists() else None


def test_a_killed_apply_leaves_an_encrypted_journal_that_recovers(project):
    """The backend takes no snapshot, so the finished step is nowhere but in the journal."""
    hung = """
        resource "terraform_data" "hung" {
          depends_on = [terraform_data.item]
          provisioner "local-exec" {
            command = "touch started; while [ -e started ]; do sleep 0.1; done"
          }
        }"""
    with state_servers.http_server() as server:
        backend = f'terraform {{\nbackend "http" {{ address = "{server.url}" }}\n}}'
        encrypt(project.write({"main.tf": ITEMS + backend, "hung.tf": hung}), USUAL).ordino("init")
        refuse_writes_once_a_step_has_begun(server, project)
        with project.start("ordino", "apply", "-auto-approve") as running:
            while not (project / "started").exists():
                assert running.poll() is None, running.stderr.read()
                time.sleep(0.02)
            running.kill()
        (project / "started").unlink()
        server.fault = lambda verb: None
        [journal] = (project / ".terraform/journals").iterdir()
        assert leaks(project) == [] and json.loads(server.state)["serial"] == 1
        assert b"terraform_data" not in journal.read_bytes()
        assert PLANTED in project.ordino("state", "journal", journal).out

        assert "No encryption key" in encrypt(project).ordino("state", "recover", status=1).text
        encrypt(project, method("a"), method("b"), uses("state", "b", "a"))
        assert "Recovered" in project.ordino("state", "recover").text
        assert not journal.exists() and PLANTED.encode() not in server.state
        assert "terraform_data.item[0]" in project.ordino("state", "list").out


def test_errored_tfstate_is_encrypted_and_can_be_pushed(project):
    with state_servers.http_server() as server:
        backend = f'terraform {{\nbackend "http" {{ address = "{server.url}" }}\n}}'
        encrypt(project.write(ITEMS + backend), USUAL).ordino("init")
        refuse_writes_once_a_step_has_begun(server, project)
        assert "state push errored.tfstate" in project.apply(status=1).text
        assert leaks(project) == []
        server.fault = lambda verb: None
        project.ordino("state", "push", "errored.tfstate")
        assert project.ordino("output", "-raw", "n").out == "1"
        assert PLANTED.encode() not in server.state


@pytest.mark.slow
def test_a_clear_state_that_moves_to_a_backend_leaves_nothing_clear(project):
    project.write(ITEMS).apply()
    with state_servers.http_server() as server:
        project.write(ITEMS + f'terraform {{\nbackend "http" {{ address = "{server.url}" }}\n}}')
        encrypt(project, method("a"), CLEAR, uses("state", "a", "clear"))
        project.ordino("init", "-migrate-state", "-force-copy")
        assert leaks(project) == [] and b"encrypted_data" in server.state
        assert encrypt(project, USUAL).ordino("output", "-raw", "n").out == "1"


def test_encryption_is_evidence_of_the_dialect(project):
    lock = 'provider "registry.terraform.io/hashicorp/null" { version = "3.0.0" }'
    assert project.ordino("version", env={"TF_ENCRYPTION": USUAL}).out.startswith("OpenTofu")
    encrypt(project.write({".terraform.lock.hcl": lock}), USUAL)
    assert project.ordino("version").out.startswith("OpenTofu")
    told = project.ordino("plan", env={"ORDINO_DIALECT": "terraform"}, status=1).text
    assert "Terraform has no state encryption" in told


def test_from_python(project):
    from ordino import api

    variable = 'variable "phrase" { ephemeral = true }'
    encrypt(
        project.write(ITEMS + variable),
        method("a", settings="passphrase = var.phrase"),
        uses("state", "a"),
    )
    plan = api.plan(project.path, variables={"phrase": PHRASE})
    plan.save(project / "saved")
    with pytest.raises(api.Error, match=r"needs\s+var.phrase"):
        api.read_plan(project / "saved", project.path)
    again = api.read_plan(project / "saved", project.path, variables={"phrase": PHRASE})
    again.save(project / "again")
    assert api.apply(again) == {"n": 1} and leaks(project) == []
