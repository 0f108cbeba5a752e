"""Roots share a provider's process, and no plan differs for that."""

import json
import os
from collections import Counter

import pytest
from msgspec import msgpack
from support import fake_provider

from ordino.base.addresses import ProviderSource
from ordino.external.providers.credential_helpers import OTHER_AWS_FILES

LISTED = ProviderSource("registry.terraform.io", "hashicorp", "aws")
"""The test plugin goes by this name, since only certain providers are shared."""


def root(text='"a"', region="north", source=LISTED, more=""):
    return f"""
        terraform {{
          required_providers {{
            fake  = {{ source = "{source}" }}
            {'other = { source = "example.com/test/fake" }' if "other" in more else ""}
          }}
        }}
        provider "fake" {{ region = "{region}" }}
        data "fake_echo" "it" {{ text = {text} }}
        output "echo" {{ value = data.fake_echo.it.echo }}
        {more}
    """


@pytest.fixture
def plan(estate, tmp_path):
    """Gives each root's output, and how many processes have read a data source."""
    journal, mirror = tmp_path / "journal", tmp_path / "mirror"
    for source in (LISTED, fake_provider.SOURCE):
        fake_provider.add(mirror, source=source, journal=journal)

    def plan(**roots):
        estate.roots(**roots).quick("init", "-recursive", f"-plugin-dir={mirror}")
        estate.quick("plan", "-recursive", "-out=saved")
        calls = [line.split() for line in journal.read_text().splitlines()]
        readers = Counter(pid for pid, name in calls if name == "ReadDataSource")
        for pid, _ in calls:
            with pytest.raises(ProcessLookupError):
                os.kill(int(pid), 0)
        estate.quick("apply", "saved")
        return {name: estate.outputs(name)["echo"] for name in roots}, sorted(readers.values())

    return plan


def test_the_same_settings_share_a_process(plan):
    echoes, readers = plan(a=root('"a"'), b=root('"b"'), c=root('"c"', region="south"))
    assert echoes == {"a": "aa", "b": "bb", "c": "cc"} and readers == [1, 2]


def test_a_provider_that_is_not_listed_is_never_shared(plan):
    own = root(source=fake_provider.SOURCE)
    assert plan(a=own, b=own)[1] == [1, 1]


def test_each_root_reads_its_own_files(estate, plan):
    long = "a-name-that-is-long-enough-for-its-length-to-look-like-a-letter-when-it-is-sent"
    estate.write({"a/key": "a", "b/keys/key": "b", "key": "top", f"d/{long}": "d"})
    texts = {"a": "key", "b": "keys/key", "c": "../key", "d": long, "e": "key", "f": "keys/key"}
    echoes, readers = plan(**{name: root(f'"cat {path}"') for name, path in texts.items()})
    assert list(echoes.values()) == ["a", "b", "top", "d", "no such file", "no such file"]
    assert readers == [1, 1, 1, 1, 2]


def test_a_file_that_the_plan_itself_writes_is_found(plan):
    more = """
        data "fake_echo" "first" { text = "x" }
        data "fake_echo" "archive" {
          provider   = other
          text       = "touch code.zip"
          depends_on = [data.fake_echo.first]
        }
    """
    text = 'data.fake_echo.archive.echo == "" ? "" : "cat code.zip"'
    assert plan(a=root(text, more=more))[0] == {"a": "touched"}


def test_a_variable_that_names_a_file_of_the_root_ends_the_sharing(estate, plan, monkeypatch):
    monkeypatch.setenv("AWS_CONFIG_FILE", "aws.ini")
    estate.write({"a/aws.ini": ""})
    assert plan(a=root(), b=root(), c=root())[1] == [1, 2]


def test_a_credential_helper_ends_the_sharing(plan, monkeypatch, tmp_path):
    (tmp_path / "aws.ini").write_text("[default]\ncredential_process = account-of-this-folder\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws.ini"))
    assert plan(a=root(), b=root())[1] == [1, 1]


@pytest.mark.parametrize("name", ["shared_config_files", "shared_credentials_file"])
@pytest.mark.parametrize("value", [None, "/etc/aws.ini", ["/etc/aws.ini"]])
def test_a_block_that_names_other_aws_files_is_noticed(name, value):
    assert bool(OTHER_AWS_FILES.search(msgpack.encode({name: value}))) == bool(value)


def test_settings_that_work_only_in_the_root_are_tried_there(plan):
    echoes, readers = plan(a=root(region="rooted"), b=root(region="rooted"))
    assert echoes == {"a": "aa", "b": "aa"} and readers == [1, 1]


def test_a_crash_fails_only_the_root_that_causes_it(estate, tmp_path):
    fake_provider.add(tmp_path / "mirror", source=LISTED)
    thing = 'resource "fake_thing" "t" {{\n count = 20\n name = "t"\n misbehave = "{}"\n}}'
    estate.roots(bad=root(more=thing.format("plan:crash")), good=root(more=thing.format("no")))
    estate.quick("init", "-recursive", f"-plugin-dir={tmp_path / 'mirror'}")
    events = estate.quick("plan", "-recursive", "-json", status=1).events
    errors = json.dumps([each for each in events if each["@level"] == "error"])
    assert "bad has the errors above" in errors and "good" not in errors
