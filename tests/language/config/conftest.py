import re

import pytest
from support.roots import HERE

from ordino.base.diagnostics import Diagnostics
from ordino.base.dialect import TERRAFORM
from ordino.language.config import load


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into a fresh working directory: main.tf, then one after each "--- NAME"."""
    monkeypatch.chdir(tmp_path)

    def write(text):
        first, *others = re.split(r"^ *--- (.*)\n", text + "\n", flags=re.MULTILINE)
        for name, content in [("main.tf", first), *zip(others[::2], others[1::2], strict=True)]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)

    return write


@pytest.fixture
def loaded(write):
    def loaded(text, dialect=TERRAFORM, **options):
        write(text)
        return load(HERE, dialect, Diagnostics(), **options)

    return loaded
