"""What `test` reports and leaves behind, and what `init` and `validate` make of test files."""

import json
import signal
import time
from xml.etree import ElementTree

import pytest
from support.project import finish

MODULE = """
    variable "name" { default = "a" }
    variable "password" {
      default   = "hunter2"
      sensitive = true
    }
    resource "terraform_data" "a" { input = var.name }
"""
MIXED = """
    run "passes" {}
    run "fails" {
      command = plan
      assert {
        condition     = terraform_data.a.output == "b" || var.password == ""
        error_message = "Not <b> \\u001b & not empty."
      }
    }
    run "breaks" {
      variables { name = var.absent }
    }
    run "waits" {}
"""


def logging(name, on_create="true", on_destroy="true"):
    """A resource that notes in `log` what happens to it."""
    return f"""
        resource "terraform_data" "{name}" {{
          provisioner "local-exec" {{ command = "echo +{name} >> log; {on_create}" }}
          provisioner "local-exec" {{
            when    = destroy
            command = "echo -{name} >> log; {on_destroy}"
          }}
        }}
    """


def log(project):
    return (project / "log").read_text().split() if (project / "log").exists() else []


def test_the_text_and_the_junit_report(project):
    project.write({"main.tf": MODULE, "tests/a.tftest.hcl": MIXED})
    result = project.ordino("test", "-junit-xml=report.xml", status=1)
    assert [line for line in result.out.splitlines() if line] == [
        "tests/a.tftest.hcl... in progress",
        '  run "passes"... pass',
        '  run "fails"... fail',
        '  run "breaks"... fail',
        '  run "waits"... skip',
        "tests/a.tftest.hcl... tearing down",
        "tests/a.tftest.hcl... fail",
        "Failure! 1 passed, 2 failed, 1 skipped.",
    ]
    assert 'terraform_data.a.output is "a" var.password has a sensitive value' in result.text
    report = (project / "report.xml").read_text()
    assert "hunter2" not in result.text + report and "\x1b" not in result.text
    [suite] = ElementTree.fromstring(report)
    counts = {name: suite.get(name) for name in ("tests", "failures", "errors", "skipped")}
    assert counts == {"tests": "4", "failures": "1", "errors": "1", "skipped": "1"}
    assert [[part.tag for part in case] for case in suite] == [
        [],
        ["failure"],
        ["error"],
        ["skipped"],
    ]
    assert "Not <b>" in suite[1][0].get("message")


@pytest.mark.slow
@pytest.mark.tools
@pytest.mark.parametrize(("tool", "dialect"), [("terraform", "terraform"), ("tofu", "opentofu")])
def test_the_events_are_the_tools_own(project, tool, dialect):
    def events(engine):
        found = []
        for event in project.run(engine, "test", "-json", "-verbose", status=1).events:
            kind = event["type"]
            if kind.startswith("test_") and event[kind].get("progress") != "running":
                body = {name: each for name, each in event[kind].items() if name != "elapsed"}
                if kind in ("test_state", "test_plan"):
                    body = sorted(
                        body.keys() & {"root_module", "values", "resource_changes", "variables"}
                    )
                found.append((kind, event["@message"], event.get("@testrun"), body))
        return found

    project.env["ORDINO_DIALECT"] = dialect
    project.write({"main.tf": MODULE, "tests/a.tftest.hcl": MIXED})
    assert events("ordino") == events(tool)


def test_filter_directory_and_verbose(project):
    runs = 'run "plans" { command = plan }\r\nrun "applies" {}'
    files = {"checks/a.tftest.hcl": f"\ufeff{runs}", "checks/b.tftest.hcl": MIXED}
    project.write({"main.tf": MODULE, "tests/c.tftest.hcl": "not read", **files})
    filters = "-filter=./checks/a.tftest.hcl", "-filter=b.tftest.hcl"
    text = project.ordino("test", "-test-directory=checks/", "-verbose", *filters).text
    assert "Success! 2 passed, 0 failed." in text
    assert "There is no test file b.tftest.hcl" in text
    assert "terraform_data.a will be created" in text and "# terraform_data.a: resource" in text


def test_the_modules_own_state_and_backend_are_left_alone(project):
    project.write({"main.tf": MODULE, "a.tftest.hcl": 'run "a" {}'}).apply("-var=name=live")
    before = (project / "terraform.tfstate").read_bytes()
    project.write({"backend.tf": 'terraform {\n backend "http" {}\n}'}).ordino("test")
    assert (project / "terraform.tfstate").read_bytes() == before


UPGRADE = {
    "main.tf": 'resource "local_file" "renamed" {\n filename = "kept"\n content = "a"\n}',
    "v1/main.tf": 'resource "local_file" "old" {\n filename = "kept"\n content = "a"\n}',
    "tests/upgrade.tftest.hcl": """
        run "released" {
          state_key = "site"
          module { source = "./v1" }
        }
        run "upgraded" {
          state_key = "site"
          command   = plan
        }
    """,
}


@pytest.mark.tools
def test_an_unsafe_upgrade_is_reported(project):
    project.write(UPGRADE).init()
    result = project.ordino("test", "-junit-xml=report.xml")
    assert "rename-without-moved" in result.out.partition('run "upgraded"... pass')[2]
    assert "rename-without-moved" in (project / "report.xml").read_text()
    events = project.ordino("test", "-json", "-fail-on=warning", status=1).events
    assert {each["@testrun"] for each in events if each["type"] == "hazard"} == {"upgraded"}
    assert events[-1]["test_summary"]["failed"] == 1
    project.ordino("test", "-fail-on=warning", "-allow-hazard=all:local_file.old")
    project.write({"moved.tf": "moved {\n from = local_file.old\n to = local_file.renamed\n}"})
    assert "azard" not in project.ordino("test", "-fail-on=warning").text
    assert not (project / "kept").exists()


