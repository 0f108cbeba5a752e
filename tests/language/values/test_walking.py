import pytest

from ordino.language.values import (
    EPHEMERAL,
    NUMBER,
    SENSITIVE,
    STRING,
    ListType,
    MapType,
    Origin,
    OriginKind,
    Refinements,
    at_path,
    convert,
    deep_marks,
    from_python,
    items,
    list_of,
    mark_paths,
    marks_by_path,
    null,
    number,
    origins_of,
    path_text,
    set_of,
    string,
    transform,
    unknown,
    unknown_as_null,
    unknown_from,
    unmark_deep,
)

ORIGIN = Origin(OriginKind.FUNCTION, "uuid")
VALUE = from_python(
    {
        "list": list_of(NUMBER, [number(1), number(2)]),
        "set": set_of(STRING, [string("a")]),
        "later": unknown_from(MapType(STRING), ORIGIN),
        "none": None,
    }
)


def test_marks_come_off_and_go_back_by_path():
    marks = {(): EPHEMERAL, ("list", 1): SENSITIVE, ("none",): SENSITIVE}
    marked = mark_paths(VALUE, marks)
    assert marks_by_path(marked) == marks
    assert deep_marks(marked) == EPHEMERAL | SENSITIVE
    assert unmark_deep(marked) == VALUE
    assert at_path(marked, ("list", 0)) == number(1).marked(EPHEMERAL)


def test_a_path_into_a_set_marks_the_set():
    assert list(marks_by_path(mark_paths(VALUE, {("set", 0): SENSITIVE}))) == [("set",)]


@pytest.mark.parametrize("path", [("x",), ("list", 2), ("list", -1), ("list", "a"), ("none", "a")])
def test_a_missing_path(path):
    assert at_path(VALUE, path) is None
    assert mark_paths(VALUE, {path: SENSITIVE}) == VALUE


def test_a_part_of_an_unknown_is_unknown():
    part = at_path(VALUE, ("later", "key"))
    assert (part, origins_of(part)) == (unknown(STRING), {ORIGIN})


def test_nothing_is_rebuilt_without_need():
    assert transform(VALUE, lambda _, part: part) is VALUE
    assert unmark_deep(VALUE) is VALUE


def test_a_transformed_value_has_the_type_of_its_new_parts():
    result = transform(VALUE, lambda _, v: convert(v, STRING) if v.type is NUMBER else v)
    assert result.type.attributes["list"] == ListType(STRING)


def test_unknowns_in_a_set_become_one_null():
    value = set_of(STRING, [unknown(STRING), unknown(STRING)]).marked(SENSITIVE)
    assert unknown_as_null(value) == set_of(STRING, [null(STRING)]).marked(SENSITIVE)


def test_refinements_that_leave_one_number_give_it():
    only_two = Refinements(not_null=True, lower=(2, True), upper=(2, True))
    assert unknown(NUMBER, refinements=only_two) == number(2)


def test_items_come_in_the_order_of_their_keys():
    assert [key.data for key, _ in items(VALUE)] == ["later", "list", "none", "set"]


def test_path_text():
    assert path_text(("a-b", 0, 'c "d"', "")) == '.a-b[0]["c \\"d\\""][""]'
