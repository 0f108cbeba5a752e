"""The language's numbers: binary floats of up to 512 bits.

A whole number that needs no rounding is an `int`. The rest, and a negative zero, are gmpy2's
`mpfr`, each with its own precision: 512 bits from text, 53 from a machine float.
"""

import math
import re
from functools import cache
from typing import Any, TypeAlias

Number: TypeAlias = Any
"""An `int` or a `gmpy2.mpfr`. Compute only with the functions here, which keep the precision."""

PRECISION = 512
_FLOAT_PRECISION = 53
# A number prints with all its zeros, so there has to be a limit to how many it can have.
_MAX_DECIMAL_EXPONENT = 100_000
_MAX_EXPONENT = math.ceil(_MAX_DECIMAL_EXPONENT * math.log2(10))
_OUT_OF_RANGE = (
    f"a number's size must be between 1e-{_MAX_DECIMAL_EXPONENT} and 1e{_MAX_DECIMAL_EXPONENT}"
)
_NUMBER = re.compile(
    r"(?P<mantissa>[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+))"
    r"(?:(?P<base>[eEpP])(?P<exponent>[+-]?[0-9]+))?|[+-]?[iI]nf"
)


class RangeError(ValueError, ArithmeticError):
    """A number is too large or too small to work with."""


@cache
def _gmpy2() -> Any:
    import gmpy2

    return gmpy2


@cache
def _context(precision: int) -> Any:
    return _gmpy2().context(precision=precision)


def _precision(n: Number) -> int:
    return PRECISION if isinstance(n, int) else int(n.precision)


def _float(n: Number) -> Any:
    return _gmpy2().mpfr(n, max(PRECISION, n.bit_length())) if isinstance(n, int) else n


def _settled(n: Any) -> Number:
    """An mpfr in its canonical form."""
    if n.is_infinite():
        return n
    if n.is_zero():
        return n if n.is_signed() else 0
    exponent = _gmpy2().get_exp(n)
    if abs(exponent) > _MAX_EXPONENT:
        raise RangeError(_OUT_OF_RANGE)
    return int(n) if n.is_integer() and exponent <= min(n.precision, PRECISION) else n


def parse(text: str) -> Number:
    """The number that a decimal text stands for. Raises ValueError."""
    if len(text) < 150 and text.isascii() and text.isdigit():
        return int(text)
    match = _NUMBER.fullmatch(text)
    if not match:
        raise ValueError("a number is required")
    mantissa, base, exponent = match.groups()
    if base is None:
        if mantissa and len(text) < 150 and "." not in text and int(text):
            return int(text)
        return _settled(_gmpy2().mpfr(text, PRECISION))
    if len(exponent.lstrip("+-0")) > 7:
        raise RangeError(_OUT_OF_RANGE)
    if base in "eE":
        return _settled(_gmpy2().mpfr(text, PRECISION))
    context = _context(PRECISION)
    scale = context.exp2(_gmpy2().mpfr(exponent, PRECISION))
    return _settled(context.mul(_gmpy2().mpfr(mantissa, PRECISION), scale))


def from_int(n: int) -> Number:
    """Exactly this integer, however long."""
    return n if n.bit_length() <= PRECISION else _settled(_float(n))


def from_float(f: float) -> Number:
    """A machine float, which keeps its narrow precision. Raises ValueError for NaN."""
    if math.isnan(f):
        raise ValueError("the result is not a number")
    if f.is_integer() and abs(f) < 2**_FLOAT_PRECISION and (f or math.copysign(1, f) > 0):
        return int(f)
    return _gmpy2().mpfr(f, _FLOAT_PRECISION)


def as_int(n: Number) -> int | None:
    """The integer, if the number is whole."""
    if isinstance(n, int):
        return n
    return int(n) if n.is_integer() else None


def is_infinite(n: Number) -> bool:
    return not isinstance(n, int) and bool(n.is_infinite())


def equal(a: Number, b: Number) -> bool:
    """The language's equality, under which fractions are equal if they print alike."""
    if _precision(a) == _precision(b) or as_int(a) is not None or as_int(b) is not None:
        return bool(a == b)
    return to_text(a) == to_text(b)


