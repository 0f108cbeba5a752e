"""Questions about everything inside a value."""

from collections.abc import Iterator

from ordino.language.values.value import Marks, Origin, Path, Unknown, Value

_NOT_LEAVES = frozenset({dict, tuple, Unknown})


def is_wholly_known(value: Value) -> bool:
    data = value.data
    kind = data.__class__
    if kind is dict:
        data = data.values()
    elif kind is not tuple:
        return kind is not Unknown
    for part in data:
        # Most parts are leaves, and it is the calls that cost.
        if part.data.__class__ in _NOT_LEAVES and not is_wholly_known(part):
            return False
    return True


def unknowns_in(value: Value) -> Iterator[Value]:
    data = value.data
    if data.__class__ is Unknown:
        yield value
    elif isinstance(data, dict | tuple):
        for part in data.values() if isinstance(data, dict) else data:
            if part.data.__class__ in _NOT_LEAVES:
                yield from unknowns_in(part)


def origins_of(*values: Value) -> frozenset[Origin]:
    """Of every unknown anywhere inside the values."""
    found = {part.data.origins for value in values for part in unknowns_in(value)}
    return found.pop() if len(found) == 1 else frozenset().union(*found)


def deep_marks(value: Value) -> Marks:
    """Its own marks and those of everything inside it."""
    marks, data = value.marks, value.data
    if data.__class__ is dict:
        data = data.values()
    elif data.__class__ is not tuple:
        return marks
    for part in data:
        if part.marks or part.data.__class__ in _NOT_LEAVES:
            marks |= deep_marks(part)
    return marks


def unmark_deep(value: Value) -> Value:
    if not deep_marks(value):
        return value
    data = value.data
    if data.__class__ is dict:
        data = {key: unmark_deep(part) for key, part in data.items()}
    elif data.__class__ is tuple:
        data = tuple(map(unmark_deep, data))
    return Value(value.type, data)


def marks_by_path(value: Value) -> dict[Path, Marks]:
    """Where the marks are, outer ones first and in the language's order."""
    return dict(_marks_under(value, ())) if deep_marks(value) else {}


def _marks_under(value: Value, path: Path) -> Iterator[tuple[Path, Marks]]:
    if value.marks:
        yield path, value.marks
    data = value.data
    if data.__class__ is dict or data.__class__ is tuple:
        for step in sorted(data) if data.__class__ is dict else range(len(data)):
            if data[step].marks or data[step].data:
                yield from _marks_under(data[step], (*path, step))
