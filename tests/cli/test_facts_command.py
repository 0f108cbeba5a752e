"""`ordino facts`"""

import tomllib

import pytest
from msgspec.structs import replace

from ordino.hazards import Facts
from ordino.hazards.evidence.built_in_facts import built_in_types, curated_entry
from ordino.output.facts_report import render_facts
from ordino.output.style import Style

SETTINGS = {".ordino.toml": 'facts = ["own.toml"]'}


def test_named_types_need_no_configuration_and_no_init(project):
    document = project.ordino("facts", "-json", "aws_s3_bucket", "acme_disk").json
    assert document["format_version"] == "1.0"
    assert document["types"]["acme_disk"] is None
    bucket = document["types"]["aws_s3_bucket"]
    assert bucket["holds_data"] is True
    assert bucket["claims"][0]["attributes"] == ["bucket"]
    assert bucket["sources"]["claims"] == ["curated in aws.toml"]


def test_without_types_it_takes_the_resources_of_every_module(project):
    files = {
        "main.tf": 'resource "acme_disk" "a" {}\ndata "acme_zone" "z" {}\n'
        'module "m" { source = "./m" }',
        "m/main.tf": 'resource "terraform_data" "b" {}\nresource "acme_disk" "c" {}',
    }
    types = project.write(files).ordino("facts", "-json").json["types"]
    assert list(types) == ["acme_disk", "terraform_data"]


def test_what_is_not_known_of_a_known_type_is_null(project):
    project.write(SETTINGS | {"own.toml": "format_version = 2\n[acme_disk]\nholds_data = true"})
    disk = project.ordino("facts", "-json", "acme_disk").json["types"]["acme_disk"]
    assert (disk["claims"], disk["holds_data"]) == (None, True)
    assert [source.rpartition("/")[2] for source in disk["sources"]["holds_data"]] == ["own.toml"]


def test_the_stub_says_nothing_until_it_is_filled_in(project):
    stub = project.ordino("facts", "acme_disk").out
    assert "Facts are known for 0 of 1 type." in stub
    project.write(SETTINGS | {"own.toml": stub})
    assert project.ordino("facts", "-json", "acme_disk").json["types"] == {"acme_disk": None}
    project.write({"own.toml": stub.replace("# not known, for example:\n# ", "")})
    disk = project.ordino("facts", "-json", "acme_disk").json["types"]["acme_disk"]
    assert len(disk["sources"]) == 5


def test_what_it_prints_of_every_curated_type_reads_back_the_same(tmp_path):
    ours = Facts()
    known = {name: ours.about(name) for name in built_in_types() if curated_entry(name)}
    text = render_facts(known, Style()).replace("format_version = 2", "format_version = 1")
    (tmp_path / "all.toml").write_text(text)
    assert all(f"\n[{name}]\n" in text for name in known)
    copied = Facts([str(tmp_path / "all.toml")])
    assert [name for name in known if copied.of(name) != ours.of(name)] == []


def test_a_users_text_cannot_reach_the_terminal(tmp_path):
    known = Facts().about("aws_vpc")
    odd = replace(known, facts=replace(known.facts, docs=("\x1b[2J\x7f\u202e",)))
    text = render_facts({"aws_vpc": odd}, Style())
    assert all(line.isprintable() for line in text.splitlines())
    assert tomllib.loads(text)["aws_vpc"]["docs"] == ["\x1b[2J\x7f\u202e"]


@pytest.mark.parametrize("name", ["aws_instance.web", "../aws", ""])
def test_what_is_not_a_type(project, name):
    assert "is not the name of a type" in project.ordino("facts", name, status=1).text


def test_a_broken_configuration_is_an_error(project):
    assert "main.tf" in project.write('resource "a" {').ordino("facts", status=1).text
