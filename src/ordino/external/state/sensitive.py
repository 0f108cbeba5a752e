"""`sensitive_attributes`: the paths, within an object, of the values that are sensitive."""

from typing import Any

from msgspec import Raw, Struct, json

from ordino.language.values import SENSITIVE, Marks, ObjectType, Path, Value, marks_by_path


class _Key(Struct):
    value: Any
    type: Any


class _GetAttr(Struct, tag="get_attr"):
    value: str


class _Index(Struct, tag="index"):
    value: _Key


_decoder = json.Decoder(list[list[_GetAttr | _Index]] | None)


def encode_sensitive(value: Value) -> bytes:
    paths = sorted(path for path, marks in marks_by_path(value).items() if marks & SENSITIVE)
    return json.encode([_steps(value, path) for path in paths])


def _steps(value: Value, path: Path) -> list[_GetAttr | _Index]:
    steps: list[_GetAttr | _Index] = []
    for step in path:
        if isinstance(step, int):
            steps.append(_Index(_Key(step, "number")))
        elif isinstance(value.type, ObjectType):
            steps.append(_GetAttr(step))
        else:
            steps.append(_Index(_Key(step, "string")))
        value = value.data[step]
    return steps


def decode_sensitive(data: bytes | Raw) -> dict[Path, Marks]:
    """Raises ValueError if the data is not a list of paths."""
    return {_path(steps): SENSITIVE for steps in _decoder.decode(data) or ()}


def _path(steps: list[_GetAttr | _Index]) -> Path:
    path = []
    for step in steps:
        key = step.value if isinstance(step, _GetAttr) else step.value.value
        if type(key) not in (str, int):
            break  # An element of a set, which makes the whole set sensitive.
        path.append(key)
    return tuple(path)
