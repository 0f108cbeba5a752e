import subprocess
import sys
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest
from msgspec.structs import replace

from ordino.base.diagnostics import DiagnosticError
from ordino.hazards.evidence.built_in_facts import built_in_types, curated_entry, derived_entry
from ordino.hazards.evidence.facts import Facts
from ordino.hazards.evidence.facts_format import as_written
from ordino.hazards.evidence.type_facts import InUse, SecondCreate, TypeFacts

BUILT_IN = {
    file.name.removesuffix(".toml"): tomllib.loads(file.read_text()).keys() - {"format_version"}
    for file in (files("ordino.hazards.evidence") / "fact_files").iterdir()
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


def test_every_derived_entry_says_something_and_by_which_rule():
    for type_name in built_in_types():
        if entry := derived_entry(type_name):
            assert entry.origins and entry.origins.keys() == as_written(entry.facts).keys()


def test_a_curated_entry_corrects_a_derived_one_field_by_field():
    name = "azurerm_servicebus_namespace"
    known = Facts().about(name)
    assert known.facts.claims == curated_entry(name).facts.claims
    assert known.facts.claims != derived_entry(name).facts.claims
    assert known.facts.in_place and known.facts.in_place == derived_entry(name).facts.in_place
    assert known.origins["in_place"] == ("derived from azurerm 4.74.0: plans",)


def test_what_changes_in_place_is_not_enough_to_judge_a_type(written):
    facts = Facts([written(HEAD + "[acme_a]\nin_place = []\n[acme_b]\nholds_data = false")])
    assert [facts.can_judge(name) for name in ("acme_a", "acme_b", "acme_c")] == [
        False,
        True,
        False,
    ]


def test_a_broad_claim_never_hides_a_narrower_one_that_ends_differently():
    for type_name in built_in_types():
        claims = Facts().of(type_name).claims or ()
        for index, first in enumerate(claims):
            for later in claims[index + 1 :]:
                is_alike = all(
                    getattr(first, key) == getattr(later, key)
                    for key in ("kind", "when", "overlap")
                )
                is_broader = set(first.attributes) <= set(later.attributes)
                assert not (is_alike and is_broader), type_name


def test_what_names_an_object_is_not_listed_as_changing_in_place():
    for type_name in built_in_types():
        found = Facts().of(type_name)
        naming = {name for each in found.claims or () for name in (*each.attributes, *each.scope)}
        assert naming.isdisjoint(found.in_place or ()), type_name


def test_every_utility_type_says_what_changes_in_place():
    assert [name for name in BUILT_IN["utility"] if Facts().of(name).in_place is None] == []
    assert Facts().of("terraform_data").in_place == ("input",)
    assert Facts().of("null_resource").in_place == ()


def test_a_security_group():
    found = Facts().of("aws_security_group")
    own, *inline = found.claims
    assert (own.attributes, own.scope) == (("name",), ("region", "vpc_id"))
    assert own.second_create is SecondCreate.REFUSED
    assert inline and all(claim.inline for claim in inline)
    assert (found.delete_in_use, found.holds_data) == (InUse.REFUSED, False)
    assert found.in_place == ("egress", "ingress", "revoke_rules_on_delete")


@pytest.mark.parametrize(
    "type_name", ["aws_nothing", "other_thing", "aws", "format_version", "../a_b", "a" * 300 + "_b"]
)
def test_a_type_without_facts(type_name):
    assert Facts().of(type_name) is None


def test_only_the_files_that_are_asked_about_are_read():
    script = """
import sys
from ordino.hazards.evidence.built_in_facts import built_in_types, curated_entry, derived_entry
from ordino.hazards.evidence.facts import Facts
sys.addaudithook(lambda event, args: event == "open" and print(args[0]))
Facts().of("other_thing"), Facts().of("local_file"), Facts().of("random_id")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    opened = [Path(line).name for line in done.stdout.splitlines()]
    assert [name for name in opened if name.endswith((".toml", ".json"))] == [
        "utility.toml",
        "random.json",
    ], done.stderr


def test_in_format_1_a_projects_entry_replaces_ours_and_the_last_file_wins(written):
    first = written(HEAD + "[aws_s3_bucket]\nclaims = []\n[acme_disk]\nclaims = []", "a.toml")
    second = written(HEAD + "[acme_disk]\nholds_data = true", "b.toml")
    facts = Facts([first, second])
    assert facts.of("aws_s3_bucket") == TypeFacts(claims=())
    assert facts.of("acme_disk") == TypeFacts(claims=None, holds_data=True)
    assert facts.of("aws_sqs_queue").holds_data
    assert Facts().of("aws_s3_bucket").holds_data


def test_in_format_2_an_entry_corrects_field_by_field(written):
    ours = Facts().of("aws_security_group")
    text = 'format_version = 2\n[aws_security_group]\nholds_data = true\nunknown = ["in_place"]'
    path = written(text)
    known = Facts([path]).about("aws_security_group")
    assert known.facts == replace(ours, holds_data=True, in_place=None)
    assert known.origins["holds_data"] == (path,)
    assert known.origins["claims"] == ("curated in aws.toml",)
    assert "in_place" not in known.origins


def test_links_are_corrected_argument_by_argument(written):
    def links(name, **relations):
        listed = (f'{{ argument = "{a}", relation = "{r}" }}' for a, r in relations.items())
        return written(f"format_version = 2\n[acme_disk]\nlinks = [{', '.join(listed)}]", name)

    files = [links("a.toml", pool="inside", key="uses"), links("b.toml", key="mentions")]
    known = Facts(files).about("acme_disk")
    found = [(link.argument, link.relation) for link in known.facts.links]
    assert found == [("key", "mentions"), ("pool", "inside")]
    assert known.origins == {"links": (files[1], files[0])}


@pytest.mark.parametrize("version", [1, 2])
def test_an_empty_table_withdraws_everything(written, version):
    assert Facts([written(f"format_version = {version}\n[aws_vpc]")]).of("aws_vpc") is None


def test_a_file_saved_on_windows(written):
    path = written('\ufeffformat_version = 1\r\n[acme_disk]\r\ndelete_in_use = "allowed"')
    assert Facts([path]).of("acme_disk") == TypeFacts(delete_in_use=InUse.ALLOWED)


def claim(text):
    return f"{HEAD}[acme_disk]\nclaims = [{{ {text} }}]"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[acme_disk]", ["must begin with the line: format_version = 2"]),
        ("format_version = 3", ["format_version 3", "upgrade Ordino"]),
        ("format_version = true", ["format_version True"]),
        (HEAD + "[acme_disk", ["not valid TOML"]),
        (HEAD + "holds_data = true", ['"holds_data" is not a table']),
        (HEAD + "[acme_disk]\nhold_data = true", ['"acme_disk"', 'Did you mean "holds_data"?']),
        (HEAD + "[acme_disk]\nx = 1", ['"x"', "The facts are claims,"]),
        (HEAD + '[acme_disk]\nholds_data = "yes"', ['"acme_disk"', "Write true or false"]),
        (HEAD + '[acme_disk]\ndelete_in_use = "no"', ['"refused" or "allowed"']),
        (HEAD + '[acme_disk]\nin_place = "size"', ['"acme_disk"', '["description"]']),
        (HEAD + '[acme_disk]\nin_place = ["disk.0.size"]', ["in_place[0]", "top-level"]),
        (HEAD + '[acme_disk]\nunknown = "claims"', ['"unknown"', "some of claims,"]),
        (HEAD + '[acme_disk]\nunknown = ["claim"]', ['"unknown"', "some of claims,"]),
        (HEAD + '[acme_disk]\ndocs = "page"', ["Write a list"]),
        (HEAD + "[a_b]\ndocs = 1\n[c_d]\nclaims = 1", ['"a_b"', '"c_d"']),
        (claim('attributes = ["a"], ignore_case = ["b"]'), ['"b" is in neither']),
        (claim('attributes = ["a"], stored_as = { a = "b/" }'), ["stored_as", "prefix/{}"]),
        (claim('attributes = ["a"], overlap = { a = "lists" }'), ["'lists'", "rule.*.port"]),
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
