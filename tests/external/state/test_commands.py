"""The commands that work on the state alone, as a user runs them."""

import pytest


@pytest.fixture
def applied(project):
    project.write('resource "terraform_data" "a" { count = 2 }').apply()
    return project


def test_list_show_and_taint(applied):
    address = "terraform_data.a[1]"
    id = applied.objects[address]["attributes"]["id"]
    assert applied.ordino("state", "list", f"-id={id}").out == f"{address}\n"
    assert id in applied.ordino("state", "show", address).out
    assert "marked as tainted" in applied.ordino("taint", address).out
    assert applied.objects[address]["status"] == "tainted"
    assert "untainted" in applied.ordino("untaint", address).out
    assert "status" not in applied.objects[address]
    assert "The state has no a.b" in applied.ordino("taint", "-allow-missing", "a.b").text


def test_move_to_another_file_and_remove(applied):
    move = ("terraform_data.a[0]", "terraform_data.b")
    assert "Would move" in applied.ordino("state", "mv", "-dry-run", *move).out
    applied.ordino("state", "mv", "-state-out=other", *move)
    assert applied.ordino("state", "list", "-state=other").out == "terraform_data.b\n"
    assert "Would remove" in applied.ordino("state", "rm", "-dry-run", "terraform_data.a").out
    assert "removed 1 resource" in applied.ordino("state", "rm", "terraform_data.a").out
    assert applied.objects == {}


def test_workspaces(applied):
    assert "Created" in applied.ordino("workspace", "new", "-state=terraform.tfstate", "copy").out
    assert "active" in applied.ordino("workspace", "delete", "copy", status=1).text
    assert "doesn't exist" in applied.ordino("workspace", "select", "empty", status=1).text
    assert "Created" in applied.ordino("workspace", "select", "-or-create", "empty").out
    assert "2 object(s)" in applied.ordino("workspace", "delete", "copy", status=1).text
    applied.ordino("workspace", "delete", "-force", "copy")
    assert applied.ordino("workspace", "list").out == "  default\n* empty\n\n"
