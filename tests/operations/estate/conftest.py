import pytest
from support.estates import APP, BASE, Estate


@pytest.fixture
def estate(tmp_path):
    return Estate(tmp_path / "estate")


@pytest.fixture
def pair(estate):
    """A role in base, and a database in app that holds its id. Both are applied."""
    estate.roots(base=BASE, app=APP).applied()
    return estate
