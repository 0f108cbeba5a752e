"""What a pipeline asks of the commands that explain."""

import shutil

import pytest
from support import tools
from support.estates import Estate
from support.stories import block, call, item

FEWER = "-var", 'networks=["office"]'


@pytest.fixture
def firewall(tmp_path):
    project = Estate(shutil.copytree(tools.ROOT / "examples/firewall", tmp_path / "firewall"))
    project.quick("apply", "-auto-approve")
    return project


def test_show_json_has_the_hazards(firewall):
    firewall.quick("plan", "-out=tfplan", *FEWER)
    (hazard,) = firewall.quick("show", "-json", "tfplan").json["hazards"]
    assert (hazard["code"], hazard["repaired"]) == ("destroy-in-use", True)


def test_a_repaired_hazard_can_fail_the_check(firewall):
    firewall.quick("check", "-fail-on=warning", *FEWER)
    firewall.quick("check", "-fail-on=repaired", *FEWER, status=2)
    firewall.quick("check", "-fail-on=repaired", "-allow-hazard=destroy-in-use", *FEWER)
    firewall.quick("check", "-fail-on=repaired")


def test_code_quality_names_the_line(firewall):
    flags = "check", "-codequality", "-order=terraform", *FEWER
    (finding,) = firewall.quick(*flags).json
    assert (finding["check_name"], finding["severity"]) == ("destroy-in-use", "minor")
    assert finding["location"] == {"path": "main.tf", "lines": {"begin": 12}}
    (failing,) = firewall.quick(*flags, "-fail-on=warning", status=2).json
    assert failing == finding | {"severity": "critical"}
    (unread,) = firewall.quick("check", "-codequality", "absent", status=1).json
    assert unread["severity"] == "blocker"


def test_fix_check_writes_nothing(firewall):
    firewall.quick("fix", "-check")
    firewall.edit("main.tf", '"address"', '"network"')
    firewall.edit("main.tf", "terraform_data.address", "terraform_data.network")
    before = (firewall / "main.tf").read_text()
    assert "+moved {" in firewall.quick("fix", "-check", status=2).out
    assert (firewall / "main.tf").read_text() == before


def test_the_order_is_one_flag_away(tmp_path):
    project = Estate(tmp_path / "project").write(item("a", "count = 150"))
    added = project.quick("plan").out.partition("0 to destroy.\n")[2].splitlines()
    assert added == ["", "Order: 150 steps in 1 wave, Terraform dialect. `ordino order` shows it."]
    assert "terraform_data.a (150 instances)" in project.quick("plan", "-verbose").out


def test_why_an_output_changes(tmp_path):
    def files(version, *more):
        inner = item("a", f"triggers_replace = {version}") + output("id", "terraform_data.a.id")
        own = output("id", "module.m.id") + output("fixed", 1) + output("edited", version)
        return {"main.tf": call("m") + own + "".join(more), "part/main.tf": inner}

    def output(name, value):
        return block(f'output "{name}"', f"value = {value}")

    project = Estate(tmp_path / "project").write(files(1, output("gone", 1)))
    project.quick("get")
    project.quick("apply", "-auto-approve")
    project.write(files(2))
    told = project.quick("why", "output.id").text
    assert "output.id will change. - module.m.terraform_data.a will be replaced" in told
    assert "It is known only after apply." in told
    assert "objects that change" in project.quick("why", "module.m.output.id").text
    assert project.quick("why", "output.fixed").out == "output.fixed does not change.\n"
    assert "its expression" in project.quick("why", "output.edited").text
    assert "will be removed" in project.quick("why", "output.gone").text
    assert "output.fixed" in project.quick("why", "output.fixd", status=1).text
