import json
import subprocess
import sys
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest
from support import tools

from ordino._diagnostics import DiagnosticError
from ordino._hazards.facts import Claim, Facts, InUse, SecondCreate, TypeFacts

BUILT_IN = {
    file.name.removesuffix(".toml"): tomllib.loads(file.read_text()).keys() - {"format_version"}
    for file in (files("ordino._hazards") / "fact_files").iterdir()
}
HEAD = "format_version = 1\n"


@pytest.fixture
def written(tmp_path):
    def write(text, name="facts.toml"):
        (tmp_path / name).write_bytes(text.encode())
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize("file", sorted(BUILT_IN))
def test_every_built_in_type_is_found_and_says_where_its_facts_came_from(file):
    assert BUILT_IN[file]
    for type_name in BUILT_IN[file]:
        found = Facts().of(type_name)
        assert found.docs and all(url.startswith("https://") for url in found.docs), type_name
        assert found != TypeFacts(docs=found.docs), type_name


def test_a_broad_claim_never_hides_a_narrower_one_that_ends_differently():
    for type_name in set().union(*BUILT_IN.values()):
        claims = Facts().of(type_name).claims or ()
        for index, first in enumerate(claims):
            for later in claims[index + 1 :]:
                assert not set(first.attributes) <= set(later.attributes), type_name


def test_what_names_an_object_is_not_listed_as_changing_in_place():
    for type_name in set().union(*BUILT_IN.values()):
        found = Facts().of(type_name)
        naming = {name for each in found.claims or () for name in (*each.attributes, *each.scope)}
        assert naming.isdisjoint(found.in_place or ()), type_name


def test_every_utility_type_says_what_changes_in_place():
    assert [name for name in BUILT_IN["utility"] if Facts().of(name).in_place is None] == []
    assert Facts().of("terraform_data").in_place == ("input",)
    assert Facts().of("null_resource").in_place == ()


def test_a_security_group():
    found = Facts().of("aws_security_group")
    assert found.claims == (
        Claim(attributes=("name",), scope=("region", "vpc_id"), second_create=SecondCreate.REFUSED),
    )
    assert (found.delete_in_use, found.holds_data) == (InUse.REFUSED, False)
    assert found.in_place == ("egress", "ingress", "revoke_rules_on_delete")


@pytest.mark.parametrize("type_name", ["aws_nothing", "other_thing", "aws", "format_version"])
def test_a_type_without_facts(type_name):
    assert Facts().of(type_name) is None


def test_only_the_files_that_are_asked_about_are_read():
    script = """
import sys
from ordino._hazards.facts import Facts
sys.addaudithook(lambda event, args: event == "open" and print(args[0]))
Facts().of("other_thing"), Facts().of("local_file"), Facts().of("random_id")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    opened = [Path(line).name for line in done.stdout.splitlines()]
    assert [name for name in opened if name.endswith(".toml")] == ["utility.toml"], done.stderr


def test_a_projects_entry_replaces_ours_and_the_last_file_wins(written):
    first = written(HEAD + "[aws_s3_bucket]\nclaims = []\n[acme_disk]\nclaims = []", "a.toml")
    second = written(HEAD + "[acme_disk]\nholds_data = true", "b.toml")
    facts = Facts([first, second])
    assert facts.of("aws_s3_bucket") == TypeFacts(claims=())
    assert facts.of("acme_disk") == TypeFacts(claims=None, holds_data=True)
    assert facts.of("aws_sqs_queue").holds_data
    assert Facts().of("aws_s3_bucket").holds_data


def test_a_file_saved_on_windows(written):
    path = written('\ufeffformat_version = 1\r\n[acme_disk]\r\ndelete_in_use = "allowed"')
    assert Facts([path]).of("acme_disk") == TypeFacts(delete_in_use=InUse.ALLOWED)


def claim(text):
    return f"{HEAD}[acme_disk]\nclaims = [{{ {text} }}]"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[acme_disk]", ["must begin with the line: format_version = 1"]),
        ("format_version = 2", ["format_version 2", "upgrade Ordino"]),
        ("format_version = true", ["format_version True"]),
        (HEAD + "[acme_disk", ["not valid TOML"]),
        (HEAD + "holds_data = true", ['"holds_data" is not a table']),
        (HEAD + "[acme_disk]\nhold_data = true", ['"acme_disk"', 'Did you mean "holds_data"?']),
        (HEAD + "[acme_disk]\nx = 1", ['"x"', "The facts are claims,"]),
        (HEAD + '[acme_disk]\nholds_data = "yes"', ['"acme_disk"', "Write true or false."]),
        (HEAD + '[acme_disk]\ndelete_in_use = "no"', ['"refused" or "allowed"']),
        (HEAD + '[acme_disk]\nin_place = "size"', ['"acme_disk"', '["description"]']),
        (HEAD + '[acme_disk]\nin_place = ["disk.0.size"]', ["in_place[0]", "top-level"]),
        (HEAD + '[acme_disk]\ndocs = "page"', ["Write a list"]),
        (HEAD + "[a_b]\ndocs = 1\n[c_d]\nclaims = 1", ['"a_b"', '"c_d"']),
        (claim('attributes = ["name"]'), ['"acme_disk"', "missing", '"takes-over"']),
        (claim('attributes = [], second_create = "refused"'), ["claims[0].attributes"]),
        (claim('attributes = ["a[0]"], second_create = "refused"'), ["metadata.0.name"]),
        (claim('attributes = ["a"], second_create = "fails"'), ["'fails'", '"takes-over"']),
        (claim('attributes = ["a"], scopes = [], second_create = "refused"'), ["`scopes`"]),
    ],
)
def test_a_bad_file(written, text, expected):
    path = written(text)
    with pytest.raises(DiagnosticError) as caught:
        Facts([path])
    for part in [path, *expected]:
        assert part in str(caught.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(DiagnosticError, match=r"Cannot read .*gone\.toml"):
        Facts([str(tmp_path / "gone.toml")])


def can_be_written(block, name):
    attribute = block["attributes"].get(name, {})
    return name in block.get("block_types", {}) or attribute.keys() & {"optional", "required"}


@pytest.mark.tools
@pytest.mark.parametrize(
    ("file", "providers"),
    [
        ("utility", ["local", "null", "random", "time", "tls"]),
        pytest.param("aws", ["aws"], marks=pytest.mark.aws),
    ],
)
def test_every_name_is_in_the_real_providers_schema(tmp_path, file, providers):
    blocks = [f'provider "{name}" {{}}' for name in providers]
    (tmp_path / "main.tf").write_text("\n".join([*blocks, 'resource "terraform_data" "a" {}']))
    for command in (["init", f"-plugin-dir={tools.launchers()}"], ["providers", "schema", "-json"]):
        done = subprocess.run(
            [tools.tofu(), *command], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
    real = {
        type_name: schema["block"]
        for provider in json.loads(done.stdout)["provider_schemas"].values()
        for type_name, schema in provider["resource_schemas"].items()
    }
    assert BUILT_IN[file] - real.keys() == set()
    if file == "utility":
        assert real.keys() == BUILT_IN[file]
    wrong = [
        f"{type_name}.{name}"
        for type_name in BUILT_IN[file]
        for each in Facts().of(type_name).claims or ()
        for name in (*each.attributes, *each.scope, each.takes_over_if)
        if name and name not in real[type_name]["attributes"]
    ]
    wrong += [
        f"{type_name}.{name}"
        for type_name in BUILT_IN[file]
        for name in Facts().of(type_name).in_place or ()
        if not can_be_written(real[type_name], name)
    ]
    assert wrong == []
