"""From a value to the plain data that a JSON or msgpack encoder takes."""

from collections.abc import Callable

from msgspec import Struct

from ordino.language.values.conversion import convert
from ordino.language.values.numbers import Number
from ordino.language.values.types import (
    DYNAMIC,
    MapType,
    ObjectType,
    Primitive,
    TupleType,
    Type,
    conforms,
    has_dynamic,
)
from ordino.language.values.value import Unknown, Value

_AS_THEY_ARE = frozenset({str, bool, type(None)})


class Writer(Struct, frozen=True):
    """The walk that both formats share, around the three things in which they differ."""

    number: Callable[[Number], object]
    unknown: Callable[[Unknown], object]
    dynamic: Callable[[Type, object], object]
    """Wraps the data in a slot whose type is open with the type that it has."""

    def write(self, value: Value, type: Type) -> object:
        return self._typed(value if conforms(value.type, type) else convert(value, type), type)

    def plain(self, value: Value) -> object:
        """Without type information. Keys are sorted, so that equal values give equal bytes."""
        data = value.data
        kind = data.__class__
        if kind in _AS_THEY_ARE:
            return data
        if kind is dict:
            entries = {}
            for key in sorted(data):
                part = data[key].data
                entries[key] = part if part.__class__ in _AS_THEY_ARE else self.plain(data[key])
            return entries
        if kind is tuple:
            return [self.plain(part) for part in data] if data else data
        return self.unknown(data) if kind is Unknown else self.number(data)

    def _typed(self, value: Value, type: Type) -> object:
        data = value.data
        if type is DYNAMIC and value.type is not DYNAMIC:
            return self.dynamic(value.type, self._typed(value, value.type))
        if (
            isinstance(type, Primitive)
            or data is None
            or not value.is_known
            or not has_dynamic(type)
        ):
            return self.plain(value)
        if isinstance(type, ObjectType):
            return {name: self._typed(data[name], type.attributes[name]) for name in sorted(data)}
        if isinstance(type, TupleType):
            return list(map(self._typed, data, type.elements))
        if isinstance(type, MapType):
            return {key: self._typed(data[key], type.element) for key in sorted(data)}
        return [self._typed(part, type.element) for part in data]
