"""Reads a large state a few resources at a time.

Each object lists all that is upstream of it, so a chain of 5,000 has a state of 435 MB. In memory
each entry is only a pointer. All three tools write the same layout, in which a resource ends on a
line of its own, so the text is cut there:

      "resources": [
        { ... },         <- one part
        { ... }          <- the next
      ],

Each part must be valid by itself, which a cut in the wrong place would not be.
"""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct, json

from ordino.base.diagnostics import DiagnosticError
from ordino.external.backends import Backend
from ordino.external.state.encryption import Cipher
from ordino.external.state.format import decode_resources, parse_state
from ordino.external.state.model import State
from ordino.external.state.writing import RESOURCES_END, RESOURCES_START

_END_OF_ROW = b"\n    }"


class _Outline(Struct):
    resources: tuple[int]
    """Fits only if it was the top level's list that has been cut out."""


def read_in_pieces(backend: Backend, cipher: Cipher) -> State | None:
    """None if it has to be read whole: it is small, laid out otherwise, or not valid."""
    with suppress(DiagnosticError, ValueError, RecursionError):
        if not cipher.encrypts and (pieces := backend.fetch_pieces()):
            return _parse(pieces, backend.name)
    return None


def _parse(pieces: Iterator[bytes], name: str) -> State:
    before, text = next(pieces).split(RESOURCES_START, 1)
    parts = []
    while (end := text.find(RESOURCES_END)) < 0:
        rows, cut, text = text.rpartition(_END_OF_ROW + b",")
        if cut:
            parts.append(_resources(rows + _END_OF_ROW))
        if not (more := next(pieces, b"")):
            raise ValueError("the resources have no end")
        text += more
    parts.append(_resources(text[:end]))
    after = text[end:] + b"".join(pieces)
    json.decode(before + RESOURCES_START + b"0" + after, type=_Outline)
    state = parse_state(before + RESOURCES_START + after, name)
    state.objects = {at: each for part in parts for at, each in part.objects.items()}
    state.resource_extra = {at: each for part in parts for at, each in part.resource_extra.items()}
    if not all(part.objects for part in parts) or len(state.objects) < sum(
        len(part.objects) for part in parts
    ):
        raise ValueError("a comma is stray, or an object is listed twice")
    return state


def _resources(rows: bytes) -> State:
    return decode_resources(json.format(b"[%s]" % rows, indent=-1))
