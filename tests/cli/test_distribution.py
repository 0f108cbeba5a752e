"""The wheel holds all that the command needs."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

from support import tools
from support.project import Project


def test_the_wheel_applies_the_example_outside_the_checkout(tmp_path):
    def run(*command, **options):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, tools.ROOT)
    [wheel] = tmp_path.glob("ordino-*.whl")
    home = tmp_path / "venv"
    python = home / "bin/python"
    venv.create(home, symlinks=True)
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--no-deps", wheel
    )
    # Borrows the dependencies, offline. The editable install is a .pth file, which is not followed.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    project = Project(shutil.copytree(tools.ROOT / "examples/replacement", tmp_path / "example"))
    origin = run(python, "-c", "import ordino; print(ordino.__file__)", cwd=project.path)
    assert origin.startswith(str(packages))
    assert "Apply complete!" in run(home / "bin/ordino", "apply", "-auto-approve", cwd=project.path)
    assert project.objects
