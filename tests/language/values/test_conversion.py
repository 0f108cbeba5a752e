import pytest

from ordino.language.values import (
    BOOL,
    DYNAMIC,
    NOT_NULL,
    NUMBER,
    SENSITIVE,
    STRING,
    ConversionError,
    ListType,
    MapType,
    ObjectType,
    Origin,
    OriginKind,
    Refinements,
    SetType,
    TupleType,
    convert,
    from_python,
    list_of,
    map_of,
    marks_by_path,
    null,
    number,
    origins_of,
    set_of,
    string,
    to_json,
    unify,
    unknown,
    unknown_from,
)

ORIGIN = Origin(OriginKind.FUNCTION, "timestamp")
LATER = unknown_from(STRING, ORIGIN)
UNREFINED = Refinements()
ANY_LIST, ANY_SET, ANY_MAP = ListType(DYNAMIC), SetType(DYNAMIC), MapType(DYNAMIC)


def obj(*optional, **attributes):
    return ObjectType(attributes, frozenset(optional))


def tup(*elements):
    return TupleType(elements)


@pytest.mark.parametrize(
    ("given", "wanted", "type", "json"),
    [
        (1, STRING, STRING, '"1"'),
        (True, STRING, STRING, '"true"'),
        ("1.50", NUMBER, NUMBER, "1.5"),
        ("0", BOOL, BOOL, "false"),
        (None, ANY_LIST, ANY_LIST, "null"),
        ([], ANY_LIST, ANY_LIST, "[]"),
        ([None], ANY_LIST, ANY_LIST, "[null]"),
        ([1, "a", True, None], ANY_LIST, ListType(STRING), '["1","a","true",null]'),
        ([2, "2", 10], ANY_SET, SetType(STRING), '["10","2"]'),
        ([[1], [1, "a"]], ANY_LIST, ListType(ListType(STRING)), '[["1"],["1","a"]]'),
        ([{"a": 1}, {"b": 2}], ANY_LIST, ListType(MapType(NUMBER)), '[{"a":1},{"b":2}]'),
        (
            [{"a": 1}, {"a": "x"}],
            ListType(obj(a=DYNAMIC)),
            ListType(obj(a=STRING)),
            '[{"a":"1"},{"a":"x"}]',
        ),
        ({"a": [], "b": [1]}, MapType(ANY_LIST), MapType(ListType(NUMBER)), '{"a":[],"b":[1]}'),
        (
            {"a": 1, "extra": 2},
            obj("b", a=STRING, b=BOOL),
            obj(a=STRING, b=BOOL),
            '{"a":"1","b":null}',
        ),
        ({}, obj("a", a=obj("b", b=BOOL)), obj(a=obj(b=BOOL)), '{"a":null}'),
        ([], ListType(obj("b", b=BOOL)), ListType(obj(b=BOOL)), "[]"),
        (list_of(BOOL, []), ANY_SET, SetType(BOOL), "[]"),
        (
            map_of(NUMBER, {"a": number(1)}),
            obj("b", a=STRING, b=ANY_LIST),
            obj(a=STRING, b=ANY_LIST),
            '{"a":"1","b":null}',
        ),
        (null(tup(NUMBER, STRING)), ANY_LIST, ListType(STRING), "null"),
        ([1, "2"], tup(STRING, DYNAMIC), tup(STRING, STRING), '["1","2"]'),
    ],
)
def test_conversion(given, wanted, type, json):
    result = convert(from_python(given), wanted)
    assert (result.type, to_json(result).decode()) == (type, json)


@pytest.mark.parametrize(
    ("given", "wanted", "message"),
    [
        (["x"], ListType(NUMBER), "element 0: a number is required"),
        (1, BOOL, "a bool is required, not a number"),
        ("True", BOOL, 'a bool is required: "true" or "false", in lower case'),
        (
            {"a": [[]]},
            obj(a=ListType(STRING)),
            'attribute "a": element 0: a string is required, not a tuple of length 0',
        ),
        ({}, obj(a=BOOL, b=BOOL), 'attributes "a", "b" are required'),
        ([1, True], ANY_LIST, "its elements must all have one type"),
        ([[1], None], ANY_LIST, "its elements must all have one type"),
        ([{"a": 1}, {"a": "x"}], SetType(obj(a=DYNAMIC)), "its elements must all have one type"),
        (list_of(BOOL, []), ListType(NUMBER), "a list of number is required, not a list of bool"),
        (list_of(BOOL, []), tup(), "a tuple of length 0 is required, not a list of bool"),
        (null(BOOL), NUMBER, "a number is required, not a bool"),
        (unknown(STRING), ANY_MAP, "a map is required, not a string"),
    ],
)
def test_refusal(given, wanted, message):
    with pytest.raises(ConversionError) as caught:
        convert(from_python(given), wanted)
    assert str(caught.value) == message


