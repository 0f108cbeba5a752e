"""What is accepted and what is refused. Each case in verdicts/ is also put to the references."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support import tools

from ordino.base.diagnostics import DiagnosticError
from ordino.base.dialect import DIALECTS


def cases():
    for file in sorted(Path(__file__).with_name("verdicts").iterdir()):
        for case in re.split(r"^=== ", file.read_text(), flags=re.MULTILINE)[1:]:
            name, head, text = re.fullmatch(r"(.*)\n((?:\w+: .*\n)+)([\s\S]*)", case).groups()
            verdicts = dict(line.split(": ", 1) for line in head.splitlines())
            for dialect in DIALECTS:
                verdict = verdicts.get(dialect) or verdicts["both"]
                yield pytest.param(dialect, text, verdict, id=f"{name} ({dialect})")


CASES = pytest.mark.parametrize(("dialect", "text", "verdict"), list(cases()))


@CASES
def test_verdict(loaded, dialect, text, verdict):
    try:
        loaded(text, DIALECTS[dialect])
    except DiagnosticError as failure:
        assert [found.summary for found in failure.diagnostics] == [verdict]
        assert failure.diagnostics[0].subject is not None
    else:
        assert verdict == "accepted"


@pytest.mark.tools
@CASES
def test_reference_agrees(write, dialect, text, verdict):
    write(text)
    binary = tools.tofu() if dialect == "opentofu" else tools.terraform()
    commands = [["plan"]]
    if re.search(r'^ *(module|provider|terraform) ["{]', text, re.MULTILINE):
        commands.insert(0, ["init", f"-plugin-dir={tools.launchers()}"])
    for command in commands:
        result = subprocess.run(
            [binary, *command, "-input=false", "-no-color"],
            env={**os.environ, "CHECKPOINT_DISABLE": "1"},
            capture_output=True,
            text=True,
        )
        if result.returncode:
            break
    assert (result.returncode == 0) == (verdict == "accepted"), result.stderr
