"""Whatever a release has stored must open whole in every later one.

The files in `first_release` are as commit 9e99306 wrote them or, for settings and facts, read them.
Those in `encrypted` are as the first version with encryption wrote them.
Never write them again with newer code: a new format gets a new directory.
"""

import json
import shutil
from contextlib import closing
from pathlib import Path

from support.roots import root_at

from ordino.external.state import dump_state, open_store, read_state_file
from ordino.hazards import Facts
from ordino.hazards.evidence.type_facts import Claim, InUse, SecondCreate, TypeFacts
from ordino.operations.project_settings import AllowedHazard, OrderMode, Settings, read_settings

RELEASED = Path(__file__).with_name("first_release")


def restore(project, name):
    shutil.copytree(RELEASED / name, project.path, dirs_exist_ok=True)
    return project


def test_a_state_is_understood_and_written_back_as_it_was():
    path = RELEASED / "state/terraform.tfstate"
    state = read_state_file(path)
    assert dump_state(state) == path.read_bytes()
    # Unknown fields are written back too, so equal bytes alone would not show that all was read.
    assert not state.extra and not state.resource_extra
    assert not any(each.extra for each in (*state.objects.values(), *state.outputs.values()))
    assert {(str(a.instance), a.deposed, each.tainted) for a, each in state.objects.items()} == {
        ('module.part["east"].terraform_data.counted[0]', None, False),
        ('module.part["east"].terraform_data.counted[1]', None, False),
        ("terraform_data.replaced", None, True),
        ("terraform_data.replaced", "10711224", False),
        ("terraform_data.secret", None, False),
    }
    assert [name for name, each in state.outputs.items() if each.sensitive] == ["password"]
    assert [(check.config_addr, check.status) for check in state.check_results] == [
        ("check.generation", "fail"),
        ("module.part.terraform_data.counted", "pass"),
    ]


def test_a_state_can_be_applied_further(project):
    restore(project, "state").ordino("init")
    shown = project.ordino("state", "show", "terraform_data.secret").text
    assert "input = (sensitive value)" in shown
    assert "1 added, 0 changed, 2 destroyed" in project.apply().text
    assert project.ordino("output", "-json", "names").json == ["n0", "n1"]


def test_a_journal_gives_the_state_that_its_own_release_recovered(project):
    """Its apply took a snapshot, then created one object and replaced another, and was killed."""
    told = restore(project, "journal").ordino("state", "recover").text
    assert "Recovered 2 change(s)" in told
    assert "unknown result: create fake_thing.hung An object" in told
    assert (project / "terraform.tfstate").read_bytes() == (
        project / "recovered.tfstate"
    ).read_bytes()


def test_a_journals_fingerprints_still_match_the_objects(project):
    """Only a merge compares them. One that did not match would be taken for a conflict."""
    theirs = restore(project, "journal").state
    project.write({"terraform.tfstate": json.dumps(theirs | {"serial": theirs["serial"] + 1})})
    told = project.ordino("state", "recover", "-auto-approve").text
    assert "nobody else touched them: terraform_data.slow was created or changed" in told
    assert "These conflict" not in told


def test_a_remote_backends_journal_is_looked_for_under_the_same_name(tmp_path):
    with closing(
        open_store(root_at(tmp_path), "http", {"address": "http://127.0.0.1/state"})
    ) as store:
        assert store.journal_file.path == tmp_path / ".terraform/journals/9cf93b215aaa4af4.journal"


def test_settings():
    settings = read_settings(root_at(RELEASED / "settings"))
    assert [Path(name).resolve() for name in settings.facts] == [
        (RELEASED / "settings/facts.toml").resolve()
    ]
    allowed = AllowedHazard(
        "rename-without-moved", "module.cache", "The cache is rebuilt on purpose."
    )
    assert settings == Settings(
        format_version=1,
        order=OrderMode.TERRAFORM,
        dialect="opentofu",
        reference_version="1.10.3",
        facts=settings.facts,
        allow=(allowed,),
    )


def test_facts():
    facts = Facts([str(RELEASED / "settings/facts.toml")])
    assert facts.of("acme_database") == TypeFacts(
        claims=(
            Claim(
                attributes=("metadata.0.name",),
                scope=("region",),
                second_create=SecondCreate.REFUSED,
                takes_over_if="adopt",
            ),
            Claim(attributes=("port",), second_create=SecondCreate.TAKES_OVER),
        ),
        delete_in_use=InUse.REFUSED,
        holds_data=True,
        in_place=("description", "size"),
        docs=("https://docs.example.com/databases",),
    )
    assert facts.of("acme_cache") == TypeFacts(
        claims=(), delete_in_use=InUse.ALLOWED, holds_data=False, in_place=()
    )


def test_a_saved_plan_still_runs(project):
    """It has a repaired hazard, and leaves a round for later."""
    shown = restore(project, "plan").ordino("show", "saved.plan").text
    assert "[destroy-in-use, repaired]" in shown
    assert 'may destroy or replace: terraform_data.keyed["old"]' in shown
    assert "1 added, 2 changed, 1 destroyed" in project.ordino("apply", "saved.plan").text


def test_an_encrypted_journal_and_saved_plan(project):
    """The journal's apply had created two objects, and was killed in a provisioner."""
    killed = restore(project.copy("killed"), "../encrypted/journal")
    assert "Recovered 2 change(s)" in killed.ordino("state", "recover").text
    assert 'input = "one"' in killed.ordino("state", "show", "terraform_data.second").text
    assert "2 added" in restore(project, "../encrypted/plan").ordino("apply", "saved.plan").text
    assert "encrypted_data" in project.state
