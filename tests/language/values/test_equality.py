import pytest

from ordino.language.values import (
    DYNAMIC,
    NOT_NULL,
    NUMBER,
    SENSITIVE,
    STRING,
    ListType,
    Origin,
    OriginKind,
    Refinements,
    SetType,
    convert,
    equals,
    from_python,
    length,
    list_of,
    null,
    number,
    origins_of,
    same,
    string,
    unknown,
    unknown_from,
)

ORIGIN = Origin(OriginKind.FUNCTION, "uuid")
LATER = unknown_from(STRING, ORIGIN)
ONE_TO_THREE = unknown(NUMBER, refinements=Refinements(lower=(1, True), upper=(3, False)))
# These agree in their first ten digits, which is all that a set of tuples sorts by.
NEAR, NEARER = [12345678901], [12345678902]


def as_set(*elements):
    return convert(from_python(elements), SetType(DYNAMIC))


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        (1, True, False),
        (1, "1", False),
        ("e\u0301", "\u00e9", True),
        (null(STRING), null(NUMBER), True),
        ([null(STRING)], [None], False),
        ([1], list_of(NUMBER, [number(1)]), False),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, True),
        (as_set(NEAR, NEARER), as_set(NEARER, NEAR), True),
        (as_set(NEAR, [1]), as_set(NEARER, [1]), False),
        (as_set("a", "b"), as_set("a", "c"), False),
        (LATER, LATER, None),
        (LATER, None, None),
        (LATER, 1, False),
        (unknown(), 1, None),
        (unknown(STRING, refinements=NOT_NULL), None, False),
        (unknown(STRING, refinements=Refinements(prefix="ab")), "abc", None),
        (unknown(STRING, refinements=Refinements(prefix="ab")), "a", False),
        (ONE_TO_THREE, 1, None),
        (ONE_TO_THREE, 3, False),
        (
            unknown(ListType(STRING), refinements=Refinements(min_length=1)),
            list_of(STRING, []),
            False,
        ),
        ([1, LATER], [2, "a"], False),
        ([LATER, 1], ["a", 2], None),
        ([1, unknown()], [2, "a"], None),
        ([unknown()], [1, 2], False),
        (as_set("a", LATER), as_set("b"), None),
    ],
)
def test_equality(a, b, verdict):
    a, b = from_python(a), from_python(b)
    for result in equals(a, b), equals(b, a):
        assert (result.data if result.is_known else None) is verdict
    assert same(a, b) is bool(verdict)


def test_a_comparison_carries_marks_and_origins():
    result = equals(from_python([LATER.marked(SENSITIVE)]), from_python(["a"]))
    assert (result.marks, origins_of(result)) == (SENSITIVE, {ORIGIN})


def test_marks_do_not_make_values_differ():
    assert same(from_python([string("a").marked(SENSITIVE)]), from_python(["a"]))


@pytest.mark.parametrize(
    "ordered",
    [
        ["", "Z", "a", "\uff5e", "\U0001f600", LATER, LATER, null(STRING)],
        [-1, 2, 10],
        [False, True],
        [[-1], [10], [1], [2]],
        [["a b"], ["a!"], ["a"], ["aZ"], ["a\n"], ["aa"]],
        [{"a": "x", "b": False}, {"a": "x", "b": True}, {"a": LATER, "b": True}],
    ],
)
def test_set_order(ordered):
    assert as_set(*reversed(ordered)).elements == from_python(ordered).elements


@pytest.mark.parametrize(
    ("elements", "count"),
    [(["a", "a", None, None], 2), ([[1], [1]], 1), ([NEAR, NEARER, NEAR], 2), ([[LATER]] * 2, 2)],
)
def test_a_set_drops_only_certain_repeats(elements, count):
    assert len(as_set(*elements).elements) == count


def test_the_length_of_a_set_with_unknowns():
    assert length(as_set(LATER)) == number(1)
    count = length(as_set("a", "b", LATER))
    assert count.data.refinements == Refinements(True, lower=(1, True), upper=(3, True))
    assert origins_of(count) == {ORIGIN}
