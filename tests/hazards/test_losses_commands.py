"""The everyday losses as a user meets them: the gate, the reports, `fix` and a failed apply."""

import codecs
import shlex
import textwrap

import pytest
from support.stories import block, codes, edited, hazards, item, provisioner, steps, with_facts


def link(relation):
    to = 'to = ["terraform_data"], by = "input"'
    return f'links = [{{ argument = "triggers_replace", {to}, relation = "{relation}" }}]'


def stores(version):
    return item("db", 'for_each = toset(["a b", "c"])', f"triggers_replace = {version}")


def test_the_flag_and_the_setting_that_a_report_ends_with_say_yes(project):
    edited(with_facts(project, "holds_data = true"), stores(1), stores(2))
    state, (hazard,) = project.state, hazards(project)
    assert "Stopped by a hazard" in project.apply(status=1).text
    assert project.state == state
    *lines, last = hazard["cure"].splitlines()
    flags = shlex.split(last)
    project.ordino("check", flags[0], status=2)
    project.ordino("check", *flags)
    setting = textwrap.dedent("\n".join(line for line in lines if line.startswith("  ")))
    with_facts(project, "holds_data = true", settings=setting).apply()


def family(version, *lines):
    parent = item("parent", 'input = "p"', f"triggers_replace = {version}")
    return parent + item("child", 'triggers_replace = "p"', *lines)


def test_a_saved_plan_replaces_the_child(project):
    edited(with_facts(project, "holds_data = false", link("inside")), family(1), family(2))
    planned = project.ordino("plan", "-no-color", "-out=saved").text
    assert "(because it goes with terraform_data.parent)" in planned
    assert "2 to add, 0 to change, 2 to destroy" in planned
    shown = project.ordino("show", "-json", "saved").json["resource_changes"]
    assert [each["change"]["actions"] for each in shown] == [["delete", "create"]] * 2
    done = [
        step.replace("terraform_data.", "")
        for step in steps(project.ordino("apply", "-json", "saved"))
    ]
    assert done == ["delete parent", "create parent", "delete child", "create child"]


@pytest.mark.tools
def test_a_plan_of_opentofu_has_all_three_in_every_format(project):
    with_facts(project, "holds_data = true", link("inside"))
    added = item("new", 'input = "n"') + item("early", 'triggers_replace = "n"')
    edited(project, family(1), family(2) + added, "tofu").tofu("plan", "-out=tfplan")
    expected = ["child-lost", "data-replaced", "missing-dependency"]
    found = hazards(project, "tfplan")
    assert codes(found) == expected
    assert codes(each for each in found if each["repairable"]) == expected[::2]
    project.ordino("order", "-html=order.html", "tfplan")
    reports = [project.ordino("check", f, "tfplan", status=2).out for f in ("-markdown", "-sarif")]
    for report in (*reports, (project / "order.html").read_text()):
        assert all(code in report for code in expected)


EDITS = {
    "the same expression": (["triggers_replace = var.n"], "= terraform_data.named.input"),
    "another expression": (['triggers_replace = "n"'], "\n  depends_on = [terraform_data.named]\n"),
    "a list": (
        ['triggers_replace = "n"', "depends_on = [\n    terraform_data.other # why\n  ]"],
        "[\n    terraform_data.named,\n    terraform_data.other # why\n  ]",
    ),
}


@pytest.mark.parametrize(("lines", "expected"), EDITS.values(), ids=EDITS)
def test_fix_adds_the_dependency(project, lines, expected):
    text = block('variable "n"', 'default = "n"') + item("named", "input = var.n") + item("other")
    text += item("early", *lines)
    saved = codecs.BOM_UTF8 + text.rstrip().replace("\n", "\r\n").encode()
    with_facts(project, link("uses")).write({"main.tf": saved}).ordino("fix", "-auto-approve")
    assert expected.replace("\n", "\r\n").encode() in (project / "main.tf").read_bytes()
    assert hazards(project) == []


def racing(*lines):
    """The named object is not made until the other has failed."""
    waiting = provisioner("while [ ! -e failed ]; do sleep 0.05; done")
    failing = provisioner("touch failed; false")
    return item("named", 'input = "secret"', waiting) + item("early", *lines, failing)


def test_a_failure_names_the_hazard_and_the_reference_to_add(project):
    with_facts(project, link("uses")).write(racing('triggers_replace = sensitive("secret")'))
    events = project.apply("-order=terraform", "-json", status=1).events
    warned, early = (each for each in events if each["type"] == "failure_cause")
    assert warned["address"] == "terraform_data.early"
    assert "The plan warned of missing-dependency" in warned["@message"]
    assert "in triggers_replace, use terraform_data.named.input" in early["@message"]
    assert "secret" not in warned["@message"] + early["@message"]


def test_a_failure_blames_no_object_that_it_does_not_name(project):
    with_facts(project, link("uses")).write(racing('triggers_replace = "other"'))
    told = project.apply(status=1).text
    assert "The apply stopped" in told
    assert "still being made" not in told
    assert "The plan warned" not in told
