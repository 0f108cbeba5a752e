"""Expected texts are what OpenTofu 1.11.5 prints."""

import math
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordino.language.values import numbers

OPERATORS = {
    "+": numbers.add,
    "-": numbers.subtract,
    "*": numbers.multiply,
    "/": numbers.divide,
    "%": numbers.modulo,
}


def operand(text):
    """A leading `f` stands for a machine float, such as `pow` gives."""
    return numbers.from_float(float(text[1:])) if text[0] == "f" else numbers.parse(text)


def calculate(expression):
    left, operator, right = expression.split()
    return OPERATORS[operator](operand(left), operand(right))


PRINTED = [
    ("007", "7"),
    ("+5", "5"),
    ("-0", "-0"),
    ("1.10", "1.1"),
    (".5", "0.5"),
    ("5.", "5"),
    ("1E2", "100"),
    ("3p2", "12"),
    ("1p-2", "0.25"),
    ("1.5e-12", "0.0000000000015"),
    ("1e400", "1" + "0" * 400),
    ("9" * 200, "1" + "0" * 200),
    ("inf", "+Inf"),
    ("-Inf", "-Inf"),
    ("f0.1", "0.1"),
    ("f1e23", "1" + "0" * 23),
    ("f18446744073709551616", "18446744073709550000"),
]


@pytest.mark.parametrize(("text", "printed"), PRINTED)
def test_printing(text, printed):
    assert numbers.to_text(operand(text)) == printed


CALCULATED = [
    ("0.1 + 0.2", "0.3"),
    ("f0.1 + f0.2", "0.30000000000000004"),
    ("f0.1 + 1", "1.1000000000000000055511151231257827021181583404541015625"),
    ("f0.1 * f0.1", "0.0100000000000000011102230246251566"),
    ("1 / 3", "0." + "3" * 154 + "5"),
    ("10 / 4", "2.5"),
    ("1 / 0", "+Inf"),
    ("-1 / 0", "-Inf"),
    ("0 * -1", "-0"),
    ("0 / -1", "-0"),
    ("7 % -3", "1"),
    ("-7 % 3", "-1"),
    ("5.5 % 2", "1.5"),
    ("9 % 0", "9"),
    ("1e160 + 1", "1" + "0" * 160),
    ("9007199254740993 + 2", "9007199254740995"),
]


@pytest.mark.parametrize(("expression", "printed"), CALCULATED)
def test_arithmetic(expression, printed):
    assert numbers.to_text(calculate(expression)) == printed


@pytest.mark.parametrize(
    "expression", ["0 / 0", "inf / inf", "inf - inf", "0 * inf", "inf % 2", "1e90000 * 1e90000"]
)
def test_arithmetic_without_a_result(expression):
    with pytest.raises(ArithmeticError):
        calculate(expression)


@pytest.mark.parametrize(
    "text", ["", " 1", "1\n", "1_0", "0x10", "nan", "Infinity", "1e", "٣", "."]
)
def test_not_a_number(text):
    with pytest.raises(ValueError, match="a number is required"):
        numbers.parse(text)


@pytest.mark.parametrize("text", ["1e999999999", "1e-999999999", "1e200000", "1p9999999"])
def test_a_number_too_long_to_print_is_refused(text):
    with pytest.raises(ValueError, match="size must be between"):
        numbers.parse(text)


def test_whole_results_are_ints():
    assert [type(calculate(e)) for e in ("1.5 + 1.5", "6 / 2", "f2 * 1e3")] == [int] * 3


def test_fractions_are_equal_if_they_print_alike():
    assert numbers.equal(operand("f0.1"), operand("0.1"))
    assert not numbers.equal(operand("f1e30"), operand("1e30"))


def test_whole_numbers_do_not_load_gmpy2():
    program = (
        "import sys; from ordino.language.values import numbers as n, from_json, to_json;"
        "n.divide(n.multiply(n.parse('-12'), 3), 4); to_json(from_json('[0, 1]'));"
        "sys.exit('gmpy2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False))
def test_a_printed_float_reads_back(f):
    if abs(math.frexp(f)[0]) != 0.5:  # the reference overstates the gap below a power of two
        assert float(numbers.to_text(numbers.from_float(f))) == f