def test_an_error_shows_nothing_of_a_marked_value():
    value = from_python([from_python({"secret key": "secret"}).marked(SENSITIVE)])
    with pytest.raises(ConversionError) as caught:
        convert(value, ListType(MapType(NUMBER)))
    assert str(caught.value) == "element 0: a number is required"


def test_a_value_that_fits_is_returned_as_it_is():
    value = from_python({"a": "x"})
    assert convert(value, obj("a", a=STRING)) is value


@pytest.mark.parametrize(
    ("given", "wanted", "paths"),
    [
        ([number(1).marked(SENSITIVE)], ListType(STRING), [(0,)]),
        ([number(1).marked(SENSITIVE)], SetType(STRING), [()]),
        ([null().marked(SENSITIVE)], ListType(STRING), [(0,)]),
        ({"a": null().marked(SENSITIVE)}, obj(a=STRING), []),
    ],
)
def test_where_marks_end_up(given, wanted, paths):
    assert list(marks_by_path(convert(from_python(given), wanted))) == paths


def lengths(fewest, most):
    return Refinements(not_null=True, min_length=fewest, max_length=most)


def later(type, refinements=UNREFINED):
    return unknown(type, LATER, refinements=refinements)


@pytest.mark.parametrize(
    ("given", "wanted", "result"),
    [
        (set_of(STRING, [string("a"), LATER]), ANY_LIST, later(ListType(STRING))),
        (set_of(STRING, [LATER]), ANY_LIST, list_of(STRING, [LATER])),
        (from_python([1, LATER]), ANY_LIST, list_of(STRING, [string("1"), LATER])),
        (later(DYNAMIC), ANY_MAP, later(ANY_MAP)),
        (later(STRING, Refinements(True, "1")), NUMBER, later(NUMBER, NOT_NULL)),
        (later(tup(STRING, NUMBER), NOT_NULL), ANY_LIST, list_of(STRING, [LATER, LATER])),
        (later(tup(STRING, STRING), NOT_NULL), ANY_SET, later(SetType(STRING), lengths(1, 2))),
        (later(obj(a=BOOL), NOT_NULL), ANY_MAP, later(MapType(BOOL), lengths(1, 1))),
        (later(ListType(BOOL), lengths(2, 5)), ANY_SET, later(SetType(BOOL), lengths(1, 5))),
    ],
)
def test_unknowns_keep_what_is_certain_and_their_origins(given, wanted, result):
    converted = convert(given, wanted)
    assert converted == result
    assert origins_of(converted) == {ORIGIN}


@pytest.mark.parametrize(
    ("types", "shared"),
    [
        ([], None),
        ([NUMBER, BOOL], None),
        ([NUMBER, BOOL, STRING], STRING),
        ([NUMBER, DYNAMIC], NUMBER),
        ([NUMBER, BOOL, DYNAMIC], DYNAMIC),
        ([ListType(STRING), DYNAMIC], DYNAMIC),
        ([SetType(STRING), ListType(NUMBER)], ListType(NUMBER)),
        ([SetType(STRING), tup(NUMBER)], SetType(STRING)),
        ([ListType(NUMBER), tup(STRING)], ListType(STRING)),
        ([tup(NUMBER, STRING), tup(STRING, NUMBER)], tup(STRING, STRING)),
        ([tup(), tup(NUMBER)], ListType(NUMBER)),
        ([obj(), obj(a=BOOL)], MapType(BOOL)),
        ([MapType(NUMBER), obj(a=STRING)], MapType(STRING)),
        ([obj(a=NUMBER), obj(a=BOOL)], None),
        ([obj(), tup(), DYNAMIC], None),
    ],
)
def test_unification(types, shared):
    assert unify(types) == shared
    assert unify(types[::-1]) == shared