def to_text(n: Number) -> str:
    """The fewest digits that tell the number from its neighbours, without an exponent."""
    if isinstance(n, int):
        return str(n)
    if n.is_infinite():
        return "+Inf" if n > 0 else "-Inf"
    sign = "-" if n.is_signed() else ""
    if n.is_zero():
        return sign + "0"
    digits, point = _shortest_digits(n)
    if point <= 0:
        return f"{sign}0.{'0' * -point}{digits}"
    if point >= len(digits):
        return sign + digits.ljust(point, "0")
    return f"{sign}{digits[:point]}.{digits[point:]}"


def _shortest_digits(n: Any) -> tuple[str, int]:
    """The significant digits, and how many places come before the decimal point."""
    mantissa, exponent = n.as_mantissa_exp()
    mantissa, exponent = abs(mantissa), int(exponent) - 1
    # Half a step between floats, as an integer in units of 10**min(exponent, 0).
    half_step = _gmpy2().mpz(2) ** exponent if exponent >= 0 else _gmpy2().mpz(5) ** -exponent
    exact = 2 * mantissa * half_step
    low, middle, high = (str(exact + side * half_step) for side in (-1, 0, 1))
    point = len(middle) + min(exponent, 0)
    low, middle, high = low.rstrip("0"), middle.rstrip("0"), high.rstrip("0")
    ties_round_here = mantissa % 2 == 0
    for length, digit in enumerate(middle, 1):
        below, above = low[length - 1 : length] or "0", high[length - 1 : length] or "0"
        may_cut = below != digit or (ties_round_here and length == len(low))
        may_raise = above != digit and (
            ties_round_here or int(above) > int(digit) + 1 or length < len(high)
        )
        if may_cut and may_raise:
            rest = middle[length:]
            may_raise = rest > "5" or (rest == "5" and digit in "13579")
        if may_raise and length < len(middle):
            raised = str(_gmpy2().mpz(middle[:length]) + 1)
            return raised.rstrip("0"), point + len(raised) - length
        if may_cut:
            return middle[:length].rstrip("0"), point
    return middle, point


def _compute(operation: str, a: Number, b: Number, precision: int, undefined: str) -> Any:
    result = getattr(_context(precision), operation)(_float(a), _float(b))
    if result.is_nan():
        raise ArithmeticError(undefined)
    return result


def _wider(a: Number, b: Number) -> int:
    return max(_precision(a), _precision(b))


def add(a: Number, b: Number) -> Number:
    if isinstance(a, int) and isinstance(b, int) and (a + b).bit_length() <= PRECISION:
        return a + b
    return _settled(_compute("add", a, b, _wider(a, b), "opposite infinities have no sum"))


def subtract(a: Number, b: Number) -> Number:
    if isinstance(a, int) and isinstance(b, int) and (a - b).bit_length() <= PRECISION:
        return a - b
    return _settled(_compute("sub", a, b, _wider(a, b), "equal infinities have no difference"))


def negate(n: Number) -> Number:
    if isinstance(n, int) and n:
        return -n
    return _settled(_context(_precision(n)).minus(_float(n)))


def multiply(a: Number, b: Number) -> Number:
    if isinstance(a, int) and isinstance(b, int):
        whole = a * b
        if whole.bit_length() <= PRECISION and (whole or min(a, b) == 0):
            return whole
    product = _compute("mul", a, b, PRECISION, "zero times infinity has no value")
    if product.is_regular():
        # Narrow factors give a product that is just wide enough to lose nothing.
        needed = PRECISION - product.as_mantissa_exp()[0].bit_scan1()
        product = _context(max(needed, _wider(a, b))).plus(product)
    return _settled(product)


def divide(a: Number, b: Number) -> Number:
    if isinstance(a, int) and isinstance(b, int) and b and not a % b and (a or b > 0):
        return a // b
    return _settled(_quotient(a, b))


def _quotient(a: Number, b: Number) -> Any:
    undefined = "neither zero nor infinity can be divided by itself"
    return _compute("div", a, b, _wider(a, b), undefined)


def modulo(a: Number, b: Number) -> Number:
    """The remainder, with the sign of `a`. Dividing by zero leaves all of `a`."""
    if is_infinite(a) or is_infinite(b):
        raise ArithmeticError("a division with infinity has no remainder")
    if b == 0:
        return a
    if isinstance(a, int) and isinstance(b, int):
        return abs(a) % abs(b) * (-1 if a < 0 else 1)
    context = _context(_precision(a))
    numerator, denominator = _quotient(a, b).as_integer_ratio()
    times = context.plus(_float(int(_gmpy2().t_div(numerator, denominator))))
    return _settled(context.sub(_float(a), context.mul(_float(b), times)))
