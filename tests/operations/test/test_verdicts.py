"""Each run's verdict is the one that Terraform or OpenTofu gives.

A suite's first line ends with the tools that it is for, and then may give flags. Each run has its
verdict in a comment: one word, or Terraform's and then OpenTofu's.
"""

import re
import shlex
from pathlib import Path

import pytest

pytestmark = pytest.mark.tools
DIALECTS = {"terraform": "terraform", "tofu": "opentofu"}
SUITES = [
    pytest.param(path, tool, id=f"{path.stem}-{tool}")
    for path in sorted(Path(__file__).with_name("suites").glob("*.txt"))
    for tool in re.search(r"\[(.*?)\]", path.read_text())[1].split(", ")
]


def expected(files, tool):
    verdicts = {}
    for name, text in files.items():
        is_hidden = name.replace(".tftest.", ".tofutest.") in files.keys() - {name}
        if not (is_hidden if tool == "tofu" else ".tofutest." in name):
            for run, words in re.findall(
                r'(?:^run "|^ *")(\w+)".*(?:# |"//": ")([a-z ]+)', text, re.M
            ):
                verdicts[name, run] = words.split()[-1 if tool == "tofu" else 0]
    return verdicts


def check(project, path, tool, engine):
    header, *parts = re.split(r"^-- (.*)\n", path.read_text(), flags=re.M)
    files = dict(zip(parts[::2], parts[1::2], strict=True))
    project.env["ORDINO_DIALECT"] = DIALECTS[tool]
    project.write(files).init(engine)
    flags = shlex.split(header.partition("\n")[0].partition("]")[2])
    result = project.run(engine, "test", "-json", *flags, status=None)
    runs = [event["test_run"] for event in result.events if "test_run" in event]
    verdicts = {(run["path"], run["run"]): run["status"] for run in runs if "status" in run}
    wanted = expected(files, tool)
    problems = [
        f"{event.get('@testfile')} {event.get('@testrun')}: {found['summary']}: {found['detail']}"
        for event in result.events
        if (found := event.get("diagnostic"))
    ]
    wrong = {
        at: verdicts.get(at) for at in {*wanted, *verdicts} if wanted.get(at) != verdicts.get(at)
    }
    assert wanted
    assert not wrong, "\n".join([str(wrong), *problems])
    assert result.status == int(set(wanted.values()) != {"pass"})
    assert not list(project.path.rglob("made-*")), "the clean-up has left a file"


@pytest.mark.parametrize(("path", "tool"), SUITES)
def test_ordino_gives_the_verdicts(project, path, tool):
    check(project, path, tool, "ordino")
    assert not list(project.path.rglob("*.tfstate"))


@pytest.mark.slow
@pytest.mark.parametrize(("path", "tool"), SUITES)
def test_the_tool_itself_gives_them(project, path, tool):
    check(project, path, tool, tool)
