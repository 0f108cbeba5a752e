"""Roots for the tests that call below the command line."""

import os
from pathlib import Path

from ordino.base.root import Root

HERE = Root(Path(), os.environ)
"""It follows `monkeypatch.chdir` and `monkeypatch.setenv`."""


def root_at(directory=".", **variables):
    return Root(Path(directory), os.environ | variables)
