"""Work on a large collection that the next instance, or the next turn of a loop, asks for again.

Without this, `element(a[*].id, count.index)` reads all of `a` for each instance.
"""

from collections.abc import Sequence

from ordino.language.values import Value, is_wholly_known

_LARGE = 32


def is_large(value: Value) -> bool:
    return value.data.__class__ in (tuple, dict) and len(value.data) >= _LARGE


def _is_same(one: Value, other: Value) -> bool:
    # Equal unknowns may still have different origins.
    return one is other or (not is_large(one) and one == other and is_wholly_known(one))


class Repeats:
    """The last result of each node, with what it was computed from."""

    def __init__(self) -> None:
        # The node is kept too, so that no other can come to have its id.
        self._last: dict[int, tuple[object, Sequence[Value], Value]] = {}
        self.costs: dict[int, tuple[int, int]] = {}
        """The turns and bytes that the last result of each `for` took, by the node's id."""

    def recall(self, node: object, inputs: Sequence[Value]) -> Value | None:
        _, before, result = self._last.get(id(node), (None, (), None))
        return result if len(before) == len(inputs) and all(map(_is_same, before, inputs)) else None

    def keep(self, node: object, inputs: Sequence[Value], result: Value) -> None:
        self._last[id(node)] = node, inputs, result
