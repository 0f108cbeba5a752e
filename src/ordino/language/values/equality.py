"""Whether two values are equal, as far as that can be told yet."""

from collections.abc import Iterable

from ordino.language.values import numbers
from ordino.language.values.contents import is_wholly_known, unknowns_in
from ordino.language.values.set_order import sorted_groups
from ordino.language.values.types import (
    NUMBER,
    STRING,
    CollectionType,
    SetType,
    conforms,
    has_dynamic,
)
from ordino.language.values.value import Refinements, Unknown, Value


def same(a: Value, b: Value) -> bool:
    """Whether the two are known to be equal. Marks make no difference."""
    if a.data is None or b.data is None:
        return a.data is b.data
    return a.type == b.type and _same_data(a, b) and is_wholly_known(a)


def _same_data(a: Value, b: Value) -> bool:
    """For two values of one type, taking unknowns as they stand."""
    left, right = a.data, b.data
    if left is right or left == right:
        return True
    if left is None or right is None or not (a.is_known and b.is_known):
        return False
    if a.type is NUMBER:
        return numbers.equal(left, right)
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(
            _same_data(part, right[key]) for key, part in left.items()
        )
    if not isinstance(left, tuple) or len(left) != len(right):
        return False
    if all(map(_same_data, left, right)):
        return True
    return isinstance(a.type, SetType) and _same_members(left, right)


def _same_members(left: tuple[Value, ...], right: tuple[Value, ...]) -> bool:
    """Elements that sort alike stay in the order in which they were given, which may differ."""
    return all(
        sum(_same_data(member, other) for other in group) == 2
        for group in sorted_groups(left + right)
        for member in group
    )


def compare(a: Value, b: Value) -> bool | None:
    """The language's `==`, with None where it depends on an unknown."""
    if not a.is_known:
        return None if not b.is_known or _could_be(a, b) else False
    if not b.is_known:
        return None if _could_be(b, a) else False
    if a.is_null or b.is_null or (is_wholly_known(a) and is_wholly_known(b)):
        return same(a, b)
    if any(has_dynamic(part.type) for value in (a, b) for part in unknowns_in(value)):
        return None if conforms(a.type, b.type) or conforms(b.type, a.type) else False
    if a.type != b.type:
        return False
    if isinstance(a.type, SetType):
        return False if all(part.is_known for part in a.data + b.data) else None
    if len(a.data) != len(b.data):
        return False
    if isinstance(a.data, tuple):
        return _first_doubt(map(compare, a.data, b.data))
    if a.data.keys() != b.data.keys():
        return False
    # Entries have no order, so any that differs decides.
    verdicts = {compare(part, b.data[key]) for key, part in a.data.items()}
    return False if False in verdicts else None


def _first_doubt(verdicts: Iterable[bool | None]) -> bool | None:
    return next((verdict for verdict in verdicts if not verdict), True)


def _could_be(unknown: Value, known: Value) -> bool:
    pending: Unknown = unknown.data
    limits = pending.refinements
    if known.is_null:
        return not limits.not_null
    if not conforms(known.type, unknown.type):
        return False
    if unknown.type is STRING:
        return bool(known.data.startswith(limits.prefix))
    if unknown.type is NUMBER:
        return _within_bounds(known.data, limits)
    if isinstance(unknown.type, CollectionType):
        fewest, most = length_range(known)
        return most >= limits.min_length and (
            limits.max_length is None or fewest <= limits.max_length
        )
    return True


def _within_bounds(n: numbers.Number, limits: Refinements) -> bool:
    lower, upper = limits.lower, limits.upper
    if lower and not (n > lower[0] or (lower[1] and numbers.equal(n, lower[0]))):
        return False
    return not upper or n < upper[0] or (upper[1] and numbers.equal(n, upper[0]))


def length_range(value: Value) -> tuple[int, int]:
    """The fewest and the most elements that a known collection can turn out to have."""
    count = len(value.data)
    if count > 1 and isinstance(value.type, SetType) and not is_wholly_known(value):
        return 1, count  # unknown elements may prove equal to others
    return count, count
