"""The manual against the product."""

import re
import shlex
import shutil
import subprocess

import pytest
from support import tools
from support.project import Project

PAGES = [tools.ROOT / "README.md", tools.ROOT / "CHANGELOG.md", *tools.ROOT.glob("docs/*.md")]


def test_the_walkthrough_prints_what_it_shows(tmp_path):
    project = Project(shutil.copytree(tools.ROOT / "examples/firewall", tmp_path / "firewall"))
    page = (tools.ROOT / "docs/walkthrough.md").read_text()
    session = "".join(re.findall(r"```console\n(.*?)```", page, re.S))
    turns = re.split(r"^\$ ", session, flags=re.M)[1:]
    assert len(turns) > 5
    for turn in turns:
        typed, _, shown = turn.partition("\n")
        program, *arguments = shlex.split(typed)
        if program != "ordino":
            subprocess.run([program, *arguments], cwd=project.path, check=True)
            continue
        printed = project.ordino(*arguments).out
        for excerpt in shown.split("…\n"):
            assert excerpt in printed
            printed = printed.partition(excerpt)[2]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_files_that_the_architecture_names_exist():
    page = (tools.ROOT / "docs/architecture.md").read_text()
    named = re.findall(r"`([a-z_]+/[a-z_/]*[a-z_]+(?:\.py)?)`", page)
    places = tools.ROOT, tools.ROOT / "src/ordino"
    assert len(named) > 20
    assert [name for name in named if not any((at / name).exists() for at in places)] == []


def test_the_page_on_roots_shows_the_order_of_the_example(tmp_path):
    project = Project(shutil.copytree(tools.ROOT / "examples/estate", tmp_path / "estate"))
    project.ordino("apply", "-recursive", "-auto-approve")
    printed = project.ordino("plan", "-recursive", "-var", "owner=platform").out
    (shown,) = re.findall(r"```\n(Order .*?)```", (tools.ROOT / "docs/roots.md").read_text(), re.S)
    assert [line for line in shown.splitlines() if line not in printed] == []


def test_the_readme_opens_with_what_the_example_prints(tmp_path):
    project = Project(shutil.copytree(tools.ROOT / "examples/firewall", tmp_path / "firewall"))
    project.apply()
    shown = (tools.ROOT / "README.md").read_text().split("```\n")[1]
    assert shown in project.ordino("plan", "-var", 'networks=["office"]').out
