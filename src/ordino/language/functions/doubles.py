"""Logarithms and powers of doubles, with the last digit that Terraform and OpenTofu give on x86-64.

That digit is often not the C library's, and it shows in results such as floor(log(1000, 10)).
"""

import math
from fractions import Fraction
from functools import reduce


def ln(x: float) -> float:
    """By FreeBSD's polynomial in s = f / (2 + f), where x = 2**k * (1 + f)."""
    if x <= 0 or math.isinf(x):
        return -math.inf if x == 0 else math.nan if x < 0 else x
    f, k = math.frexp(x)
    if f < math.sqrt(2) / 2:
        f, k = f * 2, k - 1
    f -= 1
    s = f / (2 + f)
    z = s * s
    w = z * z
    odd = (0.14798198605116586, 0.1818357216161805, 0.2857142874366239, 0.6666666666666735)
    even = (0.15313837699209373, 0.22222198432149784, 0.3999999999940942)
    r = z * reduce(lambda t, c: c + w * t, odd) + w * reduce(lambda t, c: c + w * t, even)
    half = 0.5 * f * f
    return k * 0.6931471803691238 - ((half - (s * (half + r) + k * 1.9082149292705877e-10)) - f)


def _fused(a: float, b: float, c: float) -> float:
    """a * b + c, rounded once."""
    return float(Fraction(a) * Fraction(b) + Fraction(c))


def _exp(x: float) -> float:
    """Shibata's method: a Taylor series on a sixteenth of the remainder, squared four times."""
    k = round(x * math.log2(math.e))
    x = _fused(-k, 2.8235290563031577e-13, _fused(-k, 0.693147180559663, x)) / 16
    x *= reduce(lambda t, c: _fused(t, x, c), (1 / math.factorial(n) for n in range(8, 0, -1)))
    for _ in range(3):
        x *= x + 2
    return math.ldexp(_fused(x, x + 2, 1), k)


def power(x: float, y: float) -> float:
    """The whole part of the exponent goes by repeated squaring, and the rest through `exp`."""
    if x == 0 and y < 0:
        return math.inf
    if x < 0 and math.isfinite(x) and math.isfinite(y) and not y.is_integer():
        return math.nan
    if x == 0 or math.isinf(x) or math.isinf(y):
        return math.pow(x, y)
    if abs(y) == 0.5:
        return math.sqrt(x) if y > 0 else 1 / math.sqrt(x)
    fraction, whole = math.modf(abs(y))
    if fraction > 0.5:
        fraction, whole = fraction - 1, whole + 1
    product, scale = _exp(fraction * ln(x)) if fraction else 1.0, 0
    square, square_scale = math.frexp(x)
    for bit in reversed(f"{int(whole):b}"):
        if bit == "1":
            product, scale = product * square, scale + square_scale
        square, shift = math.frexp(square * square)
        square_scale = 2 * square_scale + shift
    if y < 0:
        product, scale = 1 / product, -scale
    try:
        return math.ldexp(product, scale)
    except OverflowError:
        return math.copysign(math.inf, product)
