"""`format` and `formatlist`."""

import re
from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct

from ordino.language.functions.calling import (
    STRINGS,
    Anything,
    RefusalError,
    check_text_size,
    converted,
    function,
    quote,
)
from ordino.language.functions.graphemes import graphemes, settled_prefix
from ordino.language.functions.shapes import SEQUENCES
from ordino.language.values import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    Refinements,
    Value,
    is_wholly_known,
    length,
    list_of,
    numbers,
    string,
    to_json,
    unknown,
)

_VERB = re.compile(r"%(?:%|([-+#0 ]*+)([0-9]*+)(?:\.([0-9]*+))?(?:\[([1-9][0-9]*+)\])?([A-Za-z]))?")
_MAX_WIDTH = 1_000_000
_RADIX_PREFIXES = {"b": "0b", "o": "0", "d": "", "x": "0x", "X": "0X"}


class _Verb(Struct, frozen=True):
    flags: str
    width: int
    precision: int | None
    letter: str


def _pad_text(verb: _Verb, text: str) -> str:
    if not verb.width:
        return text
    padding = ("0" if "0" in verb.flags else " ") * (verb.width - len(graphemes(text)))
    return text + padding if "-" in verb.flags else padding + text


def _pad_number(verb: _Verb, lead: str, digits: str, *, zeros: bool) -> str:
    if zeros and "0" in verb.flags:
        return lead + digits.rjust(verb.width - len(lead), "0")
    text = lead + digits
    return text.ljust(verb.width) if "-" in verb.flags else text.rjust(verb.width)


def _sign(verb: _Verb, *, negative: bool) -> str:
    return "-" if negative else next((flag for flag in "+ " if flag in verb.flags), "")


def _integer(verb: _Verb, whole: int) -> str:
    if whole == 0 and verb.precision == 0:
        return ""
    # Through Decimal, since Python limits the decimal digits of an int.
    digits = f"{Decimal(abs(whole)):f}" if verb.letter == "d" else format(abs(whole), verb.letter)
    prefix = _RADIX_PREFIXES[verb.letter] if "#" in verb.flags else ""
    zeros = verb.precision is None and "-" not in verb.flags
    lead = _sign(verb, negative=whole < 0) + prefix
    return _pad_number(verb, lead, digits.zfill(verb.precision or 0), zeros=zeros)


def _exact(value: numbers.Number) -> Decimal:
    top, bottom = map(int, value.as_integer_ratio())
    places = bottom.bit_length() - 1
    sign, digits, _ = Decimal(top * 5**places).as_tuple()
    return Decimal((sign, digits, -places))


def _scientific(value: Decimal, places: int) -> tuple[str, int]:
    mantissa, exponent = f"{value:.{places}e}".split("e")
    return mantissa, int(exponent) if value else 0


def _general(value: numbers.Number, precision: int | None) -> str:
    """Without trailing zeros, and with an exponent only if very large or small."""
    if precision is None:
        decimal, threshold = Decimal(numbers.to_text(value)), 6
        precision = len(decimal.as_tuple().digits)
    else:
        decimal, threshold = _exact(value), max(precision, 1)
    mantissa, exponent = _scientific(decimal.copy_abs(), max(precision, 1) - 1)
    if "." in mantissa:
        mantissa = mantissa.rstrip("0").removesuffix(".")
    if -4 <= exponent < threshold:
        return f"{Decimal(f'{mantissa}e{exponent}'):f}"
    return f"{mantissa}e{exponent:+03d}"


def _real(verb: _Verb, value: numbers.Number) -> str:
    if numbers.is_infinite(value):
        sign = "-" if value < 0 else " " if " " in verb.flags else "+"
        return _pad_number(verb, sign, "Inf", zeros=False)
    places = 6 if verb.precision is None else verb.precision
    if verb.letter == "f":
        digits = f"{_exact(value).copy_abs():.{places}f}"
    elif verb.letter in "eE":
        digits = "{}e{:+03d}".format(*_scientific(_exact(value).copy_abs(), places))
    else:
        digits = _general(value, verb.precision)
    negative = numbers.to_text(value).startswith("-")
    digits = digits.upper() if verb.letter.isupper() else digits
    return _pad_number(verb, _sign(verb, negative=negative), digits, zeros=True)


