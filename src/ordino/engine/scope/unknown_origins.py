"""Teaching unknown values where they came from."""

from ordino.base.addresses import Instance, Mode
from ordino.base.diagnostics import Range
from ordino.language.values import (
    Origin,
    OriginKind,
    Path,
    Unknown,
    Value,
    at_path,
    origins_of,
    transform_unknowns,
)


def _with_origin(value: Value, origin: Origin) -> Value:
    return Value(value.type, Unknown(value.data.refinements, frozenset((origin,))), value.marks)


def of_instance(planned: Value, instance: Instance) -> Value:
    kind = OriginKind.ATTRIBUTE if instance.resource.mode is Mode.MANAGED else OriginKind.READ

    def stamp(path: Path, part: Value) -> Value:
        return _with_origin(part, Origin(kind, instance, str(path[0]) if path else None))

    return transform_unknowns(planned, stamp)


def through_variable(given: Value, converted: Value, variable: object, source: Range) -> Value:
    def stamp(path: Path, part: Value) -> Value:
        before = at_path(given, path)
        if before is not None and before.is_known:
            kind, parents = OriginKind.CONVERSION, origins_of(before)
        else:
            kind, parents = OriginKind.VARIABLE, origins_of(part)
        return _with_origin(part, Origin(kind, variable, None, source, parents))

    return transform_unknowns(converted, stamp)
