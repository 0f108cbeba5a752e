import pytest
from support.roots import HERE

from ordino.base.addresses import (
    BUILT_IN,
    ObjectAddress,
    ProviderAddress,
    parse_block,
    parse_instance,
)
from ordino.external.state import State, StoredObject, open_store


class Make:
    """Builders for the parts of a state."""

    @staticmethod
    def address(text):
        """`a.b`, or `a.b#0badcafe` for a deposed object."""
        instance, _, deposed = text.partition("#")
        return ObjectAddress(parse_instance(instance), deposed or None)

    @staticmethod
    def object(id="x", after=(), **fields):
        attributes = b'{"id":"%s"}' % id.encode()
        dependencies = tuple(map(parse_block, after))
        fields.setdefault("provider", ProviderAddress(BUILT_IN))
        return StoredObject(attributes=attributes, dependencies=dependencies, **fields)

    @classmethod
    def state(cls, *addresses):
        return State({cls.address(text): cls.object(str(i)) for i, text in enumerate(addresses)})


@pytest.fixture
def make():
    return Make


@pytest.fixture
def store(tmp_path, monkeypatch):
    """The store of the default local backend, in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TF_WORKSPACE", raising=False)
    return open_store(HERE, "local", {})
