import pytest
from language.functions.harness import write_files


@pytest.fixture(autouse=True)
def _among_files(tmp_path, monkeypatch):
    write_files(tmp_path)
    monkeypatch.chdir(tmp_path)
