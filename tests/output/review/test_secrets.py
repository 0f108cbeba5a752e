import pytest

pytestmark = pytest.mark.tools

PASSWORD = """
    resource "random_password" "%(name)s" {
      length  = 24
      special = false
      keepers = { token = "written-in-the-source" }
    }
    resource "terraform_data" "user" { input = random_password.%(name)s.result }
"""


def test_no_report_on_a_foreign_plan_has_a_value(project):
    project.write(PASSWORD % {"name": "old"}).init("terraform")
    project.apply(engine="terraform")
    password = project.objects["random_password.old"]["attributes"]["result"]
    project.write(PASSWORD % {"name": "new"}).terraform("plan", "-out=tfplan")

    project.ordino("order", "-html=order.html", "tfplan")
    reports = [(project / "order.html").read_text()]
    reports += [
        project.ordino("check", f, "tfplan", status=None).out for f in ("-markdown", "-sarif")
    ]
    for report in reports:
        assert "random_password.old" in report
        assert "rename-without-moved" in report
        assert password not in report
        assert "written-in-the-source" not in report