def test_only_the_safe_order_gets_past_unknown_keys(project):
    project.write(
        {
            "main.tf": """
                resource "terraform_data" "a" {}
                resource "terraform_data" "b" { for_each = toset([terraform_data.a.id]) }
            """,
            "a.tftest.hcl": """
                run "a" {
                  assert {
                    condition     = keys(terraform_data.b) == [terraform_data.a.id]
                    error_message = "No."
                  }
                }
            """,
        }
    )
    assert "unknown-keys" in project.ordino("test", status=1).text
    project.ordino("test", "-order=safe")


HELPED = {
    "setup/main.tf": logging("helper"),
    "a.tftest.hcl": 'run "setup" {\n module { source = "./setup" }\n}\nrun "a" {}\nrun "b" {}',
    "b.tftest.hcl": 'run "c" { command = plan }',
}


def test_a_failed_apply_is_cleaned_up_in_reverse(project):
    broken = 'resource "terraform_data" "bad" {\n depends_on = [terraform_data.main]\n'
    broken += ' provisioner "local-exec" { command = "false" }\n}'
    project.write({**HELPED, "main.tf": logging("main"), "bad.tf": broken})
    assert "2 passed, 1 failed, 1 skipped" in project.ordino("test", status=1).text
    assert log(project) == ["+helper", "+main", "-main", "-helper"]
    assert not list(project.path.rglob("*.tfstate"))


def test_what_cannot_be_destroyed_is_listed_and_its_state_kept(project):
    project.write({**HELPED, "main.tf": logging("main", on_destroy="test -e mended")})
    project.write({"errored_test.tfstate": "of an earlier test"})
    text = project.ordino("test", status=1).text
    assert "- terraform_data.main They must be cleaned up" in text
    assert log(project)[-1] == "-helper"
    assert (project / "errored_test.tfstate").read_text() == "of an earlier test"
    destroyed = project.write({"mended": ""}).apply("-destroy", "-state=errored_test.1.tfstate")
    assert "1 destroyed" in destroyed.text


WAIT = "until test -e go; do sleep 0.05; done"


def started_until(project, entry):
    process, deadline = project.start("ordino", "test"), time.monotonic() + 90
    while entry not in log(project):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.02)
    return process


@pytest.mark.parametrize(
    ("module", "entry", "number"),
    [
        (logging("main", on_create=WAIT), "+main", signal.SIGINT),
        (logging("main", on_destroy=WAIT), "-main", signal.SIGTERM),
    ],
    ids=["in a run", "in the clean-up"],
)
def test_an_interrupt_leaves_nothing_behind(project, module, entry, number):
    process = started_until(project.write({**HELPED, "main.tf": module}), entry)
    process.send_signal(number)
    while "Interrupted" not in (line := process.stderr.readline()):
        assert line
    project.write({"go": ""})
    assert 'run "c"... skip' in finish(process, status=1).out
    assert log(project) == ["+helper", "+main", "-main", "-helper"]


def test_after_a_kill_the_next_test_names_what_is_left(project):
    project.write({**HELPED, "main.tf": logging("main", on_create=WAIT)})
    process = started_until(project, "+main")
    assert "left objects" not in project.ordino("test", "-filter=b.tftest.hcl").text
    process.kill()
    project.write({"go": ""})
    finish(process, status=None)
    words = project.ordino("test", "-filter=b.tftest.hcl").text.split()
    left = [project.ordino("state", "list", w).out for w in words if w.startswith("-state=")]
    assert left == ["terraform_data.helper\n", "terraform_data.main\n"]


@pytest.mark.tools
@pytest.mark.parametrize(("tool", "dialect"), [("terraform", "terraform"), ("tofu", "opentofu")])
def test_init_installs_what_the_tool_does(project, tool, dialect):
    project.env["ORDINO_DIALECT"] = dialect
    project.write(
        {
            "main.tf": MODULE,
            "tests/setup/main.tf": 'module "inner" { source = "./inner" }',
            "tests/setup/inner/main.tf": 'resource "null_resource" "a" {}',
            "tests/a.tftest.hcl": """
                provider "time" {}
                mock_provider "tls" {}
                run "setup" {
                  module { source = "./tests/setup" }
                }
            """,
        }
    )
    twin = project.copy("twin")
    project.init()
    twin.init(tool)

    def installed(where):
        locked = (where / ".terraform.lock.hcl").read_text().splitlines()
        records = json.loads((where / ".terraform/modules/modules.json").read_text())["Modules"]
        return [line for line in locked if line.startswith("provider")], sorted(map(str, records))

    assert "hashicorp/null" in installed(project)[0][0]
    assert installed(project) == installed(twin)
    assert "hashicorp/null" in project.ordino("providers").out.partition("test.tests.a.setup")[2]


def test_validate_covers_the_helper_modules(project):
    project.write({**HELPED, "main.tf": MODULE}).ordino("validate")
    project.write({"setup/main.tf": 'resource "terraform_data" "a" { inptu = 1 }'})
    assert "setup/main.tf line 1" in project.ordino("validate", status=1).text
    project.ordino("validate", "-no-tests")
