"""The outside programs that tests use, which `scripts/test` installs under `.tools`."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("ORDINO_TEST_TOOLS", ROOT / ".tools"))


def installed(relative: str) -> Path:
    path = TOOLS / relative
    assert path.exists(), f"{path} is missing: run scripts/test, which installs it"
    return path


def tofu() -> Path:
    return installed("env/bin/tofu")


def terraform() -> Path:
    return installed("env/bin/terraform")


def mirror() -> Path:
    """A filesystem mirror with the providers under both registry hosts."""
    return installed("mirror")


def launchers() -> Path:
    """The same mirror with a small script for each binary, which is quick to hash."""
    return installed("launchers")
