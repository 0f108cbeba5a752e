"""A bound on named values, which can share their parts and so outgrow any memory cheaply."""

from ordino.base.diagnostics import Range, error
from ordino.language.values import Value

MOST_BYTES = 200_000_000
MOST_DEPTH = 512
_BYTES_PER_PART = 20
_WORTH_KEEPING = 2_000


class Sizes:
    def __init__(self) -> None:
        # The data is kept so that its id is never that of something else.
        self._known: dict[int, tuple[int, int, object]] = {}

    def checked(self, value: Value, where: Range) -> Value:
        size, depth = self._measure(value.data)
        if size > MOST_BYTES:
            detail = f"Written out, this value would take over {MOST_BYTES // 10**6} MB. Split it."
            raise error("Value too large", detail, where)
        if depth > MOST_DEPTH:
            detail = f"This value has over {MOST_DEPTH} levels within each other. Flatten it."
            raise error("Value nested too deeply", detail, where)
        return value

    def _measure(self, data: object) -> tuple[int, int]:
        if not isinstance(data, dict | tuple):
            return _BYTES_PER_PART + (len(data) if isinstance(data, str) else 0), 0
        if known := self._known.get(id(data)):
            return known[:2]
        size, depth = _BYTES_PER_PART, 0
        for part in data.values() if isinstance(data, dict) else data:
            part_size, part_depth = self._measure(part.data)
            size, depth = size + part_size, max(depth, part_depth)
        if size > _WORTH_KEEPING:
            self._known[id(data)] = size, depth + 1, data
        return size, depth + 1