def _natural(verb: _Verb, value: Value, position: int) -> str:
    if "#" not in verb.flags and not value.is_null:
        if value.type is STRING:
            return str(value.data)
        if value.type is NUMBER:
            return _real(_Verb("", 0, None, "g"), value.data)
    try:
        return to_json(value).decode()
    except ValueError:
        raise RefusalError("infinity has no JSON form", argument=position) from None


def _render(verb: _Verb, value: Value, position: int) -> str:
    if verb.letter == "v":
        return _pad_text(verb, _natural(verb, value, position))
    if value.is_null:
        raise RefusalError("only %v can format a null", argument=position)
    if verb.letter in "sq":
        text = converted(value, STRING, position).data
        if verb.precision:
            text = "".join(graphemes(text)[: verb.precision])
        return _pad_text(verb, to_json(string(text)).decode() if verb.letter == "q" else text)
    if verb.letter == "t":
        return "true" if converted(value, BOOL, position).data else "false"
    if verb.letter in "eEfgG":
        return _real(verb, converted(value, NUMBER, position).data)
    if verb.letter not in _RADIX_PREFIXES:
        raise RefusalError("there is no verb {}", f"%{verb.letter}", argument=0)
    whole = numbers.as_int(converted(value, NUMBER, position).data)
    if whole is None:
        raise RefusalError("its verb needs a whole number", argument=position)
    return _integer(verb, whole)


def _count(digits: str) -> int:
    if len(digits) > 20 or int(digits or 0) > _MAX_WIDTH:
        raise RefusalError(f"a width, precision or index may be at most {_MAX_WIDTH:,}", argument=0)
    return int(digits or 0)


def _fill(template: str, values: Sequence[Value]) -> str:
    position = highest = size = 0

    def substitute(match: re.Match[str]) -> str:
        nonlocal position, highest, size
        flags, width, precision, index, letter = match.groups()
        if match[0] == "%%":
            return "%"
        if letter is None:
            raise RefusalError(
                "{} does not start with a complete verb; write %% for a percent sign",
                quote(template[match.start() :]),
                argument=0,
            )
        position = _count(index) if index else position + 1
        highest = max(highest, position)
        if position > len(values):
            raise RefusalError("there is no argument for {}", quote(match[0]), argument=0)
        verb = _Verb(flags, _count(width), None if precision is None else _count(precision), letter)
        text = _render(verb, values[position - 1], position)
        check_text_size(size := size + len(text))
        return text

    text = _VERB.sub(substitute, template)
    if highest < len(values):
        raise RefusalError("the format has no verb for this argument", argument=highest + 1)
    return text


@function(returns=STRING)
def format_(template: str, *values: Anything) -> Value:
    if all(map(is_wholly_known, values)):
        return string(_fill(template, values))
    prefix = settled_prefix(template[: max(template.find("%"), 0)])
    return unknown(STRING, *values, refinements=Refinements(prefix=prefix))


@function(returns=STRINGS)
def formatlist(template: str, *values: Anything) -> Value:
    lists = {n: v for n, v in enumerate(values) if isinstance(v.type, SEQUENCES) and not v.is_null}
    sizes = {n: length(each) for n, each in lists.items()}
    count = next((size.data for size in sizes.values() if size.is_known), 1)
    for n, size in sizes.items():
        if size.is_known and size.data != count:
            raise RefusalError("all the lists must have the same length", argument=n + 1)
    undecided = [value for value in values if value.type is DYNAMIC]
    if not all(value.is_known for value in (*lists.values(), *sizes.values(), *undecided)):
        return unknown(STRINGS, *values)
    results, characters = [], 0
    for turn in range(count):
        row = [value.elements[turn] if n in lists else value for n, value in enumerate(values)]
        if all(map(is_wholly_known, row)):
            results.append(string(_fill(template, row)))
            check_text_size(characters := characters + len(results[-1].data))
        else:
            results.append(unknown(STRING, *row, refinements=Refinements(not_null=True)))
    return list_of(STRING, results)
