"""Files that are not plans, or not sound ones."""

import random
import zipfile

import pytest
from support.roots import HERE

from ordino.base.diagnostics import DiagnosticError
from ordino.engine.changes import Action
from ordino.engine.foreign import archive, is_foreign, read_foreign, tfplan_pb2

TOFU, TERRAFORM = "opentofu-1.11.5/mixed", "terraform-1.15.5/mixed"
ROUNDS = 150


def refusal(data):
    with pytest.raises(DiagnosticError) as caught:
        read_foreign(HERE, data, "given")
    return str(caught.value)


def edited(recorded, edit):
    """The saved plan after an edit of its protobuf."""
    plan = tfplan_pb2.Plan.FromString(recorded.members["tfplan"])
    edit(plan)
    return recorded.with_members({"tfplan": plan.SerializeToString()})


def replacement(plan):
    return next(entry for entry in plan.changes if entry.address.endswith("].terraform_data.start"))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (b"Terraform will perform the following actions:", "neither a zip archive nor"),
        (b'{"@level":"info"}\n{"@level":"info"}\n', 'the log that "plan -json" prints'),
        (b'{"version": 4, "lineage": "x"}', "is a state"),
        (b'{"format_version": "1.0", "values": {}}', "is a state"),
        (b'{"name": "package"}', "JSON, but not that of a plan"),
        (b'{"a" 1}', "not valid JSON"),
        (b'{"format_version": "1.2", "planned_values": {', "Truncated plan"),
        (b'{"format_version": "2.0", "planned_values": 1}', "Unknown plan format"),
        (b'{"remote_plan_format": 1, "run_id": "run-1"}', "Remote plan"),
        ("{}".encode("utf-16"), "UTF-16"),
    ],
)
def test_it_says_what_a_file_is(data, words):
    assert words in refusal(data)


@pytest.mark.parametrize("data", [b"", b"ordino plan 1\n", b'{"version": 4, "lineage": "x"}'])
def test_other_files_are_not_foreign(data):
    assert not is_foreign(data)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"tfplan": None}, 'zip archive with no "tfplan"'),
        ({"tfplan": b"\x08\x04"}, "has plan format 4"),
        ({"tfplan": b"\xff"}, "Damaged plan"),
        ({"tfstate": None}, 'it has no "tfstate"'),
        ({"tfstate": b"{"}, "Damaged plan"),
        ({"tfconfig/m-stray/main.tf": b""}, "a module that it does not list"),
        ({".terraform.lock.hcl": None}, "whether Terraform or OpenTofu wrote it"),
    ],
)
def test_it_says_what_an_archive_lacks(recording, members, words):
    assert words in refusal(recording(TOFU).with_members(members))


def test_a_zip_cut_anywhere_is_truncated(recording):
    saved = recording(TOFU).saved
    for length in [*range(4, len(saved), 97), len(saved) - 1]:
        assert "Truncated plan" in refusal(saved[:length])


def test_an_archive_that_expands_too_far_is_refused(recording, monkeypatch):
    monkeypatch.setattr(archive, "MAX_EXPANDED_MIB", 1)
    padded = recording(TOFU).with_members({"padding": bytes(1 << 20)}, zipfile.ZIP_DEFLATED)
    assert "more than 1 MiB" in refusal(padded)


@pytest.mark.parametrize(
    ("name", "edit", "words"),
    [
        (TOFU, lambda plan: setattr(plan, "mode", 7), "a planning mode"),
        (TOFU, lambda plan: setattr(replacement(plan), "reason", 99), "a reason"),
        (TOFU, lambda plan: setattr(replacement(plan).change, "action", 4), "an action"),
        (TERRAFORM, lambda plan: setattr(replacement(plan).change, "action", 10), "an action"),
        (TERRAFORM, lambda plan: setattr(replacement(plan), "reason", 14), "a reason"),
    ],
)
def test_an_unknown_number_is_not_guessed_at(recording, name, edit, words):
    message = refusal(edited(recording(name), edit))
    assert "Unknown plan format" in message
    assert words in message


@pytest.mark.parametrize(("name", "number"), [(TERRAFORM, 9), (TOFU, 10)])
def test_a_replacement_that_forgets_destroys_nothing(recording, name, number):
    data = edited(recording(name), lambda plan: setattr(replacement(plan).change, "action", number))
    foreign = read_foreign(HERE, data, "given")
    (forget,) = (change for change in foreign.plan.changes if change.action is Action.FORGET)
    actions = [c.action for c in foreign.plan.changes if c.address == forget.address]
    assert actions == [Action.FORGET, Action.CREATE]
    assert "its old object is forgotten" in foreign.notices[0]


def test_a_newer_version_is_read_with_a_notice(recording):
    data = edited(recording(TERRAFORM), lambda plan: setattr(plan, "version", "1.99.0-rc1"))
    foreign = read_foreign(HERE, data, "given")
    assert "Terraform 1.99.0-rc1 is newer" in foreign.notices[0]
    assert foreign.plan.changes == recording(TERRAFORM).read().plan.changes


def test_paths_written_on_windows_are_the_same_paths(recording):
    recorded = recording(TOFU)
    manifest = recorded.members["tfconfig/modules.json"].replace(b"modules/", b"modules\\\\")
    foreign = read_foreign(
        HERE, recorded.with_members({"tfconfig/modules.json": manifest}), "given"
    )
    assert set(foreign.plan.configuration.files) == {"main.tf", "modules/host/main.tf"}


def test_json_needs_the_configuration_it_was_made_from(recording):
    recorded = recording(TOFU)
    assert "Configuration needed" in refusal(recorded.json)
    recording("opentofu-1.11.5/forget").enter()
    assert "Configuration differs" in refusal(recorded.json)
    recorded.enter()
    saved_on_windows = b"\xef\xbb\xbf" + recorded.json.replace(b"\n", b"\r\n")
    assert read_foreign(HERE, saved_on_windows, "given").plan.changes


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at, source = chance.randrange(len(data)), chance.randrange(len(data))
        match chance.randrange(5):
            case 0:
                del data[at : at + chance.randrange(1, 9)]
            case 1:
                data[at:at] = data[source : source + chance.randrange(1, 30)]
            case 2:
                data[at] = data[source]
            case _:
                data[at] = chance.randrange(256)
    return bytes(data)


@pytest.mark.parametrize("name", [TOFU, "terraform-1.15.5/failed"])
@pytest.mark.parametrize("part", ["zip", "json", "tfplan", "tfstate", "tfconfig/modules.json"])
def test_damage_gives_a_plan_or_a_message_without_secrets(recording, name, part):
    recorded, chance = recording(name), random.Random(part)
    recorded.enter()
    members, refused = recorded.members, 0
    for _ in range(ROUNDS):
        if part in members:
            data = recorded.with_members({part: mutated(members[part], chance)})
        else:
            data = mutated(recorded.json if part == "json" else recorded.saved, chance)
        try:
            read_foreign(HERE, data, "given")
        except DiagnosticError as failure:
            assert "hunter2" not in str(failure)
            refused += 1
    assert refused
