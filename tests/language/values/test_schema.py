import json

import pytest

from ordino.language.schema import (
    AttributeSchema,
    BlockSchema,
    IdentitySchema,
    NestedSchema,
    Nesting,
    ResourceSchema,
    schema_from_data,
    schema_to_data,
)
from ordino.language.values import (
    DYNAMIC,
    STRING,
    ListType,
    MapType,
    SetType,
    conforms,
    from_json,
    to_json,
)

SECRET = BlockSchema({"key": AttributeSchema(STRING, optional=True, sensitive=True)})
OPEN = BlockSchema({"any": AttributeSchema(DYNAMIC, optional=True)})
NESTED = NestedSchema(Nesting.LIST, SECRET)
BLOCK = BlockSchema(
    {
        "password": AttributeSchema(STRING, required=True, sensitive=True),
        "nested": AttributeSchema(ListType(SECRET.type), computed=True, nested=NESTED),
    },
    {nesting.value: NestedSchema(nesting, SECRET, max_items=2) for nesting in Nesting},
)


@pytest.mark.parametrize(
    ("nesting", "block", "type", "empty"),
    [
        (Nesting.SINGLE, SECRET, SECRET.type, b"null"),
        (Nesting.GROUP, SECRET, SECRET.type, b'{"key":null}'),
        (Nesting.LIST, SECRET, ListType(SECRET.type), b"[]"),
        (Nesting.SET, SECRET, SetType(SECRET.type), b"[]"),
        (Nesting.MAP, SECRET, MapType(SECRET.type), b"{}"),
        (Nesting.LIST, OPEN, DYNAMIC, b"[]"),
        (Nesting.MAP, OPEN, DYNAMIC, b"{}"),
    ],
)
def test_blocks(nesting, block, type, empty):
    schema = BlockSchema(blocks={"b": NestedSchema(nesting, block)})
    assert schema.type.attributes["b"] == type
    assert to_json(schema.empty_value().entries["b"]) == empty
    assert conforms(schema.empty_value().type, schema.type)


@pytest.mark.parametrize(
    ("data", "paths"),
    [
        (None, set()),
        ({"set": [], "list": []}, set()),
        ({"single": {}, "set": [{}]}, {("single", "key"), ("set",)}),
        ({"map": {"a": {}}, "nested": [{}]}, {("map", "a", "key"), ("nested", 0, "key")}),
    ],
)
def test_sensitive_paths(data, paths):
    value = from_json(json.dumps(data), BLOCK.type)
    assert set(BLOCK.sensitive_paths(value)) == {("password",), *paths}


@pytest.mark.parametrize("identity", [None, IdentitySchema(1, SECRET)])
def test_a_schema_survives_json(identity):
    schema = ResourceSchema(BLOCK, 3, identity)
    assert schema_from_data(json.loads(json.dumps(schema_to_data(schema)))) == schema
