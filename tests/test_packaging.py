"""What pyproject.toml promises, held against the package index."""

import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from support.tools import ROOT

pytestmark = pytest.mark.slow

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NEEDS = PROJECT["dependencies"]
EXTRAS = [need for extra in PROJECT["optional-dependencies"].values() for need in extra]
# Between them they call every dependency.
SAMPLE = """
    tests/external/network tests/language/functions tests/external/backends/test_credentials.py
    tests/external/backends/test_services.py::test_s3_unlocking_spares_a_lock_taken_meanwhile
    tests/external/backends/test_services.py::test_pg_verifies_with_the_usual_authorities
    tests/external/install/test_registries.py::test_a_registry_s_token_goes_where_its_discovery_points
    tests/external/providers/test_processes.py::test_a_provider_that_insists_on_tls
    tests/external/backends/test_gcs.py tests/external/backends/test_azurerm.py
    tests/engine/features/test_remote_provisioners.py tests/output/compatible/test_progress.py
"""


def run(*command, env=None):
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]


@pytest.mark.tools
@pytest.mark.aws
def test_the_lowest_versions_work(tmp_path, users_environment):
    python = tmp_path / "bin/python"
    lowest = [need.replace(">=", "==") for need in NEEDS + EXTRAS]
    run(sys.executable, "-m", "venv", tmp_path)
    install = (python, "-m", "pip", "install", "-q", "--only-binary=:all:", "-e", ".")
    run(*install, *lowest, "pytest", "hypothesis", "trustme", "grpcio", env=users_environment)
    run(python, "-m", "pytest", "-q", "--tb=short", "-m", "not slow", *SAMPLE.split())


@pytest.mark.parametrize(
    ("platforms", "lacking"),
    [
        ("manylinux_2_28_x86_64 manylinux2014_x86_64", []),
        ("musllinux_1_2_x86_64 musllinux_1_1_x86_64", ["google-re2"]),
    ],
)
def test_no_compiler_is_needed_but_where_the_manual_says(
    tmp_path, users_environment, platforms, lacking
):
    wanted = [need for need in NEEDS if Requirement(need).name not in lacking]
    flags = ["--only-binary=:all:", "--python-version=3.13", f"--dest={tmp_path}"]
    flags += [f"--platform={platform}" for platform in platforms.split()]
    run(sys.executable, "-m", "pip", "download", *flags, *wanted, env=users_environment)
