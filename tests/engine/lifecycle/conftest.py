"""A provider whose answers a test dictates, for what no real one can be made to do."""

import asyncio
from types import SimpleNamespace

import pytest

from ordino.base.addresses import ProviderAddress, ProviderSource, parse_instance
from ordino.base.diagnostics import Diagnostics, Range, SourceFile
from ordino.engine.lifecycle import Handler
from ordino.external.providers import Answer, RemoteObject
from ordino.language.schema import (
    AttributeSchema,
    BlockSchema,
    IdentitySchema,
    NestedSchema,
    Nesting,
    ResourceSchema,
)
from ordino.language.values import (
    DYNAMIC,
    NUMBER,
    STRING,
    ListType,
    MapType,
    SetType,
    Value,
    convert,
    from_json,
    from_python,
    object_of,
)

RULE = BlockSchema(
    {
        "port": AttributeSchema(NUMBER, optional=True),
        "arn": AttributeSchema(STRING, computed=True),
    }
)
OPTIONS = NestedSchema(Nesting.SINGLE, RULE)
BLOCK = BlockSchema(
    {
        "id": AttributeSchema(STRING, computed=True),
        "name": AttributeSchema(STRING, optional=True),
        "size": AttributeSchema(NUMBER, optional=True, computed=True),
        "tags": AttributeSchema(MapType(STRING), optional=True),
        "ports": AttributeSchema(ListType(NUMBER), optional=True),
        "zones": AttributeSchema(SetType(STRING), optional=True),
        "any": AttributeSchema(DYNAMIC, optional=True),
        "password": AttributeSchema(STRING, optional=True, sensitive=True),
        "token": AttributeSchema(STRING, optional=True, write_only=True),
        "options": AttributeSchema(RULE.type, optional=True, computed=True, nested=OPTIONS),
    },
    {
        "listed": NestedSchema(Nesting.LIST, RULE),
        "unordered": NestedSchema(Nesting.SET, RULE),
        "named": NestedSchema(Nesting.MAP, RULE),
        "single": NestedSchema(Nesting.SINGLE, RULE),
    },
)
IDENTITY = IdentitySchema(1, BlockSchema({"id": AttributeSchema(STRING, required=True)}))


def value(**fields):
    """An object of the schema, from plain data or values."""

    def rule(given):
        return {"port": None, "arn": None} | given

    entries = dict(BLOCK.empty_value().entries)
    for name, given in fields.items():
        if given is not None and not isinstance(given, Value):
            if name in ("options", "single"):
                given = rule(given)
            elif name in ("listed", "unordered"):
                given = list(map(rule, given))
            elif name == "named":
                given = {key: rule(each) for key, each in given.items()}
        entries[name] = convert(from_python(given), BLOCK.type.attributes[name])
    return object_of(entries)


class Scripted:
    """Agrees with whatever it is sent, until the answers that were queued for a call say else."""

    def __init__(self):
        self.schema = SimpleNamespace(plans_destroys=False)
        self.calls = []
        self._queued = {}

    def will(self, call, result=None, *, private=b"", identity=None, **fields):
        if isinstance(result, Value):
            result = Answer(RemoteObject(result, private, identity), **fields)
        self._queued.setdefault(call, []).append(result)

    def sent(self, call):
        return [arguments for name, *arguments in self.calls if name == call]

    def _answer(self, call, default, *arguments):
        self.calls.append((call, *arguments))
        result = self._queued[call].pop(0) if self._queued.get(call) else default()
        if isinstance(result, Exception):
            raise result
        return result

    async def validate(self, mode, type_name, config):
        return self._answer("validate", tuple, config)

    async def upgrade(self, type_name, version, attributes):
        def decoded():
            return Answer(RemoteObject(from_json(attributes, BLOCK.type)))

        return self._answer("upgrade", decoded, version, attributes)

    async def upgrade_identity(self, type_name, version, identity):
        return self._answer("upgrade_identity", None, version, identity)

    async def read(self, type_name, current):
        return self._answer("read", lambda: Answer(current), current)

    async def plan(self, type_name, prior, proposed, config):
        return self._answer("plan", lambda: Answer(RemoteObject(proposed)), prior, proposed, config)

    async def apply(self, type_name, prior, planned, config):
        return self._answer("apply", lambda: Answer(planned), prior, planned, config)

    async def read_data(self, type_name, config):
        return self._answer("read_data", lambda: Answer(RemoteObject(config)), config)


class Bench:
    """A handler to be called without `await`. A problem's subject is the text of its path."""

    value = staticmethod(value)
    schema = ResourceSchema(BLOCK, 2, IDENTITY)
    source = ProviderAddress(ProviderSource("example.com", "acme", "test"))

    def __init__(self, address):
        def locate(path):
            text = ".".join(map(str, path)) or "block"
            return Range(SourceFile("main.tf", text), 0, len(text))

        self.provider, self.diagnostics = Scripted(), Diagnostics()
        self._handler = Handler(
            self.provider,
            self.source,
            parse_instance(address),
            self.schema,
            self.diagnostics,
            locate,
        )

    def object(self, private=b"", **fields):
        """As it would come from the state, with the schema's marks."""
        return self.load(self.store(RemoteObject(value(**fields), private)))

    def __getattr__(self, name):
        def call(*arguments, **options):
            result = getattr(self._handler, name)(*arguments, **options)
            return asyncio.run(result) if asyncio.iscoroutine(result) else result

        return call


@pytest.fixture
def bench():
    return Bench("test_thing.a")


@pytest.fixture
def data_bench():
    return Bench("data.test_thing.a")
