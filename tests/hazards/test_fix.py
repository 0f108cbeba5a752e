"""`ordino fix`"""

import codecs
from functools import partial
from resource import RLIMIT_FSIZE, setrlimit

import pytest
from support.project import finish
from support.stories import CREATE_FIRST, block, call, edited, item, published, with_facts

RENAMED = '# About b.\nresource "terraform_data"   "b" {\n\tinput =   "one" // why\n}\n'
MOVED = "\nmoved {\n  from = terraform_data.a\n  to   = terraform_data.b\n}\n"
FORMS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "all": lambda text: codecs.BOM_UTF8 + text.rstrip().replace("\n", "\r\n").encode(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_file_stays_as_it_was_saved(project, form):
    edited(project, item("a", 'input = "one"'), {"main.tf": form(RENAMED)})
    assert "+  from = terraform_data.a" in project.ordino("fix", "-auto-approve").out
    assert (project / "main.tf").read_bytes() == form(RENAMED + MOVED)
    assert "nothing to edit" in project.ordino("fix", "-auto-approve").text


def test_nothing_is_written_without_approval(project):
    edited(project, item("a", 'input = "one"'), RENAMED)
    project.ordino("fix", stdin="no\n", status=1)
    assert "-auto-approve" in project.ordino("fix", status=1).text
    assert (project / "main.tf").read_text() == RENAMED
    project.ordino("fix", stdin="yes\n")
    assert (project / "main.tf").read_text() == RENAMED + MOVED


@pytest.mark.tools
def test_a_plan_of_opentofu_is_fixed_once(project):
    form = FORMS["all"]
    edited(project, item("a", 'input = "one"'), {"main.tf": form(RENAMED)}, "tofu")
    project.tofu("plan", "-out=tfplan")
    project.write({"main.tf": form(RENAMED + "# later\n")})
    assert "has changed since" in project.ordino("fix", "-plan=tfplan", status=1).text
    project.write({"main.tf": form(RENAMED)})
    project.ordino("-chdir=..", "fix", "-plan=project/tfplan", "-auto-approve")
    assert "nothing to edit" in project.ordino("fix", "-plan=tfplan", "-auto-approve").text
    assert (project / "main.tf").read_bytes() == form(RENAMED + MOVED)
    assert "0 to add, 0 to change, 0 to destroy" in project.tofu("plan", "-no-color").text


def test_json_files_get_a_new_file_beside_them(project):
    text = '{"resource": {"terraform_data": {"%s": {"input": "one"}}}}'
    edited(project, {"main.tf.json": text % "a"}, {"main.tf.json": text % "b"})
    project.ordino("fix", "-auto-approve")
    assert (project / "moved.tf").read_text() == MOVED.lstrip()


def test_a_rename_in_another_ones_module_is_moved_by_the_caller(project):
    before, after = (call("m", source=published(project, item(n, "input = 7"))) for n in "ab")
    edited(project, before, after).ordino("fix", "-auto-approve")
    assert (project / "main.tf").read_text() == after + MOVED.replace("terra", "module.m.terra")
    assert "moved" not in (project / ".terraform/modules/m/main.tf").read_text()


def test_create_first_goes_into_blocks_of_any_layout(project):
    layouts = {
        'resource "terraform_data" "a" { triggers_replace = N }\n': item(
            "a", "triggers_replace = 2", "lifecycle {", "  create_before_destroy = true", "}"
        ),
        item(
            "b", "triggers_replace = N", "lifecycle { # keep", "  prevent_destroy = false", "}"
        ): item(
            "b",
            "triggers_replace = 2",
            "lifecycle { # keep",
            "  prevent_destroy = false",
            "  create_before_destroy = true",
            "}",
        ),
    }
    holder = item("holder", "input = [terraform_data.a.id, terraform_data.b.id]")
    before, after = ("".join(layouts).replace("N", n) + holder for n in "12")
    with_facts(project, 'delete_in_use = "refused"', "claims = []")
    edited(project, before, after).ordino("fix", "-auto-approve")
    assert (project / "main.tf").read_text() == "".join(layouts.values()) + holder


def listed_input(for_each, element, type):
    given = f"things = toset([{element}])"
    part = block('variable "things"', f"type = {type}") + item("each", f"for_each = {for_each}")
    return {"main.tf": item("a") + call("m", given), "part/main.tf": part}


def test_a_list_that_loses_its_keys_becomes_a_set(project):
    element = '{ name = "x", id = terraform_data.a.id }, { name = "y", id = terraform_data.a.id }'
    type = "list(object({ name = string, id = string }))"
    project.write(listed_input("{ for t in var.things : t.name => t }", element, type)).ordino(
        "get"
    )
    project.ordino("fix", "-auto-approve")
    assert "type = set(object" in (project / "part/main.tf").read_text()
    assert "3 to add" in project.ordino("plan", "-order=terraform").text


def test_an_edit_that_would_not_help_is_not_written(project):
    files = listed_input("toset(var.things)", 'terraform_data.a.id, "b"', "list(string)")
    project.write(files).ordino("get")
    assert "Nothing was written" in project.ordino("fix", "-auto-approve", status=1).text
    assert (project / "part/main.tf").read_text() == files["part/main.tf"]


def test_an_allowed_hazard_is_left_alone(project):
    edited(project, item("a", 'input = "one"', CREATE_FIRST), RENAMED)
    result = project.ordino("fix", "-auto-approve", "-allow-hazard=rename-without-moved")
    assert "nothing to edit" in result.text


def test_an_edit_that_costs_another_object_is_left_out(project):
    """Once the twin is moved it is updated, and only an update fires the trigger."""

    def story(name, size, other):
        twin = item(name, 'triggers_replace = "same"', f'input = "{size}"')
        watcher = item("watcher", f"lifecycle {{ replace_triggered_by = [terraform_data.{name}] }}")
        return twin + watcher + item(other, 'triggers_replace = "apart"')

    after = story("new", "large", "b")
    result = edited(project, story("old", "small", "a"), after).ordino("fix", "-auto-approve")
    assert "also destroy or replace terraform_data.watcher" in result.text
    assert (project / "main.tf").read_text() == after + MOVED


@pytest.mark.tools
def test_a_generated_secret_is_moved_only_when_it_is_named(project):
    before, after = (block(f'resource "random_password" "{n}"', "length = 20") for n in "ab")
    project.write(before + item("a", 'input = "one"')).init()
    project.apply()
    project.write(after + RENAMED)
    assert "ordino fix random_password.b" in project.ordino("check").text
    named = project.copy("named")
    project.ordino("fix", "-auto-approve")
    assert (project / "main.tf").read_text() == after + RENAMED + MOVED
    named.ordino("fix", "-auto-approve", "random_password.b")
    moved = MOVED.replace("terraform_data", "random_password")
    assert (named / "main.tf").read_text() == after + RENAMED + moved


def test_a_write_that_fails_leaves_the_file_whole(project):
    long = RENAMED + "# Work that is not committed.\n" * 1000
    edited(project, item("a", 'input = "one"'), long)
    full_disk = partial(setrlimit, RLIMIT_FSIZE, (8192, 8192))
    result = finish(project.start("ordino", "fix", "-auto-approve", preexec_fn=full_disk), 1)
    assert "main.tf: File too large" in result.text
    assert (project / "main.tf").read_text() == long
    assert not list(project.path.glob(".ordino-*"))


def test_a_link_and_a_mode_stay(project):
    edited(project, item("a", 'input = "one"'), {"main.tf": None, "kept/real.txt": RENAMED})
    real = project / "kept/real.txt"
    real.chmod(0o640)
    (project / "main.tf").symlink_to(real)
    project.ordino("fix", "-auto-approve")
    assert (project / "main.tf").is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == (RENAMED + MOVED, 0o640)
