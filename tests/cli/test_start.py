"""Most of a small plan's time is its imports."""

import subprocess
import sys

PLAN = """
import sys
from ordino.cli.entry import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""


def test_a_plan_of_one_root_loads_nothing_that_only_other_work_needs(tmp_path):
    (tmp_path / "main.tf").write_text('resource "terraform_data" "a" {}')
    command = [sys.executable, "-c", PLAN, "plan"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "1 to add" in done.stdout
    assert not set(done.stderr.split()) & {
        "ordino.engine.apply",
        "ordino.engine.estate.planner",
        "ordino.external.network",
        "ordino.operations.planfile.plan_file",
        "ordino.output.compatible.event_stream",
    }
