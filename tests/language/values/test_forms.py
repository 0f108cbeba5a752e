import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordino.language.values import (
    BOOL,
    DYNAMIC,
    NOT_NULL,
    NUMBER,
    SENSITIVE,
    STRING,
    Codec,
    ListType,
    MapType,
    ObjectType,
    Refinements,
    SetType,
    TupleType,
    boolean,
    from_json,
    from_msgpack,
    from_python,
    list_of,
    map_of,
    null,
    number,
    numbers,
    object_of,
    set_of,
    string,
    to_json,
    to_msgpack,
    tuple_of,
    type_from_json,
    type_to_json,
    unknown,
)


def parsed(text):
    return number(numbers.parse(text))


@pytest.mark.parametrize(
    ("value", "type", "wire"),
    [
        (number(1), NUMBER, b"\x01"),
        (parsed("0.5"), NUMBER, b"\xcb\x3f\xe0" + bytes(6)),
        (parsed("0.1"), NUMBER, b"\xa30.1"),
        (number(2**63), NUMBER, b"\xb39223372036854775808"),
        (parsed("inf"), NUMBER, b"\xcb\x7f\xf0" + bytes(6)),
        (unknown(STRING), STRING, b"\xd4\x00\x00"),
        (unknown(STRING, refinements=NOT_NULL), STRING, b"\xc7\x03\x0c\x81\x01\xc2"),
        (unknown(STRING, refinements=Refinements(prefix="a")), STRING, b"\xd6\x0c\x81\x02\xa1a"),
        (
            unknown(NUMBER, refinements=Refinements(lower=(1, True))),
            NUMBER,
            b"\xc7\x05\x0c\x81\x03\x92\x01\xc3",
        ),
        (unknown(), DYNAMIC, b"\xd4\x00\x00"),
        (null(), DYNAMIC, b"\xc0"),
        (null(BOOL), DYNAMIC, b'\x92\xc4\x06"bool"\xc0'),
        (list_of(BOOL, [boolean(True)]), ListType(DYNAMIC), b'\x91\x92\xc4\x06"bool"\xc3'),
    ],
)
def test_msgpack(value, type, wire):
    assert to_msgpack(value.marked(SENSITIVE), type) == wire
    assert from_msgpack(wire, type) == value


def test_a_long_prefix_is_cut_between_characters():
    value = unknown(STRING, refinements=Refinements(prefix="é" * 1000))
    assert from_msgpack(to_msgpack(value, STRING), STRING).data.refinements.prefix == "é" * 127


def test_msgpack_without_a_type():
    assert from_msgpack(b"\x81\xa1a\x92\x01\xd4\0\0") == from_python({"a": [1, unknown()]})


@pytest.mark.parametrize(
    ("wire", "type"),
    [
        (b"", STRING),
        (b"\x01", STRING),
        (b"\xc3", NUMBER),
        (b"\x81\xa1b\xc0", ObjectType({"a": STRING})),
        (b"\x81\x01\xc0", MapType(STRING)),
        (b"\x91\xc0", TupleType(())),
        (b"\x92\xc4\x01{\xc0", DYNAMIC),
        (b"\xd6\x0c\x81\x05\xa1a", ListType(STRING)),
        (b"\x91" * 100_000, None),
    ],
    ids=range(9),
)
def test_bad_msgpack(wire, type):
    with pytest.raises(ValueError):
        from_msgpack(wire, type)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ('{"b": 1.0, "a": [null, 1e21]}', '{"a":[null,1000000000000000000000],"b":1}'),
        ("[0.1, -0, 9007199254740993]", "[0.1,-0,9007199254740993]"),
        ('"<&>\\u2028\\b\\u001f\\u007fé"', '"\\u003c\\u0026\\u003e\\u2028\\b\\u001f\x7fé"'),
        ('"e\\u0301\\ud800"', '"é\ufffd"'),
        ('{"a": 1, "a": 2}', '{"a":2}'),
    ],
)
def test_json(text, written):
    assert to_json(from_json(text)).decode() == written


def test_json_for_a_state():
    type = ObjectType({"a": DYNAMIC, "b": DYNAMIC})
    written = b'{"a":{"value":["x"],"type":["tuple",["string"]]},"b":null}'
    assert to_json(from_python({"a": ["x"], "b": None}), type) == written


def test_stored_json_may_lack_attributes_and_mix_up_primitives():
    type = ObjectType({"a": STRING, "b": NUMBER, "c": BOOL, "d": STRING})
    value = from_json('{"a": 1.50, "b": "2", "c": "true"}', type)
    assert value == from_python({"a": "1.50", "b": 2, "c": True, "d": null(STRING)})


def test_a_very_long_number_reads_back():
    assert from_json(to_json(parsed("1e5000"), NUMBER), NUMBER) == parsed("1e5000")


@pytest.mark.parametrize(
    ("text", "type"),
    [
        ("", None),
        ("1 2", None),
        ("NaN", None),
        ("1e999999999", None),
        ('{"a": 1, "a": "x"}', None),
        ("[" * 100_000, None),
        ("{", STRING),
        ("1", BOOL),
        ('{"b": 1}', ObjectType({})),
        ('{"value": 1, "type": "integer"}', DYNAMIC),
    ],
    ids=range(10),
)
def test_bad_json(text, type):
    with pytest.raises(ValueError):
        from_json(text, type)


@pytest.mark.parametrize("value", [unknown(), parsed("inf")])
def test_what_json_cannot_hold(value):
    with pytest.raises(ValueError, match="JSON has no way"):
        to_json(tuple_of([value]))


TYPES = st.recursive(
    st.sampled_from([STRING, NUMBER, BOOL]),
    lambda inner: st.one_of(
        inner.map(ListType),
        inner.map(SetType),
        inner.map(MapType),
        st.lists(inner, max_size=3).map(tuple).map(TupleType),
        st.dictionaries(st.sampled_from("abc"), inner).map(ObjectType),
    ),
    max_leaves=5,
)
PRIMITIVES = {
    STRING: st.text().map(string),
    BOOL: st.booleans().map(boolean),
    NUMBER: st.builds("{}e{}".format, st.integers(), st.integers(-30, 200)).map(parsed),
}


def values(type, absent):
    match type:
        case ListType(element) | SetType(element):
            build = list_of if isinstance(type, ListType) else set_of
            known = st.builds(
                build, st.just(element), st.lists(values(element, absent), max_size=3)
            )
        case MapType(element):
            entries = st.dictionaries(st.text(max_size=2), values(element, absent), max_size=3)
            known = st.builds(map_of, st.just(element), entries)
        case TupleType(elements):
            known = st.tuples(*(values(part, absent) for part in elements)).map(tuple_of)
        case ObjectType(attributes):
            parts = {name: values(part, absent) for name, part in attributes.items()}
            known = st.fixed_dictionaries(parts).map(object_of)
        case _:
            known = PRIMITIVES[type]
    return known | st.sampled_from([make(type) for make in absent])


seeded = settings(derandomize=True, deadline=None, database=None)


@seeded
@given(TYPES.flatmap(lambda type: values(type, [null, unknown])))
def test_msgpack_round_trip(value):
    for codec in Codec(value.type), Codec(DYNAMIC):
        assert codec.decode(codec.encode(value)) == value


@seeded
@given(TYPES.flatmap(lambda type: values(type, [null])))
def test_json_round_trip(value):
    assert type_from_json(type_to_json(value.type)) == value.type
    for type in value.type, DYNAMIC:
        assert from_json(to_json(value, type), type) == value
