"""What every row of the table must keep to."""

import subprocess
import sys

import pytest
from support.roots import root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import backend_class, decode_settings
from ordino.external.backends.table import BACKENDS
from ordino.external.state import open_store
from ordino.language.values import string

DECODE = """
import sys
from ordino.external.backends import decode_settings
decode_settings(sys.argv[1], {})
print(*sys.modules)
"""


@pytest.mark.parametrize("backend_type", BACKENDS)
def test_decoding_a_block_loads_no_client_library(backend_type):
    command = [sys.executable, "-c", DECODE, backend_type]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert f"ordino.external.backends.{backend_type}" in loaded
    assert not loaded & {"asyncio", "azure", "botocore", "google.auth", "httpx", "psycopg"}


@pytest.mark.parametrize("backend_type", BACKENDS)
def test_what_a_dialect_lacks_is_in_the_schema(backend_type):
    backend = backend_class(backend_type)
    missing = {path for paths in backend.missing_settings.values() for path in paths}
    assert {path.partition(".")[0] for path in missing} <= backend.schema.keys()


def test_a_missing_driver_is_named_only_once_it_is_needed(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    settings = decode_settings("pg", {"conn_str": string("postgres://127.0.0.1/states")})
    with pytest.raises(DiagnosticError, match=r"pip install 'ordino\[pg\]'"):
        open_store(root_at(tmp_path), "pg", settings)
